// The tab of a trace's events.
import {emptyState, fill, h} from '../core/dom.js';
import {plural} from '../core/format.js';
import {EventBrowser} from './event_browser.js';
import {selection} from '../core/state.js';

/** @type {import('../core/tabs.js').Tab} */
export const eventsTab = {
  id: 'events',
  title: 'Events',
  hasTimeline: true,
  create(panel, {lost}) {
    const browser = new EventBrowser(
      {prefix: '', scope: selection, noEvents: () => emptyState('The trace has no events')});
    fill(panel, lost > 0 && h('div', {class: 'notes bad'},
      h('div', {}, `${plural(lost, 'more event')} lost while recording`)), browser.element);
    return () => browser.refresh();
  },
};
