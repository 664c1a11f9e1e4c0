// Stands in for the server in a saved page, with the answers that saved_answers.c wrote.
import {queryOf} from '../core/api.js';
import {answerFlame, answerReveal, answerTree} from './tree.js';

/** @typedef {Record<string, string>} Params */

/**
 * @typedef {object} Saved
 * @property {string} from
 * @property {string} to
 * @property {number} flame_width
 * @property {import('../core/tabs.js').Summary} summary
 * @property {{diff: boolean, tree: any, flame?: Answers['flame'], graph?: Answers['graph']}[]}
 *   views
 * @property {{route: string, params: Params, title: string | null, answer: any}[]} answers
 */

/** What only the trace itself can answer. */
const NEEDS_TRACE =
  ['section', 'where', 'inside', 'focus', 'by', 'list', 'show', 'from', 'to', 'hide', 'only'];

/**
 * A view that has no flame graph gets that of another view of its table.
 * @param {Saved['views']} views
 * @param {Params} params
 */
function findView(views, {view, table, diff, invert}, needsFlame = false) {
  const named = views.find(({tree}) => tree.view === view);
  const usable = views.filter((one) => one.diff === Boolean(diff) && (one.flame || !needsFlame));
  const first = usable.find(({tree}) => tree.view === view) ||
    usable.find(({tree}) => tree.table === (named ? named.tree.table : table)) || usable[0];
  return usable.find(({tree}) => invert && tree.view === first.tree.view &&
    tree.invert === (invert === 'yes')) || first;
}

/**
 * @param {List<unknown>} list
 * @param {Params} params
 */
function windowOf(list, {start = '0', count}) {
  // A headline asks for no rows, and wants the true total.
  return {...list, total: count === '0' ? list.total : list.rows.length,
    left_out: list.total - list.rows.length,
    rows: list.rows.slice(Number(start), Number(start) + Number(count))};
}

/** @type {(route: string, params: Params) => string} */
const keyOf = (route, params) => `${route}?${queryOf({...params, start: '', count: ''})}`;

/**
 * @param {Saved} saved
 * @returns {import('../core/api.js').Transport}
 */
export function savedTransport({summary, views, answers}) {
  const whole = new Map(answers.map(({route, params, answer}) => [keyOf(route, params), answer]));
  /** @type {Record<string, (params: Params) => object | undefined>} */
  const routes = {
    summary: () => summary,
    tree: (params) => answerTree(findView(views, params).tree, params),
    reveal: (params) => answerReveal(findView(views, params).tree, params),
    graph: (params) => findView(views, params).graph,
    flame(params) {
      const {flame} = findView(views, params, true);
      return flame && answerFlame(flame, params);
    },
  };
  return async (route, query) => {
    const params = Object.fromEntries(new URLSearchParams(query));
    const known = whole.get(keyOf(route, params));
    if (known) return params.count ? windowOf(known, params) : known;
    const answer = !NEEDS_TRACE.some((name) => name in params) && routes[route]?.(params);
    if (!answer) throw new Error('That is not in this file. “pikes view TRACE” shows everything.');
    return answer;
  };
}
