// The pivot table, under a graph that follows it.
import {ask, queryOf} from '../core/api.js';
import {ColumnBar} from './column_bar.js';
import {button, debounced, emptyState, fill, h, isTyping, messageOf, toast} from '../core/dom.js';
import {formatAmount, formatCount, plural, shortName} from '../core/format.js';
import {createFunctionPane, paneButtons} from './function_pane.js';
import {Graph} from './graph.js';
import {Grid, treeCell} from '../core/grid.js';
import {createQueryBar, tableQuery, searchBox} from './query_bar.js';
import {functionOf} from '../core/stack.js';
import {get, toggledWith, update} from '../core/state.js';
import {stateAt} from '../core/viewport.js';

/**
 * @typedef {object} Line
 * @property {number} id
 * @property {number} depth
 * @property {number} forks
 * @property {boolean} [open] absent if it has no children
 * @property {string} label
 * @property {string | null} function
 * @property {string | null} module
 * @property {boolean} is_frame
 * @property {string[]} cells
 * @property {(number | null)[]} values
 * @property {number} measure
 * @property {number} self
 * @property {number} base
 * @property {number} new
 */

/**
 * The answer of the route "tree".
 * @typedef {{table: string, view: string, by: string, list: string, where: string | null,
 *   invert: boolean, has_stack: boolean, sort: string, ascends: boolean, unit: string,
 *   whole: number, base_whole: number, count: number, idle: number, total: number, rows: Line[],
 *   left_out?: number, show: {name: string, heading: string, unit: string}[]}} Tree
 */

/** @typedef {import('../core/grid.js').Column<Line>} Column */

const WIDTHS = new Map([
  ['pid', '76px'], ['tid', '76px'], ['cpu', '76px'], ['line', '76px'], ['level', '110px'],
  ['function', 'minmax(160px, 2fr)'], ['message', 'minmax(160px, 3fr)'],
]);

/**
 * @param {Tree} tree
 * @param {string} name
 * @param {string} heading
 */
function sortButton(tree, name, heading, ascendsFirst = true) {
  const isSorted = tree.sort === name;
  const ascends = isSorted ? !tree.ascends : ascendsFirst;
  return button(heading + (!isSorted ? '' : tree.ascends ? ' ▴' : ' ▾'),
    () => update({sort: `${name}:${ascends ? 'asc' : 'desc'}`}),
    {class: 'heading', title: `Sort by ${name}`});
}

/**
 * @param {string | Node} title
 * @param {string} unit
 * @param {(line: Line) => number | null} read
 * @returns {Column}
 */
function figureColumn(title, unit, read, signed = false) {
  return {
    title, width: '96px', class: 'number',
    cell(line) {
      const value = read(line);
      const share = unit === 'percent' && !signed ? Math.min(value || 0, 100) : 0;
      return h('span', {
        class: signed && value ? (value > 0 ? 'bad' : 'good') : share ? 'share' : '',
        style: {backgroundSize: `${share}% 100%`},
      }, formatAmount(value, unit, {signed}));
    },
  };
}

class Pivot {
  /**
   * @param {HTMLElement} panel
   * @param {import('../core/tabs.js').Summary} summary
   */
  constructor(panel, summary) {
    this.summary = summary;
    /** @type {Tree | null} */
    this.tree = null;
    /** What the grid was last made to show. */
    this.shown = {query: '', toggled: '', fn: '', headings: ''};
    this.matches = h('span', {class: 'muted'});
    const search = searchBox(debounced(() => this.search(0)));
    search.addEventListener('keydown', ({key}) => {
      if (key === 'Enter') this.search(Number(get('row')));
    });
    this.bar = createQueryBar(summary, ...paneButtons(), search, this.matches);
    this.columns = new ColumnBar(summary);
    this.toTimeline = button('On the timeline',
      () => this.markLongest().catch((error) => toast(messageOf(error))),
      {title: 'Go to the longest of what the selected row counts'});
    this.columns.element.append(h('span', {class: 'grow'}), this.toTimeline,
      button('Hot path', () => this.openHotPath(), {title: 'Open the heaviest path (H)'}),
      button('Graph', () => update({graph: get('graph') ? '' : 'off'}), {title: 'Show or hide it'}),
      button('Copy CSV', () => this.copy().catch((error) => toast(messageOf(error)))));
    this.graph = new Graph();
    this.pane = createFunctionPane(panel);
    this.status = h('div', {class: 'status-line', role: 'status'});
    this.grid = this.createGrid();
    fill(panel, this.graph.element, this.bar.element, this.columns.element,
      h('div', {class: 'split'}, this.grid.element, this.pane.element), this.status);
    addEventListener('keydown', (event) => {
      if (event.key === 'h' && !panel.hidden && !isTyping(event)) this.openHotPath();
    });
  }

  /** @returns {Grid<Line>} */
  createGrid() {
    return new Grid({
      label: 'Table',
      isTree: true,
      columns: [],
      load: async (start, count) => {
        const tree = await ask('tree', {...tableQuery(), toggled: get('toggled'), start, count});
        this.showHeadings(tree);
        return tree;
      },
      onSelect: (line) => {
        const file = line.cells[this.tree?.list.split(',').indexOf('file') ?? -1];
        update({row: line.id, fn: this.shown.fn = functionOf(line), file}, {replace: true});
      },
      onActivate: (line) => this.toggle(line),
      onKey: ({key}, line, index) => {
        if (key === 'ArrowRight' && line.open) this.grid.select(index + 1);
        else if (key === 'ArrowRight' || (key === 'ArrowLeft' && line.open)) this.toggle(line);
        else if (key === 'ArrowLeft') this.reveal({at: line.id, up: true});
        return key === 'ArrowLeft' || key === 'ArrowRight';
      },
      rowAttributes: (line) => ({
        'aria-level': line.depth + 1,
        'aria-expanded': line.open === undefined ? null : String(line.open),
        'data-function': functionOf(line),
      }),
      rowClass: (line) => get('fn') && functionOf(line) === get('fn') ? 'marked' : '',
      empty: () => this.explainEmpty(),
    });
  }

  explainEmpty() {
    const table = this.tree && this.summary.tables[this.tree.table];
    return table && !table.rows
      ? emptyState(`The trace has no ${table.row_name}s`, table.hint)
      : emptyState('Nothing matches', 'Widen the selected range, or clear the filter.');
  }

  /**
   * A call that is its caller's only one is indented less, so that deep stacks stay in view.
   * @param {Line} line
   */
  labelOf(line) {
    return treeCell(line.forks + (line.depth - line.forks) / 2, line.open ?? null,
      () => this.toggle(line), h('span', {title: line.label}, shortName(line.label)),
      line.is_frame && line.function && h('span', {class: 'muted'}, `  ${line.module}`));
  }

  /**
   * @param {Tree} tree
   * @returns {Column[]}
   */
  columnsOf(tree) {
    const signed = Boolean(get('diff'));
    const [first] = tree.by.split(',');
    const heading = tree.by.replaceAll(',', ' › ');
    /** @type {Column} */
    const grouped = {
      title: ['stack', 'frame'].includes(first) ? heading : sortButton(tree, first, heading),
      width: 'minmax(240px, 3fr)', class: 'grouped', cell: (line) => this.labelOf(line),
    };
    const listed = tree.list.split(',').filter(Boolean).map((name, at) => ({
      title: sortButton(tree, name, name),
      width: WIDTHS.get(name) || 'minmax(110px, 1fr)',
      cell: (/** @type {Line} */ {cells: {[at]: text = ''}}) =>
        h('span', {title: text}, name === 'function' ? shortName(text) : text),
    }));
    const figures = tree.show.map(({name, heading: title, unit}, at) =>
      figureColumn(sortButton(tree, name, title, false), unit, (line) => line.values[at], signed));
    if (tree.has_stack) {
      figures.push(figureColumn('Self', tree.unit, (line) => line.self || null, signed));
    }
    if (signed) {
      figures.push(figureColumn('Base', tree.unit, (line) => line.base),
        figureColumn('New', tree.unit, (line) => line.new));
    }
    return [...(tree.by ? [grouped] : []), ...listed, ...figures];
  }

  /** @param {Tree} tree */
  showHeadings(tree) {
    this.tree = tree;
    const headings = JSON.stringify({...tree, rows: [], total: 0, diff: get('diff')});
    if (headings === this.shown.headings) return;
    this.shown.headings = headings;
    this.grid.setColumns(this.columnsOf(tree));
    this.columns.show(tree);
    this.bar.showAnswer(tree);
    const {row_name: noun, notes, has_tracks: hasTracks, is_held: isHeld} =
      this.summary.tables[tree.table];
    this.toTimeline.hidden = !hasTracks;
    const parts = [
      plural(tree.count, noun) +
        (tree.whole === tree.count ? '' : `, ${formatAmount(tree.whole, tree.unit)}`),
      get('diff') && `the base has ${formatAmount(tree.base_whole, tree.unit)}`,
      tree.idle && `${formatCount(tree.idle)} idle left out`,
      tree.where && `only where ${tree.where}`,
      isHeld && `rows add up their ${noun}s, and graphs have what was live at each time`,
      ...notes.split('\n'),
    ];
    this.status.title = this.status.textContent = parts.filter(Boolean).join(' · ');
  }

  /** @param {Line} line */
  toggle(line) {
    if (line.open === undefined) return;
    update({toggled: toggledWith(get('toggled'), line.id)}, {replace: true});
  }

  /**
   * Has the server find a line, opens the way to it, and selects it.
   * @param {import('../core/api.js').Params} wanted
   */
  async reveal(wanted) {
    const asked = queryOf(tableQuery());
    // The grid shows the error.
    const found = await ask('reveal', {...tableQuery(), toggled: get('toggled'), ...wanted})
      .catch(() => ({index: -1, matches: 0, toggled: ''}));
    if (found.index >= 0 && asked === queryOf(tableQuery())) {
      this.shown.toggled = found.toggled;
      update({toggled: found.toggled}, {replace: true});
      await this.grid.refresh({select: found.index});
    }
    return found;
  }

  openHotPath() {
    this.grid.element.focus();
    this.reveal({at: this.grid.selected < 0 ? 0 : get('row'), hot: true});
  }

  /** @param {number} after */
  async search(after) {
    const search = get('search');
    fill(this.matches, search && `${(await this.reveal({search, at: after})).matches} found`);
  }

  async markLongest() {
    update(stateAt(await ask('longest', {...tableQuery(), at: get('row')})));
  }

  async countMatches() {
    const params = {...tableQuery(), search: get('search')};
    const found = params.search && await ask('reveal', params).catch(() => null);
    if (queryOf(params) !== queryOf({...tableQuery(), search: get('search')})) return;
    fill(this.matches, found && `${found.matches} found`);
  }

  async copy() {
    const {text, rows} = await ask('csv', tableQuery());
    await navigator.clipboard.writeText(text);
    toast(`Copied ${plural(rows, 'row')}.`);
  }

  refresh() {
    const before = this.shown;
    this.shown =
      {...before, query: queryOf(tableQuery()), toggled: get('toggled'), fn: get('fn')};
    this.bar.refresh();
    this.pane.refresh();
    this.graph.element.hidden = Boolean(get('graph'));
    const isNew = before.query !== this.shown.query || !this.tree;
    if (isNew || before.toggled !== this.shown.toggled) this.grid.refresh({reset: isNew});
    if (isNew) this.countMatches();
    this.toTimeline.disabled = !get('row');
    if (!this.tree && get('row')) this.reveal({at: get('row')});
    else if (get('fn') && before.fn !== get('fn')) this.reveal({function: get('fn')});
    for (const row of this.grid.body.children) {
      row.classList.toggle('marked', row.getAttribute('data-function') === (get('fn') || '\0'));
    }
  }
}

/** @type {import('../core/tabs.js').Tab} */
export const tableTab = {
  id: 'table',
  title: 'Table',
  hasTimeline: true,
  create(panel, summary) {
    const pivot = new Pivot(panel, summary);
    return () => pivot.refresh();
  },
};
