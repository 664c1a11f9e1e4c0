// One event: its message, fields, stack, and the other events of its activity.
import {ask} from '../core/api.js';
import {button, errorBox, fill, h} from '../core/dom.js';
import {formatCount, formatDuration, formatTime, quoted} from '../core/format.js';
import {factList, hint, named} from '../core/parts.js';
import {stackView} from '../core/stack.js';
import {timelineLink} from '../core/viewport.js';

/**
 * @typedef {object} EventRow
 * @property {number} number
 * @property {number} time
 * @property {string} provider
 * @property {string} event
 * @property {number} level
 * @property {string} level_name
 * @property {string} opcode_name
 * @property {string} process
 * @property {string} thread
 * @property {number} pid
 * @property {number} tid
 * @property {string} text
 */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {number} depth
 * @property {string} type
 * @property {string} [value]
 * @property {string} [label]
 * @property {number} [left_out]
 */

/**
 * @typedef {object} DetailHost
 * @property {'' | 'live-'} prefix of the routes
 * @property {(condition: string) => void} narrow adds to the filter
 * @property {(condition: string) => void} replaceFilter
 * @property {(number: number) => void} open
 */

const ACTIVITY_ROWS = 30;

/** @param {Field} field */
function conditionOf({name, depth, type, value}) {
  if (depth || value === undefined || !/^[A-Za-z_]\w*$/.test(name)) return '';
  if (/Int|Pointer/.test(type) && /^(-?\d+|0x[\da-f]+)$/i.test(value)) {
    return `fields.${name} == ${value}`;
  }
  return /String/.test(type) && /^[^\p{Cc}\ufffd]{0,200}$/u.test(value) ?
    `fields.${name} == ${quoted(value)}` : '';
}

/**
 * @param {Field[]} fields
 * @param {DetailHost} host
 */
function fieldTable(fields, host) {
  const hasLabels = fields.some(({label}) => label);
  const titles = ['Field', 'Type', 'Value', ...(hasLabels ? ['Label'] : [])];
  return h('table', {class: 'fields'},
    h('thead', {}, h('tr', {}, titles.map((title) => h('th', {}, title)))),
    h('tbody', {}, fields.map((field) => {
      const condition = conditionOf(field);
      const {name, depth, type, value, label, left_out: leftOut} = field;
      return h('tr', {},
        h('td', {style: {paddingLeft: `${depth * 12}px`}}, name),
        h('td', {class: 'muted'}, type),
        h('td', {class: 'mono value'},
          condition && value ?
            button(value, () => host.narrow(condition), {class: 'link', title: condition}) : value,
          leftOut ? `${formatCount(leftOut)} items are not shown` : ''),
        hasLabels && h('td', {}, label));
    })));
}

/**
 * Fills in as the search goes on, and gives up when another event is chosen.
 * @param {string} title
 * @param {string} activity
 * @param {EventRow} own
 * @param {DetailHost} host
 */
function activityView(title, activity, own, host) {
  const list = h('div', {class: 'activity'}, hint('Searching…'));
  const count = h('span');
  async function search() {
    const answer = await ask(/** @type {const} */ (`${host.prefix}events`),
      {activity, count: ACTIVITY_ROWS});
    const rows = answer.rows;
    fill(count, ': ', answer.total > rows.length && `the first ${rows.length} of `,
      formatCount(answer.total), !answer.is_complete && '…');
    fill(list, rows.map((row) => h('button', {
      type: 'button', 'aria-current': String(row.number === own.number),
      onclick: () => host.open(row.number),
    }, h('span', {class: 'muted number'}, `+${formatDuration(row.time - rows[0].time)}`),
    h('span', {}, eventName(row)), h('span', {class: 'muted'}, row.text))));
    if (!answer.is_complete && list.isConnected) await search();
  }
  search().catch((error) => fill(list, errorBox(error)));
  const condition = `activity_id == "${activity}" || related_activity_id == "${activity}"`;
  return h('section', {},
    h('h3', {class: 'with-action'}, h('span', {}, title, count),
      button('Show only these', () => host.replaceFilter(condition), {class: 'link'})),
    h('div', {class: 'mono muted'}, activity), list);
}

/** @param {EventRow} row */
export function eventName({event, opcode_name: opcode}) {
  return /^(Start|Stop)$/.test(opcode) && !event.includes(opcode) ? `${event} ${opcode}` : event;
}

/**
 * @param {number} number
 * @param {DetailHost} host
 */
export async function eventDetail(number, host) {
  const event = await ask(/** @type {const} */ (`${host.prefix}event`), {number});
  const same = `provider == ${quoted(event.provider)} && event == ${quoted(event.event)}`;
  return [
    h('h2', {class: 'with-action'}, h('span', {class: 'grow'}, eventName(event)),
      button('Only these', () => host.narrow(same), {class: 'link', title: same}),
      button('Hide these', () => host.narrow(`!(${same})`), {class: 'link'})),
    !host.prefix && h('div', {}, timelineLink(event)),
    event.message && h('p', {class: 'message'}, event.message),
    event.fields.length > 0 && fieldTable(event.fields, host),
    event.payload && h('section', {}, h('h3', {}, 'Bytes that no schema describes'),
      h('p', {class: 'mono'}, event.payload.replace(/.{8}/g, '$& '))),
    event.activity && activityView('Events of its activity', event.activity, event, host),
    event.related_activity &&
      activityView('Events of the related activity', event.related_activity, event, host),
    event.stack.length > 0 && h('section', {}, h('h3', {}, 'Stack'), stackView(event.stack)),
    h('h3', {}, 'Header'),
    factList([
      ['Time', formatTime(event.time, 1)],
      ['Date', event.date],
      ['Provider', event.provider],
      ['GUID', event.provider_guid],
      ['Id', `${event.id}, version ${event.version}`],
      ['Level', event.level_name || event.level],
      ['Task', event.task_name],
      ['Opcode', event.opcode_name],
      ['Keywords', event.keywords],
      ['Channel', event.channel],
      ['Record', event.record_id],
      ['Computer', event.computer],
      ['User', event.user],
      ['Process', named(event.process, event.pid)],
      ['Thread', named(event.thread, event.tid)],
      ['Processor', event.cpu >= 0 && event.cpu],
    ]),
  ];
}
