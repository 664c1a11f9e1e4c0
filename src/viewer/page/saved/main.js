// Starts a page that was saved as one file.
import {useSavedAnswers, whileBusy} from '../core/api.js';
import {errorBox, fill} from '../core/dom.js';
import {extractNote, leftOutTab} from './left_out.js';
import {savedTransport} from './transport.js';
import {startShell} from '../core/shell.js';
import {loadTabs} from '../core/tabs.js';
import {setDuration} from '../core/viewport.js';
import {createOverview} from '../tabs/overview_tab.js';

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
  useSavedAnswers(savedTransport(saved));
  setDuration(saved.summary.duration);
  await startShell(async (paths) => {
    // The timeline, the events and the live tab need the server.
    const [overview, , table, flame, , ...others] = await loadTabs(paths, 'pikes/');
    return [
      {
        ...overview, hasTimeline: false,
        create: (panel, summary, shown) =>
          createOverview(panel, summary, shown, () => extractNote(saved)),
      },
      limited(table, saved.views),
      limited(flame, saved.views.filter((view) => view.flame)),
      ...others.filter((tab) => !tab.needsNoTrace),
      leftOutTab(saved),
    ];
  });
}

whileBusy(start()).catch((error) => fill(document.body, errorBox(error)));
