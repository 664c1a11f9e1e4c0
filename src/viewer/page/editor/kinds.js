// What the editor's forms show for each kind of item. The server has the rules.

/**
 * @typedef {object} Control
 * @property {string} attribute
 * @property {string} label
 * @property {'text' | 'guid' | 'message' | 'choice' | 'keywords' | 'extent'} [type]
 * @property {string[]} [choices] else the attribute names the group to choose from
 * @property {string} [hint]
 */

/** @type {Control} */
const name = {attribute: 'name', label: 'Name'};
/** @type {Control} */
const symbol = {attribute: 'symbol', label: 'Symbol', hint: 'its name in C'};
/** @type {Control} */
const message = {attribute: 'message', label: 'Message', type: 'message', hint: 'what readers see'};
/** @type {Control} */
const chid = {attribute: 'chid', label: 'Short name', hint: 'for events to use'};
/** @type {Control} */
const count = {attribute: 'count', label: 'Count', type: 'extent'};

/** @type {(hint: string) => Control} */
const value = (hint) => ({attribute: 'value', label: 'Value', hint});
/** @type {(attribute: string, label: string, choices?: string[]) => Control} */
const choice = (attribute, label, choices) => ({attribute, label, type: 'choice', choices});

/** @type {Record<string, {noun: string, controls: (Control | null)[]}>} */
export const kinds = {
  provider: {noun: 'provider', controls: [
    name, symbol, {attribute: 'guid', label: 'GUID', type: 'guid'}, message,
    {attribute: 'resourceFileName', label: 'Resource file', hint: 'only Windows reads it'},
    {attribute: 'messageFileName', label: 'Message file', hint: 'only Windows reads it'}]},
  channel: {noun: 'channel', controls: [
    name, chid, choice('type', 'Type', ['Admin', 'Operational', 'Analytic', 'Debug']),
    choice('enabled', 'On when installed', ['true', 'false']), value('16 to 255, or automatic'),
    symbol, message]},
  importChannel: {noun: 'imported channel', controls: [name, chid, symbol]},
  valueMap: {noun: 'value map', controls: [name, symbol]},
  bitMap: {noun: 'bit map', controls: [name, symbol]},
  map: {noun: 'entry', controls: [value(''), {attribute: 'message', label: 'Text'}, symbol]},
  keyword: {noun: 'keyword', controls: [
    name, {attribute: 'mask', label: 'Mask', hint: 'one bit, such as 0x4'}, symbol, message]},
  task: {noun: 'task', controls: [
    name, value('1 to 65535'), symbol, {attribute: 'eventGUID', label: 'Event GUID', type: 'guid'},
    message]},
  opcode: {noun: 'opcode', controls: [name, value('10 to 239'), symbol, message]},
  level: {noun: 'level', controls: [name, value('16 to 255'), symbol, message]},
  filter: {noun: 'filter', controls: [name, value('0 to 255'), symbol, message]},
  template: {noun: 'template', controls: [{attribute: 'tid', label: 'Name'}]},
  data: {noun: 'field', controls: [
    name, choice('inType', 'Type'), choice('outType', 'Shown as'), choice('map', 'Map'), count,
    {attribute: 'length', label: 'Length', type: 'extent'}]},
  struct: {noun: 'struct', controls: [name, null, null, null, count, null]},
  event: {noun: 'event', controls: [
    symbol, {attribute: 'value', label: 'Id', hint: '0 to 65535'},
    {attribute: 'version', label: 'Version', hint: '0'},
    choice('level', 'Level'), choice('task', 'Task'), choice('opcode', 'Opcode'),
    choice('channel', 'Channel'), choice('template', 'Template'),
    {attribute: 'keywords', label: 'Keywords', type: 'keywords'},
    {...message, hint: 'what readers see; %1 inserts the first field'}]},
};

export const groups = [
  {id: 'provider', title: 'Providers', kinds: ['provider'],
    about: 'A provider is a source of events, such as a program or a library.'},
  {id: 'event', title: 'Events', kinds: ['event'],
    about: 'An event is one thing that your program reports.'},
  {id: 'template', title: 'Templates', kinds: ['template'],
    about: 'A template lists the fields that an event carries.'},
  {id: 'map', title: 'Maps', kinds: ['valueMap', 'bitMap'],
    about: 'A map shows a field’s numbers, or its bits, as words.'},
  {id: 'keyword', title: 'Keywords', kinds: ['keyword'],
    about: 'A keyword is a bit by which a session chooses events.'},
  {id: 'task', title: 'Tasks', kinds: ['task'],
    about: 'A task names the piece of work that an event is about.'},
  {id: 'opcode', title: 'Opcodes', kinds: ['opcode'],
    about: 'An opcode names a step of a task. Start, Stop and a few others are built in.'},
  {id: 'level', title: 'Levels', kinds: ['level'],
    about: 'A level says how much an event matters. Critical to Verbose are built in.'},
  {id: 'channel', title: 'Channels', kinds: ['channel', 'importChannel'],
    about: 'A channel is a log that takes its events even when no session is running.'},
  {id: 'filter', title: 'Filters', kinds: ['filter'],
    about: 'A filter describes data that a Windows controller may pass to the provider.'},
];
