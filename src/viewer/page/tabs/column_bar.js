// The table's columns as chips. Those left of the gold bar group the rows; the rest are shown.
import {button, fill, h, toast} from '../core/dom.js';
import {get, update} from '../core/state.js';

/**
 * @typedef {object} Layout
 * @property {string} table
 * @property {string} by
 * @property {string} list
 * @property {{name: string}[]} show
 */

const BAR = '|';
const EVENT_COLUMNS = ['provider', 'event', 'level', 'task', 'opcode', 'message'];
const STACKS = ['stack', 'frame'];

/**
 * @param {Layout} layout
 * @returns {string[]}
 */
function orderOf({by, list, show}) {
  return [...by.split(','), BAR, ...list.split(','), ...show.map(({name}) => name)].filter(Boolean);
}

/** @param {TableSummary} table */
function figuresOf(table) {
  const amounts = table.columns.filter((column) => column.is_amount);
  return ['count', 'percent', ...table.aggregates, ...amounts.flatMap(({name}) =>
    ['sum', 'mean', 'max', 'p50', 'p99'].map((kind) => `${kind}(${name})`))];
}

export class ColumnBar {
  /** @param {import('../core/tabs.js').Summary} summary */
  constructor(summary) {
    this.summary = summary;
    /** @type {string[]} */
    this.order = [];
    this.table = '';
    this.dragged = '';
    this.chips = h('span', {class: 'chips'});
    this.choices = h('datalist', {id: 'column-choices'});
    const adder = h('input', {
      class: 'adder', list: 'column-choices', placeholder: '+ Add a column', spellcheck: 'false',
      'aria-label': 'Add a column',
      title: 'A column, fields.NAME, or a figure such as p99(duration)',
      onchange: () => {
        if (adder.value.trim()) this.add(adder.value.trim());
        adder.value = '';
      },
    });
    this.element = h('div', {class: 'toolbar column-bar'},
      h('span', {class: 'muted'}, 'Columns'), this.chips, adder, this.choices);
  }

  /** @param {string} name */
  isFigure(name) {
    return /^\w+\(.*\)$/.test(name) || figuresOf(this.summary.tables[this.table]).includes(name);
  }

  /** @param {string[]} order */
  apply(order) {
    const bar = order.indexOf(BAR);
    const [left, right] = [order.slice(0, bar), order.slice(bar + 1)];
    const show = right.filter((name) => this.isFigure(name));
    const list = right.filter((name) => !this.isFigure(name));
    if (left.some((name) => this.isFigure(name))) toast('Figures stay right of the bar.');
    else if (list.some((name) => STACKS.includes(name))) toast('A stack stays left of the bar.');
    else if (!show.length || !(left.length + list.length)) toast('Keep a column and a figure.');
    else {
      const sort = order.includes(get('sort').replace(/:(asc|desc)$/, '')) ? get('sort') : '';
      update({by: left.join(), list: list.join(), show: show.join(), sort, toggled: '', row: ''});
    }
  }

  /**
   * A new grouping column goes before a final stack, which is the more useful place.
   * @param {string} name
   */
  add(name) {
    const order = this.order.filter((other) => other !== name);
    const bar = order.indexOf(BAR);
    const place = STACKS.includes(order[bar - 1]) && !STACKS.includes(name) ? bar - 1 : bar;
    order.splice(this.isFigure(name) ? order.length : place, 0, name);
    this.apply(order);
  }

  /**
   * @param {string} name
   * @param {number} place
   */
  move(name, place) {
    if (place < 0 || !this.order.includes(name)) return;
    const order = this.order.filter((other) => other !== name);
    order.splice(place, 0, name);
    this.apply(order);
  }

  /**
   * @param {string} name
   * @param {number} place
   */
  chip(name, place) {
    const remove = () => this.apply(this.order.filter((other) => other !== name));
    const side = place < this.order.indexOf(BAR) ? 'chip grouping' : 'chip';
    return h('span', {
      class: name === BAR ? 'gold-bar' : side, draggable: 'true', tabindex: 0, 'data-column': name,
      title: `${name === BAR ? 'The grouping bar. ' : ''}Drag it, or move it with ← and →`,
      ondragstart: (/** @type {DragEvent} */ event) => {
        this.dragged = name;
        if (event.dataTransfer) event.dataTransfer.setData('text/plain', name);
      },
      ondragover: (/** @type {Event} */ event) => event.preventDefault(),
      ondrop: (/** @type {Event} */ event) => {
        event.preventDefault();
        this.move(this.dragged, place);
      },
      onkeydown: (/** @type {KeyboardEvent} */ {key}) => {
        if (key === 'ArrowLeft') this.move(name, place - 1);
        else if (key === 'ArrowRight') this.move(name, place + 1);
        else if (key === 'Delete' && name !== BAR) remove();
      },
    },
    name !== BAR && [h('span', {}, name), button('×', remove, {'aria-label': `Remove ${name}`})]);
  }

  /** @param {Layout} layout */
  show(layout) {
    const order = orderOf(layout);
    if (order.join() === this.order.join() && layout.table === this.table) return;
    this.order = order;
    this.table = layout.table;
    const focused = document.activeElement && document.activeElement.getAttribute('data-column');
    const chips = order.map((name, place) => this.chip(name, place));
    fill(this.chips, chips);
    if (focused && order.includes(focused)) chips[order.indexOf(focused)].focus();
    const table = this.summary.tables[layout.table];
    const names = [...table.columns.map(({name}) => name), ...EVENT_COLUMNS, ...figuresOf(table)];
    fill(this.choices,
      names.filter((name) => !order.includes(name)).map((value) => h('option', {value})));
  }
}
