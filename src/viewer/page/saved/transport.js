// Stands in for the server in a saved page, with the answers that saved_answers.c wrote.
import {answerFlame, answerReveal, answerTree} from './tree.js';

/** @typedef {Record<string, string>} Params */

/**
 * @typedef {object} Saved
 * @property {string} from
 * @property {string} to
 * @property {number} flame_width
 * @property {import('../core/tabs.js').Summary} summary
 * @property {import('../core/verdict.js').Verdict} verdict
 * @property {{title: string, tree: import('../tabs/table_tab.js').Tree}[]} cards
 * @property {{diff: boolean, tree: any, flame?: any}[]} views
 * @property {Record<string, any>} [leaks] by kind
 * @property {Record<string, any>} [verifier] by list
 * @property {any} [objects]
 * @property {{object: any, whole: any, unbalanced: any}[]} [faults]
 */

/** What only the trace itself can answer. */
const NEEDS_TRACE = ['where', 'inside', 'focus', 'by', 'show', 'from', 'to', 'hide', 'only',
  'address', 'all', 'exclude', 'reverse', 'by_function', 'ignore_holders'];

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
 * @param {any} list
 * @param {Params} params
 */
function windowOf(list, {start = '0', count = '100'}) {
  // A headline asks for no rows, and wants the true total.
  return list && {...list, total: count === '0' ? list.total : list.rows.length,
    left_out: list.total - list.rows.length,
    rows: list.rows.slice(Number(start), Number(start) + Number(count))};
}

/**
 * @param {Saved} saved
 * @returns {import('../core/api.js').Transport}
 */
export function savedTransport(saved) {
  const {summary, views} = saved;
  /** @type {Record<string, (params: Params) => any>} */
  const routes = {
    status: () => ({title: summary.title, where: summary.where, has_trace: true, progress: 1}),
    summary: () => summary,
    verdict: () => saved.verdict,
    tree: (params) => answerTree(findView(views, params).tree, params),
    reveal: (params) => answerReveal(findView(views, params).tree, params),
    flame: (params) => answerFlame(findView(views, params, true).flame, params),
    leaks: (params) => windowOf(saved.leaks?.[params.kind || ''], params),
    verifier: (params) => windowOf(saved.verifier?.[params.list], params),
    objects: (params) => windowOf(saved.objects, params),
    object: ({object}) => saved.faults?.[Number(object)]?.object,
    balance: ({object, ignore_balanced: ignores}) =>
      saved.faults?.[Number(object)]?.[ignores ? 'unbalanced' : 'whole'],
  };
  return async (route, query) => {
    const params = Object.fromEntries(new URLSearchParams(query));
    const answer = !NEEDS_TRACE.some((name) => name in params) && routes[route]?.(params);
    if (!answer) throw new Error('That is not in this file. “pikes view TRACE” shows everything.');
    return answer;
  };
}
