// An object's reference count over time, as steps.
import {h} from '../../../viewer/page/core/dom.js';
import {formatCount, formatTime} from '../../../viewer/page/core/format.js';

/** @typedef {[time: number, count: number, least: number, most: number]} Point */

const WIDTH = 1000;
const HEIGHT = 100;

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {Element[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {Point[]} points at least one */
export function countChart(points) {
  const [[start], [end, final]] = [points[0], points[points.length - 1]];
  const least = Math.min(0, ...points.map((point) => point[2]));
  const most = Math.max(1, ...points.map((point) => point[3]));
  // The last count holds for a while, so that it can be seen.
  const x = (/** @type {number} */ time) => 0.95 * WIDTH * (time - start) / (end - start || 1);
  const y = (/** @type {number} */ count) => 2 + (HEIGHT - 4) * (most - count) / (most - least);
  const line = `M0 ${y(0)}` + points.map(([time, count, low, high]) =>
    `H${x(time)}V${y(high)}V${y(low)}V${y(count)}`).join('') + `H${WIDTH}`;
  const ending = `ends at ${formatCount(final)}`;
  const reading = h('span', {}, ending);
  const step = (end - start) / 100;
  const picture = svg('svg', {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', role: 'img',
    'aria-label': `The count peaks at ${most} and ${ending}`,
  }, svg('path', {class: 'area', d: `${line}V${y(0)}Z`}), svg('path', {class: 'line', d: line}));
  picture.addEventListener('mousemove', ({clientX}) => {
    const box = picture.getBoundingClientRect();
    const at = WIDTH * (clientX - box.left) / box.width;
    const [time, count] = points.filter((point) => x(point[0]) <= at).pop() || points[0];
    reading.textContent = `${formatCount(count)} at ${formatTime(time, step)}`;
  });
  picture.addEventListener('mouseleave', () => reading.textContent = ending);
  return h('figure', {class: 'count-chart'},
    h('div', {class: 'scale muted'}, h('span', {}, formatCount(most)), h('span', {}, least)),
    picture,
    h('figcaption', {}, h('span', {class: 'muted'}, formatTime(start, step)), reading,
      h('span', {class: 'muted'}, formatTime(end, step))));
}
