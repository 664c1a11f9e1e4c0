// The tab of the verifier's findings, modules and logs.
import {ask, isSaved} from '../../../viewer/page/core/api.js';
import {defectList} from '../../../viewer/page/core/defect_list.js';
import {fill, h} from '../../../viewer/page/core/dom.js';
import {formatCount, formatTime, plural} from '../../../viewer/page/core/format.js';
import {factList, named} from '../../../viewer/page/core/parts.js';
import {stackView} from '../../../viewer/page/core/stack.js';
import {update} from '../../../viewer/page/core/state.js';
import {qualified, range} from '../../../viewer/page/core/verdict.js';
import {timelineLink} from '../../../viewer/page/core/viewport.js';

/** @typedef {import('../../../viewer/page/core/stack.js').Frame} Frame */

/**
 * @typedef {object} Item
 * @property {string} process
 * @property {string | null} [command]
 * @property {number} pid
 * @property {Record<string, string | number>} fields
 * @property {string} [module]
 * @property {string} [error] the name of that field's number
 * @property {number} [time]
 * @property {number} [tid]
 * @property {string} [reproduce]
 * @property {Frame[]} [stack]
 * @property {number} [site] the index of the program's own frame
 * @property {{role: string, stack: Frame[]}[]} [related]
 */

/** @type {Record<string, {title: string, columns: string}>} */
const LISTS = {
  findings: {title: 'Findings', columns: 'kind message module count process time'},
  modules: {title: 'Modules',
    columns: 'name state paged_blocks paged_bytes peak_paged_bytes nonpaged_bytes'},
  blocks: {title: 'Outstanding blocks', columns: 'address size tag pool module caller'},
  pool: {title: 'Pool log', columns: 'time action address size tag caller'},
  faults: {title: 'Faults', columns: 'time call size error caller'},
  levels: {title: 'Levels', columns: 'time action cause old new caller'},
  hangs: {title: 'Hangs', columns: 'time action call elapsed_ms caller'},
  pending: {title: 'Forced pending', columns: 'time action call size allowed caller'},
  requests: {title: 'Requests', columns: 'time action call address size caller'},
  processes: {title: 'Statistics', columns: 'process checks attempted succeeded special failed'},
};

const NO_FINDINGS = 'The verifier found nothing';
// They are shown elsewhere in the details, or only tell one finding from another.
const UNLISTED_FIELDS = /^(kind|message|address|finding|fault)$/;
const NUMBERS = /^(time|count|size|old|new|allowed|attempted|succeeded|special|failed)$|_/;

/** @type {Record<string, string>} */
const WIDTHS = {
  message: 'minmax(200px, 4fr)', caller: 'minmax(120px, 2fr)', name: 'minmax(140px, 2fr)',
  address: '140px', kind: 'minmax(130px, 1fr)', count: '64px', time: '108px',
  process: 'minmax(110px, 1fr)',
};

/** @param {string} key */
function titleOf(key) {
  return key[0].toUpperCase() + key.slice(1).replaceAll('_', ' ');
}

/**
 * @param {Item} item
 * @param {string} key
 */
function valueOf(item, key) {
  if (key === 'time') return item.time === undefined ? '' : formatTime(item.time);
  const caller = item.stack?.[item.site ?? 0];
  if (key === 'caller') return caller?.function || caller?.address;
  if (key === 'fatal') return 'It ended the process';
  if (key === 'process') return named(item.process, item.pid);
  const value = ((key === 'module' || key === 'error') && item[key]) || item.fields[key];
  return typeof value === 'number' ? formatCount(value) : value;
}

/**
 * @param {string} keys with spaces between
 * @returns {import('../../../viewer/page/core/grid.js').Column<Item>[]}
 */
function columnsOf(keys) {
  return keys.split(' ').map((key) => ({
    title: titleOf(key),
    width: WIDTHS[key] || `minmax(${Math.max(70, 28 + 7.5 * key.length)}px, 1fr)`,
    class: NUMBERS.test(key) ? 'number' : undefined,
    cell: (item) => h('span', {class: key === 'kind' && 'bad'}, valueOf(item, key)),
  }));
}

/** @param {Item} item */
function detailOf(item) {
  const {kind, message, name, action, address} = item.fields;
  const {stack: own = [], related = [], time, pid, tid} = item;
  const isRepeated = related.some(({stack}) => JSON.stringify(stack) === JSON.stringify(own));
  const stacks = [{role: 'stack', stack: isRepeated ? [] : own}, ...related];
  const keys = Object.keys(item.fields).filter((key) => !UNLISTED_FIELDS.test(key) &&
    (kind ? item.fields[key] : key !== 'module' || item.module));
  const link = isSaved ? address : h('button', {
    type: 'button', class: 'link mono', title: 'Search every list for this address',
    onclick: () => update({address, item: ''}),
  }, address);
  return [
    h('h2', {}, kind || name || action || (address ? 'Block' : item.process)),
    time !== undefined && tid !== undefined && h('div', {}, timelineLink({time, pid, tid})),
    message && h('p', {class: 'message'}, message),
    ...stacks.filter(({stack}) => stack.length).flatMap(({role, stack}) =>
      [h('h3', {}, titleOf(role)), stackView(stack)]),
    h('h3', {}, 'Details'),
    factList([['Address', address && address !== '0x0' && link],
      ...['process', 'time', ...keys]
        .map((key) => /** @type {[string, string]} */ ([titleOf(key), valueOf(item, key)])),
      ['Thread', tid], ['Command', item.command],
      ['Reproduce', item.reproduce && h('code', {}, item.reproduce)]]),
  ];
}

/** @type {import('../../../viewer/page/core/tabs.js').Tab} */
export const tab = {
  id: 'verifier',
  title: 'Verifier',
  isShown: ({providers}) => providers.includes('Pikes-Verifier'),

  async headlines() {
    const answer = await ask('verifier', {list: 'findings', count: 0, ...range()});
    const {total, unlisted} = answer;
    const rest = unlisted ? `, and ${formatCount(unlisted)} more unlisted` : '';
    const text =
      total ? plural(total, 'verifier finding') + rest : await qualified(NO_FINDINGS, answer);
    return [{text, link: {tab: 'verifier'}, isBad: total > 0}];
  },

  create(panel) {
    const {head, grid, side, refresh} = defectList({
      route: 'verifier',
      label: 'Verifier',
      names: {list: 'list', search: 'address', row: 'item'},
      search: ['Address', 'Search by address: 0x7f3a10'],
      lists: Object.keys(LISTS),
      choices: ({counts}, list) => Object.entries(LISTS)
        .filter(([id]) => counts[id] || id === list || id === 'findings')
        .map(([id, {title}]) => ({id, label: `${title} ${formatCount(counts[id])}`})),
      columns({processes}, list) {
        const {columns} = LISTS[list];
        return columnsOf(processes > 1 && !columns.includes('process') ? `${columns} process` :
          columns);
      },
      onAnswer: ({unlisted}, list) => list === 'findings' && unlisted > 0 &&
        h('div', {}, `The run had no room for ${plural(unlisted, 'more finding')}.`),
      ifEmpty: (answer, list) =>
        list === 'findings' ? qualified(NO_FINDINGS, answer) : 'Nothing here',
      ifNoMatch: ['Nothing in this list has that address', 'The buttons show the lists that do.'],
      detailOf,
    });
    fill(panel, head, h('div', {class: 'split'}, grid.element, side));
    return () => refresh();
  },
};
