// What is above the lanes: the selection in words, the legend, the zoom buttons and the ruler.
import {prepare} from './canvas.js';
import {button, fill, h, isTyping} from './dom.js';
import {formatDuration, formatTime, plural} from './format.js';
import {colourOf} from './lane_picture.js';
import {get, update} from './state.js';
import {colour} from './theme.js';
import {
  drawSelection, markedSpan, pan, placeOf, selectRange, selectedRange, showAll, showSpan, viewport,
  zoom,
} from './viewport.js';

export const RULER_HEIGHT = 18;

function zoomToSelection() {
  const range = selectedRange();
  if (range) showSpan(range);
}

/** @type {Record<string, () => void>} */
const keys = {
  w: () => zoom(0.6),
  s: () => zoom(1 / 0.6),
  a: () => pan(-0.2),
  d: () => pan(0.2),
  z: zoomToSelection,
  v: () => selectRange(viewport()),
  0: showAll,
  Escape: () => update({from: '', to: '', fn: get('from') || get('to') ? get('fn') : ''}),
};

/** @param {KeyboardEvent} event */
export function handleTimelineKey(event) {
  if (event.key in keys && !isTyping(event)) keys[event.key]();
}

/**
 * @param {string} text
 * @param {string} undoing
 * @param {import('./api.js').Params} changes
 */
export function removableChip(text, undoing, changes, className = '') {
  return h('span', {class: `chip ${className}`}, h('span', {title: text}, text),
    button('×', () => update(changes), {'aria-label': undoing, title: undoing}));
}

/** @param {import('./lane_picture.js').Track} track */
function headingOf({kind, label}) {
  const isNoun = kind === 'slices' || kind === 'marks';
  return isNoun ? `${label[0].toUpperCase()}${label.slice(1)}s` : label;
}

/** @param {import('./tabs.js').Summary} summary */
export function createTimelineBar(summary) {
  const chips = h('span', {class: 'chips grow'});
  const legend = h('span', {class: 'chips'});
  const drawLegend = () => fill(legend, summary.tracks.filter((track) => !track.is_alert).map(
    (track) => h('span', {class: 'key', style: {borderColor: colourOf(track)}}, headingOf(track))));
  addEventListener('themechange', drawLegend);
  drawLegend();
  const toSelection = button('Zoom to selection', zoomToSelection, {title: 'Key: Z'});
  const element = h('div', {class: 'toolbar timeline-bar'}, chips, legend, toSelection,
    button('−', keys.s, {title: 'Zoom out (S)', 'aria-label': 'Zoom out'}),
    button('+', keys.w, {title: 'Zoom in (W)', 'aria-label': 'Zoom in'}),
    button('Whole trace', showAll, {title: 'Key: 0'}));

  let shown = '';

  /** @param {number} hiddenCount of threads */
  function refresh(hiddenCount) {
    const [range, mark] = [selectedRange(), markedSpan()];
    // A button that is made anew loses the focus, and a click that has begun.
    const key = JSON.stringify([range, mark, hiddenCount, get('fn')]);
    if (key === shown) return;
    shown = key;
    const length = range ? range.end - range.start : 0;
    toSelection.disabled = !range;
    fill(chips,
      range
        ? removableChip(`${formatTime(range.start, length / 100)} to ` +
          `${formatTime(range.end, length / 100)} (${formatDuration(length)})`,
        'Clear the range', {from: '', to: ''})
        : h('span', {class: 'muted'}, 'Drag to select a range. Ctrl+wheel or W, A, S, D to move.'),
      hiddenCount > 0 && removableChip(`${plural(hiddenCount, 'thread')} hidden`,
        'Show all threads', {hide: '', only: ''}),
      mark && removableChip(`Marked: ${formatTime(mark.start)}` +
        (mark.end > mark.start ? `, ${formatDuration(mark.end - mark.start)}` : ''),
      'Clear the mark', {mark: '', lane: ''}),
      get('fn') && removableChip(get('fn'), 'Clear the function', {fn: ''}, 'function'));
  }
  return {element, refresh};
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 */
export function drawRuler(canvas, width) {
  const context = prepare(canvas, width, RULER_HEIGHT);
  const {start, end} = viewport();
  const least = Math.max((end - start) * 110 / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
  context.fillStyle = colour('muted');
  for (let tick = Math.ceil(start / step), count = 0; count < 100; tick++, count++) {
    const x = Math.round(placeOf(tick * step, width));
    if (x > width) break;
    context.fillRect(x, 4, 1, RULER_HEIGHT);
    const label = formatTime(tick * step, step);
    const fits = x + 4 + context.measureText(label).width <= width;
    if (fits) context.fillText(label, x + 4, RULER_HEIGHT / 2 + 1);
  }
  drawSelection(context, width, RULER_HEIGHT);
}
