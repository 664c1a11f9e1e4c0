// Draws the single waits in a thread's lane, and leads from each to the thread that woke it.
import {drawFitted} from './canvas.js';
import {formatDuration, shortName} from './format.js';
import {keptThreads} from './lanes.js';
import {colour} from './theme.js';
import {placeOf} from './viewport.js';

/**
 * @typedef {object} Wait
 * @property {number} time
 * @property {number} duration
 * @property {string} reason
 * @property {string | null} call
 * @property {string | null} function
 * @property {string | null} waker
 * @property {string | null} waker_function
 * @property {number} [waker_pid]
 * @property {number} [waker_tid]
 * @property {number} [ready] from the wake-up until it ran
 */

/** Narrower waits get no arrow, since a crowd of them would hide the lanes. */
const LEAST_ARROW_WIDTH = 16;
const ARROW_HEAD = 4;

/** @param {Wait} wait */
const wokenAt = ({time, duration, ready = 0}) => time + duration - ready;

/**
 * @param {Wait[]} waits
 * @param {number} time
 */
export function waitAt(waits, time) {
  return waits.find((one) => time >= one.time && time <= one.time + one.duration);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Wait[]} waits
 * @param {number} width
 * @param {number} top
 * @param {number} height
 */
export function drawWaits(context, waits, width, top, height) {
  const [edge, text] = [colour('page'), colour('text')];
  for (const wait of waits) {
    const [left, right] = [wait.time, wait.time + wait.duration].map((time) =>
      Math.min(Math.max(placeOf(time, width), -1), width + 1));
    context.fillStyle = edge;
    context.fillRect(left - 0.5, top, 1, height);
    context.fillStyle = text;
    const label = [wait.call || wait.reason, wait.function && shortName(wait.function)];
    drawFitted(context, label.filter(Boolean).join(' in '), left + 4, top + height / 2,
      right - left - 8);
  }
}

/**
 * From the waker's lane at the wake-up, to the end of the wait.
 * @param {CanvasRenderingContext2D} context
 * @param {Wait} wait
 * @param {number} width
 * @param {number} from the middle of the waker's lane
 * @param {number} to and of the wait's
 */
export function drawWakeArrow(context, wait, width, from, to) {
  const [start, woken, end] = [wait.time, wokenAt(wait), wait.time + wait.duration].map((time) =>
    placeOf(time, width));
  if (end - start < LEAST_ARROW_WIDTH || woken > width || from === to) return;
  context.save();
  context.strokeStyle = context.fillStyle = colour('accent');
  context.beginPath();
  context.moveTo(woken, from);
  context.lineTo(end, to);
  context.stroke();
  context.translate(end, to);
  context.rotate(Math.atan2(to - from, end - woken));
  context.beginPath();
  context.moveTo(0, 0);
  context.lineTo(-2 * ARROW_HEAD, ARROW_HEAD);
  context.lineTo(-2 * ARROW_HEAD, -ARROW_HEAD);
  context.fill();
  context.restore();
}

/** @param {Wait} wait */
export function describeWait(wait) {
  /** @type {(word: string, name: string | null) => string} */
  const part = (word, name) => name ? ` ${word} ${shortName(name)}` : '';
  const what = wait.reason[0].toUpperCase() + wait.reason.slice(1);
  const lines = [`${what}${part('in', wait.call)}${part('from', wait.function)}: ` +
    formatDuration(wait.duration)];
  const hasThread = wait.waker_tid !== undefined;
  if (wait.waker !== null) {
    const id = hasThread ? ` (${wait.waker_tid})` : '';
    lines.push(`Woken by ${wait.waker}${id}${part('from', wait.waker_function)}`);
  }
  if (wait.ready !== undefined) lines.push(`Then ready for ${formatDuration(wait.ready)}`);
  return hasThread ? [...lines, 'Click to go to the waker'] : lines;
}

/**
 * The changes of state that mark, in the waker's lane, the time up to the wake-up.
 * @param {Wait} wait
 * @returns {import('./api.js').Params}
 */
export function stateAtWaker(wait) {
  const {waker_pid: pid, waker_tid: tid} = wait;
  if (pid === undefined || tid === undefined) return {};
  return {
    mark: `${wait.time},${wokenAt(wait) - wait.time}`, lane: `${pid}:${tid}`,
    ...!keptThreads([{pid, tid}]).length && {hide: '', only: ''},
  };
}
