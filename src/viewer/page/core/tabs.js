// The tabs, in order. Each is a module of its own, and a source's descriptor may name one more.
import {whileBusy} from './api.js';
import {eventsTab} from '../tabs/events_tab.js';
import {flameTab} from '../tabs/flame_tab.js';
import {liveTab} from '../tabs/live_tab.js';
import {overviewTab} from '../tabs/overview_tab.js';
import {tableTab} from '../tabs/table_tab.js';
import {timelineTab} from './timeline.js';

/** @typedef {Answers['summary']} Summary */

/**
 * @typedef {object} Tab
 * @property {string} id the value of "tab" in the address
 * @property {string} title
 * @property {(summary: Summary) => boolean} [isShown] by default always
 * @property {boolean} [needsNoTrace] it is shown without one too, and gets an empty summary
 * @property {boolean} [hasTimeline] the timeline is above it, and it follows the selection
 * @property {(panel: HTMLElement, summary: Summary, shown: Tab[]) => () => void} create Fills the
 *   panel when it is first shown. What it returns is called then, and at each change of state
 *   while it is shown.
 * @property {(summary: Summary) => Promise<Headline[]>} [headlines] for the top of the overview,
 *   about the selected range
 */

/**
 * @typedef {object} Headline
 * @property {string} text such as "3 leaks, 1.2 KB"
 * @property {import('./api.js').Params} link changes of state, such as {tab: 'leaks'}
 * @property {boolean} [isBad]
 */

/**
 * @param {string[]} paths of the sources' modules, each of which exports a `tab`
 * @param {string} root what leads to the folder that those start from
 * @returns {Promise<Tab[]>}
 */
export async function loadTabs(paths, root = '../../../') {
  const modules = await whileBusy(Promise.all(paths.map((path) => import(root + path))));
  const ofSources = modules.map(({tab}) => tab);
  return [overviewTab, timelineTab, tableTab, flameTab, eventsTab, ...ofSources, liveTab];
}
