// The editor's main tab: the groups, one group's list, one item's form, and the problems.
import {button, emptyState, fill, h} from '../core/dom.js';
import {whenNew} from './controls.js';
import {labelOf} from './draft.js';
import {FormView, flatten} from './form.js';
import {groups, kinds} from './kinds.js';
import {plural} from '../core/format.js';
import {Grid} from '../core/grid.js';
import {get, linkTo, update} from '../core/state.js';

/** @typedef {import('./draft.js').Item} Item */
/** @typedef {import('./draft.js').Edit} Edit */

const MOST_PROBLEMS = 100;

export class Workbench {
  /**
   * @param {import('./draft.js').Draft} draft
   * @param {(event: number) => void} sendSample
   */
  constructor(draft, sendSample) {
    this.draft = draft;
    this.sendSample = sendSample;
    /** @type {Item[]} */
    this.listed = [];
    this.givenRow = -1;
    this.shape = '';
    this.wantedFocus = '';
    this.owner = h('a', {class: 'owner'});
    this.links = groups.map(() => h('a'));
    this.search = h('input', {
      type: 'search', class: 'grow', placeholder: 'Find', 'aria-label': 'Find in the list',
      oninput: () => update({find: this.search.value}, {replace: true}),
    });
    this.adders = h('div', {class: 'with-buttons'});
    this.offerAdders = whenNew((names) => fill(this.adders, names.map((kind) =>
      button(`Add ${kinds[kind].noun}`, () => draft.send(
        {action: 'add', kind, item: kind === 'provider' ? undefined : this.provider()?.id})))));
    this.grid = this.makeGrid();
    this.pane = h('div', {class: 'form-pane'});
    this.problems = h('div', {class: 'problems', role: 'region', 'aria-label': 'Problems'});
    this.summary = h('div', {class: 'status-line', role: 'status'});
    this.element = h('section', {class: 'panel', 'aria-label': 'Edit'},
      h('div', {class: 'split'},
        h('nav', {class: 'groups', 'aria-label': 'Parts of the manifest'},
          this.links[0], this.owner, this.links.slice(1)),
        h('div', {class: 'item-list'}, h('div', {class: 'toolbar'}, this.search, this.adders),
          this.grid.element),
        this.pane),
      this.problems, this.summary);
  }

  /** @returns {Grid<Item>} */
  makeGrid() {
    const taskOf = (/** @type {Item} */ {owner}) => {
      const task = this.draft.byId.get(Number(owner));
      return task?.kind === 'task' && h('span', {class: 'muted'}, ` of ${task.name}`);
    };
    return new Grid(/** @type {import('../core/grid.js').GridOptions<Item>} */ ({
      label: 'Items',
      columns: [
        {title: 'Name', width: 'minmax(0, 1fr)', cell: (item) => [labelOf(item), taskOf(item)]},
        {title: '', width: 'auto', class: 'number muted', cell: (item) => item.number}],
      load: async (start, count) =>
        ({total: this.listed.length, rows: this.listed.slice(start, start + count)}),
      rowClass: ({id}) =>
        this.draft.state.problems.some((it) => it.is_error && it.form === id) ? 'bad' : '',
      onSelect: ({id}) => this.isChoosing() && update({item: id, group: ''}),
      onActivate: () => this.pane.querySelector('input')?.focus(),
      empty: () => h('p', {class: 'empty'}, get('find') ? 'Nothing matches.' : 'None yet'),
    }));
  }

  /** The list also reports the selections that it is given, which are no choice of the user's. */
  isChoosing() {
    return this.grid.selected !== this.givenRow;
  }

  provider() {
    const {form} = this.draft.state;
    return form && this.draft.providerOf(form);
  }

  /** @param {string} current */
  showGroups(current) {
    const {draft} = this;
    const provider = this.provider();
    const faulty = new Set(draft.state.problems.filter((it) => it.is_error).map((it) => it.form));
    fill(this.owner, provider && labelOf(provider));
    this.owner.title = this.owner.textContent || '';
    groups.forEach(({id, title}, at) => {
      const items = draft.itemsOf(id, provider);
      const first = at ? items[0] : provider;
      const link = this.links[at];
      link.hidden = at > 0 && (!provider || (id === 'filter' && !items.length));
      link.href = linkTo({item: (first || provider)?.id, group: first ? '' : id, find: ''});
      link.className = items.some((item) => faulty.has(item.id)) ? 'bad' : '';
      link.setAttribute('aria-current', String(id === current));
      fill(link, title, h('span', {class: 'muted'}, items.length || ''));
    });
  }

  /** @param {typeof groups[0]} group */
  showList(group) {
    const wanted = get('find').toLowerCase();
    const shown = get('group') ? -1 : this.draft.state.form?.id;
    if (this.search.value !== get('find')) this.search.value = get('find');
    this.listed = this.draft.itemsOf(group.id, this.provider()).filter((item) =>
      item.id === shown || `${labelOf(item)} ${item.number}`.toLowerCase().includes(wanted));
    this.offerAdders(group.kinds);
    this.givenRow = this.listed.findIndex(({id}) => id === shown);
    this.grid.refresh({reset: this.givenRow < 0, select: this.givenRow});
  }

  showProblems() {
    const {problems, can_repair: canRepair} = this.draft.state;
    const errors = problems.filter((problem) => problem.is_error);
    const listed = [...errors, ...problems.filter((it) => !it.is_error)].slice(0, MOST_PROBLEMS);
    this.problems.hidden = !problems.length;
    fill(this.problems, canRepair && h('div', {},
      'Some values break the XML, which hides other problems. ',
      button('Escape them all', () => this.draft.send({action: 'repair'}))),
    listed.map(({form, item, attribute, line, message, is_error: isError}) =>
      h(form === null ? 'div' : 'a', {
        href: form !== null && linkTo({item: form, group: '', find: ''}),
        class: isError ? 'bad' : 'warn',
        onclick: () => this.focus(`box-${item}-${attribute}`),
      }, h('span', {class: 'muted'}, `Line ${line}: `), message)));
    fill(this.summary, problems.length ?
      `${plural(errors.length, 'error')}, ${plural(problems.length - errors.length, 'warning')}` :
      'No problems', problems.length > MOST_PROBLEMS && `; the first ${MOST_PROBLEMS} are listed`);
  }

  /**
   * Now if it is there, or else once the next answer is shown.
   * @param {string} id
   */
  focus(id) {
    const element = document.getElementById(id);
    this.wantedFocus = element ? '' : id;
    element?.focus();
  }

  /**
   * @param {import('./draft.js').Form} form
   * @param {Edit} edit
   */
  showForm(form, {action}) {
    const shape = flatten(form).map(({id, kind}) => `${id} ${kind}`).join();
    const focused = this.pane.contains(document.activeElement) && document.activeElement?.id;
    const isNew = shape !== this.shape || ['up', 'down', 'remove', 'reload'].includes(action);
    if (isNew || !this.form) {
      this.form = new FormView(this.draft, form, this.sendSample);
      fill(this.pane, this.form.element);
      if (parseInt(this.shape, 10) !== form.id) this.pane.scrollTop = 0;
    }
    this.shape = shape;
    this.form.sync(form);
    const {item} = this.draft.state;
    if (action.startsWith('add')) {
      /** @type {HTMLInputElement | null} */
      const box = this.pane.querySelector(`input[id^="box-${item}-"]`);
      box?.focus();
      box?.select();
    } else if (this.wantedFocus || (isNew && focused)) {
      const isRearranged = ['up', 'down', 'remove'].includes(action);
      const id = this.wantedFocus || (isRearranged ? `${action}-${item}` : `${focused}`);
      document.getElementById(id)?.focus();
    }
    this.wantedFocus = '';
  }

  /** @param {Edit} edit the one that was just answered */
  show(edit) {
    const {form} = this.draft.state;
    const group = groups.find(({id}) => id === (form && (get('group') || form.group))) || groups[0];
    this.showGroups(group.id);
    this.showList(group);
    this.showProblems();
    if (form && form.group === group.id) return this.showForm(form, edit);
    this.shape = '';
    fill(this.pane, emptyState(group.title, group.about));
  }
}
