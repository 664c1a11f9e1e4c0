// Starts the manifest editor's page: its bar, its keys, and its tabs.
import {ask} from '../core/api.js';
import {button, errorBox, fill, h} from '../core/dom.js';
import {Draft} from './draft.js';
import {editorLive} from './live.js';
import {Workbench} from './workbench.js';
import {get, linkTo, subscribe} from '../core/state.js';
import {themeButton} from '../core/theme.js';

/** @param {Draft} draft */
function makeBar(draft) {
  const title = h('span', {class: 'trace-title', role: 'status'});
  const actions = [['undo', 'Undo', 'Z'], ['redo', 'Redo', 'Shift+Z'], ['save', 'Save', 'S']];
  const [undo, redo, save] = actions
    .map(([action, label, key]) => button(label, () => draft.send({action}),
      {title: `Ctrl+${key}`, class: action === 'save' && 'primary'}));
  const notice = h('div');

  function show() {
    const {path, has_file: hasFile, is_changed: isChanged, is_outdated: isOutdated} = draft.state;
    fill(title, h('span', {class: hasFile && !isChanged ? '' : 'warn'},
      !hasFile ? 'Not saved yet' : isChanged ? 'Unsaved changes' : 'Saved'), ` · ${path}`);
    document.title = `${isChanged ? '• ' : ''}${path.split('/').pop()} – pikes`;
    undo.disabled = !draft.state.can_undo;
    redo.disabled = !draft.state.can_redo;
    save.disabled = hasFile && !isChanged;
    fill(notice, Boolean(draft.failure) && errorBox(draft.failure),
      isOutdated && h('div', {class: 'toolbar warn', role: 'alert'},
        h('span', {class: 'grow'}, 'Another program has changed the file. Load its version; ' +
          'Undo then brings yours back, if you want to save over it.'),
        button('Load the file', () => draft.send({action: 'reload'}))));
  }
  return {parts: [title, undo, redo, save], notice, show};
}

/** @param {Draft} draft */
function listenForKeys(draft) {
  addEventListener('keydown', (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    const key = event.key.toLowerCase();
    const action = {s: 'save', z: event.shiftKey ? 'redo' : 'undo', y: 'redo'}[key];
    const isInSearch = event.target instanceof Element && event.target.matches('[type="search"]');
    if (!action || (action !== 'save' && (isInSearch || get('tab')))) return;
    event.preventDefault();
    draft.send({action});
  });
}

async function start() {
  const item = Math.max(0, Math.trunc(Number(get('item'))) || 0);
  const draft = new Draft(await ask('manifest', {item}), await ask('manifest-names'));
  const bar = makeBar(draft);
  const live = editorLive(draft);
  const workbench = new Workbench(draft, live.sendSample);
  const tabs = [{tab: '', link: h('a', {}, 'Edit')}, {tab: 'live', link: h('a', {}, 'Live')}];
  fill(document.body,
    h('header', {class: 'top'}, h('span', {class: 'brand'}, 'pikes'),
      h('nav', {'aria-label': 'Views'}, tabs.map(({link}) => link)), bar.parts, themeButton()),
    bar.notice, h('main', {}, workbench.element, live.element));

  draft.onAnswer = (edit) => {
    bar.show();
    for (const {tab, link} of tabs) {
      link.href = linkTo({tab});
      link.setAttribute('aria-current', tab === get('tab') ? 'page' : 'false');
    }
    workbench.element.hidden = get('tab') === 'live';
    live.setShown(get('tab') === 'live');
    if (!draft.waiting.some(({action}) => action === 'show')) workbench.show(edit);
  };
  subscribe(() => {
    if (Number(get('item')) !== draft.state.form?.id) draft.send({action: 'show'});
    else draft.onAnswer({action: 'show'});
  });
  addEventListener('focus', () => draft.send({action: 'show'}));
  listenForKeys(draft);
  draft.onAnswer({action: 'show'});
}

start().catch((error) => fill(document.body, errorBox(error)));
