// Answers "tree", "reveal" and "flame" from the lines and boxes that were saved. The tool has
// worked out the hot path and the order of each column; only typed text is searched for here.
import {functionOf} from '../core/stack.js';

/**
 * @typedef {import('../tabs/table_tab.js').Line &
 *   {parent?: Node, children: Node[], is_hot?: boolean}} Node
 */

/**
 * @param {any} tree as it was saved
 * @returns {Node} the root
 */
function rootOf(tree) {
  if (tree.root) return tree.root;
  /** @type {any[]} */
  const path = [tree.root = {id: 0, depth: -1, forks: 0, children: []}];
  const words = '(smaller rows were left out)';
  for (const row of tree.rows) {
    const parent = path[row.gap ?? row.depth];
    const isGap = (/** @type {Node} */ one) => one.id < 0;
    if (row.gap !== undefined && parent.children.some(isGap)) continue;
    const line = row.gap === undefined ? row : {
      id: -1, depth: row.gap, forks: Math.min(parent.forks + 1, row.gap), label: words, measure: 0,
      cells: tree.by ? [] : [words], values: tree.show.map(() => null), base: null, new: null,
    };
    parent.children.push(path[line.depth + 1] = {...line, parent, children: []});
  }
  return tree.root;
}

/**
 * @param {any} tree
 * @param {string} sort "name:asc"
 * @returns {(a: Node, b: Node) => number}
 */
function orderOf(tree, sort) {
  const [name, direction] = sort.split(':');
  const figure = tree.show.findIndex((/** @type {{name: string}} */ one) => one.name === name);
  /** @type {number[][]} */
  const order = tree.orders[name] || [];
  const ranks = new Map(order.flatMap((ids, rank) => ids.map((id) => [id, rank])));
  const rankOf = (/** @type {Node} */ node) =>
    Number(figure < 0 ? ranks.get(node.id) : node.values[figure]);
  const sign = direction === 'asc' ? 1 : -1;
  return (a, b) => Number(a.id < 0) - Number(b.id < 0) || sign * (rankOf(a) - rankOf(b)) || 0;
}

class Outline {
  /**
   * @param {any} tree
   * @param {Record<string, string>} params
   */
  constructor(tree, {toggled = '', sort = ''}) {
    this.root = rootOf(tree);
    this.order = orderOf(tree, sort);
    this.toggled = new Set(toggled.split(',').filter(Boolean).map(Number));
  }

  /** @param {Node} node */
  isOpen(node) {
    return node.children.length ? node.open !== this.toggled.has(node.id) : undefined;
  }

  /**
   * @param {boolean} all also under closed lines
   * @returns {Node[]}
   */
  lines(all, parent = this.root) {
    return [...parent.children].sort(this.order).flatMap((node) =>
      all || this.isOpen(node) ? [node, ...this.lines(all, node)] : [node]);
  }
}

/**
 * @param {any} tree
 * @param {Record<string, string>} params
 */
export function answerTree(tree, params) {
  const outline = new Outline(tree, params);
  const lines = outline.lines(false);
  const start = Number(params.start || 0);
  const [sort, direction] = (params.sort || '').split(':');
  return {
    ...tree, root: null, total: lines.length, ...sort && {sort, ascends: direction === 'asc'},
    rows: lines.slice(start, start + Number(params.count || 100))
      .map((node) => ({...node, open: outline.isOpen(node)})),
  };
}

/**
 * @param {Node} node
 * @returns {Node}
 */
function endOfHotPath(node) {
  const next = node.children.find((child) => child.is_hot);
  return next ? endOfHotPath(next) : node;
}

/**
 * @param {any} tree
 * @param {Record<string, string>} params
 */
export function answerReveal(tree, params) {
  const outline = new Outline(tree, params);
  const all = outline.lines(true);
  const at = all.findIndex(({id}) => id === Number(params.at));
  const search = (params.search || '').toLowerCase();
  const matches = all.filter(({id, label, cells, is_frame: isFrame, module}) =>
    search && id >= 0 && [label, ...cells, isFrame && module || '']
      .some((text) => text.toLowerCase().includes(search)));
  /** @type {Node | undefined} */
  let found = search ? matches.find((node) => all.indexOf(node) > at) || matches[0] :
    params.function ? all.filter((node) => functionOf(node) === params.function)
      .sort((a, b) => Math.abs(b.measure) - Math.abs(a.measure))[0] :
      params.up ? all[at]?.parent : all[at] || outline.root;
  if (params.hot && found) found = endOfHotPath(tree.by ? found : outline.root);
  for (let node = found?.parent; node?.parent; node = node.parent) {
    if (!outline.isOpen(node) && !outline.toggled.delete(node.id)) outline.toggled.add(node.id);
  }
  return {
    index: found ? outline.lines(false).indexOf(found) : -1,
    matches: matches.length,
    toggled: [...outline.toggled].join(),
  };
}

/**
 * @param {Answers['flame']} flame
 * @param {Record<string, string>} params
 */
export function answerFlame(flame, {zoom, search = ''}) {
  /** @type {(outer: typeof root, inner: typeof root) => boolean} */
  const holds = ({depth, left, width}, inner) => inner.depth >= depth &&
    inner.left + inner.width / 2 > left && inner.left + inner.width / 2 < left + width;
  const [root] = flame.boxes;
  const zoomed = flame.boxes.find(({id}) => id === Number(zoom)) || root;
  const matches = new Set(flame.boxes.filter(({depth, label}) =>
    search && depth && label.toLowerCase().includes(search.toLowerCase())));
  // The boxes come level by level, so an outer match is met before those in it.
  const outermost = [...matches].reduce((kept, box) =>
    kept.some((outer) => holds(outer, box)) ? kept : [...kept, box], flame.boxes.slice(0, 0));
  const inView = flame.boxes.filter((box) => holds(zoomed, box) || holds(box, zoomed));
  const boxes = inView.map((box) => ({
    ...box,
    is_match: matches.has(box),
    left: box.depth <= zoomed.depth ? 0 : (box.left - zoomed.left) / zoomed.width,
    width: box.depth <= zoomed.depth ? 1 : box.width / zoomed.width,
  }));
  return {...flame, boxes, matched: outermost.reduce((sum, {value}) => sum + value, 0)};
}
