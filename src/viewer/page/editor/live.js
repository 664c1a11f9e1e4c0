// The editor's second tab: the live view, on the manifest's providers and with its saved schema.
import {ask, whileBusy} from '../core/api.js';
import {button, errorBox, fill, h} from '../core/dom.js';
import {plural} from '../core/format.js';
import {liveTab} from '../tabs/live_tab.js';
import {update} from '../core/state.js';

/** @param {import('./draft.js').Draft} draft */
export function editorLive(draft) {
  const note = h('span', {class: 'grow'});
  const failure = h('div');
  const panel = h('div', {class: 'panel', id: 'live'});
  const start = button('Save and watch', () => attempt(), {class: 'primary'});
  const element = h('section', {class: 'panel', 'aria-label': 'Live', hidden: true},
    h('div', {class: 'toolbar'}, start, note), failure, panel);
  /** @type {(() => void) | undefined} */
  let refresh;
  // The capture that this page started, and the save that it decodes with.
  let watched = {serial: 0, saves: 0, samples: 0};

  const hasErrors = () => draft.state.problems.some((problem) => problem.is_error);

  /**
   * Gives whether the saved manifest is being watched.
   * @param {boolean} mayDiscard the events of an earlier watch
   * @param {number} [sample] the event to send afterwards
   */
  async function watch(mayDiscard, sample) {
    const {state, serial, unsaved} = await ask('live');
    const isOwn = serial === watched.serial;
    if (state === 'running' && isOwn && draft.state.saves === watched.saves) return true;
    if (!mayDiscard && unsaved > (isOwn ? watched.samples : 0)) {
      fill(failure, h('div', {class: 'toolbar warn', role: 'alert'},
        `Watching again discards ${plural(unsaved, 'unsaved event')}. “Save…” keeps them.`,
        button('Discard and watch', () => attempt(sample, true))));
      return false;
    }
    if (state === 'running') await ask('live-stop', {}, {body: {}});
    // By GUID, since a running program may still have an older name.
    const providers = draft.itemsOf('provider', undefined).map(({guid = ''}) =>
      guid.replace(/[{}]/g, ''));
    const live = await ask('live-start', {}, {body: {providers}});
    watched = {serial: live.serial, saves: draft.state.saves, samples: 0};
    return true;
  }

  /**
   * Gives false if the manifest could not be saved.
   * @param {boolean} mayDiscard
   * @param {number} [sample]
   */
  async function saveAndWatch(mayDiscard, sample) {
    await draft.last;
    const isSaved = draft.state.has_file && !draft.state.is_changed;
    if (hasErrors() || (!isSaved && !await draft.send({action: 'save'}))) return false;
    if (!await watch(mayDiscard, sample) || sample === undefined) return true;
    watched.samples++;
    return draft.send({action: 'sample', item: sample});
  }

  /** @param {number} [sample] */
  async function attempt(sample, mayDiscard = false) {
    fill(failure);
    try {
      if (!await whileBusy(saveAndWatch(mayDiscard, sample))) return;
    } catch (error) {
      fill(failure, errorBox(error));
    }
    update({tab: 'live', choosing: '', paused: '', 'live-event': ''});
    show();
  }

  function show() {
    const isBehind = watched.serial &&
      (draft.state.is_changed || draft.state.saves !== watched.saves);
    start.disabled = hasErrors();
    note.className = `grow ${hasErrors() || isBehind ? 'warn' : 'muted'}`;
    fill(note, hasErrors() ? 'The manifest has errors. Fix them first.' :
      isBehind ? 'The manifest has changed since this watch began. Watch again to use it.' :
      ['Saved messages and names apply to running programs. New events and fields need ',
        h('code', {}, 'pikes manifest compile'), ' and a rebuild.']);
    refresh = refresh ||
      liveTab.create(panel, /** @type {any} */ ({title: draft.state.path}), []);
    refresh();
  }

  return {
    element,
    /** @param {boolean} isShown */
    setShown(isShown) {
      element.hidden = panel.hidden = !isShown;
      if (isShown) show();
    },
    sendSample: (/** @type {number} */ item) => attempt(item),
  };
}
