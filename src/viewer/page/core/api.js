// The one way by which data reaches the page. While any is awaited, <body> has aria-busy="true".

/** @typedef {Record<string, string | number | boolean | null | undefined>} Params */
/** @typedef {(route: string, query: string, body?: object) => Promise<any>} Transport */

/** A failure that a route answered with. */
export class RouteError extends Error {
  /** @param {{error: string, position?: number}} answer */
  constructor({error, position}) {
    super(error);
    /** Of the faulty character in a filter, from 1. */
    this.position = position;
  }
}

/** @type {Transport} */
let transport = async (route, query, body) => {
  const options = body && {method: 'POST', body: JSON.stringify(body)};
  const response = await fetch(`api/${route}?${query}`, options).catch(() => {
    throw new Error('pikes is no longer running. Start it again, and open the new address.');
  });
  if (response.headers.get('Content-Type') !== 'application/json') {
    throw new Error(await response.text());
  }
  const answer = await response.json();
  if (!response.ok) throw new RouteError(answer);
  return answer;
};

let awaited = 0;

/** Whether this is a saved page, which has only the answers that were saved with it. */
export let isSaved = false;

/** @param {Transport} replacement */
export function useSavedAnswers(replacement) {
  transport = replacement;
  isSaved = true;
}

/**
 * The same for equal parameters: sorted, without empty ones, and with true as 1.
 * @param {Params} params
 */
export function queryOf(params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value || value === 0) query.set(name, value === true ? '1' : String(value));
  }
  query.sort();
  return query.toString();
}

/**
 * Marks the page as busy until the work is done.
 * @template T
 * @param {Promise<T>} work
 */
export async function whileBusy(work) {
  awaited++;
  document.body.setAttribute('aria-busy', 'true');
  try {
    return await work;
  } finally {
    // Later, so that a request which follows from this answer leaves no gap.
    setTimeout(() => document.body.setAttribute('aria-busy', String(--awaited > 0)));
  }
}

/**
 * Asks a route. With a body it is a POST. `quiet` is for polling, which is not being busy.
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Params} [params]
 * @param {{body?: object, quiet?: boolean}} options
 * @returns {Promise<Answers[Route]>}
 */
export function ask(route, params = {}, {body, quiet} = {}) {
  const answer = transport(route, queryOf(params), body);
  return quiet ? answer : whileBusy(answer);
}

/**
 * Makes `work` run one call at a time. Calls that come meanwhile become one more run.
 * @param {() => Promise<void>} work
 */
export function oneAtATime(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
