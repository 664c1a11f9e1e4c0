// The balance tree of one object: AddRefs less Releases, by call.
import {ask, isSaved} from '../../../viewer/page/core/api.js';
import {button, fill, h} from '../../../viewer/page/core/dom.js';
import {formatAmount, formatCount, shortName} from '../../../viewer/page/core/format.js';
import {Grid, treeCell} from '../../../viewer/page/core/grid.js';
import {changeDetector} from '../../../viewer/page/core/parts.js';
import {get, update} from '../../../viewer/page/core/state.js';
import {range} from '../../../viewer/page/core/verdict.js';

/**
 * @typedef {object} BalanceNode
 * @property {number} depth
 * @property {string} name
 * @property {string | null} function
 * @property {number} balance
 * @property {number} addrefs
 * @property {number} releases
 * @property {boolean | null} isOpen
 */

/** Each is a parameter of the route, and a name in the address. */
const SWITCHES = [
  ['ignore_balanced', 'Ignore balanced', 'Fold away the calls below a node whose balance is 0'],
  ['ignore_holders', 'Ignore holders',
    'Leave out references that a smart pointer took and gave back'],
  ['by_function', 'By function', 'Join the lines of a function'],
  ['reverse', 'Invert', 'Innermost frames first'],
];

function excludedNames() {
  return get('exclude').split('\n').filter(Boolean);
}

/**
 * Its label, without the folders of the file or the module.
 * @param {BalanceNode} node
 */
function shortened({name, function: start}) {
  if (!start || !name.startsWith(start)) return name;
  return shortName(start) + name.slice(start.length).replace(/^ ?([([]).*\//, ' $1');
}

/** @param {BalanceNode} node */
function exclude(node) {
  const names = new Set([...excludedNames(), node.function || node.name]);
  if (node.depth) update({exclude: [...names].join('\n')});
}

/** @param {BalanceNode[]} nodes */
function openNodes(nodes) {
  let closedDepth = Infinity;
  return nodes.filter(({depth, isOpen}) => {
    if (depth > closedDepth) return false;
    closedDepth = isOpen === false ? depth : Infinity;
    return true;
  });
}

export function balanceTree() {
  /** @type {BalanceNode[]} */
  let nodes = [];
  let answered = '';
  /** @type {import('../../../viewer/page/core/api.js').Params} */
  let question = {};
  const changed = changeDetector();
  const excluded = h('span', {class: 'choices'});
  const note = h('span', {class: 'warn'});
  const boxes = SWITCHES.map(([name]) => h('input',
    {type: 'checkbox', onchange: () => update({[name]: !get(name)})}));

  async function fetchNodes() {
    const asked = JSON.stringify(question);
    if (asked === answered) return;
    const answer = await ask('balance', question);
    answered = asked;
    nodes = answer.rows;
    nodes.forEach((node, at) => node.isOpen = nodes[at + 1]?.depth > node.depth || null);
    fill(note, answer.total > nodes.length &&
      `The first ${formatCount(nodes.length)} of ${formatCount(answer.total)} nodes`);
  }

  /**
   * @param {BalanceNode} node
   * @param {boolean} isOpen
   */
  function setOpen(node, isOpen) {
    if (node.isOpen !== null) node.isOpen = isOpen;
    grid.refresh();
  }

  /** @type {Grid<BalanceNode>} */
  const grid = new Grid({
    label: 'Balance tree',
    isTree: true,
    columns: [
      {title: 'Balance', width: '72px', class: 'number', cell: ({balance}) => h('span',
        {class: balance ? 'bad' : 'muted'}, formatAmount(balance, 'number', {signed: true}))},
      {title: 'AddRefs', width: '76px', class: 'number', cell: (node) => formatCount(node.addrefs)},
      {title: 'Releases', width: '80px', class: 'number',
        cell: (node) => formatCount(node.releases)},
      {title: 'Call', width: 'minmax(240px, 1fr)', cell: (node) =>
        treeCell(node.depth, node.isOpen, () => setOpen(node, !node.isOpen),
          h('span', {class: node.balance ? '' : 'muted', title: node.name}, shortened(node)))},
      {title: '', width: '72px', cell: (node) => node.depth > 0 &&
        button('Exclude', () => exclude(node), {class: 'link on-hover needs-trace', tabindex: -1,
          title: 'Leave out every stack through this function. Key: X'})},
    ],
    async load(start, count) {
      await fetchNodes();
      const rows = openNodes(nodes);
      return {total: rows.length, rows: rows.slice(start, start + count)};
    },
    rowAttributes: ({depth, isOpen}) =>
      ({'aria-level': depth + 1, 'aria-expanded': isOpen !== null && String(isOpen)}),
    onActivate: (node) => setOpen(node, !node.isOpen),
    onKey({key}, node) {
      if (key === 'ArrowLeft' || key === 'ArrowRight') setOpen(node, key === 'ArrowRight');
      else if (key.toLowerCase() === 'x' && !isSaved) exclude(node);
      else return false;
      return true;
    },
  });

  /** @param {number} object */
  function refresh(object) {
    SWITCHES.forEach(([name], at) => boxes[at].checked = Boolean(get(name)));
    question = {object, exclude: get('exclude'), ...range(),
      ...Object.fromEntries(SWITCHES.map(([name]) => [name, get(name)]))};
    if (!changed(question)) return;
    fill(excluded, excludedNames().map((name) => button(`${name} ×`,
      () => update({exclude: excludedNames().filter((other) => other !== name).join('\n')}),
      {class: 'clipped excluded', 'aria-label': `Include ${name}`, title: `Include ${name}`})));
    grid.refresh({reset: true});
  }

  const element = h('div', {class: 'column balance'},
    h('div', {class: 'toolbar'}, h('strong', {}, 'Balance tree'),
      SWITCHES.map(([, label, title], at) => h('label', {title, class: at > 0 && 'needs-trace'},
        boxes[at], ` ${label}`)),
      excluded, note),
    grid.element);
  return {element, refresh};
}
