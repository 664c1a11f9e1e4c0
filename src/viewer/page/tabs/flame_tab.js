// The flame graph of the table's query, with callers above the functions that they call.
import {ask, oneAtATime, queryOf} from '../core/api.js';
import {addTooltip, drawFitted, hashOf, prepare} from '../core/canvas.js';
import {button, emptyState, errorBox, fill, h, isTyping} from '../core/dom.js';
import {formatAmount, formatPercent, shortName} from '../core/format.js';
import {createFunctionPane, paneButtons} from './function_pane.js';
import {createQueryBar, tableQuery, searchBox} from './query_bar.js';
import {functionOf} from '../core/stack.js';
import {get, update} from '../core/state.js';
import {colour, isDark} from '../core/theme.js';

/**
 * @typedef {{id: number, depth: number, left: number, width: number, label: string, value: number,
 *   function?: string | null, module?: string | null, self?: number, base?: number,
 *   is_match?: boolean, is_kernel?: boolean}} Box
 */

const ROW_HEIGHT = 18;
const LEAST_LABELLED = 27;
// None is near the kernel's red, the selection's orange or a match's purple.
const HUES = [205, 48, 150, 95, 178, 228];
const INK = '#10141a';

/**
 * A module has a hue and each function a shade of it. In a difference red grew and blue shrank.
 * @param {Box} box
 */
function paintOf(box) {
  /** @type {(hue: number, saturation: number, strength: number) => string} */
  const shade = (hue, saturation, strength) =>
    `hsl(${hue} ${saturation * (isDark() ? 0.6 : 1)}% ${(isDark() ? 78 : 92) - strength}%)`;
  if (box.is_match) return shade(290, 85, 16);
  if (box.base !== undefined) {
    const change = (box.value - box.base) / Math.max(Math.abs(box.value), Math.abs(box.base), 1);
    const size = Math.min(Math.abs(change), 1);
    return shade(change > 0 ? 4 : 215, 90 * Math.sqrt(size), 20 * size);
  }
  if (box.module === undefined || get('search')) return shade(215, 14, 3);
  const variety = hashOf(box.label);
  const hue = box.is_kernel ? 0 : HUES[Math.floor(hashOf(box.module || '') * HUES.length)];
  return shade(hue + variety * 10, 72, 9 + variety * 9);
}

/**
 * The end of a qualified name tells more than its start. A suffix such as ".part.0" is no scope.
 * @param {string} name
 */
function withoutScopes(name) {
  return shortName(name).replace(/^(\w+(<…>)?::|[A-Z]\w*\.(?=[A-Za-z_]))+/, '…');
}

class Flame {
  /**
   * @param {HTMLElement} panel
   * @param {import('../core/tabs.js').Summary} summary
   */
  constructor(panel, summary) {
    /** @type {{boxes: Box[], unit: string, whole: number, matched: number}} */
    this.answer = {boxes: [], unit: '', whole: 0, matched: 0};
    this.asked = '';
    this.selectedId = 0;
    this.advice = Object.values(summary.tables).some(({rows}) => rows)
      ? 'Widen the selected range, clear the filter, or choose another view.'
      : 'The trace is empty. Record with --cpu, --heap or --stacks.';
    this.zoomOut = button('Reset zoom', () => update({zoom: ''}));
    this.bar = createQueryBar(summary, ...paneButtons(), this.zoomOut, searchBox());
    this.canvas = h('canvas', {
      role: 'img',
      'aria-label': 'Flame graph',
      onclick: (/** @type {MouseEvent} */ event) => this.select(this.boxAt(event)),
      ondblclick: () => update({zoom: this.selectedId || ''}),
    });
    this.spacer = h('div', {}, this.canvas);
    this.scroller = h('div', {
      class: 'flame', tabindex: 0, onscroll: () => this.draw(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.handleKey(event),
    }, this.spacer);
    this.pane = createFunctionPane(panel);
    this.status = h('div', {class: 'status-line', role: 'status'});
    fill(panel, this.bar.element,
      h('div', {class: 'split'}, this.scroller, this.pane.element), this.status);
    this.fetch = oneAtATime(() => this.fetchBoxes());
    addTooltip(this.canvas, (event) => this.describe(this.boxAt(event)));
    addEventListener('themechange', () => this.draw());
    new ResizeObserver(() => this.scroller.clientWidth && this.refresh()).observe(this.scroller);
  }

  refresh() {
    this.bar.refresh();
    this.pane.refresh();
    this.zoomOut.disabled = !get('zoom');
    this.draw();
    this.fetch();
  }

  async fetchBoxes() {
    const params = {
      ...tableQuery(), stacks: true, zoom: get('zoom'), search: get('search'),
      width: Math.max(this.scroller.clientWidth, 100),
    };
    if (queryOf(params) === this.asked) return;
    this.asked = queryOf(params);
    try {
      const answer = this.answer = await ask('flame', params);
      this.bar.showAnswer(answer);
      fill(this.scroller, answer.count ? this.spacer : emptyState('Nothing to draw', this.advice));
      this.draw();
    } catch (error) {
      fill(this.scroller, errorBox(error));
    }
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const depth = Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    return this.boxIn(depth, event.offsetX / this.canvas.clientWidth);
  }

  /**
   * @param {number} depth
   * @param {number} place from 0 to 1
   */
  boxIn(depth, place) {
    return this.answer.boxes.find((box) =>
      box.depth === depth && place >= box.left && place < box.left + box.width);
  }

  /** @param {Box | undefined} box */
  select(box) {
    this.selectedId = box ? box.id : 0;
    update({fn: box && functionOf(box)}, {replace: true});
    const top = box ? box.depth * ROW_HEIGHT : this.scroller.scrollTop;
    const least = top + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.max(Math.min(this.scroller.scrollTop, top), least);
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const {boxes} = this.answer;
    const box = boxes.find(({id}) => id === this.selectedId) || boxes[0];
    if (!box || isTyping(event)) return;
    const row = boxes.filter(({depth}) => depth === box.depth);
    /** @type {Record<string, Box | undefined>} */
    const neighbours = {
      ArrowUp: this.boxIn(box.depth - 1, box.left + box.width / 2),
      ArrowDown: boxes.find(({depth, left, width}) => depth === box.depth + 1 &&
        left + width / 2 > box.left && left + width / 2 < box.left + box.width),
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
    };
    if (event.key in neighbours) this.select(neighbours[event.key] || box);
    else if (event.key === 'Enter') update({zoom: box.id || ''});
    else if (event.key === 'Backspace') update({zoom: ''});
    else return;
    event.preventDefault();
  }

  /** @param {number} value */
  spell(value) {
    const {unit, whole} = this.answer;
    return formatAmount(value, unit) + (whole ? ` (${formatPercent(100 * value / whole)})` : '');
  }

  /** @param {Box | undefined} box */
  describe(box) {
    if (!box) return [];
    const {unit} = this.answer;
    return [box.label, box.module || '', `Total ${this.spell(box.value)}`,
      box.self ? `Self ${this.spell(box.self)}` : '',
      box.base === undefined ? '' : `Base ${formatAmount(box.base, unit)}, change ` +
        formatAmount(box.value - box.base, unit, {signed: true})].filter(Boolean);
  }

  drawStatus() {
    const {boxes, matched} = this.answer;
    fill(this.status, [
      get('search') && `Matched ${this.spell(matched)}`,
      ...this.describe(boxes.find(({id}) => id === this.selectedId)),
      get('diff') && 'Red grew and blue shrank; widths add both traces',
      'Click selects, and a double click zooms',
    ].filter(Boolean).join(' · '));
  }

  draw() {
    const {clientWidth: width, clientHeight, scrollTop} = this.scroller;
    const {boxes} = this.answer;
    const height = boxes.reduce((most, {depth}) => Math.max(most, depth + 1), 0) * ROW_HEIGHT;
    this.spacer.style.height = `${height}px`;
    const context = prepare(this.canvas, width, Math.min(clientHeight, height));
    const [text, highlight, chosen] = [colour('text'), colour('highlight'), get('fn')];
    for (const box of boxes) {
      const [x, room] = [box.left * width, box.width * width];
      const y = box.depth * ROW_HEIGHT - scrollTop;
      if (y < -ROW_HEIGHT || y > clientHeight) continue;
      const isChosen = chosen && functionOf(box) === chosen;
      context.fillStyle = isChosen ? highlight : paintOf(box);
      context.fillRect(x, y, Math.max(room - 1, 0.6), ROW_HEIGHT - 1);
      context.strokeStyle = text;
      if (box.id && box.id === this.selectedId) {
        context.strokeRect(x + 0.5, y + 0.5, room - 2, ROW_HEIGHT - 2);
      }
      context.fillStyle = INK;
      if (room < LEAST_LABELLED) continue;
      const isCramped = box.function && context.measureText(box.label).width > room - 7;
      const label = isCramped ? withoutScopes(box.label) : box.label;
      drawFitted(context, label, x + 4, y + ROW_HEIGHT / 2, room - 7);
    }
    this.drawStatus();
  }
}

/** @type {import('../core/tabs.js').Tab} */
export const flameTab = {
  id: 'flame',
  title: 'Flame graph',
  hasTimeline: true,
  create(panel, summary) {
    const flame = new Flame(panel, summary);
    return () => flame.refresh();
  },
};
