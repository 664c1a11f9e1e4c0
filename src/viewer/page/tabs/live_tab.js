// The tab that watches providers, a channel or a session.
import {ask} from '../core/api.js';
import {button, emptyState, errorBox, fill, h} from '../core/dom.js';
import {EventBrowser} from './event_browser.js';
import {formatCount, plural} from '../core/format.js';
import {liveChooser} from './live_chooser.js';
import {get, update} from '../core/state.js';

const POLL_INTERVAL = 250;
const POLLS_PER_CHOICES = 8;

function suggestedName() {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60e3).toISOString();
  return `live-${local.slice(0, 10)}-${local.slice(11, 19).replaceAll(':', '')}.pikes`;
}

/** @param {() => void} onSaved */
function saveForm(onSaved) {
  const name = h('input', {class: 'mono', size: 36, 'aria-label': 'File name'});
  const folder = h('span', {class: 'muted'});
  const outcome = h('span', {role: 'status', class: 'grow'});

  /** @param {Event} event */
  async function save(event) {
    event.preventDefault();
    try {
      const {path, events} = await ask('live-save', {}, {body: {name: name.value}});
      fill(outcome, h('span', {class: 'good'}, `Saved ${plural(events, 'event')} as ${path}`));
      onSaved();
    } catch (error) {
      fill(outcome, errorBox(error));
    }
  }

  /** @type {HTMLElement} */
  const element = h('form', {class: 'toolbar save', hidden: true, onsubmit: save}, folder, name,
    h('button', {class: 'primary'}, 'Save'), outcome,
    button('Close', () => element.hidden = true, {class: 'quiet'}));

  /** @param {string} path */
  function open(path) {
    fill(folder, `Save in ${path} as`);
    fill(outcome);
    element.hidden = false;
    name.value = suggestedName();
    name.select();
    name.focus();
  }
  return {element, open};
}

class LiveView {
  /**
   * @param {HTMLElement} panel
   * @param {boolean} hasTrace
   */
  constructor(panel, hasTrace) {
    this.panel = panel;
    /** @type {LiveState} */
    this.live = {state: '', serial: 0, title: '', events: 0, unsaved: 0, lost: 0, problem: '',
      folder: ''};
    this.polls = 0;
    this.browser = new EventBrowser({
      prefix: 'live-',
      scope: () => ({until: get('paused')}),
      noEvents: () => this.live.state === 'running' ?
        emptyState('Waiting for events', 'Run your program. Its events appear here.') :
        emptyState('No events came'),
    });
    this.chooser = liveChooser((wanted) => this.start(wanted));
    this.earlier = h('p', {class: 'warn'});
    this.chooser.element.append(this.earlier, hasTrace ? '' : h('p', {class: 'muted'},
      'No trace is open. To look at one, run ', h('code', {}, 'pikes view FILE'), ' or ',
      h('code', {}, 'pikes view -- ./app'), '.'));
    this.saver = saveForm(() => this.poll());
    this.badge = h('span', {class: 'badge'});
    this.title = h('strong', {class: 'grow clipped'});
    this.notes = h('span', {class: 'bad', role: 'status'});
    this.failure = h('div');
    this.pause = button('Pause',
      () => update({paused: get('paused') ? '' : this.browser.eventCount}, {replace: true}),
      {title: 'Holds the list still. Events are still collected.'});
    this.stop = button('Stop', () => this.poll(ask('live-stop', {}, {body: {}})));
    this.again = button('Watch something else', () => update({choosing: true}));
    this.watcher = h('div', {class: 'column', hidden: true},
      h('div', {class: 'toolbar'}, this.badge, this.title, this.notes, this.pause, this.stop,
        this.again, button('Save…', () => this.saver.open(this.live.folder))),
      this.saver.element, this.browser.element);
    this.chooser.element.hidden = true;
    fill(panel, this.failure, this.chooser.element, this.watcher);
    this.poll(ask('live')).then(() => this.keepPolling());
  }

  async keepPolling() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL));
      if (!this.panel.hidden && !document.hidden) await this.poll();
    }
  }

  /** @param {object} wanted */
  async start(wanted) {
    this.live = await ask('live-start', {}, {body: wanted});
    this.saver.element.hidden = true;
    update({choosing: '', paused: '', 'live-event': ''}, {replace: true});
    this.show();
    this.browser.grid.element.focus();
  }

  async poll(answer = ask('live', {}, {quiet: true})) {
    try {
      const before = this.live;
      const now = await answer;
      if (now.serial < this.live.serial) return;
      this.live = now;
      fill(this.failure);
      const isNews = JSON.stringify(before) !== JSON.stringify(now);
      if (isNews) this.show();
      if (this.watcher.hidden && ++this.polls % POLLS_PER_CHOICES === 0) {
        await this.chooser.load(true);
      }
      if (isNews && !this.watcher.hidden) await this.browser.follow();
    } catch (error) {
      fill(this.failure, errorBox(error));
    }
  }

  show() {
    const {state, serial, title, events, unsaved, lost, problem} = this.live;
    if (!state) return;
    const isRunning = state === 'running';
    const isChoosing = state === 'idle' || (!isRunning && Boolean(get('choosing')));
    if (isChoosing && this.chooser.element.hidden) {
      this.chooser.load(false).catch((error) => fill(this.failure, errorBox(error)));
    }
    this.chooser.element.hidden = !isChoosing;
    this.watcher.hidden = isChoosing;
    this.chooser.sync();
    fill(this.earlier, unsaved > 0 && [
      `Starting discards ${plural(unsaved, 'unsaved event')} of ${title}. `,
      button('Back to them', () => update({choosing: ''}), {class: 'link'})]);
    if (isChoosing) return;
    const paused = get('paused');
    this.badge.className = `badge ${paused ? 'paused' : state}`;
    fill(this.badge, paused ? `Paused, ${formatCount(Math.max(events - Number(paused), 0))} newer` :
      isRunning ? 'Live' : 'Stopped');
    fill(this.title, title);
    fill(this.notes, [lost && `${formatCount(lost)} lost`, problem].filter(Boolean).join('; '));
    this.pause.textContent = paused ? 'Resume' : 'Pause';
    this.pause.hidden = !isRunning && !paused;
    this.stop.hidden = !isRunning;
    this.again.hidden = isRunning;
    this.browser.refresh(serial);
    if (this.wasPaused && !paused) this.browser.follow();
    this.wasPaused = Boolean(paused);
  }
}

/** @type {import('../core/tabs.js').Tab} */
export const liveTab = {
  id: 'live',
  title: 'Live',
  needsNoTrace: true,
  create(panel, summary) {
    const view = new LiveView(panel, Boolean(summary.title));
    return () => view.show();
  },
};
