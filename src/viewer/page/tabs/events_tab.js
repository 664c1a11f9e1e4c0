// The tab of a trace's events.
import {emptyState, fill} from '../core/dom.js';
import {EventBrowser} from './event_browser.js';
import {selection} from '../core/state.js';

/** @type {import('../core/tabs.js').Tab} */
export const eventsTab = {
  id: 'events',
  title: 'Events',
  hasTimeline: true,
  create(panel) {
    const browser = new EventBrowser(
      {prefix: '', scope: selection, noEvents: () => emptyState('The trace has no events')});
    fill(panel, browser.element);
    return () => browser.refresh();
  },
};
