// The graph above the table: the largest groups of its leading columns, stacked, over time.
import {ask, isSaved, oneAtATime, queryOf, whileBusy} from '../core/api.js';
import {addTooltip, prepare} from '../core/canvas.js';
import {fill, h} from '../core/dom.js';
import {
  formatAmount, formatDuration, formatPercent, formatTime, shortName,
} from '../core/format.js';
import {fillSeries} from '../core/lane_picture.js';
import {focusedQuery} from './query_bar.js';
import {colour} from '../core/theme.js';
import {addGestures, drawSelection, onViewportChange, timeAt, viewport} from '../core/viewport.js';

/** @typedef {{label: string | null, values: number[], paint: string}} Series */

const HEIGHT = 92;
const PIXELS_PER_COLUMN = 4;
const PAUSE_MS = 120;

export class Graph {
  constructor() {
    /** @type {Series[]} */
    this.series = [];
    this.span = viewport();
    this.unit = '';
    this.asked = '';
    this.query = '';
    this.legend = h('div', {class: 'legend'});
    this.canvas = h('canvas', {role: 'img', 'aria-label': 'The largest groups over time'});
    this.holder = h('div', {class: 'grow'}, this.canvas);
    this.element = h('div', {class: 'graph'}, this.legend, this.holder);
    this.fetch = oneAtATime(() => this.fetchSeries());
    if (!isSaved) addGestures(this.canvas);
    addTooltip(this.canvas, (event) => this.describe(timeAt(this.canvas, event)));
    onViewportChange(() => this.refresh());
    new ResizeObserver(() => this.refresh()).observe(this.holder);
  }

  refresh() {
    if (!this.holder.clientWidth) return;
    this.draw();
    this.fetch();
  }

  params() {
    const width = Math.min(Math.ceil(this.holder.clientWidth / PIXELS_PER_COLUMN), 4096);
    return {...focusedQuery(), ...viewport(), width};
  }

  /** A new query waits a moment: it is costly, and the table matters more. */
  async fetchSeries() {
    const params = this.params();
    if (queryOf(params) === this.asked) return;
    if (queryOf(focusedQuery()) !== this.query) {
      await whileBusy(new Promise((resolve) => setTimeout(resolve, PAUSE_MS)));
      if (queryOf(params) !== queryOf(this.params())) return;
    }
    this.query = queryOf(focusedQuery());
    this.asked = queryOf(params);
    // The table shows the error.
    const answer = await ask('graph', params).catch(() => ({unit: '', series: []}));
    this.element.classList.toggle('absent', isSaved && !answer.series.length);
    this.span = params;
    this.unit = answer.unit;
    this.series = /** @type {Series[]} */ (answer.series)
      .map((one, at) => ({...one, paint: one.label === null ? 'rest' : `series-${at + 1}`}))
      .filter(({values}) => values);
    fill(this.legend, this.series.map(({label, paint}) => h('div',
      {class: 'key', title: label, style: {borderColor: `var(--${paint})`}},
      shortName(label || 'The rest'))));
    this.draw();
  }

  /** @param {number} value */
  spell(value) {
    return this.unit === 'ratio' ? formatPercent(value * 100) : formatAmount(value, this.unit);
  }

  /** @param {number} time */
  describe(time) {
    const {start, end} = this.span;
    return [formatTime(time, (end - start) / 1000), ...this.series.flatMap(({label, values}) => {
      const value = values[Math.floor((time - start) / (end - start) * values.length)];
      return value ? [`${this.spell(value)}  ${label || 'The rest'}`] : [];
    })];
  }

  draw() {
    const width = this.holder.clientWidth;
    const context = prepare(this.canvas, width, HEIGHT);
    /** @type {number[]} */
    let sums = [];
    const layers = this.series.map(({values, paint}) => {
      sums = values.map((value, at) => Math.max(value, 0) + (sums[at] || 0));
      return {sums, paint};
    });
    const most = Math.max(0, ...sums);
    for (const layer of most ? layers.reverse() : []) {
      context.fillStyle = colour(layer.paint);
      fillSeries(context, this.span, width, layer.sums.map((sum) => sum / most * (HEIGHT - 15)),
        HEIGHT);
    }
    drawSelection(context, width, HEIGHT);
    context.fillStyle = colour('muted');
    // A saved page has no timeline to give the scale.
    const length = isSaved ? `, over ${formatDuration(this.span.end - this.span.start)}` : '';
    if (most) context.fillText(`Top of the scale: ${this.spell(most)}${length}`, 4, 8);
  }
}
