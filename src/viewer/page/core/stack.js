// Shows a stack, innermost frame first.
import {h} from './dom.js';
import {fileName, shortName} from './format.js';

/**
 * @typedef {object} Frame
 * @property {string | null} module
 * @property {string | null} function
 * @property {string | null} [file]
 * @property {number | null} [line]
 * @property {string} [address]
 */

/** @param {Frame} frame */
export function locationOf({file, line, module}) {
  if (!file) return module || '';
  return fileName(file) + (line ? `:${line}` : '');
}

/** @param {Frame[]} frames */
export function stackView(frames) {
  if (!frames.length) return h('p', {class: 'muted'}, 'No stack was recorded.');
  return h('ol', {class: 'stack'}, frames.map((frame) => h('li',
    {title: [frame.function, frame.module, frame.file, frame.address].filter(Boolean).join('\n')},
    h('span', {class: 'name'}, shortName(frame.function || frame.address || '?')),
    h('span', {class: 'muted'}, locationOf(frame)))));
}

/**
 * The name by which a row or a box is selected. Code without symbols goes by its module.
 * @param {{function?: string | null, module?: string | null}} place
 */
export function functionOf({function: name, module}) {
  return name || (name === '' && module ? `${module}!?` : '');
}
