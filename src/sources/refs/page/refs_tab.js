// The tab of reference-counted objects: which are at fault, why, and their balance trees.
import {ask} from '../../../viewer/page/core/api.js';
import {balanceTree} from './balance_tree.js';
import {countChart} from './count_chart.js';
import {emptyState, fill, h} from '../../../viewer/page/core/dom.js';
import {formatCount, plural, shortName} from '../../../viewer/page/core/format.js';
import {Grid} from '../../../viewer/page/core/grid.js';
import {
  addressBox, changeDetector, cutNote, fillChoices, hint, latestInto,
} from '../../../viewer/page/core/parts.js';
import {stackView} from '../../../viewer/page/core/stack.js';
import {get, update} from '../../../viewer/page/core/state.js';
import {narrowedNote, qualified, range} from '../../../viewer/page/core/verdict.js';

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
    const answer = await ask('objects', {count: 0, ...range()});
    const {faults} = answer;
    const text = faults ? `${plural(faults, 'object')} with a wrong count` :
      await qualified('All counts balance', answer);
    return [{text, link: {tab: 'refs'}, isBad: faults > 0}];
  },

  create(panel) {
    const scopes = h('div', {class: 'choices', role: 'group', 'aria-label': 'Objects'});
    const box = addressBox('object-search', 'Search', 'Class, Class:3, address or call',
      {object: ''});
    const notes = h('div', {class: 'notes warn'});
    const side = h('aside', {class: 'side detail', 'aria-label': 'Object', tabindex: 0});
    const showDetail = latestInto(side);
    const tree = balanceTree();
    const [listChanged, objectChanged] = [changeDetector(), changeDetector()];
    let ifEmpty = '';

    /** @type {Grid<Counted>} */
    const grid = new Grid({
      label: 'Objects',
      columns: COLUMNS,
      async load(start, count) {
        const all = get('all-objects');
        const answer = await ask('objects',
          {start, count, all, search: get('object-search'), ...range()});
        fillChoices(scopes, [{id: '', label: `At fault ${formatCount(answer.faults)}`},
          {id: '1', label: `All objects ${formatCount(answer.objects)}`}], all,
        (id) => update({'all-objects': id, object: ''}));
        fill(notes, cutNote(answer), narrowedNote(answer));
        ifEmpty = await qualified('No object is at fault', answer);
        const at = answer.rows.findIndex((row) => String(row.number) === get('object'));
        if (grid.selected < 0 && (at >= 0 || !get('object'))) {
          grid.wantedRow = start + Math.max(at, 0);
        }
        return answer;
      },
      onSelect: (row) => update({object: row.number}, {replace: true}),
      empty: () => emptyState(get('object-search') ? 'No object matches' : ifEmpty),
    });
    grid.element.classList.add('objects');
    fill(panel, h('div', {class: 'split'},
      h('div', {class: 'column'}, h('div', {class: 'toolbar'}, scopes, box.input), notes,
        grid.element, tree.element), side));

    return () => {
      const object = get('object');
      box.sync();
      const isElsewhere = grid.selected >= 0 &&
        String(grid.rowAt(grid.selected)?.number) !== object;
      const hasNewObject = objectChanged(object, range());
      if (listChanged(get('all-objects'), get('object-search'), range()) ||
          (hasNewObject && isElsewhere)) {
        grid.refresh({reset: true});
      }
      side.hidden = tree.element.hidden = !object;
      if (!object) return;
      tree.refresh(Number(object));
      if (hasNewObject) showDetail(objectDetail(Number(object)));
    };
  },
};
