// A saved page's overview, and its account of what it lacks.
import {fill, h} from '../core/dom.js';
import {formatAmount, formatCount, formatDuration, formatTime, plural} from '../core/format.js';
import {newQuestion} from '../tabs/query_bar.js';
import {linkTo} from '../core/state.js';

/** @typedef {import('./transport.js').Saved} Saved */
/** @typedef {import('../core/tabs.js').Tab} Tab */

/** @param {Saved['cards'][0]} card */
function cardView({title, tree}) {
  const link = linkTo(newQuestion({tab: 'table', view: tree.view}));
  return h('section', {class: 'card', 'aria-label': title}, h('table', {},
    h('tr', {}, h('th', {}, h('h2', {}, h('a', {href: link}, title))),
      tree.show.map(({heading}) => h('th', {class: 'number'}, heading))),
    tree.rows.map(({cells: [name, ...others], measure, values}) => h('tr', {},
      h('td', {class: 'share', title: name,
        style: {backgroundSize: `${100 * measure / tree.whole}% 100%`}},
        name === '?' ? '(no name)' : name,
        h('span', {class: 'muted'}, `  ${others.filter((cell) => cell !== '?').join(' · ')}`)),
      tree.show.map(({unit}, at) => h('td', {class: 'number'}, formatAmount(values[at], unit)))))));
}

/** @param {Saved} saved */
function rangeOf({from, to}) {
  return from && `from ${formatTime(Number(from))} to ${formatTime(Number(to))}`;
}

/**
 * @param {Saved} saved
 * @returns {Tab}
 */
export function savedOverviewTab(saved) {
  return {
    id: 'overview',
    title: 'Overview',
    create(panel, summary, tabs) {
      const found = Promise.all(tabs.map((tab) => tab.headlines ? tab.headlines(summary) : []));
      const facts = [
        `${formatDuration(summary.duration)} from ` +
          `${summary.start.slice(0, 19).replace('T', ' ')} UTC`,
        saved.from && `the tables are ${rangeOf(saved)}`,
      ].filter(Boolean).join('; ');
      const problems = [
        summary.lost && `${plural(summary.lost, 'event')} lost while recording`,
        summary.damaged && 'The trace is damaged; this is its readable part',
      ].map((text) => text ? h('span', {class: 'headline bad'}, text) : null);
      return async () => {
        const headlines = (await found).flat().map(({text, link, isBad}) =>
          h('a', {href: linkTo(link), class: isBad ? 'headline bad' : 'headline'}, text));
        fill(panel, h('div', {class: 'overview'},
          h('div', {class: 'headlines'}, headlines, problems,
            h('span', {class: 'muted grow'}, facts),
            h('a', {href: linkTo({tab: 'left-out'})}, 'This is an extract. What was left out?')),
          h('div', {class: 'cards'}, saved.cards.filter(({tree}) => tree.total).map(cardView))));
      };
    },
  };
}

/**
 * Each list that was cut short, as its name, the rows kept and the rows that there are.
 * @param {Saved} saved
 * @returns {[string, number, number][]}
 */
function cutsOf({summary, views, leaks, verifier, objects}) {
  const titles = new Map(summary.presets.map(({name, title}) => [name, title]));
  /** @type {(name: string, list: any) => [string, number, number]} */
  const cutOf = (name, list) => [name, list.kept ?? list.rows.length, list.total];
  return [
    ...views.map(({tree, diff}) => cutOf(
      [titles.get(tree.view), tree.invert && 'inverted', diff && 'compared'].filter(Boolean)
        .join(', '),
      tree)),
    ...Object.entries(leaks || {}).map(([kind, list]) => cutOf(`Leaks: ${kind || 'all'}`, list)),
    ...Object.entries(verifier || {}).filter(([name]) => name)
      .map(([name, list]) => cutOf(`Verifier: ${name}`, list)),
    ...objects ? [cutOf('Objects at fault', objects)] : [],
  ].filter(([, kept, total]) => kept < total);
}

/**
 * @param {Saved} saved
 * @returns {Tab}
 */
export function leftOutTab(saved) {
  const cuts = cutsOf(saved);
  const absent = [
    `The ${plural(saved.summary.tables.events.rows, 'event')} themselves, with their fields`,
    saved.from && `In tables and flame graphs, everything but the time ${rangeOf(saved)}`,
    'The timeline, graphs over time, filters, other groupings, callers and source lines',
    `In flame graphs and their searches, calls under 1/${saved.flame_width} of the whole`,
    saved.objects && 'Objects that are not at fault',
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
