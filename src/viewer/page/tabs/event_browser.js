// A filter box, a grid of events and a detail pane: for a trace, or for what is live.
import {RouteError, ask} from '../core/api.js';
import {emptyState, fill, h, isTyping} from '../core/dom.js';
import {eventDetail, eventName} from './event_detail.js';
import {formatCount, formatTime, plural, quoted} from '../core/format.js';
import {Grid} from '../core/grid.js';
import {addressBox, changeDetector, latestInto} from '../core/parts.js';
import {get, update} from '../core/state.js';

/** @typedef {import('./event_detail.js').EventRow} EventRow */

/**
 * @typedef {object} BrowserOptions
 * @property {'' | 'live-'} prefix of its routes, and of its names in the address
 * @property {() => import('../core/api.js').Params} scope parameters beside the filter
 * @property {() => import('../core/dom.js').Child} noEvents
 */

const EXAMPLE = 'Text to find, or a filter such as:  level <= 3 && fields.status >= 500';
const LEVEL_CLASSES = ['', 'bad', 'bad', 'warn'];

/** @type {import('../core/grid.js').Column<EventRow>[]} */
const COLUMNS = [
  {title: 'Time', width: '108px', class: 'number', cell: (row) => formatTime(row.time)},
  {title: 'Thread', width: 'minmax(100px, 1.2fr)',
    cell: ({tid, thread, process}) => titled(`${tid < 0 ? '' : tid} ${thread || process}`.trim())},
  {title: 'Provider', width: 'minmax(90px, 1.3fr)', class: 'keeps-end',
    cell: (row) => titled(row.provider)},
  {title: 'Event', width: 'minmax(120px, 1.8fr)', class: 'keeps-end',
    cell: (row) => titled(eventName(row), LEVEL_CLASSES[row.level])},
  {title: 'Message or fields', width: 'minmax(200px, 3.6fr)', cell: (row) => titled(row.text)},
];

/** @param {string} text */
function titled(text, style = '') {
  return h('bdi', {title: text, class: style, dir: 'ltr'}, text);
}

/**
 * What has no operator and names no field is text to find, which a filter has in quotes.
 * @param {string} typed
 */
function filterOf(typed) {
  const isFilter = /[=<>~]|&|\|\||^\s*($|[!"']|(fields|labels)[.[])/.test(typed);
  return isFilter ? typed : quoted(typed.trim());
}

/**
 * Repeats the filter with the faulty character marked. Null if the error is not the filter's.
 * @param {string} filter
 * @param {unknown} error
 */
function filterError(filter, error) {
  if (!(error instanceof RouteError) || !error.position) return null;
  const characters = [...filter];
  const at = error.position - 1;
  return [
    h('code', {}, characters.slice(0, at).join(''), h('mark', {}, characters[at] || ' '),
      characters.slice(at + 1).join('')),
    h('span', {}, error.message.replace(`character ${error.position}: `, ''),
      !/["']/.test(filter) && '. To find this text, put it in quotes.'),
  ];
}

export class EventBrowser {
  /** @param {BrowserOptions} options */
  constructor(options) {
    this.options = options;
    this.filterName = `${options.prefix}filter`;
    this.eventName = `${options.prefix}event`;
    /** The last filter that was valid: its rows stay while a faulty one is being typed. */
    this.goodFilter = '';
    /** The event whose row is still to be found, or ''. */
    this.sought = '';
    this.picked = '';
    this.isPolling = false;
    this.eventCount = 0;
    this.isComplete = false;
    this.rowsChanged = changeDetector();
    this.eventChanged = changeDetector();
    this.box = addressBox(this.filterName, 'Filter', EXAMPLE);
    this.problem = h('div', {class: 'filter-problem', role: 'alert', hidden: true});
    this.status = h('span', {class: 'muted count', role: 'status'});
    this.side = h('aside', {class: 'side detail', 'aria-label': 'Event', tabindex: 0});
    this.showDetail = latestInto(this.side);
    this.grid = new Grid({
      label: 'Events',
      columns: COLUMNS,
      load: (start, count) => this.load(start, count),
      onSelect: (row) => update({[this.eventName]: this.picked = String(row.number)},
        {replace: true}),
      empty: () => this.empty(),
    });
    /** Only scrolling up ends the following: the end also moves when rows come. */
    this.isAtEnd = true;
    this.lastTop = 0;
    this.grid.element.addEventListener('scroll', () => {
      const {scrollTop, clientHeight, scrollHeight} = this.grid.element;
      this.isAtEnd = scrollTop + clientHeight >= scrollHeight - 4 ||
        (this.isAtEnd && scrollTop >= this.lastTop);
      this.lastTop = scrollTop;
    });
    // Wherever the focus is, and before the timeline takes the key.
    addEventListener('keydown', (event) => {
      if (event.key !== 'Escape' || !this.side.offsetParent || isTyping(event)) return;
      event.stopPropagation();
      update({[this.eventName]: ''});
      this.grid.element.focus();
    }, {capture: true});
    this.element = h('div', {class: 'column'},
      h('div', {class: 'toolbar'}, this.box.input, this.status), this.problem,
      h('div', {class: 'split'}, this.grid.element, this.side));
  }

  empty() {
    if (!this.isComplete) return emptyState('Searching…');
    return !this.eventCount ? this.options.noEvents() : emptyState('No event matches',
      'Change the filter, or widen the selected range and threads.');
  }

  /** @param {import('../core/api.js').Params} window */
  async askWithFilter(window) {
    const {prefix, scope} = this.options;
    const askWith = (/** @type {string} */ where) => ask(/** @type {const} */ (`${prefix}events`),
      {...scope(), ...window, where, find: this.sought}, {quiet: this.isPolling});
    const filter = filterOf(get(this.filterName));
    try {
      const answer = await askWith(filter);
      this.goodFilter = filter;
      this.showProblem(answer.warnings, false);
      return answer;
    } catch (error) {
      const marked = filterError(filter, error);
      if (!marked) throw error;
      this.showProblem(marked, true);
      return askWith(this.goodFilter);
    }
  }

  /**
   * @param {import('../core/dom.js').Child[]} content
   * @param {boolean} isError
   */
  showProblem(content, isError) {
    this.box.input.setAttribute('aria-invalid', String(isError));
    this.problem.hidden = !content.length;
    if (this.problem.textContent !== h('div', {}, content).textContent) fill(this.problem, content);
  }

  /**
   * @param {number} start
   * @param {number} count
   */
  async load(start, count) {
    const sought = this.sought;
    const answer = await this.askWithFilter({start, count});
    const {total, events, found, is_complete: isComplete} = answer;
    Object.assign(this, {eventCount: events, isComplete});
    fill(this.status, total === events ? '' : `${formatCount(total)} of `, plural(events, 'event'),
      !isComplete && `, reading… ${Math.floor(100 * answer.progress)}%`);
    if (sought && sought === this.sought && (found >= 0 || isComplete)) {
      this.sought = '';
      this.grid.wantedRow = found;
    }
    if (!isComplete) setTimeout(() => this.grid.refresh().then(() => this.keepAtEnd()));
    return answer;
  }

  /** @param {string} condition */
  narrow(condition) {
    const filter = this.goodFilter.trim();
    const before = filter.includes('||') ? `(${filter})` : filter;
    update({[this.filterName]: before ? `${before} && ${condition}` : condition});
  }

  /** Fetches what has arrived, and stays at the end if it was there. */
  async follow() {
    this.isPolling = true;
    await this.grid.refresh();
    this.isPolling = false;
    this.keepAtEnd();
  }

  keepAtEnd() {
    const {element} = this.grid;
    if (this.options.prefix && this.isAtEnd) element.scrollTop = element.scrollHeight;
  }

  /**
   * Call it at each change of state.
   * @param {unknown} [source] when it changes, the events are others
   */
  refresh(source) {
    const {prefix, scope} = this.options;
    const number = get(this.eventName);
    this.box.sync();
    const hasNewRows = this.rowsChanged(get(this.filterName), {...scope(), until: 0}, source);
    const hasNewEvent = this.eventChanged(number, source);
    if (hasNewRows || (hasNewEvent && number !== this.picked)) {
      this.sought = this.picked = number;
      this.grid.selected = -1;
      if (hasNewRows) Object.assign(this, {isAtEnd: true, lastTop: 0});
      this.grid.refresh({reset: hasNewRows}).then(() => hasNewRows && this.keepAtEnd());
    }
    this.side.hidden = !number;
    if (!hasNewEvent || !number) return;
    this.showDetail(eventDetail(Number(number), {
      prefix,
      narrow: (condition) => this.narrow(condition),
      replaceFilter: (condition) => update({[this.filterName]: condition}),
      open: (other) => update({[this.eventName]: other}),
    }));
  }
}
