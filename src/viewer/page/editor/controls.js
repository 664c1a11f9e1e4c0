// The boxes of a form. Each is made once, and then follows the draft without losing the caret.
import {button, fill, h} from '../core/dom.js';
import {valueOf} from './draft.js';

/** @typedef {import('./draft.js').Draft} Draft */
/** @typedef {import('./draft.js').Detail} Detail */
/** @typedef {import('./kinds.js').Control} Control */
/** @typedef {{element: HTMLElement, box: HTMLElement, sync: (detail: Detail) => void}} Made */
/** @typedef {(value: string) => void} Setter */

/**
 * @param {Draft} draft
 * @param {Detail} detail
 * @param {Control} control
 * @returns {string[]}
 */
function choicesOf(draft, detail, {attribute, choices}) {
  const {types} = draft.names;
  if (choices) return choices;
  if (attribute === 'inType') return Object.keys(types);
  if (attribute === 'outType') {
    const type = valueOf(detail, 'inType');
    return Object.hasOwn(types, type) ? types[type] : [];
  }
  const group = attribute === 'keywords' ? 'keyword' : attribute;
  const provider = draft.providerOf(/** @type {Detail} */ (draft.state.form));
  const own = draft.itemsOf(group, provider).filter(({owner}) => owner === provider.id ||
    draft.byId.get(Number(owner))?.name === valueOf(detail, 'task'));
  const predefined = group === 'keyword' ? [] : draft.names[group] || [];
  return [...own.map((item) => item.chid || item.name), ...predefined].filter(Boolean);
}

/**
 * Makes `work` run only when its list differs from the last.
 * @param {(list: string[]) => void} work
 */
export function whenNew(work) {
  let last = '';
  return (/** @type {string[]} */ list) => {
    if (last !== (last = JSON.stringify(list))) work(list);
  };
}

/** @type {(draft: Draft, control: Control, set: Setter) => Made} */
function choiceBox(draft, control, set) {
  const box = h('select', {onchange: () => set(box.value)});
  const isRequired = ['type', 'inType'].includes(control.attribute);
  const none = ['outType', 'enabled'].includes(control.attribute) ? '(default)' : '(none)';
  const offer = whenNew((names) => fill(box, names.map((value) =>
    h('option', {value}, value.replace(/^(win|xs):/, '') || none))));
  return {element: box, box, sync(detail) {
    const value = valueOf(detail, control.attribute);
    offer([...new Set([isRequired ? [] : '', choicesOf(draft, detail, control), value].flat())]);
    box.value = value;
  }};
}

/** @type {(draft: Draft, control: Control, set: Setter) => Made} */
function keywordBoxes(draft, control, set) {
  const box = h('div', {class: 'keywords', role: 'group', tabindex: -1});
  /** @type {string[]} */
  let chosen = [];
  /** @param {string} name */
  function toggle(name) {
    chosen = chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name];
    set(chosen.join(' '));
  }
  const offer = whenNew((names) => fill(box, names.length ? names.map((value) => h('label', {},
    h('input', {type: 'checkbox', value, onchange: () => toggle(value)}), value)) :
    h('span', {class: 'muted'}, 'This provider has none.')));
  return {element: box, box, sync(detail) {
    chosen = valueOf(detail, 'keywords').split(/\s+/).filter(Boolean);
    offer([...new Set([...choicesOf(draft, detail, control), ...chosen])]);
    for (const input of box.querySelectorAll('input')) input.checked = chosen.includes(input.value);
  }};
}

/**
 * The names of the fields before this one that could give its count or length.
 * @param {Detail} list
 * @param {Detail} detail
 * @returns {string[]}
 */
function earlierIntegers(list, detail) {
  return list.rows.filter(({id}) => id < detail.id).flatMap((row) =>
    row.id === detail.owner ? earlierIntegers(row, detail) :
    /Int\d/.test(valueOf(row, 'inType')) ? [row.name] : []);
}

/** @type {(draft: Draft, control: Control, set: Setter, id: number) => Made} */
function textBox(draft, {attribute, type, hint}, set, id) {
  const list = h('datalist', {id: `choices-${id}-${attribute}`});
  const box = h(type === 'message' ? 'textarea' : 'input', {
    spellcheck: 'false', autocomplete: 'off', placeholder: hint, oninput: () => set(box.value),
    rows: type === 'message' && 2, list: type === 'extent' && list.id,
    class: type === 'guid' && 'mono',
  });
  const offer = whenNew((names) => fill(list, names.map((value) => h('option', {value}))));
  const element = h('div', {class: 'with-buttons'}, box, type === 'extent' && list,
    type === 'guid' && button('New GUID', () => draft.send({action: 'guid', item: id, attribute})));
  return {element, box, sync(detail) {
    if (box.value !== valueOf(detail, attribute)) box.value = valueOf(detail, attribute);
    if (type === 'extent') offer(earlierIntegers(/** @type {Detail} */ (draft.state.form), detail));
  }};
}

/**
 * @param {Draft} draft
 * @param {number} id
 * @param {Control} control
 * @param {string} label
 */
export function makeControl(draft, id, control, label) {
  const {attribute, type} = control;
  const make = type === 'choice' ? choiceBox : type === 'keywords' ? keywordBoxes : textBox;
  const made = make(draft, control,
    (value) => draft.send({action: 'set', item: id, attribute, value}), id);
  made.box.id = `box-${id}-${attribute}`;
  made.box.setAttribute('aria-label', label);
  return made;
}
