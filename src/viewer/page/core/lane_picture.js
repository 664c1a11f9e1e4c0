// Draws one lane of the timeline, and says what is at a place in it.
import {drawFitted, hashOf} from './canvas.js';
import {formatAmount, formatDuration, formatPercent, plural} from './format.js';
import {SLICE_HEIGHT} from './lanes.js';
import {describeWait, drawWaits, waitAt} from './single_waits.js';
import {get} from './state.js';
import {colour, isDark} from './theme.js';
import {placeOf} from './viewport.js';

/** @typedef {import('./lanes.js').Lane} Lane */
/** @typedef {import('./viewport.js').Span} Span */
/** @typedef {import('./single_waits.js').Wait} Wait */
/** @typedef {{time: number, duration: number, name: string, row?: number}} Slice */

/**
 * @typedef {{name: string, label: string, unit: string, is_alert: boolean,
 *   kind: 'running' | 'waiting' | 'level' | 'slices' | 'marks',
 *   colour: string | null, dark_colour: string | null}} Track
 */

/**
 * @typedef {object} LaneData
 * @property {{track: Track, values: number[]}[]} series for slices, of those too short to draw
 * @property {number[]} marked the processor time that was under the chosen function
 * @property {Slice[]} slices
 * @property {Wait[]} waits those that are wide enough to point at
 * @property {Span} span
 */

const LEVEL_OPACITY = 0.37;
const NESTED_LEVELS = 2;

/** @param {Track} track */
export function colourOf(track) {
  return (isDark() && track.dark_colour) || track.colour ||
    colour(track.is_alert ? 'bad' : 'series-2');
}

/**
 * Gives each slice its row, and leaves out those that find none.
 * @param {Slice[]} slices
 * @param {number} rows
 */
function stacked(slices, rows) {
  /** @type {number[]} */
  const rowEnds = [];
  return slices.sort((a, b) => a.time - b.time || b.duration - a.duration).filter((slice) => {
    const free = rowEnds.findIndex((rowEnd) => rowEnd <= slice.time);
    slice.row = free < 0 ? rowEnds.length : free;
    if (slice.row < rows) rowEnds[slice.row] = slice.time + slice.duration;
    return slice.row < rows;
  });
}

/**
 * One track's outer levels, so that it leaves room for the others. Of the slices that cover the
 * whole picture only the innermost counts, so zooming in reaches any depth.
 * @param {Slice[]} slices
 * @param {Span} span
 */
function outerLevels(slices, {start, end}) {
  const covering = stacked(
    slices.filter((one) => one.time <= start && one.time + one.duration >= end), Infinity);
  const outer = new Set(covering.slice(0, -1));
  return stacked(slices.filter((slice) => !outer.has(slice)), NESTED_LEVELS);
}

/**
 * @param {Answers['timeline'][0]} lane
 * @param {Track[]} tracks
 * @param {Span} span
 */
export function laneDataOf(lane, tracks, span) {
  const valuesOf = (/** @type {string} */ key) => /** @type {number[]} */ (lane[key] || []);
  const series = tracks.map((track) =>
    ({track, values: valuesOf(track.kind === 'slices' ? `short_${track.name}` : track.name)}));
  const byTrack = tracks.filter(({kind}) => kind === 'slices')
    .map(({name}) => outerLevels(/** @type {Slice[]} */ (lane[name] || []), span));
  const slices = stacked(byTrack.flat(), byTrack.filter(({length}) => length).length + 1);
  const waits = /** @type {Wait[]} */ (lane.single_waits || []);
  return {series, marked: valuesOf('marked'), slices, waits, span};
}

/**
 * Makes the outline of a series, which was fetched for `span`, the current path.
 * @param {CanvasRenderingContext2D} context
 * @param {Span} span
 * @param {number} width
 * @param {number[]} heights in pixels
 * @param {number} bottom
 */
function traceSeries(context, span, width, heights, bottom) {
  const left = placeOf(span.start, width);
  const step = (placeOf(span.end, width) - left) / heights.length;
  context.beginPath();
  context.moveTo(left, bottom);
  heights.forEach((height, i) => {
    if (height === heights[i - 1]) return;
    context.lineTo(left + i * step, bottom - (heights[i - 1] || 0));
    context.lineTo(left + i * step, bottom - height);
  });
  context.lineTo(left + heights.length * step, bottom - heights[heights.length - 1]);
  context.lineTo(left + heights.length * step, bottom);
}

/**
 * Fills the area under a series.
 * @type {typeof traceSeries}
 */
export function fillSeries(context, span, width, heights, bottom) {
  traceSeries(context, span, width, heights, bottom);
  context.fill();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Lane} lane
 * @param {Slice[]} slices
 * @param {number} width
 */
function drawSlices(context, lane, slices, width) {
  const [text, lightness] = [colour('text'), isDark() ? 32 : 80];
  for (const {time, duration, name, row = 0} of slices) {
    const left = Math.max(placeOf(time, width), 0);
    const room = Math.min(placeOf(time + duration, width), width) - left;
    const top = lane.trackHeight + row * SLICE_HEIGHT;
    context.fillStyle = `hsl(${120 + hashOf(name) * 220} 50% ${lightness}%)`;
    context.fillRect(left, top, Math.max(room - 0.5, 1), SLICE_HEIGHT - 1);
    context.fillStyle = text;
    drawFitted(context, name, left + 3, top + SLICE_HEIGHT / 2, room - 5);
  }
}

/**
 * The context's origin is at the lane's top.
 * @param {CanvasRenderingContext2D} context
 * @param {Lane} lane
 * @param {LaneData} data
 * @param {number} width
 */
export function drawLane(context, lane, data, width) {
  const room = lane.trackHeight - 6;
  const base = lane.trackHeight - 1;
  /**
   * @param {number[]} values
   * @param {string} paint
   * @param {(value: number, column: number) => number} height
   */
  const draw = (values, paint, height, bottom = base) => {
    context.fillStyle = paint;
    const heights = values.map((one, column) => one > 0 ? height(one, column) : 0);
    if (values.length) fillSeries(context, data.span, width, heights, bottom);
  };
  const ofKind = (/** @type {Track['kind']} */ kind) =>
    data.series.filter(({track, values}) => track.kind === kind && values.length);
  const running = ofKind('running');
  const cores = lane.threadCount > 1 ? Math.max(1, ...running.flatMap(({values}) => values)) : 1;
  /** @param {number} value */
  const ofCores = (value) => Math.max(Math.min(value / cores, 1) * room, 1);
  /** @type {(value: number, column: number) => number} */
  const aboveRunning = (value, column) =>
    Math.min(value + (running[0]?.values[column] || 0), 1) * room;
  const levels = (lane.isProcess ? ofKind('level') : []).map(({track, values}) => {
    const most = Math.max(...values);
    return {paint: colourOf(track), heights: values.map((one) => one / most * room)};
  });

  context.globalAlpha = LEVEL_OPACITY;
  for (const {paint, heights} of levels) draw(heights, paint, (height) => height);
  context.globalAlpha = 1;
  for (const {track, values} of lane.isProcess ? [] : ofKind('waiting')) {
    draw(values, colourOf(track), aboveRunning);
  }
  drawWaits(context, data.waits, width, base - room, room);
  for (const {track, values} of running) draw(values, colourOf(track), ofCores);
  draw(data.marked, colour('highlight'), ofCores);
  // A level's outline goes on top, since a busy processor hides its area.
  for (const {paint, heights} of levels) {
    traceSeries(context, data.span, width, heights, base);
    context.strokeStyle = paint;
    context.stroke();
  }
  for (const {track, values} of ofKind('marks')) {
    const height = track.is_alert ? 9 : 3;
    draw(values, colourOf(track), () => height, height + 1);
  }
  if (!lane.sliceRows) return;
  // Thin, so that a run of them is not taken for one long slice.
  for (const {track, values} of ofKind('slices')) {
    draw(values, colourOf(track), () => 4, lane.trackHeight + 9);
  }
  drawSlices(context, lane, data.slices, width);
}

/**
 * @param {LaneData} data
 * @param {number} time
 * @param {number} y from the top of the lane's slices
 */
export function sliceAt(data, time, y) {
  const row = Math.floor(y / SLICE_HEIGHT);
  return data.slices.find((one) =>
    one.row === row && time >= one.time && time <= one.time + one.duration);
}

/** @type {Record<Track['kind'], (track: Track, value: number) => string>} */
const wordings = {
  running: ({label}, value) => `${label}: ${formatPercent(value * 100)} of a processor`,
  waiting: ({label}, value) => `${label}: ${formatPercent(value * 100)}`,
  level: ({label, unit}, value) => `${label}: ${formatAmount(value, unit)}`,
  slices: ({label}, value) => plural(value, `short ${label}`),
  marks: ({label}, value) => plural(value, label),
};

/**
 * @param {LaneData} data
 * @param {number} time
 * @param {number} y from the top of the lane's slices
 */
export function describePlace(data, time, y) {
  const slice = sliceAt(data, time, y);
  if (slice) return [`${slice.name}: ${formatDuration(slice.duration)}`, 'Click to select it'];
  const wait = y < 0 && waitAt(data.waits, time);
  if (wait) return describeWait(wait);
  const share = (time - data.span.start) / (data.span.end - data.span.start);
  const valueIn = (/** @type {number[]} */ values) => values[Math.floor(share * values.length)];
  const lines = data.series.filter(({values}) => valueIn(values) > 0)
    .map(({track, values}) => wordings[track.kind](track, valueIn(values)));
  const marked = valueIn(data.marked);
  if (marked > 0) lines.splice(1, 0, `In ${get('fn')}: ${formatPercent(marked * 100)}`);
  return lines;
}
