// Small pieces that the views of events, leaks, references and findings share.
import {button, debounced, errorBox, fill, h, isTyping} from './dom.js';
import {get, update} from './state.js';

/** @typedef {import('./dom.js').Child} Child */

/** @param {HTMLInputElement} input */
export function focusOnSlash(input) {
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || isTyping(event) || !input.offsetParent) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}

/**
 * A text box whose value lives in the address. "/" goes to it. Call `sync` at changes of state.
 * @param {string} name in the address
 * @param {string} label
 * @param {string} placeholder
 * @param {Record<string, string>} [resets] other changes that typing makes
 */
export function addressBox(name, label, placeholder, resets = {}) {
  let known = '';
  const send = () => {
    if (known !== input.value) update({[name]: known = input.value, ...resets}, {replace: true});
  };
  const input = h('input', {
    type: 'search', class: 'grow mono', 'aria-label': label, placeholder, spellcheck: 'false',
    oninput: debounced(send, 250),
    onkeydown: (/** @type {KeyboardEvent} */ event) => event.key === 'Enter' && send(),
  });
  focusOnSlash(input);
  function sync() {
    if (known !== get(name)) input.value = known = get(name);
  }
  return {input, sync};
}

/**
 * Makes a test of whether some values differ from those of its last call.
 * @returns {(...values: unknown[]) => boolean}
 */
export function changeDetector() {
  let last = '';
  return (...values) => last !== (last = JSON.stringify(values));
}

/**
 * Fills an element with the result of the latest call, whichever call ends last.
 * @param {HTMLElement} element
 * @returns {(work: Promise<Child | Child[]> | Child) => Promise<void>}
 */
export function latestInto(element) {
  let serial = 0;
  return async (work) => {
    const own = ++serial;
    const content = await Promise.resolve(work).catch(errorBox);
    if (own === serial) fill(element, content);
  };
}

/**
 * Names and values. Those without a value are left out.
 * @param {[string, Child][]} pairs
 */
export function factList(pairs) {
  return h('dl', {class: 'facts'}, pairs.filter(([, value]) => value || value === 0)
    .flatMap(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

/**
 * Redraws a row of buttons of which one is pressed, and keeps the focus in it.
 * @param {HTMLElement} element
 * @param {{id: string, label: string, title?: string}[]} choices
 * @param {string} current
 * @param {(id: string) => void} choose
 */
export function fillChoices(element, choices, current, choose) {
  const focused = [...element.children].findIndex((child) => child === document.activeElement);
  const buttons = choices.map(({id, label, title}) =>
    button(label, () => choose(id), {'aria-pressed': String(id === current), title}));
  fill(element, buttons);
  buttons[focused]?.focus();
}

/** @param {string} text */
export function hint(text) {
  return h('p', {class: 'muted hint'}, text);
}

/**
 * "server 1234"
 * @param {string} name
 * @param {number} id
 */
export function named(name, id) {
  return `${name} ${id < 0 ? '' : id}`.trim();
}
