// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | number | null | undefined | false} Child */

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  return children.flat().flatMap((child) => {
    if (child === null || child === undefined || child === false) return [];
    return [typeof child === 'number' ? String(child) : child];
  });
}

/**
 * h('button', {class: 'primary', onclick: save}, 'Save'). A function is a listener, `style` is an
 * object, true is an attribute with no value, and false, null and undefined are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} [attributes]
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, '');
    else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, String(value));
    }
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * Replaces an element's content.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => void} onclick
 * @param {Record<string, any>} [attributes]
 */
export function button(label, onclick, attributes = {}) {
  return h('button', {type: 'button', onclick, ...attributes}, label);
}

/**
 * Says why there is nothing to show, and what to do about it.
 * @param {string} heading
 * @param {Child[]} advice
 */
export function emptyState(heading, ...advice) {
  return h('div', {class: 'empty'}, h('h2', {}, heading), advice.map((line) => h('p', {}, line)));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error */
export function errorBox(error) {
  return h('div', {class: 'error', role: 'alert'}, messageOf(error));
}

/**
 * Shows a short message for a moment.
 * @param {string} text
 */
export function toast(text) {
  const element = h('div', {class: 'toast', role: 'status'}, text);
  document.body.append(element);
  setTimeout(() => element.remove(), 2500);
}

/**
 * Whether a key is meant for a text box or the browser, so that it is no shortcut.
 * @param {KeyboardEvent} event
 */
export function isTyping(event) {
  return event.ctrlKey || event.metaKey || event.altKey ||
    (event.target instanceof Element &&
      event.target.matches('input, textarea, select:not(.presets)'));
}

/**
 * Runs `work` once calls have paused.
 * @param {() => void} work
 */
export function debounced(work, milliseconds = 200) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}
