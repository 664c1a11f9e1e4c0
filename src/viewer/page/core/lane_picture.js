// Draws one lane of the timeline, and says what is at a place in it.
import {drawFitted, hashOf} from './canvas.js';
import {formatBytes, formatDuration, formatPercent, plural} from './format.js';
import {REGION_HEIGHT, REGION_ROWS} from './lanes.js';
import {get} from './state.js';
import {colour, isDark} from './theme.js';
import {placeOf} from './viewport.js';

/** @typedef {import('./lanes.js').Lane} Lane */
/** @typedef {import('./viewport.js').Span} Span */
/** @typedef {{time: number, duration: number, name: string, row?: number}} Region */
/** @typedef {'cpu' | 'marked' | 'waits' | 'short_regions' | 'events' | 'errors' | 'heap'} Track */
/** @typedef {Partial<Record<Track, number[]>> & {regions: Region[], span: Span}} LaneData */

/**
 * Gives each region its row. Of those that cover the whole picture only the innermost takes one,
 * so zooming in reaches any depth.
 * @param {LaneData} data
 */
export function stackRegions(data) {
  const {start, end} = data.span;
  data.regions.sort((a, b) => a.time - b.time || b.duration - a.duration);
  const covering = data.regions.filter((one) =>
    one.time <= start && one.time + one.duration >= end);
  const outer = new Set(covering.slice(0, -1));
  /** @type {number[]} */
  const rowEnds = [];
  data.regions = data.regions.filter((region) => {
    if (outer.has(region)) return false;
    const free = rowEnds.findIndex((rowEnd) => rowEnd <= region.time);
    region.row = free < 0 ? rowEnds.length : free;
    if (region.row < REGION_ROWS) rowEnds[region.row] = region.time + region.duration;
    return region.row < REGION_ROWS;
  });
}

/**
 * Makes the outline of a strip, which was fetched for `span`, the current path.
 * @param {CanvasRenderingContext2D} context
 * @param {Span} span
 * @param {number} width
 * @param {number[]} heights in pixels
 * @param {number} bottom
 */
function traceStrip(context, span, width, heights, bottom) {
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
 * Fills the area under a strip.
 * @type {typeof traceStrip}
 */
export function fillStrip(context, span, width, heights, bottom) {
  traceStrip(context, span, width, heights, bottom);
  context.fill();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Lane} lane
 * @param {Region[]} regions
 * @param {number} width
 */
function drawRegions(context, lane, regions, width) {
  const [text, lightness] = [colour('text'), isDark() ? 32 : 80];
  for (const {time, duration, name, row = 0} of regions) {
    const left = Math.max(placeOf(time, width), 0);
    const room = Math.min(placeOf(time + duration, width), width) - left;
    const top = lane.trackHeight + row * REGION_HEIGHT;
    context.fillStyle = `hsl(${120 + hashOf(name) * 220} 50% ${lightness}%)`;
    context.fillRect(left, top, Math.max(room - 0.5, 1), REGION_HEIGHT - 1);
    context.fillStyle = text;
    drawFitted(context, name, left + 3, top + REGION_HEIGHT / 2, room - 5);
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
   * @param {Track} track
   * @param {string} paint
   * @param {(value: number, column: number) => number} height
   */
  const draw = (track, paint, height, bottom = base) => {
    const values = data[track];
    if (!values) return;
    context.fillStyle = colour(paint);
    const heights = values.map((one, column) => one > 0 ? height(one, column) : 0);
    fillStrip(context, data.span, width, heights, bottom);
  };
  const cores = lane.threadCount > 1 ? Math.max(1, ...data.cpu || []) : 1;
  /** @param {number} value */
  const ofCores = (value) => Math.max(Math.min(value / cores, 1) * room, 1);
  const mostBytes = Math.max(...data.heap || []);
  /** @type {(value: number, column: number) => number} */
  const aboveCpu = (value, column) => Math.min(value + (data.cpu?.[column] || 0), 1) * room;
  if (lane.isProcess) draw('heap', 'heap', (value) => value / mostBytes * room);
  else draw('waits', 'waits', aboveCpu);
  draw('cpu', 'cpu', ofCores);
  draw('marked', 'highlight', ofCores);
  if (lane.isProcess && data.heap) {
    // Its outline goes on top, since a busy processor hides the area.
    traceStrip(context, data.span, width, data.heap.map((one) => one / mostBytes * room), base);
    context.strokeStyle = colour('heap-line');
    context.stroke();
  }
  draw('events', 'events', () => 3, 4);
  draw('errors', 'bad', () => 9, 10);
  if (!lane.hasRegions) return;
  // Thin, so that a run of them is not taken for one long region.
  draw('short_regions', 'regions', () => 4, lane.trackHeight + 9);
  drawRegions(context, lane, data.regions, width);
}

/**
 * @param {LaneData} data
 * @param {number} time
 * @param {number} y from the top of the lane's regions
 */
export function regionAt(data, time, y) {
  const row = Math.floor(y / REGION_HEIGHT);
  return data.regions.find((one) =>
    one.row === row && time >= one.time && time <= one.time + one.duration);
}

/** @type {[Track, (value: number) => string][]} */
const wordings = [
  ['cpu', (value) => `CPU: ${formatPercent(value * 100)} of a processor`],
  ['marked', (value) => `In ${get('fn')}: ${formatPercent(value * 100)}`],
  ['waits', (value) => `Waiting: ${formatPercent(value * 100)}`],
  ['short_regions', (value) => plural(value, 'short region')],
  ['events', (value) => plural(value, 'event')],
  ['errors', (value) => plural(value, 'error')],
  ['heap', (value) => `Heap: ${formatBytes(value)}`],
];

/**
 * @param {LaneData} data
 * @param {number} time
 * @param {number} y from the top of the lane's regions
 */
export function describePlace(data, time, y) {
  const region = regionAt(data, time, y);
  if (region) return [`${region.name}: ${formatDuration(region.duration)}`, 'Click to select it'];
  const share = (time - data.span.start) / (data.span.end - data.span.start);
  return wordings.flatMap(([track, spell]) => {
    const values = data[track] || [];
    const value = values[Math.floor(share * values.length)];
    return value > 0 ? [spell(value)] : [];
  });
}
