// A list of what a check found, as each source's tab shows it: buttons, a search, rows and details.
import {ask} from './api.js';
import {button, emptyState, fill, h} from './dom.js';
import {formatCount, plural} from './format.js';
import {Grid} from './grid.js';
import {addressBox, changeDetector, fillChoices} from './parts.js';
import {get, update} from './state.js';
import {range} from './verdict.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * @template {keyof Answers} Route
 * @template Row
 * @typedef {object} Options
 * @property {Route} route
 * @property {string} label
 * @property {{list: string, search: string, row: string}} names in the address
 * @property {[string, string]} search the box's label and placeholder
 * @property {string[]} lists the route's, the usual one first
 * @property {(answer: Answers[Route], list: string) => Parameters<typeof fillChoices>[1]} choices
 * @property {(answer: Answers[Route], list: string) => import('./grid.js').Column<Row>[]} columns
 * @property {(answer: Answers[Route], list: string, start: number) => Child | void} [onAnswer] may
 *   give a note
 * @property {(answer: Answers[Route], list: string) => Promise<string> | string} ifEmpty
 * @property {[string, string?]} ifNoMatch
 * @property {(row: Row) => Child[]} [detailOf] without it, the tab fills `side` and selects rows
 * @property {(row: Row) => void} [onSelect]
 */

/** @param {Defects<unknown>} answer */
function notesOf({total, left_out: count, narrowed}) {
  return [
    count ? h('div', {},
      `This file has the first ${formatCount(total)} of ${plural(total + count, 'row')}.`) : null,
    narrowed && h('div', {}, 'This is only for the selected range and the filter. ',
      (get('from') || get('to')) &&
        button('Clear the range', () => update({from: '', to: ''}), {class: 'link'})),
  ];
}

/**
 * Call `refresh` at each change of state.
 * @template {keyof Answers} Route
 * @template Row
 * @param {Options<Route, Row>} options
 */
export function defectList(options) {
  const {names, detailOf} = options;
  const choices = h('div', {class: 'choices', role: 'group', 'aria-label': 'List'});
  const box = addressBox(names.search, ...options.search, {[names.row]: ''});
  const side = h('aside', {class: 'side detail', 'aria-label': 'Details', tabindex: 0});
  const notes = h('div', {class: 'notes warn'});
  const changed = changeDetector();
  const list = () => options.lists.find((name) => name === get(names.list)) || options.lists[0];
  let ifEmpty = '';

  /** @type {Grid<Row>} */
  const grid = new Grid({
    label: options.label,
    columns: [],
    async load(start, count) {
      const params = {start, count, list: list(), search: get(names.search).trim()};
      /** @type {any} */
      const answer = await ask(options.route, {...params, ...range()}).catch((error) => {
        side.hidden = true;
        throw error;
      });
      fillChoices(choices, options.choices(answer, list()), list(),
        (id) => update({[names.list]: id, [names.row]: ''}));
      fill(notes, notesOf(answer), options.onAnswer?.(answer, list(), start) || null);
      ifEmpty = await options.ifEmpty(answer, list());
      grid.setColumns(options.columns(answer, list()));
      if (detailOf) side.hidden = !answer.total;
      return answer;
    },
    onSelect(row, index) {
      if (!detailOf) return options.onSelect?.(row);
      fill(side, detailOf(row));
      update({[names.row]: index || ''}, {replace: true});
    },
    empty: () => get(names.search) ? emptyState(...options.ifNoMatch) : emptyState(ifEmpty),
  });

  function refresh(isStale = false) {
    box.sync();
    if (changed(list(), get(names.search), range()) || isStale) {
      grid.refresh({reset: true, select: detailOf ? Number(get(names.row)) || 0 : -1});
    }
  }
  return {head: [h('div', {class: 'toolbar'}, choices, box.input), notes], grid, side, refresh};
}
