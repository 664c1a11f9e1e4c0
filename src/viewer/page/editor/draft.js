// The page's copy of the manifest, and the queue by which changes reach the server in order.
import {ask, whileBusy} from '../core/api.js';
import {get, update} from '../core/state.js';

/**
 * @typedef {{id: number, owner: number | null, kind: string, group: string, name: string,
 *   number: string, chid?: string, guid?: string, task?: string, opcode?: string}} Item
 * @typedef {Item & {attributes: [string, string][], rows: Detail[]}} Detail
 * @typedef {Detail & {users: number[], preview?: {message: string, call: string,
 *   fields: string[]}}} Form
 * @typedef {{is_error: boolean, line: number, message: string, item: number | null,
 *   form: number | null, attribute: string | null}} Problem
 * @typedef {{path: string, revision: number, saves: number, has_file: boolean,
 *   is_changed: boolean, is_outdated: boolean, can_undo: boolean, can_redo: boolean,
 *   can_repair: boolean, items: Item[], problems: Problem[], item: number, form?: Form}} State
 * @typedef {{action: string, item?: number, attribute?: string, value?: string,
 *   kind?: string}} Edit
 */

const RENUMBERING = ['add', 'add-template', 'remove', 'up', 'down', 'undo', 'redo', 'reload'];

/**
 * @param {Detail} detail
 * @param {string} attribute
 */
export function valueOf(detail, attribute) {
  return detail.attributes.find(([name]) => name === attribute)?.[1] ?? '';
}

/** @param {Item} item */
export function labelOf({name, group, number, task, opcode}) {
  if (name || group !== 'event') return name || '(no name)';
  return task ? [task, opcode?.replace(/^win:/, '')].filter(Boolean).join('/') : `Event ${number}`;
}

export class Draft {
  /**
   * @param {State} state
   * @param {Record<string, any>} names those that need no definition
   */
  constructor(state, names) {
    this.state = state;
    this.names = names;
    this.byId = new Map(state.items.map((item) => [item.id, item]));
    /** @type {Edit[]} */
    this.waiting = [];
    this.last = Promise.resolve(true);
    /** @type {unknown} */
    this.failure = null;
    /** @type {(edit: Edit) => void} */
    this.onAnswer = () => {};
  }

  /** @param {Item} item */
  providerOf(item) {
    while (item.owner !== null) item = /** @type {Item} */ (this.byId.get(item.owner));
    return item;
  }

  /**
   * @param {string} group
   * @param {Item | undefined} provider
   */
  itemsOf(group, provider) {
    return this.state.items.filter((item) => item.group === group &&
      (group === 'provider' || this.providerOf(item).id === provider?.id));
  }

  /**
   * Gives whether it was done. The action "show" only fetches the item that the address names.
   * An id is not to be trusted while an earlier edit may renumber the items.
   * @param {Edit} edit
   */
  send(edit) {
    const isIdStale = this.waiting.some(({action}) => RENUMBERING.includes(action));
    if (edit.item !== undefined && isIdStale) return Promise.resolve(false);
    const newest = this.waiting.length > 1 && this.waiting[this.waiting.length - 1];
    if (newest && ['set', 'show'].includes(edit.action) && newest.action === edit.action &&
        newest.item === edit.item && newest.attribute === edit.attribute) {
      newest.value = edit.value;
      return this.last;
    }
    this.waiting.push(edit);
    this.last = whileBusy(this.last.then(() => this.carryOut(edit)));
    return this.last;
  }

  /** @param {Edit} edit */
  async carryOut(edit) {
    const isShow = edit.action === 'show';
    const fetch = () => ask('manifest', {item: Math.max(0, Math.trunc(Number(get('item'))) || 0)});
    const item = ['undo', 'redo', 'save', 'reload', 'repair'].includes(edit.action) ?
      this.state.form?.id : edit.item;
    let isDone = true;
    try {
      const body = {...edit, item, revision: this.state.revision};
      this.state = await (isShow ? fetch() : ask('manifest-edit', {}, {body}));
      this.failure = null;
    } catch (error) {
      isDone = false;
      this.failure = error;
      this.state = await fetch().catch(() => this.state);
    }
    this.byId = new Map(this.state.items.map((each) => [each.id, each]));
    this.waiting.shift();
    const {form} = this.state;
    if (isDone && form && RENUMBERING.includes(edit.action)) {
      update({item: form.id, group: '', tab: ''}, {replace: !edit.action.startsWith('add')});
    }
    this.onAnswer(isDone ? edit : {action: 'show'});
    return isDone;
  }
}
