// The query that the table and the flame graph share, and the controls that change it.
import {button, fill, h, isTyping} from '../core/dom.js';
import {quoted} from '../core/format.js';
import {focusOnSlash} from '../core/parts.js';
import {get, pick, selection, update} from '../core/state.js';
import {removableChip} from '../core/timeline_bar.js';

/** @typedef {import('../core/tabs.js').Summary} Summary */

const SETTINGS =
  ['view', 'table', 'section', 'by', 'list', 'show', 'sort', 'where', 'inside', 'focus', 'invert',
    'idle'];

/**
 * @param {Summary} summary
 * @param {'every_event' | 'inside' | 'profile'} role
 */
export function tableWithRole({tables}, role) {
  const [[name, table]] = Object.entries(tables).filter(([, one]) => one.role === role);
  return {name, ...table};
}

/** As parameters for a route. */
export function tableQuery() {
  return {...pick([...SETTINGS, 'diff']), ...selection()};
}

/** The same with the focus as a condition, for what is grouped in its own way. */
export function focusedQuery() {
  const {where, focus} = pick(['where', 'focus']);
  const both = `${where && `(${where}) && `}stack == ${quoted(focus)}`;
  return {...tableQuery(), focus: '', where: focus ? both : where};
}

/**
 * The changes of state that ask a new query.
 * @param {import('../core/api.js').Params} settings
 */
export function newTableQuery(settings) {
  const cleared = [...SETTINGS, 'toggled', 'row', 'zoom'].map((name) => [name, '']);
  return {...Object.fromEntries(cleared), ...settings};
}

/**
 * A text box that sets a value of the state when it is left or Enter is pressed.
 * @param {string} name
 * @param {string} label
 * @param {string} placeholder
 */
function conditionBox(name, label, placeholder) {
  const box = h('input', {
    type: 'text', class: 'condition', 'aria-label': label, title: label, placeholder,
    spellcheck: 'false', onchange: () => update({[name]: box.value.trim(), toggled: ''}),
  });
  return box;
}

/** @param {Summary} summary */
function presetChooser(summary) {
  const groups = Object.entries(summary.tables).filter(([, table]) => table.rows).map(
    ([name, table]) => h('optgroup', {label: table.summary},
      optionsOf(summary.presets.filter((preset) => preset.table === name))));
  const chooser = h('select', {
    'aria-label': 'View', class: 'presets',
    onchange: () => update(newTableQuery({view: chooser.value, ...pick(['where', 'inside'])})),
    // It keeps the focus after a choice. A letter is then a shortcut, and picks no other view.
    onkeydown(/** @type {KeyboardEvent} */ event) {
      if (/^\S$/.test(event.key) && !isTyping(event)) event.preventDefault();
    },
  }, h('option', {value: '', hidden: true}, 'Custom view'), groups,
  optionsOf(summary.presets.filter((preset) => !preset.table)));
  return chooser;
}

/** @param {Summary['presets']} presets */
function optionsOf(presets) {
  return presets.map(({name, title}) => h('option', {value: name}, title));
}

export function searchBox(onSearch = () => {}) {
  const box = h('input', {
    type: 'search', class: 'search', 'aria-label': 'Search', placeholder: 'Search (/)',
    value: get('search'), spellcheck: 'false',
    oninput() {
      update({search: box.value}, {replace: true});
      onSearch();
    },
  });
  focusOnSlash(box);
  return box;
}

/**
 * @param {Summary} summary
 * @param {HTMLElement[]} extras the view's own controls
 */
export function createQueryBar(summary, ...extras) {
  let isInverted = false;
  const chooser = presetChooser(summary);
  const boxes = {
    where: conditionBox('where', 'Filter', 'Filter: stack ~ "sql*"'),
    inside: conditionBox('inside', 'Inside regions', 'Inside: duration > 50ms'),
  };
  boxes.inside.hidden = !tableWithRole(summary, 'inside').rows;
  const invert = button('Invert', () => update({invert: isInverted ? 'no' : 'yes', zoom: ''}),
    {title: 'Start stacks at the innermost function'});
  const compare = button('Compare', () => update({diff: !get('diff'), zoom: ''}), {
    disabled: !summary.has_base,
    title: summary.has_base ? 'Show the change from the base trace' : 'Start with --diff BASE',
  });
  const chips = h('span', {class: 'chips'});
  const element = h('div', {class: 'toolbar query-bar'},
    chooser, boxes.where, boxes.inside, chips, invert, compare, extras);

  /** Shows the state, at once. */
  function refresh() {
    for (const [name, box] of Object.entries(boxes)) {
      if (document.activeElement !== box) box.value = get(name);
    }
    for (const box of element.querySelectorAll('input[type=search]')) {
      if (box instanceof HTMLInputElement && box.value !== get('search')) box.value = get('search');
    }
    compare.setAttribute('aria-pressed', String(Boolean(get('diff'))));
    fill(chips, get('focus') &&
      removableChip(`Focus: ${get('focus')}`, 'Clear the focus', {focus: ''}));
  }

  /** @param {{view: string, invert: boolean, has_stack?: boolean}} answer */
  function showAnswer(answer) {
    chooser.value = get('by') || get('list') ? '' : answer.view || '';
    isInverted = answer.invert;
    invert.disabled = answer.has_stack === false;
    invert.setAttribute('aria-pressed', String(isInverted));
  }
  return {element, refresh, showAnswer};
}
