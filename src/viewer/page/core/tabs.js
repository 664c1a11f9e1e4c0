// The tabs, in order. Each is a module of its own that exports a Tab.
import {eventsTab} from '../tabs/events_tab.js';
import {flameTab} from '../tabs/flame_tab.js';
import {leaksTab} from '../../../sources/heap/page/leaks_tab.js';
import {liveTab} from '../tabs/live_tab.js';
import {overviewTab} from '../tabs/overview_tab.js';
import {refsTab} from '../../../sources/refs/page/refs_tab.js';
import {tableTab} from '../tabs/table_tab.js';
import {timelineTab} from './timeline.js';
import {verifierTab} from '../../../sources/verifier/page/verifier_tab.js';

/**
 * @typedef {object} TableSummary
 * @property {string} summary
 * @property {string | null} role
 * @property {boolean} has_tracks
 * @property {string} row_name
 * @property {string | null} hint
 * @property {number} rows
 * @property {string} notes
 * @property {{name: string, help: string | null, is_amount: boolean}[]} columns
 * @property {string[]} aggregates
 */

/**
 * The answer of the route "summary".
 * @typedef {object} Summary
 * @property {string} title
 * @property {string | null} [where] the condition given with --where
 * @property {string} start
 * @property {number} duration
 * @property {number} lost
 * @property {boolean} damaged
 * @property {boolean} has_base
 * @property {string[]} providers
 * @property {import('./lane_picture.js').Track[]} tracks those that have rows
 * @property {{name: string, title: string, table: string | null}[]} presets
 * @property {Record<string, TableSummary>} tables
 */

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
 * @property {(summary: Summary) => Promise<Headline[]>} [headlines] for the top of the overview
 */

/**
 * @typedef {object} Headline
 * @property {string} text such as "3 leaks, 1.2 KB"
 * @property {import('./api.js').Params} link changes of state, such as {tab: 'leaks'}
 * @property {boolean} [isBad]
 */

/** @type {Tab[]} */
export const tabs = [
  overviewTab,
  timelineTab,
  tableTab,
  flameTab,
  eventsTab,
  leaksTab,
  refsTab,
  verifierTab,
  liveTab,
];
