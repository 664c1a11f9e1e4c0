// The form of one item: its attributes, its fields or entries, and the preview of its event.
import {button, fill, h} from '../core/dom.js';
import {makeControl, whenNew} from './controls.js';
import {labelOf, valueOf} from './draft.js';
import {kinds} from './kinds.js';
import {linkTo, update} from '../core/state.js';

/** @typedef {import('./draft.js').Detail} Detail */
/** @typedef {import('./draft.js').Form} Form */
/** @typedef {import('./draft.js').Problem} Problem */
/** @typedef {import('./kinds.js').Control} Control */

const MOST_USERS = 12;

/**
 * The item and every row inside it.
 * @param {Detail} detail
 * @returns {Detail[]}
 */
export function flatten(detail) {
  return [detail, ...detail.rows.flatMap(flatten)];
}

export class FormView {
  /**
   * @param {import('./draft.js').Draft} draft
   * @param {Form} form
   * @param {(event: number) => void} sendSample
   */
  constructor(draft, form, sendSample) {
    this.draft = draft;
    this.sendSample = sendSample;
    /** @type {{id: number, attribute: string, made: import('./controls.js').Made}[]} */
    this.controls = [];
    /** @type {Map<string, HTMLElement>} where problems go, by "id" and by "id attribute" */
    this.slots = new Map();
    this.title = h('h2', {class: 'grow'});
    this.users = h('p', {class: 'muted users'});
    this.preview = h('div', {class: 'previews'});
    this.inserts = h('div', {class: 'inserts'});
    this.offerInserts = whenNew((names) => fill(this.inserts, names.slice(0, 99).map((name, at) =>
      button(`%${at + 1} ${name}`, () => this.insert(form.id, `%${at + 1}`),
        {title: 'Insert this field in the message'}))));
    const {noun, controls} = kinds[form.kind];
    const known = controls.flatMap((control) => control ? [control] : []);
    const others = form.attributes.map(([attribute]) => ({attribute, label: attribute}))
      .filter(({attribute}) => /^(?!xmlns$)[a-z]+$/i.test(attribute) &&
        !known.some((control) => control.attribute === attribute));
    this.element = h('div', {class: 'item-form'},
      h('div', {class: 'form-head'}, this.title, this.orderButtons(form, noun, false)),
      this.slot(`${form.id}`),
      h('div', {class: 'boxes'}, [...known, ...others].map((each) => this.labelled(form, each))),
      form.kind === 'task' &&
        h('p', {}, this.addButton(form, 'opcode', 'Add an opcode of this task')),
      form.group === 'map' && this.table(form, ['map']),
      form.kind === 'template' && this.table(form, ['data', 'struct']),
      this.users, this.preview);
  }

  /** @param {string} key */
  slot(key) {
    const element = h('div', {class: 'faults', id: `faults-${key.replace(' ', '-')}`});
    this.slots.set(key, element);
    return element;
  }

  /**
   * @param {Detail} detail
   * @param {Control} control
   * @param {string} label
   */
  control({id}, control, label) {
    const made = makeControl(this.draft, id, control, label);
    this.controls.push({id, attribute: control.attribute, made});
    return made;
  }

  /**
   * @param {Form} form
   * @param {Control} control
   */
  labelled(form, control) {
    const {element, box} = this.control(form, control, control.label);
    const isTemplate = form.kind === 'event' && control.attribute === 'template';
    return h('div', {class: `box is-${isTemplate ? 'template' : control.type || 'text'}`},
      h('label', {for: box.id}, control.label),
      isTemplate ? h('div', {class: 'with-buttons'}, element, this.templateButtons(form)) : element,
      control.type === 'message' && form.kind === 'event' && this.inserts,
      this.slot(`${form.id} ${control.attribute}`));
  }

  /** @param {Form} form */
  templateButtons(form) {
    const {draft} = this;
    const add = () => draft.send({action: 'add-template', item: form.id});
    const edit = async () => {
      await draft.last;
      const name = valueOf(draft.state.form || form, 'template').trim();
      const template = draft.itemsOf('template', draft.providerOf(form))
        .find((item) => item.name === name);
      if (template) update({item: template.id});
      else add();
    };
    return [button('Edit fields', edit), button('New template', add)];
  }

  /**
   * @param {Detail} owner
   * @param {string} kind
   * @param {string} label
   */
  addButton(owner, kind, label) {
    return button(label, () => this.draft.send({action: 'add', item: owner.id, kind}));
  }

  /**
   * @param {Detail} detail
   * @param {string} name
   * @param {boolean} isRow
   */
  orderButtons({id}, name, isRow) {
    const actions = [['up', '↑', `Move ${name} up`], ['down', '↓', `Move ${name} down`],
      ['remove', isRow ? '✕' : 'Remove', `Remove ${name}`]];
    return h('span', {class: 'order'}, actions.map(([action, text, label]) =>
      // The second click of a double click would remove the item that has taken this one's place.
      button(text,
        ({detail}) => (action !== 'remove' || detail < 2) && this.draft.send({action, item: id}),
        {id: `${action}-${id}`, title: label, 'aria-label': label, class: isRow && 'quiet'})));
  }

  /**
   * @param {Detail} row
   * @param {string} number such as "2.1"
   * @returns {HTMLElement[]}
   */
  rows(row, number) {
    const {noun, controls} = kinds[row.kind];
    const name = `${noun} ${number}`;
    const depth = number.split('.').length - 1;
    const cells = controls.map((control, at) =>
      control ? this.control(row, control, `${control.label} of ${name}`).element :
      at === 1 ? h('span', {class: 'muted'}, 'Struct') :
      at === 2 ? this.addButton(row, 'data', 'Add member') : h('span'));
    cells[0].style.marginLeft = `${depth * 14}px`;
    return [
      h('div', {class: 'row'},
        h('span', {class: 'muted'}, row.kind !== 'map' && !depth && `%${number}`),
        cells, this.orderButtons(row, name, true), this.slot(`${row.id}`)),
      ...row.rows.flatMap((member, at) => this.rows(member, `${number}.${at + 1}`))];
  }

  /**
   * @param {Form} form
   * @param {string[]} rowKinds
   */
  table(form, rowKinds) {
    return h('div', {class: `rows of-${form.group}`},
      form.rows.length > 0 && h('div', {class: 'row muted'}, h('span'),
        kinds[rowKinds[0]].controls.map((control) => h('span', {}, control?.label))),
      form.rows.flatMap((row, at) => this.rows(row, `${at + 1}`)),
      h('p', {class: 'with-buttons'},
        rowKinds.map((kind) => this.addButton(form, kind, `Add ${kinds[kind].noun}`))));
  }

  /**
   * @param {number} id
   * @param {string} text
   */
  insert(id, text) {
    const box = /** @type {HTMLTextAreaElement} */ (document.getElementById(`box-${id}-message`));
    box.setRangeText(text, box.selectionStart, box.selectionEnd, 'end');
    box.focus();
    box.dispatchEvent(new Event('input'));
  }

  /** @param {Problem[]} problems */
  showProblems(problems) {
    for (const slot of this.slots.values()) if (slot.firstChild) fill(slot);
    for (const {made} of this.controls) {
      made.box.removeAttribute('aria-invalid');
      made.box.removeAttribute('aria-describedby');
    }
    for (const {item, attribute, message, is_error: isError} of problems) {
      const slot = this.slots.get(`${item} ${attribute}`) || this.slots.get(`${item}`);
      if (!slot) continue;
      slot.append(h('div', {class: isError ? 'bad' : 'warn'}, message));
      const box = document.getElementById(`box-${item}-${attribute}`);
      box?.setAttribute('aria-describedby', slot.id);
      if (isError) box?.setAttribute('aria-invalid', 'true');
    }
  }

  /** @param {Form} form */
  showUsers({users, group}) {
    const links = [...new Set(users)].flatMap((id) => this.draft.byId.get(id) || [])
      .map((user) => h('a', {href: linkTo({item: user.id})}, labelOf(user)));
    this.users.hidden = ['provider', 'event', 'filter'].includes(group);
    fill(this.users, links.length ? 'Used by ' : 'Nothing uses it yet.',
      links.slice(0, MOST_USERS).flatMap((link, at) => at ? [', ', link] : [link]),
      links.length > MOST_USERS && ` and ${links.length - MOST_USERS} more`);
  }

  /** @param {Form} form */
  showPreview({preview, id, kind, users}) {
    if (!preview) return fill(this.preview);
    this.offerInserts(preview.fields);
    const event = kind === 'event' ? id : users[0];
    const hasErrors = this.draft.state.problems.some((problem) => problem.is_error);
    const muted = (/** @type {string} */ text) => h('span', {class: 'muted'}, text);
    const {sendSample} = this;
    fill(this.preview,
      h('div', {}, h('h3', {}, 'The message, with sample values'),
        h('div', {class: 'preview', id: 'preview-message'}, preview.message || muted('No message')),
        h('p', {}, button('Send a sample and watch it', () => sendSample(event), {
          disabled: hasErrors, title: 'Saves, starts watching, and writes this event once'}))),
      h('div', {}, h('h3', {}, 'The generated call'),
        h('pre', {class: 'preview', id: 'preview-call'}, preview.call ||
          muted(hasErrors ? 'Shown once the manifest has no errors' : 'None: it is not logged'))));
  }

  /** @param {Form} form */
  sync(form) {
    const details = new Map(flatten(form).map((detail) => [detail.id, detail]));
    // What is still on its way to the server is newer than this answer.
    const isBehind = this.draft.waiting.some(({action}) => action === 'set');
    for (const {id, made} of isBehind ? [] : this.controls) {
      made.sync(/** @type {Detail} */ (details.get(id)));
    }
    const {noun} = kinds[form.kind];
    fill(this.title, h('span', {class: 'muted'}, `${noun[0].toUpperCase()}${noun.slice(1)} `),
      labelOf(form));
    this.showProblems(this.draft.state.problems);
    this.showUsers(form);
    this.showPreview(form);
  }
}
