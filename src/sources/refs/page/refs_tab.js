// The tab of reference-counted objects: which are at fault, why, and their balance trees.
import {ask} from '../../../viewer/page/core/api.js';
import {balanceTree} from './balance_tree.js';
import {countChart} from './count_chart.js';
import {defectList} from '../../../viewer/page/core/defect_list.js';
import {fill, h} from '../../../viewer/page/core/dom.js';
import {formatCount, plural, shortName} from '../../../viewer/page/core/format.js';
import {changeDetector, hint, latestInto} from '../../../viewer/page/core/parts.js';
import {stackView} from '../../../viewer/page/core/stack.js';
import {get, update} from '../../../viewer/page/core/state.js';
import {qualified, range} from '../../../viewer/page/core/verdict.js';

/**
 * @typedef {object} Counted
 * @property {number} number
 * @property {string} class
 * @property {number} serial
 * @property {string} address
 * @property {number} [pid]
 * @property {number} balance
 * @property {string | null} kind
 * @property {string | null} heading
 * @property {string | null} function
 */

/** @type {import('../../../viewer/page/core/grid.js').Column<Counted>[]} */
const COLUMNS = [
  {title: 'Object', width: 'minmax(120px, 1fr)', cell: (row) => `${row.class}:${row.serial}`},
  {title: 'Count', width: '64px', class: 'number', cell: (row) => formatCount(row.balance)},
  {title: 'Fault', width: 'minmax(160px, 1.3fr)',
    cell: ({kind, heading}) => h('span', {class: kind === 'held' ? 'warn' : 'bad'}, heading)},
  {title: 'Blamed call', width: 'minmax(120px, 1.3fr)',
    cell: (row) => shortName(row.function || '')},
  {title: 'Process', width: '76px', class: 'number muted', cell: (row) => row.pid},
  {title: 'Address', width: '136px', class: 'muted', cell: (row) => row.address},
];

/**
 * @param {Answers['object']['suspects'][0]} suspect
 * @param {number} rank
 */
function suspectView({reason, message, stack}, rank) {
  const title = !rank ? 'Blamed stack' : reason === 'alternative' ? 'Or this one' :
    'Also unmatched';
  return h('section', {class: 'suspect'}, h('h3', {}, title), h('p', {class: 'message'}, message),
    stackView(stack));
}

/** @param {number} number */
async function objectDetail(number) {
  const object = await ask('object', {object: number, ...range()});
  return [
    h('h2', {}, `${object.class}:${object.serial}`),
    h('div', {class: object.kind ? 'bad' : 'good'}, object.heading || 'Not at fault'),
    !object.adds_up ? hint('Cannot tell for sure: the recorded calls do not add up to its count.') :
      !object.certain && hint('Cannot tell for sure: the likeliest stack is first.'),
    h('h3', {}, `Count over time, ${plural(object.calls, 'call')}`),
    object.history.length ? countChart(object.history) : hint('It has no AddRef or Release.'),
    ...object.suspects.map(suspectView),
    object.more_suspects > 0 &&
      hint(`“pikes refs blame” has ${plural(object.more_suspects, 'more stack')}.`),
    object.created.length > 0 &&
      h('section', {}, h('h3', {}, 'Created at'), stackView(object.created)),
  ];
}

/** @type {import('../../../viewer/page/core/tabs.js').Tab} */
export const tab = {
  id: 'refs',
  title: 'References',
  isShown: ({providers}) => providers.includes('Pikes-Refs'),

  async headlines() {
    const answer = await ask('objects', {list: 'faults', count: 0, ...range()});
    const {faults} = answer;
    const text = faults ? `${plural(faults, 'object')} with a wrong count` :
      await qualified('All counts balance', answer);
    return [{text, link: {tab: 'refs'}, isBad: faults > 0}];
  },

  create(panel) {
    const {head, grid, side, refresh} = defectList({
      route: 'objects',
      label: 'Objects',
      names: {list: 'objects', search: 'object-search', row: 'object'},
      search: ['Search', 'Class, Class:3, address or call'],
      lists: ['faults', 'all'],
      choices: ({faults, objects}) => [{id: 'faults', label: `At fault ${formatCount(faults)}`},
        {id: 'all', label: `All objects ${formatCount(objects)}`}],
      columns: () => COLUMNS,
      onAnswer({rows}, list, start) {
        const at = rows.findIndex((row) => String(row.number) === get('object'));
        if (grid.selected < 0 && (at >= 0 || !get('object'))) {
          grid.wantedRow = start + Math.max(at, 0);
        }
      },
      ifEmpty: (answer) => qualified('No object is at fault', answer),
      ifNoMatch: ['No object matches'],
      onSelect: (row) => update({object: row.number}, {replace: true}),
    });
    const showDetail = latestInto(side);
    const tree = balanceTree();
    const objectChanged = changeDetector();
    grid.element.classList.add('objects');
    fill(panel, h('div', {class: 'split'},
      h('div', {class: 'column'}, head, grid.element, tree.element), side));

    return () => {
      const object = get('object');
      const isElsewhere = grid.selected >= 0 &&
        String(grid.rowAt(grid.selected)?.number) !== object;
      const hasNewObject = objectChanged(object, range());
      refresh(hasNewObject && isElsewhere);
      side.hidden = tree.element.hidden = !object;
      if (!object) return;
      tree.refresh(Number(object));
      if (hasNewObject) showDetail(objectDetail(Number(object)));
    };
  },
};
