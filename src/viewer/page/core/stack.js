// Shows a stack, innermost frame first.
import {h} from './dom.js';

/**
 * @typedef {object} Frame
 * @property {string | null} module
 * @property {string | null} function
 * @property {string | null} [file]
 * @property {number | null} [line]
 * @property {string} [address]
 */

/** @param {Frame} frame */
function placeOf({file, line, module}) {
  if (!file) return module || '';
  return file.replace(/^.*[/\\]/, '') + (line ? `:${line}` : '');
}

/** @param {Frame[]} frames */
export function stackView(frames) {
  if (!frames.length) return h('p', {class: 'muted'}, 'No stack was recorded.');
  return h('ol', {class: 'stack'}, frames.map((frame) => h('li',
    {title: [frame.function, frame.module, frame.file, frame.address].filter(Boolean).join('\n')},
    h('span', {class: 'name'}, frame.function || frame.address || '?'),
    h('span', {class: 'muted'}, placeOf(frame)))));
}
