// The first thing seen: what stands out in the trace. Each line is a link to the answer.
import {ask, isSaved, queryOf} from '../core/api.js';
import {emptyState, errorBox, fill, h} from '../core/dom.js';
import {
  formatAmount, formatCount, formatDuration, plural, quoted, shortName,
} from '../core/format.js';
import {changeDetector, latestInto} from '../core/parts.js';
import {newTableQuery, tableWithRole} from './query_bar.js';
import {linkTo, selection} from '../core/state.js';

/** @typedef {import('../core/api.js').Params} Params */
/** @typedef {import('../core/tabs.js').Summary} Summary */
/** @typedef {import('../core/tabs.js').Headline} Headline */

/** @typedef {TableSummary['cards'][0] & {table: string}} Card */

const LINES = 7;

/** @type {(settings: Params) => Params} */
const inTable = (settings) => newTableQuery({tab: 'table', ...settings});

/**
 * A line's name and its detail. A thread is named before its process.
 * @param {Record<string, string>} cells by column
 * @param {import('./table_tab.js').Line} line
 */
function wordsOf({process, pid, thread, tid, ...others}, line) {
  if (others.function && !line.function && others.module) {
    return [`${others.module}!?`, 'no symbols'];
  }
  const ofThread = thread && `${thread === '?' ? 'Thread' : thread} ${tid || ''}`;
  const ofProcess = process && `${thread ? 'in ' : ''}${process} ${pid || ''}`;
  const [name, ...details] = [ofThread, ofProcess, ...Object.values(others)].filter(Boolean);
  return [name || tid || pid || '?', details.join(' · ')];
}

/**
 * The settings of the table that shows what is behind a line.
 * @param {Card} card
 * @param {Answers['tree']} tree
 * @param {Record<string, string>} cells by column
 * @param {import('./table_tab.js').Line} line
 * @param {Summary} summary
 * @returns {Params}
 */
function behind({table, section, details}, tree, cells, line, summary) {
  const {stack_view: stackView, role, columns} = summary.tables[table];
  const own = tree.view ? {view: tree.view} : {table, section};
  const stacks = stackView ? {view: stackView} : own;
  if (cells.pid) return {...stacks, only: [cells.pid, cells.tid].filter(Boolean).join(':')};
  if (line.function) return {...own, fn: line.function, pane: 'calls'};
  if (cells.function && cells.module) {
    return {...stacks, invert: 'yes', where: line.module && `module == ${quoted(line.module)}`};
  }
  const where = Object.entries(cells).filter(([name, text]) => text !== '?' &&
    columns.find((column) => column.name === name)?.is_text !== false)
    .map(([name, text]) => `${name} == ${quoted(text)}`).join(' && ');
  const profile = tableWithRole(summary, 'profile');
  if (role === 'inside' && profile.rows) return {view: profile.stack_view, inside: where};
  const [first] = (details || '').split(',');
  const isAmount = columns.some(({name, is_amount: amount}) => amount && name === first);
  return {...own, where, list: details, sort: isAmount && `${first}:desc`};
}

/**
 * @param {Card} card
 * @param {Answers['tree']} tree
 * @param {Summary} summary
 */
function cardContent(card, tree, summary) {
  const lines = tree.rows.map((line) => {
    const cells = Object.fromEntries(tree.list.split(',').map((key, at) => [key, line.cells[at]]));
    const [name, detail] = wordsOf(cells, line);
    const label = cells.function ? shortName(name) : name;
    const share = tree.whole ? 100 * line.measure / tree.whole : 0;
    const href = linkTo(inTable(behind(card, tree, cells, line, summary)));
    return h('tr', {},
      h('td',
        {class: 'share', title: `${name} ${detail}`, style: {backgroundSize: `${share}% 100%`}},
        isSaved ? label : h('a', {href}, label), h('span', {class: 'muted'}, `  ${detail}`)),
      tree.show.map(({unit}, at) =>
        h('td', {class: 'number'}, formatAmount(line.values[at], unit))));
  });
  const {table, section} = card;
  const total = tree.total + (tree.left_out || 0);
  const href = linkTo(inTable(isSaved ? {table, view: tree.view} : {table, section}));
  const heading = h('a', {href, class: card.is_bad && 'bad'}, card.title,
    total > LINES &&
      h('span', {class: 'muted'}, isSaved ? `  ${LINES} of ${total}` : `  all ${total} ›`));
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
  const isNarrowed = isSaved || summary.where || queryOf(selection());
  const own = await Promise.all(Object.entries(summary.tables)
    .filter(([, table]) => table.rows && table.has_tracks)
    .map(async ([table, {rows, row_name: noun}]) => {
      const {count} = !isNarrowed ? {count: rows} : await ask('tree',
        {table, no_preset: true, by: 'pid', show: 'count', ...selection(), count: 0});
      const part = count === rows ? '' : `${formatCount(count)} of `;
      return {text: part + plural(rows, noun), link: inTable({table})};
    }));
  const lost = {
    text: `${plural(summary.lost, 'event')} lost while recording`,
    link: inTable({table: tableWithRole(summary, 'every_event').name}), isBad: true,
  };
  const damaged = {text: 'The trace is damaged; this is its readable part', link: {}, isBad: true};
  const others = await Promise.all(tabs.map((tab) => tab.headlines ? tab.headlines(summary) : []));
  return [summary.damaged ? damaged : [], summary.lost ? lost : [], others.flat(), own].flat();
}

/**
 * A saved page has only whole views.
 * @param {Answers['sentences']} answer
 */
function sentenceLines({all_clear: allClear, rows}) {
  return [allClear && h('p', {}, allClear), ...rows.map(({text, view, focus, where, inside}) =>
    h('p', {}, text, ' ', h('a',
      {href: linkTo(inTable(isSaved ? {view} : {view, focus, where, inside}))}, 'Show more')))];
}

/**
 * @param {HTMLElement} panel
 * @param {Summary} summary
 * @param {import('../core/tabs.js').Tab[]} tabs
 * @param {() => import('../core/dom.js').Child[]} [savedNote] only for a saved page
 */
export function createOverview(panel, summary, tabs, savedNote) {
  const sentences = h('section', {class: 'sentences', 'aria-label': 'What stands out'});
  const showSentences = latestInto(sentences);
  const headlines = h('div', {class: 'headlines'});
  const showHeadlines = latestInto(headlines);
  const shown = Object.entries(summary.tables)
    .flatMap(([table, {rows, cards}]) => rows ? cards.map((card) => ({...card, table})) : [])
    .sort((a, b) => Number(b.is_bad) - Number(a.is_bad))
    .map((card) => ({
      card, element: h('section', {class: 'card', 'aria-label': card.title, hidden: true}),
      /** @type {Promise<Answers['tree']> | null} */
      tree: null,
    }));
  fill(panel, h('div', {class: 'overview'}, sentences, headlines,
    h('div', {class: 'cards'}, shown.map(({element}) => element)),
    !shown.length && emptyState('The trace is empty',
      'Record with --cpu, or a program that writes events:',
      h('code', {}, 'pikes view -- ./app'))));
  const facts = `${formatDuration(summary.duration)} from ` +
    `${summary.start.slice(0, 19).replace('T', ' ')} UTC`;
  /** @type {Promise<Headline[]> | null} */
  let lines = null;
  /** @type {Promise<Answers['sentences']> | null} */
  let said = null;
  const changed = changeDetector();

  // A link holds the whole state, so all are made again at each change.
  return () => {
    const isNew = changed(selection());
    if (isNew || !said) said = ask('sentences', selection());
    showSentences(said.then(sentenceLines));
    if (isNew || !lines) lines = headlinesOf(summary, tabs);
    showHeadlines(lines.then((all) => [
      ...all.map(({text, link, isBad}) =>
        h('a', {href: linkTo(link), class: isBad ? 'headline bad' : 'headline'}, text)),
      h('span', {class: 'muted'}, facts), ...savedNote?.() || []]));
    for (const one of shown) {
      const {table, section} = one.card;
      if (isNew || !one.tree) {
        one.tree = ask('tree', {table, section, ...selection(), count: LINES});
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
}

/** @type {import('../core/tabs.js').Tab} */
export const overviewTab =
  {id: 'overview', title: 'Overview', hasTimeline: true, create: createOverview};
