// The tab of leaks, by the site that allocated them.
import {ask} from '../../../viewer/page/core/api.js';
import {defectList} from '../../../viewer/page/core/defect_list.js';
import {fill, h} from '../../../viewer/page/core/dom.js';
import {
  formatBytes, formatCount, formatDuration, plural, shortName,
} from '../../../viewer/page/core/format.js';
import {factList, named} from '../../../viewer/page/core/parts.js';
import {locationOf, stackView} from '../../../viewer/page/core/stack.js';
import {qualified, range} from '../../../viewer/page/core/verdict.js';

/**
 * @typedef {object} Site
 * @property {string} kind
 * @property {number} blocks
 * @property {number} bytes
 * @property {number} oldest_ns
 * @property {string | null} heap
 * @property {string | null} process
 * @property {string | null} command
 * @property {number} first_pid of the first process that has the site
 * @property {number} site the index of the program's own frame
 * @property {import('../../../viewer/page/core/stack.js').Frame[]} stack
 */

/** @type {Record<string, {words: string, meaning: string, class?: string}>} */
const KINDS = {
  definite: {words: 'Definitely lost', meaning: 'Nothing points to these blocks.', class: 'bad'},
  indirect: {words: 'Indirectly lost', meaning: 'Only lost blocks point to these.', class: 'bad'},
  possible: {words: 'Possibly lost', meaning: 'Pointers lead only into their middle.',
    class: 'warn'},
  unsorted: {words: 'Unsorted', meaning: 'They were live, and no scan said whether they are lost.'},
  reachable: {words: 'Still reachable', meaning: 'The program could still have freed these.'},
};

/** @param {Site} site */
function processOf({process, first_pid: pid}) {
  return named(process || '', pid);
}

/** @type {import('../../../viewer/page/core/grid.js').Column<Site>[]} */
const COLUMNS = [
  {title: 'Bytes', width: '100px', class: 'number', cell: ({bytes}) => formatCount(bytes)},
  {title: 'Blocks', width: '80px', class: 'number', cell: ({blocks}) => formatCount(blocks)},
  {title: 'Kind', width: '120px',
    cell: ({kind}) => h('span', {class: KINDS[kind].class}, KINDS[kind].words)},
  {title: 'Allocated in', width: 'minmax(160px, 2fr)',
    cell: ({stack, site}) => [
      shortName(stack[site]?.function || stack[site]?.address || '(no stack)'),
      h('span', {class: 'muted'}, stack.slice(site + 1, site + 3)
        .map((frame) => ` ← ${shortName(frame.function || '?')}`).join(''))]},
  {title: 'Place', width: 'minmax(120px, 1fr)', class: 'muted',
    cell: ({stack, site}) => stack[site] && locationOf(stack[site])},
  {title: 'First in', width: 'minmax(100px, 1fr)', class: 'muted', cell: processOf},
];

/** @param {Site} site */
function detailOf(site) {
  const {kind, blocks, bytes, oldest_ns: oldest, heap, stack} = site;
  return [
    h('h2', {}, `${KINDS[kind].words}: ${formatBytes(bytes)} in ${plural(blocks, 'block')}`),
    h('p', {class: 'message'}, KINDS[kind].meaning),
    factList([['First in', processOf(site)], ['Command', site.command], ['Heap', heap],
      ['Oldest block', formatDuration(oldest)]]),
    h('h3', {}, 'Allocated at'), stackView(stack),
  ];
}

/** @param {Answers['leaks']} answer */
function choicesOf({totals}) {
  return [{id: 'all', label: 'All leaks'}, ...Object.entries(KINDS)
    .filter(([id]) => totals[id].blocks)
    .map(([id, {words, meaning}]) => ({
      id,
      label: `${words} ${formatBytes(totals[id].bytes)}`,
      title: `${plural(totals[id].bytes, 'byte')} in ${plural(totals[id].blocks, 'block')}. ` +
        meaning,
    }))];
}

/** @type {import('../../../viewer/page/core/tabs.js').Tab} */
export const tab = {
  id: 'leaks',
  title: 'Leaks',
  isShown: ({providers}) => providers.includes('Pikes-Heap'),

  async headlines({damaged}) {
    const answer = await ask('leaks', {list: 'all', count: 0, ...range()});
    const {totals, total, allocations} = answer;
    const blocks = totals.definite.blocks + totals.indirect.blocks;
    const bytes = totals.definite.bytes + totals.indirect.bytes;
    const about = answer.sample_bytes ? 'About ' : '';
    const text = blocks ? `${about}${formatBytes(bytes)} leaked in ${plural(blocks, 'block')}` :
      total ? `${plural(total, 'site')} that may leak` :
        damaged || !(allocations || answer.narrowed) ? 'Not all allocations were recorded' :
          await qualified('No leaks', answer);
    return [{text, link: {tab: 'leaks'}, isBad: blocks > 0}];
  },

  create(panel) {
    const status = h('div', {class: 'status-line'});
    const {head, grid, side, refresh} = defectList({
      route: 'leaks',
      label: 'Leaks by site',
      names: {list: 'leak-kind', search: 'leak-search', row: 'leak'},
      search: ['Search', 'Function, file:line or module'],
      lists: ['all', ...Object.keys(KINDS)],
      choices: choicesOf,
      columns: () => COLUMNS,
      onAnswer(answer) {
        fill(status, answer.left_out ? `${formatCount(answer.total)} of ` : '',
          `${plural(answer.total + (answer.left_out || 0), 'site')}. In all: `,
          `${plural(answer.allocations, 'allocation')}, ${plural(answer.frees, 'free')}, `,
          `a peak of ${formatBytes(answer.peak_bytes)}.`,
          answer.sample_bytes ?
            ` All are estimates, from one block in each ${formatBytes(answer.sample_bytes)}.` :
            '');
      },
      ifEmpty: (answer) => answer.allocations || answer.narrowed ? qualified('No leaks', answer) :
        'No allocations were recorded',
      ifNoMatch: ['No site matches'],
      detailOf,
    });
    fill(panel, head, h('div', {class: 'split'}, grid.element, side), status);
    return () => refresh();
  },
};
