// The form that chooses what to watch.
import {ask} from '../core/api.js';
import {button, errorBox, fill, h} from '../core/dom.js';
import {hint} from '../core/parts.js';
import {get, update} from '../core/state.js';

/** @typedef {{name: string, guid: string, process?: string, pid?: number}} Offered */

/**
 * One entry for each provider, with where it is known from.
 * @param {{running: Offered[], installed: Offered[]}} choices
 */
function providersOf({running, installed}) {
  /** @type {Map<string, {name: string, sources: string[]}>} */
  const byGuid = new Map();
  for (const {name, guid, process, pid} of [...running, ...installed]) {
    const entry = byGuid.get(guid) || {name: '', sources: []};
    entry.name = entry.name || name;
    entry.sources.push(pid ? `${process} ${pid}` : 'installed');
    byGuid.set(guid, entry);
  }
  // A name that would read as a glob, a list or a level is asked for by its GUID.
  return [...byGuid].map(([guid, {name, sources}]) =>
    ({name: name || guid, guid, sources, rule: /^[^,:*?[\\]+$/.test(name) ? name : guid}));
}

/** @param {string} text */
function rulesOf(text) {
  return text.split(',').map((rule) => rule.trim()).filter(Boolean);
}

/** @param {(wanted: object) => Promise<void>} start */
export function liveChooser(start) {
  const problem = h('div');
  const [providers, channels, sessions] = [0, 1, 2].map(() => h('div', {class: 'offers'}));
  const stacks = h('input', {type: 'checkbox'});
  const typed = h('input', {
    class: 'grow mono', 'aria-label': 'Providers', spellcheck: 'false',
    placeholder: 'Names, globs or GUIDs: Acme-Web, Acme-*:0x1:warning',
    oninput: () => update({providers: typed.value}, {replace: true}),
  });
  let lastChoices = '';

  /** @param {object} wanted */
  function begin(wanted) {
    fill(problem);
    start({...wanted, stacks: stacks.checked}).catch((error) => fill(problem, errorBox(error)));
  }

  /** @param {string} rule */
  function toggle(rule) {
    const rules = rulesOf(typed.value);
    const next = rules.includes(rule) ? rules.filter((other) => other !== rule) : [...rules, rule];
    update({providers: next.join(', ')}, {replace: true});
  }

  function sync() {
    if (typed.value !== get('providers')) typed.value = get('providers');
    for (const box of providers.querySelectorAll('input')) {
      box.checked = rulesOf(typed.value).includes(box.value);
    }
  }

  /**
   * @param {HTMLElement} element
   * @param {HTMLElement[]} offers
   * @param {string} otherwise
   */
  function offer(element, offers, otherwise) {
    fill(element, offers.length ? offers : hint(otherwise));
  }

  /**
   * @param {string} name
   * @param {string} note
   * @param {object} wanted
   */
  function watchable(name, note, wanted) {
    return h('div', {}, h('span', {class: 'grow'}, name), h('span', {class: 'muted'}, note),
      button('Watch', () => begin(wanted), {'aria-label': `Watch ${name}`}));
  }

  /** @param {boolean} quiet */
  async function load(quiet) {
    const choices = await ask('live-choices', {}, {quiet});
    if (lastChoices === (lastChoices = JSON.stringify(choices))) return;
    offer(providers, providersOf(choices).map(({name, guid, sources, rule}) =>
      h('label', {title: guid},
        h('input', {type: 'checkbox', value: rule, onchange: () => toggle(rule)}),
        h('span', {class: 'grow'}, name),
        h('span', {class: 'muted'}, sources.slice(0, 3).join(', '), sources.length > 3 && ', …'))),
    'No running program has a provider, and no manifest is installed. ' +
      'Type a name, start, and then run your program.');
    offer(channels, choices.channels.map(({name, has_log: hasLog}) =>
      watchable(name, hasLog ? 'its log, and what follows' : 'turned off: only what follows',
        {channel: name})),
    'None. “pikes manifest install FILE” adds those of a manifest.');
    offer(sessions, choices.sessions.map((name) =>
      watchable(name, '', {session: name})), 'None. “pikes session start NAME” starts one.');
    sync();
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    begin({providers: rulesOf(typed.value)});
  }

  const element = h('div', {class: 'chooser'},
    h('h2', {}, 'Watch events as they happen'),
    h('form', {onsubmit: submit}, typed, h('label', {}, stacks, ' With stacks'),
      h('button', {class: 'primary'}, 'Start')),
    problem,
    h('h3', {}, 'Providers'), providers, h('h3', {}, 'Channels'), channels,
    h('h3', {}, 'Running sessions'), sessions);
  return {element, sync, load};
}
