// What is being looked at. It lives in the address, so that reload, Back and links all work.
import {queryOf} from './api.js';

/** @typedef {import('./api.js').Params} Params */

/** @type {(() => void)[]} */
const listeners = [];
let current = new URLSearchParams(location.hash.slice(1));

function notify() {
  for (const listener of listeners) listener();
}

addEventListener('popstate', () => {
  current = new URLSearchParams(location.hash.slice(1));
  notify();
});

/**
 * '' if it is not set.
 * @param {string} name
 */
export function get(name) {
  return current.get(name) || '';
}

/** @param {string[]} names */
export function pick(names) {
  return Object.fromEntries(names.map((name) => [name, get(name)]));
}

/**
 * The address that these changes lead to. An empty value removes a name.
 * @param {Params} changes
 */
export function linkTo(changes) {
  return `#${queryOf({...Object.fromEntries(current), ...changes})}`;
}

/**
 * `replace` is for small steps, such as typing, which Back should not retrace.
 * @param {Params} changes
 */
export function update(changes, {replace = false} = {}) {
  const link = linkTo(changes);
  if (link === linkTo({})) return;
  current = new URLSearchParams(link.slice(1));
  if (replace) history.replaceState(null, '', link);
  else history.pushState(null, '', link);
  notify();
}

/** @param {() => void} listener */
export function subscribe(listener) {
  listeners.push(listener);
}

/** The range and the threads chosen on the timeline, as parameters for a route. */
export function selection() {
  return pick(['from', 'to', 'hide', 'only']);
}

/**
 * @param {string} list of ids, with commas between
 * @param {number | string} id to add, or to remove if it is there
 */
export function toggledWith(list, id) {
  const ids = new Set(list.split(',').filter(Boolean));
  if (!ids.delete(`${id}`)) ids.add(`${id}`);
  return [...ids].join();
}
