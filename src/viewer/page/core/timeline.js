// The timeline: a lane for each process and thread. Only the lanes in view are fetched and drawn.
import {ask, oneAtATime, queryOf} from './api.js';
import {addTooltip, prepare} from './canvas.js';
import {button, fill, h, messageOf, toast} from './dom.js';
import {formatDuration, formatTime, plural} from './format.js';
import {describePlace, drawLane, laneDataOf, sliceAt} from './lane_picture.js';
import {
  hideLane, keepOnlyLane, keptThreads, layOutLanes, threadsOf, toggleProcess,
} from './lanes.js';
import {drawWakeArrow, stateAtWaker, waitAt} from './single_waits.js';
import {createSplitter} from './splitter.js';
import {get, pick, update} from './state.js';
import {colour} from './theme.js';
import {createTimelineBar, drawRuler, handleTimelineKey} from './timeline_bar.js';
import {
  addGestures, drawSelection, markedSpan, onViewportChange, placeOf, selectedRange, setDuration,
  timeAt, viewport,
} from './viewport.js';

/** @typedef {import('./lanes.js').Lane} Lane */

const LANE_HINT = 'Point at a name for Only and Hide';
const LABEL_WIDTH = 250;
const PIXELS_PER_COLUMN = 2;
const MOST_LANES = 128;

/** @param {Lane} lane */
function laneLabel(lane) {
  const name = `${lane.name} (${lane.number})`;
  const isOpen = !lane.foldedCount;
  return h('div', {
    class: `lane ${lane.isProcess ? 'process' : 'thread'}`,
    style: {top: `${lane.top}px`, height: `${lane.height}px`},
    'data-lane': lane.id,
    'aria-current': lane.id === get('lane') && 'true',
  },
  lane.isProcess && button('', () => toggleProcess(lane.id), {
    title: isOpen ? 'Fewer threads' : plural(lane.foldedCount, 'more thread'),
    class: `quiet arrow ${isOpen ? 'open' : 'closed'}`,
    'aria-label': `Threads of ${name}`,
    'aria-expanded': String(isOpen),
  }),
  h('span', {class: 'lane-name', title: name}, lane.name,
    h('span', {class: 'muted'}, ` ${lane.number}`)),
  h('span', {class: 'muted'}, lane.running ? formatDuration(lane.running) : ''),
  h('span', {class: 'lane-actions'},
    button('Only', () => keepOnlyLane(lane.id), {'aria-label': `Keep only ${name}`}),
    button('Hide', () => hideLane(lane.id), {'aria-label': `Hide ${name}`})));
}

export class Timeline {
  /** @param {import('./tabs.js').Summary} summary */
  constructor(summary) {
    setDuration(summary.duration);
    this.tracks = summary.tracks;
    /** @type {import('./lanes.js').Thread[]} */
    this.threads = [];
    /** @type {Lane[]} */
    this.lanes = [];
    /** @type {Map<string, import('./lane_picture.js').LaneData>} */
    this.data = new Map();
    this.hiddenCount = 0;
    /** What was last laid out, labelled and fetched, so that none is done twice. */
    this.done = {layout: '', labels: '', fetch: '', mark: ''};
    this.bar = createTimelineBar(summary);
    this.ruler = h('canvas', {class: 'ruler'});
    this.canvas = h('canvas', {role: 'img', 'aria-label': 'Activity of each lane over time'});
    this.labels = h('div', {class: 'lane-labels'});
    this.scroller = h('div', {class: 'lanes', onscroll: () => this.refresh()},
      this.labels, this.canvas);
    this.element = h('section', {class: 'timeline', 'aria-label': 'Timeline'},
      this.bar.element, h('div', {class: 'ruler-row'}, h('span', {}, LANE_HINT), this.ruler),
      this.scroller, createSplitter(this.scroller));
    this.fetch = oneAtATime(() => this.fetchLanes().catch((error) => toast(messageOf(error))));
    this.listen();
    ask('threads').then((threads) => {
      this.threads = threadsOf(threads, this.tracks);
      this.refresh();
    }, (error) => toast(messageOf(error)));
  }

  listen() {
    addGestures(this.ruler);
    addGestures(this.canvas, (event) => {
      const place = this.placeAt(event);
      const wait = place && place.y < 0 && !selectedRange() && waitAt(place.data.waits, place.time);
      if (wait) update(stateAtWaker(wait));
      const slice = place && sliceAt(place.data, place.time, place.y);
      return slice ? {start: slice.time, end: slice.time + slice.duration} : null;
    });
    addTooltip(this.canvas, (event) => {
      const place = this.placeAt(event);
      if (!place) return [];
      const {start, end} = viewport();
      const time = formatTime(place.time, (end - start) / 1000);
      return [`${place.lane.name} (${place.lane.number}) at ${time}`,
        ...describePlace(place.data, place.time, place.y)];
    });
    addEventListener('keydown', (event) => this.element.hidden || handleTimelineKey(event));
    onViewportChange(() => this.refresh());
    new ResizeObserver(() => this.refresh()).observe(this.scroller);
  }

  /** @param {MouseEvent} event */
  placeAt(event) {
    const y = event.clientY - this.canvas.getBoundingClientRect().top + this.scroller.scrollTop;
    const lane = this.lanesInView().find(({top, height}) => y >= top && y < top + height);
    const data = lane && this.data.get(lane.id);
    return lane && data &&
      {lane, data, y: y - lane.top - lane.trackHeight, time: timeAt(this.canvas, event)};
  }

  width() {
    return Math.max(this.scroller.clientWidth - LABEL_WIDTH, 50);
  }

  lanesInView(margin = 0) {
    const {scrollTop, clientHeight} = this.scroller;
    return this.lanes.filter(({top, height}) =>
      top + height > scrollTop - margin && top < scrollTop + clientHeight + margin);
  }

  layOut() {
    const room = get('tab') === timelineTab.id ? this.scroller.clientHeight : 0;
    const key = queryOf(
      {...pick(['hide', 'only', 'folded', 'lane', 'mark']), count: this.threads.length, room});
    if (key === this.done.layout) return;
    this.done.layout = key;
    const kept = keptThreads(this.threads);
    this.hiddenCount = this.threads.length - kept.length;
    this.lanes = layOutLanes(kept, room);
    const last = this.lanes[this.lanes.length - 1];
    this.labels.style.height = `${last ? last.top + last.height : 0}px`;
    const marked = this.lanes.find(({id}) => id === get('lane'));
    if (marked && this.done.mark !== get('mark')) {
      this.done.mark = get('mark');
      this.scroller.scrollTop = marked.top + (marked.height - this.scroller.clientHeight) / 2;
    }
  }

  /** A button that has the focus keeps it, although it is made anew. */
  label() {
    const lanes = this.lanesInView(60);
    const key = this.done.layout + lanes.map(({id}) => id);
    if (key === this.done.labels) return;
    this.done.labels = key;
    const focused = document.activeElement && document.activeElement.getAttribute('aria-label');
    fill(this.labels, lanes.map(laneLabel));
    for (const one of this.labels.querySelectorAll('button')) {
      if (one.getAttribute('aria-label') === focused) one.focus({preventScroll: true});
    }
  }

  refresh() {
    if (this.element.hidden || !this.element.isConnected) return;
    this.layOut();
    this.label();
    this.bar.refresh(this.hiddenCount);
    this.draw();
    this.fetch();
  }

  async fetchLanes() {
    const span = viewport();
    const lanes = this.lanesInView().slice(0, MOST_LANES);
    const params = {
      ...span, ...pick(['hide', 'only']), function: get('fn'),
      width: Math.min(Math.ceil(this.width() / PIXELS_PER_COLUMN), 4096),
      lanes: lanes.map(({id}) => id).join(),
    };
    if (!lanes.length || queryOf(params) === this.done.fetch) return;
    this.done.fetch = queryOf(params);
    const answer = await ask('timeline', params);
    this.data = new Map(lanes.map(({id}, at) => [id, laneDataOf(answer[at], this.tracks, span)]));
    this.draw();
  }

  draw() {
    const width = this.width();
    const height = Math.min(this.scroller.clientHeight, this.labels.offsetHeight);
    drawRuler(this.ruler, width);
    const context = prepare(this.canvas, width, height);
    for (const lane of this.lanesInView()) {
      context.save();
      context.translate(0, lane.top - this.scroller.scrollTop);
      context.fillStyle = colour(lane.isProcess ? 'raised' : 'page');
      context.fillRect(0, 0, width, lane.height);
      const data = this.data.get(lane.id);
      if (data) drawLane(context, lane, data, width);
      context.fillStyle = colour('line');
      context.fillRect(0, lane.height - 1, width, 1);
      const mark = lane.id === get('lane') && markedSpan();
      if (mark) {
        const [left, right] = [mark.start, mark.end].map((time) =>
          Math.min(Math.max(placeOf(time, width), -4), width + 4));
        Object.assign(context, {strokeStyle: colour('text'), lineWidth: 2});
        context.strokeRect(left - 1, 1, right - left + 2, lane.height - 3);
      }
      context.restore();
    }
    this.drawArrows(context, width);
    drawSelection(context, width, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  drawArrows(context, width) {
    /** @param {Lane} lane */
    const middleOf = (lane) => lane.top + lane.trackHeight / 2 - this.scroller.scrollTop;
    const byId = new Map(this.lanes.map((lane) => [lane.id, lane]));
    for (const lane of this.lanesInView()) {
      for (const wait of this.data.get(lane.id)?.waits || []) {
        const waker = byId.get(`${wait.waker_pid}:${wait.waker_tid}`);
        if (waker) drawWakeArrow(context, wait, width, middleOf(waker), middleOf(lane));
      }
    }
  }
}

// The style sheet gives the timeline the whole page.
/** @type {import('./tabs.js').Tab} */
export const timelineTab = {
  id: 'timeline',
  title: 'Timeline',
  hasTimeline: true,
  isShown: ({tables}) => Object.values(tables).some(({rows}) => rows),
  create: () => () => {},
};
