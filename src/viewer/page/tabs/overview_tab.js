// The first thing seen: what stands out in the trace. Each line is a link to the answer.
import {ask, queryOf} from '../core/api.js';
import {emptyState, errorBox, fill, h} from '../core/dom.js';
import {formatAmount, formatDuration, plural} from '../core/format.js';
import {newQuestion, quoted} from './query_bar.js';
import {linkTo, selection} from '../core/state.js';

/** @typedef {import('../core/api.js').Params} Params */
/** @typedef {import('../core/tabs.js').Summary} Summary */
/** @typedef {import('../core/tabs.js').Headline} Headline */

/**
 * @typedef {object} Card
 * @property {string} title
 * @property {string} table
 * @property {Params} question for the route "tree"; the heading leads to it
 * @property {(cells: string[], line: import('./table_tab.js').Line, summary: Summary) =>
 *   [string, string, Params]} describe a line's name, its detail, and where it leads
 * @property {boolean} [isBad]
 */

const LINES = 7;
const COUNTED_TABLES = ['cpu', 'waits', 'regions', 'heap', 'events'];
const ERRORS = 'level >= 1 && level <= 2';

/** @type {(settings: Params) => Params} */
const inTable = (settings) => newQuestion({tab: 'table', ...settings});

/** @type {Card['describe']} */
const describeEvent = ([event, provider]) => [event, provider, inTable({
  view: 'events', list: 'message',
  where: `event == ${quoted(event)} && provider == ${quoted(provider)}`,
})];

/** @type {Card[]} */
const cards = [
  {
    title: 'Busiest threads', table: 'cpu',
    question: {view: 'functions', list: 'process,pid,thread,tid', show: 'weight_ms,percent'},
    describe: ([process, pid, thread, tid]) => [`${thread === '?' ? 'Thread' : thread} ${tid}`,
      `in ${process} ${pid}`,
      inTable({view: 'inclusive', only: `${pid}:${tid}`})],
  },
  {
    title: 'Hottest functions', table: 'cpu',
    question: {view: 'functions', show: 'weight_ms,percent'},
    describe: ([name, module], line) => line.function
      ? [name, module, inTable({view: 'functions', fn: name, pane: 'calls'})]
      : [`${module}!?`, 'no symbols', inTable({
        view: 'inclusive', invert: 'yes', where: line.module && `module == ${quoted(module)}`,
      })],
  },
  {
    title: 'Slowest regions', table: 'regions',
    question: {view: 'regions', list: 'name', show: 'count,p50_ms,max_ms', sort: 'max_ms'},
    describe: ([name], _, summary) => [name, '', inTable(summary.tables.cpu.rows
      ? {view: 'inclusive', inside: `name == ${quoted(name)}`}
      : {
        view: 'regions', list: 'duration,thread,tid', sort: 'duration:desc',
        where: `name == ${quoted(name)}`,
      })],
  },
  {
    title: 'Errors', table: 'events', isBad: true, describe: describeEvent,
    question: {view: 'events', list: 'event,provider', where: ERRORS},
  },
  {
    title: 'Leaks', table: 'heap', isBad: true,
    question: {view: 'heap-leaks', list: 'function,state', show: 'count,bytes'},
    describe: ([name, state], line) =>
      [name, state, inTable({view: 'heap-leaks', fn: line.function})],
  },
  {
    title: 'Longest waits', table: 'waits',
    question: {view: 'waits', list: 'thread,tid,pid,reason', show: 'count,weight_ms'},
    describe: ([thread, tid, pid, reason]) =>
      [`${thread} ${tid}`, reason, inTable({view: 'waits', only: `${pid}:${tid}`})],
  },
  {
    title: 'Events', table: 'events', describe: describeEvent,
    question: {view: 'events', list: 'event,provider', where: 'provider !~ "Pikes-*"'},
  },
];

/**
 * @param {Card} card
 * @param {import('./table_tab.js').Tree} tree
 * @param {Summary} summary
 */
function cardContent(card, tree, summary) {
  const lines = tree.rows.map((line) => {
    const [name, detail, link] = card.describe(line.cells, line, summary);
    const share = tree.whole ? 100 * line.measure / tree.whole : 0;
    const style = {backgroundSize: `${share}% 100%`};
    return h('tr', {},
      h('td', {class: 'share', title: `${name} ${detail}`, style},
        h('a', {href: linkTo(link)}, name), h('span', {class: 'muted'}, `  ${detail}`)),
      tree.show.map(({unit}, at) =>
        h('td', {class: 'number'}, formatAmount(line.values[at], unit))));
  });
  const heading = h('a', {href: linkTo(inTable(card.question)), class: card.isBad && 'bad'},
    card.title, tree.total > LINES && h('span', {class: 'muted'}, `  all ${tree.total} ›`));
  return h('table', {},
    h('tr', {}, h('th', {}, h('h2', {}, heading)),
      tree.show.map((one) => h('th', {class: 'number'}, one.heading))),
    lines);
}

/**
 * @param {Summary} summary
 * @param {import('../core/tabs.js').Tab[]} tabs
 * @returns {Promise<Headline[]>}
 */
async function headlinesOf(summary, tabs) {
  const own = Object.entries(summary.tables)
    .filter(([name, {rows}]) => rows && COUNTED_TABLES.includes(name))
    .map(([table, {rows, row_name: noun}]) => ({text: plural(rows, noun), link: inTable({table})}));
  const lost = {
    text: `${plural(summary.lost, 'event')} lost while recording`,
    link: inTable({view: 'events-over-time'}), isBad: true,
  };
  const damaged = {text: 'The trace is damaged; this is its readable part', link: {}, isBad: true};
  const others = await Promise.all(tabs.map((tab) => tab.headlines ? tab.headlines(summary) : []));
  return [summary.damaged ? damaged : [], summary.lost ? lost : [], others.flat(), own].flat();
}

/** @type {import('../core/tabs.js').Tab} */
export const overviewTab = {
  id: 'overview',
  title: 'Overview',
  hasTimeline: true,
  create(panel, summary, tabs) {
    const headlines = h('div', {class: 'headlines'});
    const shown = cards.filter(({table}) => summary.tables[table].rows).map((card) => ({
      card, element: h('section', {class: 'card', 'aria-label': card.title, hidden: true}),
      /** @type {Promise<import('./table_tab.js').Tree> | null} */
      tree: null,
    }));
    fill(panel, h('div', {class: 'overview'}, headlines,
      h('div', {class: 'cards'}, shown.map(({element}) => element)),
      !shown.length && emptyState('The trace is empty',
        'Record with --cpu, or a program that writes events:',
        h('code', {}, 'pikes view -- ./app'))));
    const facts = `${formatDuration(summary.duration)} from ` +
      `${summary.start.slice(0, 19).replace('T', ' ')} UTC`;
    const lines = headlinesOf(summary, tabs);
    let asked = '';

    // A link holds the whole state, so all are made again at each change.
    return () => {
      lines.then((all) => fill(headlines, all.map(({text, link, isBad}) =>
        h('a', {href: linkTo(link), class: isBad ? 'headline bad' : 'headline'}, text)),
      h('span', {class: 'muted'}, facts)), (error) => fill(headlines, errorBox(error)));
      const isNew = asked !== queryOf(selection());
      asked = queryOf(selection());
      for (const one of shown) {
        if (isNew || !one.tree) {
          one.tree = ask('tree', {...one.card.question, ...selection(), count: LINES});
        }
        const awaited = one.tree;
        awaited.then((tree) => {
          if (awaited !== one.tree) return;
          one.element.hidden = !tree.total;
          fill(one.element, cardContent(one.card, tree, summary));
        }, (error) => {
          one.element.hidden = false;
          fill(one.element, errorBox(error));
        });
      }
    };
  },
};
