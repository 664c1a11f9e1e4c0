// The edge under the timeline, which is dragged to give the lanes more or less of the page.
import {h} from './dom.js';
import {get, subscribe, update} from './state.js';

const LEAST_HEIGHT = 26;
const KEPT_BELOW = 380;
/** @type {Record<string, number>} */
const STEPS = {ArrowUp: -26, ArrowDown: 26};

/** @param {HTMLElement} lanes */
export function createSplitter(lanes) {
  /** @param {number} height or 0 for the style sheet's */
  const show = (height) => lanes.style.setProperty('--height', height > 0 ? `${height}px` : '');
  /** @param {number} height */
  const limited = (height) =>
    Math.round(Math.max(Math.min(height, innerHeight - KEPT_BELOW), LEAST_HEIGHT));
  /** @param {PointerEvent} event */
  const heightAt = (event) => limited(event.clientY - lanes.getBoundingClientRect().top);
  /** @param {number | ''} height */
  const keep = (height) => update({'lanes-height': height}, {replace: true});
  const restore = () => show(Number(get('lanes-height')));

  const element = h('div', {
    class: 'splitter', role: 'separator', tabindex: 0, 'aria-label': 'Height of the timeline',
    title: 'Drag to resize the timeline', ondblclick: () => keep(''),
  });
  element.addEventListener('pointerdown', (event) => element.setPointerCapture(event.pointerId));
  element.addEventListener('pointermove', (event) => {
    if (element.hasPointerCapture(event.pointerId)) show(heightAt(event));
  });
  element.addEventListener('pointerup', (event) => keep(heightAt(event)));
  element.addEventListener('keydown', ({key}) => {
    if (key in STEPS) keep(limited(lanes.offsetHeight + STEPS[key]));
  });
  subscribe(restore);
  restore();
  return element;
}
