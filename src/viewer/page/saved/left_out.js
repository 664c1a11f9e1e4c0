// A saved page's account of what it lacks.
import {fill, h} from '../core/dom.js';
import {formatCount, formatTime, plural} from '../core/format.js';
import {linkTo} from '../core/state.js';
import {tableWithRole} from '../tabs/query_bar.js';

/** @typedef {import('./transport.js').Saved} Saved */
/** @typedef {import('../core/tabs.js').Tab} Tab */

/** @param {Saved} saved */
function rangeOf({from, to}) {
  return from && `from ${formatTime(Number(from))} to ${formatTime(Number(to))}`;
}

/**
 * For the top of the overview.
 * @param {Saved} saved
 */
export function extractNote(saved) {
  return [h('span', {class: 'muted grow'}, saved.from && `The tables are ${rangeOf(saved)}`),
    h('a', {href: linkTo({tab: 'left-out'})}, 'This is an extract. What was left out?')];
}

/**
 * Each list that was cut short, as its name, the rows kept and the rows that there are.
 * @param {Saved} saved
 * @returns {[string, number, number][]}
 */
function cutsOf({summary, views, answers}) {
  const titles = new Map(summary.presets.map(({name, title}) => [name, title]));
  /** @type {(name: string, list: any) => [string, number, number]} */
  const cutOf = (name, list) => [name, list.kept ?? list.rows.length, list.total];
  return [
    ...views.map(({tree, diff}) => cutOf(
      [titles.get(tree.view), tree.invert && 'inverted', diff && 'compared'].filter(Boolean)
        .join(', '),
      tree)),
    ...answers.flatMap(({title, answer}) => title ? [cutOf(title, answer)] : []),
  ].filter(([, kept, total]) => kept < total);
}

/**
 * @param {Saved} saved
 * @returns {Tab}
 */
export function leftOutTab(saved) {
  const cuts = cutsOf(saved);
  const events = tableWithRole(saved.summary, 'every_event');
  const absent = [
    `The ${plural(events.rows, 'event')} themselves, with their fields`,
    saved.from && `In tables and flame graphs, everything but the time ${rangeOf(saved)}`,
    'The timeline, most graphs over time, filters, other groupings, callers and source lines',
    `In flame graphs and their searches, calls under 1/${saved.flame_width} of the whole`,
    'In the other tabs, searches',
  ];
  return {
    id: 'left-out',
    title: 'Left out',
    create(panel) {
      fill(panel, h('div', {class: 'chooser'},
        h('h2', {}, 'What this file leaves out'),
        h('div', {}, 'For all of it, get the trace and run ',
          h('code', {}, 'pikes view TRACE'), '.'),
        h('ul', {}, absent.filter(Boolean).map((text) => h('li', {}, text))),
        h('h3', {}, cuts.length ? 'Lists that were cut short' : 'No list was cut short'),
        cuts.length > 0 && h('table', {class: 'fields'}, cuts.map(([name, kept, total]) =>
          h('tr', {}, h('td', {}, name),
            h('td', {class: 'number'}, `${formatCount(kept)} of ${plural(total, 'row')}`))))));
      return () => {};
    },
  };
}
