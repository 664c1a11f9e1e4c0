// The timeline's lanes: which processes and threads have one, and in what order.
import {get, toggledWith, update} from './state.js';

/**
 * @typedef {object} Thread
 * @property {number} pid
 * @property {number} tid
 * @property {string | null} process
 * @property {string | null} thread
 * @property {number} running its processor time
 * @property {number} rows
 * @property {number} sliceTracks how many tracks have slices in it
 */

/**
 * @typedef {object} Lane
 * @property {string} id "PID" or "PID:TID"
 * @property {string} name
 * @property {number} number its pid or tid
 * @property {boolean} isProcess
 * @property {number} sliceRows
 * @property {number} threadCount
 * @property {number} foldedCount of its threads that have no lane
 * @property {number} running
 * @property {number} top
 * @property {number} height
 * @property {number} trackHeight the part above its slices
 */

const TRACK_HEIGHT = 26;
const MOST_TRACK_HEIGHT = 72;
export const SLICE_HEIGHT = 14;
const FEW_THREADS = 12;
const BUSY_SHARE = 0.01;

/**
 * @param {Answers['threads']} answer
 * @param {import('./lane_picture.js').Track[]} tracks
 * @returns {Thread[]}
 */
export function threadsOf(answer, tracks) {
  // What a counter has counted beyond its samples belongs to no process and no moment.
  return answer.filter(({pid, process}) => pid || process !== '[unsampled]').map((thread) => {
    const totalsOf = (/** @type {string} */ wanted) => tracks.filter(({kind}) => kind === wanted)
      .map(({name}) => Number(thread[name]));
    const running = totalsOf('running').reduce((sum, one) => sum + one, 0);
    return {...thread, running, sliceTracks: totalsOf('slices').filter(Boolean).length};
  });
}

/** @param {string} name */
function listOf(name) {
  return get(name).split(',').filter(Boolean);
}

/** @param {string} id */
export function hideLane(id) {
  update({hide: [...listOf('hide'), id].join()});
}

/** @param {string} id */
export function keepOnlyLane(id) {
  update({only: id});
}

/**
 * A process starts with lanes for its busy threads. Toggled, it has lanes for all of them, or for
 * none if all are busy.
 * @param {string} id
 */
export function toggleProcess(id) {
  update({folded: toggledWith(get('folded'), id)}, {replace: true});
}

/**
 * @param {Thread[]} threads
 * @returns {(thread: Thread) => boolean}
 */
function busynessAmong(threads) {
  const measure = threads.some(({running}) => running) ? 'running' : 'rows';
  const least = threads.reduce((sum, thread) => sum + thread[measure], 0) * BUSY_SHARE;
  return (thread) => threads.length <= FEW_THREADS || thread[measure] >= least;
}

/** @param {Thread} thread */
function isMarked({pid, tid}) {
  return get('lane') === `${pid}:${tid}`;
}

/**
 * @template {{pid: number, tid: number}} One
 * @param {One[]} threads
 */
export function keptThreads(threads) {
  const [hidden, only] = [new Set(listOf('hide')), new Set(listOf('only'))];
  /** @type {(set: Set<string>, thread: One) => boolean} */
  const has = (set, {pid, tid}) => set.has(`${pid}`) || set.has(`${pid}:${tid}`);
  return threads.filter((thread) => !has(hidden, thread) && (!only.size || has(only, thread)));
}

/** @type {(a: {running: number, rows: number}, b: {running: number, rows: number}) => number} */
const busiestFirst = (a, b) => b.running - a.running || b.rows - a.rows;

/** @param {Thread[]} threads */
function processesOf(threads) {
  /** @type {Map<number, {running: number, rows: number, threads: Thread[]}>} */
  const processes = new Map();
  for (const thread of [...threads].sort(busiestFirst)) {
    const process = processes.get(thread.pid) || {running: 0, rows: 0, threads: []};
    processes.set(thread.pid, process);
    process.running += thread.running;
    process.rows += thread.rows;
    process.threads.push(thread);
  }
  return [...processes.values()].sort(busiestFirst);
}

/** @typedef {Omit<Lane, 'top' | 'height' | 'trackHeight'>} UnplacedLane */

/**
 * @param {UnplacedLane[]} lanes
 * @param {number} room
 * @returns {Lane[]}
 */
function placed(lanes, room) {
  const below = lanes.map(({sliceRows}) => sliceRows * SLICE_HEIGHT);
  const share = Math.floor(below.reduce((left, height) => left - height, room) / lanes.length);
  const trackHeight = Math.min(Math.max(share, TRACK_HEIGHT), MOST_TRACK_HEIGHT);
  let bottom = 0;
  return lanes.map((lane, at) => {
    const height = trackHeight + below[at];
    bottom += height;
    return {...lane, top: bottom - height, height, trackHeight};
  });
}

/**
 * @param {Thread[]} threads
 * @param {number} room a few lanes grow to fill this height
 */
export function layOutLanes(threads, room) {
  /** @type {UnplacedLane[]} */
  const lanes = [];
  const isBusy = busynessAmong(threads);
  for (const process of processesOf(threads)) {
    const {pid, process: name} = process.threads.find((one) => one.process) || process.threads[0];
    const busy = process.threads.filter(isBusy);
    const toggled = busy.length < process.threads.length ? process.threads : [];
    const chosen = new Set(listOf('folded').includes(`${pid}`) ? toggled : busy);
    const shown = process.threads.filter((thread) => chosen.has(thread) || isMarked(thread));
    lanes.push({
      id: `${pid}`, name: name || 'Process', number: pid, isProcess: true, sliceRows: 0,
      threadCount: process.threads.length, foldedCount: process.threads.length - shown.length,
      running: process.running,
    });
    for (const {tid, thread, running, sliceTracks} of shown) {
      lanes.push({
        id: `${pid}:${tid}`, name: thread || 'Thread', number: tid, isProcess: false,
        sliceRows: sliceTracks && sliceTracks + 1, threadCount: 1, foldedCount: 0, running,
      });
    }
  }
  return placed(lanes, room);
}
