// Starts a page that was saved as one file.
import {setTransport, whileBusy} from '../core/api.js';
import {errorBox, fill} from '../core/dom.js';
import {leftOutTab, savedOverviewTab} from './overview.js';
import {savedTransport} from './transport.js';
import {startShell} from '../core/shell.js';
import {tabs} from '../core/tabs.js';

/** @returns {Promise<import('./transport.js').Saved>} */
function unpack() {
  const text = atob(document.getElementById('data')?.textContent || '');
  const packed = new Blob([Uint8Array.from(text, (character) => character.charCodeAt(0))]);
  const Inflater = /** @type {any} */ (window).DecompressionStream;
  return new Response(packed.stream().pipeThrough(new Inflater('deflate'))).json();
}

/**
 * The tab without the timeline, and with only these views to choose from.
 * @param {import('../core/tabs.js').Tab} tab
 * @param {import('./transport.js').Saved['views']} views
 * @returns {import('../core/tabs.js').Tab}
 */
function limited(tab, views) {
  const isSaved = (/** @type {{name: string}} */ {name}) =>
    views.some(({tree}) => tree.view === name);
  return {
    ...tab,
    hasTimeline: false,
    isShown: () => views.length > 0,
    create: (panel, summary, shown) =>
      tab.create(panel, {...summary, presets: summary.presets.filter(isSaved)}, shown),
  };
}

async function start() {
  const saved = await unpack();
  const byId = Object.fromEntries(tabs.map((tab) => [tab.id, tab]));
  tabs.splice(0, tabs.length, savedOverviewTab(saved), limited(byId.table, saved.views),
    limited(byId.flame, saved.views.filter(({flame}) => flame)),
    byId.leaks, byId.refs, byId.verifier, leftOutTab(saved));
  setTransport(savedTransport(saved));
  await startShell();
}

whileBusy(start()).catch((error) => fill(document.body, errorBox(error)));
