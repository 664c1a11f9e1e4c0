// The frame of the page: its bar of tabs, the progress of loading, and the tab that is shown.
import {ask} from './api.js';
import {emptyState, errorBox, fill, h, isTyping} from './dom.js';
import {get, linkTo, subscribe, update} from './state.js';
import {loadTabs} from './tabs.js';
import {themeButton} from './theme.js';
import {Timeline} from './timeline.js';
import {verdictNotice} from './verdict.js';

/** @typedef {import('./tabs.js').Summary} Summary */
/** @typedef {import('./tabs.js').Tab} Tab */

/** @type {Summary} */
const NO_TRACE = {
  title: '', where: null, start: '', duration: 0, lost: 0, damaged: false, has_base: false,
  providers: [], tracks: [], presets: [], tables: {},
};

/** @param {HTMLElement} main */
async function loadSummary(main) {
  const bar = h('progress', {max: 1, 'aria-label': 'Reading the trace'});
  fill(main, emptyState('Reading the trace…', bar));
  const timer = setInterval(async () => {
    bar.value = (await ask('status', {}, {quiet: true})).progress;
  }, 250);
  try {
    return await ask('summary');
  } finally {
    clearInterval(timer);
  }
}

/**
 * @param {HTMLElement} nav
 * @param {HTMLElement} main
 * @param {Tab[]} shown
 * @param {Summary} summary
 */
function runTabs(nav, main, shown, summary) {
  /** @type {Map<Tab, {panel: HTMLElement, refresh: () => void}>} */
  const made = new Map();
  const links = shown.map((tab, at) => h('a', {title: `Key: ${at + 1}`}, tab.title));
  fill(nav, links);
  const hasRows = Object.values(summary.tables).some(({rows}) => rows);
  const timeline = hasRows && shown.some((tab) => tab.hasTimeline) ? new Timeline(summary) : null;
  fill(main, timeline && timeline.element);

  function show() {
    const current = shown.find(({id}) => id === get('tab')) || shown[0];
    shown.forEach((tab, at) => {
      links[at].href = linkTo({tab: tab.id});
      links[at].setAttribute('aria-current', tab === current ? 'page' : 'false');
    });
    for (const [tab, {panel}] of made) panel.hidden = tab !== current;
    main.dataset.tab = current.id;
    if (timeline) timeline.element.hidden = !current.hasTimeline;
    let entry = made.get(current);
    if (!entry) {
      const panel = h('section', {class: 'panel', id: current.id, 'aria-label': current.title});
      main.append(panel);
      made.set(current, entry = {panel, refresh: current.create(panel, summary, shown)});
    }
    entry.refresh();
  }

  addEventListener('keydown', (event) => {
    const tab = shown[Number(event.key) - 1];
    if (tab && !isTyping(event)) update({tab: tab.id});
  });
  subscribe(show);
  show();
}

/** @param {string} where */
function conditionNote(where) {
  const title = `Tables, flame graphs and events have only what matches --where: ${where}`;
  return h('span', {class: 'standing-filter', title}, 'Only where ', h('code', {}, where));
}

/** @param {(paths: string[]) => Promise<Tab[]>} tabsOf */
export async function startShell(tabsOf = loadTabs) {
  const nav = h('nav', {'aria-label': 'Views'});
  const title = h('span', {class: 'trace-title'});
  const main = h('main');
  fill(document.body,
    h('header', {class: 'top'}, h('span', {class: 'brand'}, 'pikes'), nav, title, themeButton()),
    main);
  try {
    const status = await ask('status');
    title.title = title.textContent = status.title;
    if (status.where) title.before(conditionNote(status.where));
    document.title = status.title ? `${status.title} – pikes` : 'pikes';
    const [summary, tabs] =
      await Promise.all([status.has_trace ? loadSummary(main) : NO_TRACE, tabsOf(status.tabs)]);
    const shown = tabs.filter((tab) =>
      (status.has_trace || tab.needsNoTrace) && (!tab.isShown || tab.isShown(summary)));
    if (summary.has_base && !get('tab')) update({tab: 'table', diff: true}, {replace: true});
    runTabs(nav, main, shown, summary);
    if (status.has_trace) main.before(verdictNotice());
  } catch (error) {
    fill(main, errorBox(error));
  }
}
