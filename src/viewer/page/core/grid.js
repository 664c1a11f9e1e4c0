// A table or tree of any length. Only the rows in view exist, and only those near it are fetched.
import {oneAtATime} from './api.js';
import {errorBox, fill, h, isTyping} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * @template Row
 * @typedef {object} Column
 * @property {Child} title
 * @property {string} width a CSS grid track, such as '90px' or 'minmax(200px, 1fr)'
 * @property {(row: Row, index: number) => Child | Child[]} cell
 * @property {string} [class] 'number' aligns it to the right
 */

/**
 * @template Row
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {(start: number, count: number) => Promise<{total: number, rows: Row[]}>} load
 * @property {(row: Row, index: number) => void} [onSelect]
 * @property {(row: Row, index: number) => void} [onActivate] Enter, or a double click
 * @property {(event: KeyboardEvent, row: Row, index: number) => boolean} [onKey] true if handled
 * @property {(row: Row) => string} [rowClass]
 * @property {(row: Row) => Record<string, any>} [rowAttributes]
 * @property {() => Child} [empty]
 * @property {boolean} [isTree]
 */

const ROW_HEIGHT = 22;
const LEAST_WIDTH = 40;
const SPARE_ROWS = 60;
// Browsers cap an element's height, so past this a pixel of scrolling is more than a pixel of rows.
const MAX_HEIGHT = 8e6;

/**
 * The first cell of a row in a tree.
 * @param {number} depth
 * @param {boolean | null} isOpen null if it has no children
 * @param {() => void} toggle
 * @param {Child[]} content
 */
export function treeCell(depth, isOpen, toggle, ...content) {
  const arrow = h('span', {
    class: isOpen === null ? 'arrow' : isOpen ? 'arrow open' : 'arrow closed',
    style: {marginLeft: `${depth * 12}px`},
    onclick: () => isOpen !== null && toggle(),
    ondblclick: (/** @type {Event} */ event) => event.stopPropagation(),
  });
  return [arrow, ...content];
}

/** @template Row */
export class Grid {
  /** @param {GridOptions<Row>} options */
  constructor(options) {
    this.options = options;
    this.total = 0;
    this.selected = -1;
    /** @type {Row[]} */
    this.rows = [];
    this.start = 0;
    this.isStale = true;
    /** Whether onSelect is still to be told of the selected row. */
    this.owesSelect = false;
    this.wantedRow = -1;
    /** @type {HTMLElement | null} */
    this.failure = null;
    /** @type {Map<number, string>} those that were dragged, by column */
    this.widths = new Map();
    this.head = h('div', {class: 'grid-head', role: 'row'});
    this.body = h('div', {class: 'grid-body', role: 'rowgroup'});
    this.spacer = h('div');
    this.element = h('div', {
      class: 'grid',
      role: options.isTree ? 'treegrid' : 'grid',
      'aria-label': options.label,
      tabindex: 0,
      onscroll: () => this.show(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.handleKey(event),
    }, h('div', {class: 'grid-window'}, this.head, this.body), this.spacer);
    this.fetch = oneAtATime(() => this.fetchWindow());
    this.setColumns(options.columns);
    new ResizeObserver(() => this.element.clientHeight && this.show()).observe(this.element);
  }

  /** @param {Column<Row>[]} columns */
  setColumns(columns) {
    if (columns.length !== this.options.columns.length) this.widths.clear();
    this.options.columns = columns;
    this.sizeColumns();
    fill(this.head, columns.map((column, at) =>
      h('div', {class: column.class, role: 'columnheader'}, column.title, this.edgeOf(at))));
  }

  sizeColumns() {
    this.element.style.setProperty('--columns',
      this.options.columns.map(({width}, at) => this.widths.get(at) || width).join(' '));
  }

  /**
   * What is dragged to change a column's width.
   * @param {number} column
   */
  edgeOf(column) {
    const edge = h('span', {class: 'column-edge', title: 'Drag to change the width'});
    edge.addEventListener('pointerdown', ({pointerId}) => edge.setPointerCapture(pointerId));
    edge.addEventListener('pointermove', ({pointerId, clientX}) => {
      if (!edge.hasPointerCapture(pointerId)) return;
      // Those to its left must not give way, or the edge would run from the pointer.
      const boxes = [...this.head.children].map((cell) => cell.getBoundingClientRect());
      boxes.slice(0, column).forEach(({width}, at) => this.widths.set(at, `${width}px`));
      this.widths.set(column, `${Math.max(clientX - boxes[column].left, LEAST_WIDTH)}px`);
      this.sizeColumns();
    });
    return edge;
  }

  /**
   * Fetches the rows again. `reset` goes to the top and drops the selection.
   * @param {{reset?: boolean, select?: number}} options
   */
  refresh({reset = false, select = -1} = {}) {
    this.isStale = true;
    this.wantedRow = select;
    if (reset) {
      this.selected = -1;
      this.element.scrollTop = 0;
    }
    return this.fetch();
  }

  /**
   * Undefined unless it is near the view.
   * @param {number} index
   * @returns {Row | undefined}
   */
  rowAt(index) {
    return this.rows[index - this.start];
  }

  /** @param {number} index */
  select(index) {
    if (!this.total) return;
    this.selected = Math.max(0, Math.min(index, this.total - 1));
    this.owesSelect = true;
    const {first, count, pixelsPerRow} = this.view();
    const distance = Math.max(first - this.selected, this.selected - (first + count - 1));
    if (distance > 0) {
      const above = distance > count ? count >> 1 : this.selected < first ? 0 : count - 1;
      this.element.scrollTop = Math.ceil((this.selected - above) * pixelsPerRow);
    }
    this.show();
  }

  view() {
    const count = Math.max(1, Math.floor((this.element.clientHeight - 26) / ROW_HEIGHT));
    const hidden = Math.max(0, this.total - count);
    const pixelsPerRow = Math.min(ROW_HEIGHT, MAX_HEIGHT / Math.max(hidden, 1));
    const first = Math.min(hidden, Math.round(this.element.scrollTop / pixelsPerRow));
    return {first, count, pixelsPerRow, height: Math.ceil(hidden * pixelsPerRow)};
  }

  hasView() {
    const {first, count} = this.view();
    return !this.isStale && first >= this.start &&
      Math.min(first + count + 1, this.total) <= this.start + this.rows.length;
  }

  show() {
    if (this.hasView()) this.draw();
    else this.fetch();
  }

  async fetchWindow() {
    if (this.hasView()) return;
    const {first, count} = this.view();
    const start = Math.max(0, first - SPARE_ROWS);
    this.isStale = false;
    try {
      const {total, rows} = await this.options.load(start, count + 2 * SPARE_ROWS);
      if (this.isStale) return;
      Object.assign(this, {total, rows, start, failure: null});
    } catch (error) {
      Object.assign(this, {total: 0, rows: [], start: 0});
      this.spacer.style.height = '0';
      fill(this.body, this.failure = errorBox(error));
      return;
    }
    this.spacer.style.height = `${this.view().height}px`;
    const wanted = this.wantedRow;
    this.wantedRow = -1;
    if (wanted >= 0 && this.total) this.select(wanted);
    else if (this.view().first === first) this.draw();
    else this.show();
  }

  draw() {
    const {first, count, height} = this.view();
    this.spacer.style.height = `${height}px`;
    this.element.setAttribute('aria-rowcount', String(this.total));
    const rows = this.rows.slice(first - this.start, first - this.start + count + 1);
    const {empty, onSelect} = this.options;
    fill(this.body, rows.map((row, at) => this.drawRow(row, first + at)),
      this.failure || (!this.total && empty && empty()));
    this.tellOfSelection(onSelect);
  }

  /** @param {GridOptions<Row>['onSelect']} onSelect */
  tellOfSelection(onSelect) {
    const row = this.rowAt(this.selected);
    if (!this.owesSelect || row === undefined) return;
    this.owesSelect = false;
    if (onSelect) onSelect(row, this.selected);
  }

  /**
   * A click changes the elements in place: a double click needs them to stay.
   * @param {HTMLElement} element
   * @param {number} index
   */
  selectByClick(element, index) {
    for (const other of this.body.children) {
      other.setAttribute('aria-selected', String(other === element));
    }
    this.selected = index;
    this.owesSelect = true;
    this.tellOfSelection(this.options.onSelect);
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  drawRow(row, index) {
    const {columns, rowClass, rowAttributes, onActivate} = this.options;
    /** @type {HTMLElement} */
    const element = h('div', {
      class: `grid-row ${index % 2 ? 'odd' : ''} ${rowClass ? rowClass(row) : ''}`,
      role: 'row',
      'aria-rowindex': index + 1,
      'aria-selected': String(index === this.selected),
      onmousedown: () => this.selectByClick(element, index),
      ondblclick: () => onActivate && onActivate(row, index),
      ...(rowAttributes && rowAttributes(row)),
    }, columns.map((column) =>
      h('div', {class: column.class, role: 'gridcell'}, column.cell(row, index))));
    return element;
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    if (isTyping(event) || event.target !== this.element) return;
    const {count} = this.view();
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1, ArrowUp: -1, PageDown: count, PageUp: -count,
      End: this.total, Home: -this.total,
    };
    const row = this.rowAt(this.selected);
    const {onKey, onActivate} = this.options;
    if (event.key in steps) this.select(this.selected + steps[event.key]);
    else if (row === undefined) return;
    else if (event.key === 'Enter' && onActivate) onActivate(row, this.selected);
    else if (!onKey || !onKey(event, row, this.selected)) return;
    event.preventDefault();
    event.stopPropagation();
  }
}
