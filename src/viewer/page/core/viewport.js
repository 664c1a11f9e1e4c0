// The times in view and the selected range, which the timeline and the table's graph share.
import {isSaved} from './api.js';
import {debounced, h} from './dom.js';
import {keptThreads} from './lanes.js';
import {get, linkTo, subscribe, update} from './state.js';
import {colour} from './theme.js';

/** @typedef {{start: number, end: number}} Span */

const LEAST_SPAN = 1000;
const LEAST_DRAG = 4;

/** @type {(() => void)[]} */
const listeners = [];
let duration = 1;
// Ahead of the address while the user zooms.
/** @type {Span | null} */
let moving = null;
/** @type {Span | null} */
let dragged = null;

const keepInAddress = debounced(() => {
  if (!moving) return;
  const {start, end} = moving;
  moving = null;
  update({start: start || '', end: end < duration ? end : ''}, {replace: true});
}, 150);

function notify() {
  for (const listener of listeners) listener();
}

subscribe(notify);
addEventListener('themechange', notify);

/** @param {number} length of the trace */
export function setDuration(length) {
  duration = Math.max(length, 1);
}

/** @param {() => void} listener also told of every change of state and theme */
export function onViewportChange(listener) {
  listeners.push(listener);
}

/** @returns {Span} */
export function viewport() {
  const start = Math.min(Number(get('start')) || 0, duration - 1);
  return moving || {start, end: Math.max(Number(get('end')) || duration, start + 1)};
}

/** @returns {Span | null} */
export function selectedRange() {
  if (dragged || (!get('from') && !get('to'))) return dragged;
  return {start: Number(get('from')), end: get('to') ? Number(get('to')) : duration};
}

/** @param {Span} span */
export function showSpan({start, end}) {
  const length = Math.round(Math.min(Math.max(end - start, LEAST_SPAN), duration));
  const first = Math.round(Math.min(Math.max(start, 0), duration - length));
  moving = {start: first, end: first + length};
  keepInAddress();
  notify();
}

export function showAll() {
  showSpan({start: 0, end: duration});
}

/**
 * @param {number} factor under 1 zooms in
 * @param {number} [anchor] the place that stays, from 0 to 1
 */
export function zoom(factor, anchor = 0.5) {
  const {start, end} = viewport();
  const length = Math.max((end - start) * factor, LEAST_SPAN);
  const first = start + (end - start - length) * anchor;
  showSpan({start: first, end: first + length});
}

/** @param {number} share of the width */
export function pan(share) {
  const {start, end} = viewport();
  showSpan({start: start + (end - start) * share, end: end + (end - start) * share});
}

/** @param {Span | null} span */
export function selectRange(span) {
  update({from: span && Math.max(0, Math.round(span.start)), to: span && Math.round(span.end)});
}

/** @typedef {{time: number, duration?: number, pid: number, tid: number}} Moment */

/**
 * The changes of state that mark a moment on the timeline, in its thread's lane.
 * @param {Moment} moment
 */
export function stateAt({time, duration: length = 0, pid, tid}) {
  const margin = Math.max(length || Math.round(duration / 50), LEAST_SPAN);
  return {
    tab: 'timeline', mark: `${time},${length}`, lane: `${pid}:${tid}`,
    ...!keptThreads([{pid, tid}]).length && {hide: '', only: ''},
    start: Math.max(time - margin, 0), end: Math.min(time + length + margin, duration),
  };
}

/** @param {Moment} moment */
export function timelineLink(moment) {
  return !isSaved && h('a', {
    href: linkTo(stateAt(moment)),
    // The state may have changed since the link was made.
    onclick: (/** @type {Event} */ {target}) =>
      target instanceof HTMLAnchorElement && (target.href = linkTo(stateAt(moment))),
  }, 'Show on the timeline');
}

/** @returns {Span | null} */
export function markedSpan() {
  const [start, length] = get('mark').split(',').map(Number);
  return length >= 0 ? {start, end: start + length} : null;
}

/**
 * The place of a time on a picture of that width.
 * @param {number} time
 * @param {number} width
 */
export function placeOf(time, width) {
  const {start, end} = viewport();
  return (time - start) / (end - start) * width;
}

/**
 * @param {HTMLElement} picture
 * @param {MouseEvent} event
 */
function shareAt(picture, event) {
  const {left, width} = picture.getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1);
}

/**
 * @param {HTMLElement} picture
 * @param {MouseEvent} event
 */
export function timeAt(picture, event) {
  const {start, end} = viewport();
  return start + (end - start) * shareAt(picture, event);
}

/**
 * Dims what is outside the selected range.
 * @param {CanvasRenderingContext2D} context
 * @param {number} width
 * @param {number} height
 */
export function drawSelection(context, width, height) {
  const range = selectedRange();
  if (!range) return;
  const [left, right] = [range.start, range.end].map((time) =>
    Math.min(Math.max(placeOf(time, width), -2), width + 2));
  context.fillStyle = colour('veil');
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, width - right, height);
  context.fillStyle = colour('accent');
  for (const x of [left, right]) context.fillRect(Math.round(x) - 0.5, 0, 1.5, height);
}

/**
 * Dragging selects, and with Shift pans. The wheel zooms with Ctrl, and pans sideways.
 * @param {HTMLElement} picture
 * @param {(event: MouseEvent) => Span | null} [spanAt] what a click selects
 */
export function addGestures(picture, spanAt = () => null) {
  /** @type {{x: number, time: number, pans: boolean} | null} */
  let press = null;
  picture.addEventListener('pointerdown', (event) => {
    if (event.button === 2) return;
    const pans = event.shiftKey || event.button === 1;
    press = {x: event.clientX, time: timeAt(picture, event), pans};
    picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener('pointermove', (event) => {
    if (!press) return;
    if (press.pans) {
      pan((press.x - event.clientX) / picture.clientWidth);
      press.x = event.clientX;
    } else if (dragged || Math.abs(event.clientX - press.x) >= LEAST_DRAG) {
      const time = timeAt(picture, event);
      dragged = {start: Math.min(time, press.time), end: Math.max(time, press.time)};
      notify();
    }
  });
  picture.addEventListener('pointercancel', () => {
    press = dragged = null;
    notify();
  });
  picture.addEventListener('pointerup', (event) => {
    const [range, selects] = [dragged, press && !press.pans];
    press = dragged = null;
    if (selects) selectRange(range || spanAt(event));
  });
  picture.addEventListener('wheel', (event) => {
    const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    if (event.ctrlKey || event.metaKey) {
      zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 150)), shareAt(picture, event));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      pan(sideways / picture.clientWidth);
    } else {
      return;
    }
    event.preventDefault();
  }, {passive: false});
}
