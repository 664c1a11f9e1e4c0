// What the pictures share: sharp canvases, text that fits, and the tooltip.
import {fill, h} from './dom.js';

export const FONT = '11px system-ui, sans-serif';

/**
 * Sizes and clears a canvas. Its context then counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepare(canvas, width, height) {
  canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(height * devicePixelRatio));
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = 'middle';
  return context;
}

/**
 * Draws as much of a text as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function drawFitted(context, text, x, y, room) {
  if (room < 20) return;
  const width = context.measureText(text).width;
  const fitting = Math.floor(text.length * (room - 10) / width);
  context.fillText(width <= room ? text : `${text.slice(0, fitting)}…`, x, y);
}

/**
 * The same number from 0 to 1 for the same text, to choose a colour by.
 * @param {string} text
 */
export function hashOf(text) {
  let hash = 7;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return (hash >>> 8) / 2 ** 24;
}

const tooltip = h('div', {class: 'tooltip', role: 'tooltip', hidden: true});

/**
 * Shows what `describe` says of the place under the pointer: a heading, and more lines.
 * @param {HTMLElement} element
 * @param {(event: MouseEvent) => string[]} describe
 */
export function addTooltip(element, describe) {
  element.addEventListener('mousemove', (event) => {
    const [heading, ...lines] = event.buttons ? [] : describe(event);
    tooltip.hidden = heading === undefined;
    if (tooltip.hidden) return;
    fill(tooltip, h('strong', {}, heading), lines.map((line) => h('div', {}, line)));
    if (!tooltip.isConnected) document.body.append(tooltip);
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4);
    const top = event.clientY + 18 + tooltip.offsetHeight < innerHeight
      ? event.clientY + 18 : event.clientY - tooltip.offsetHeight - 8;
    tooltip.style.transform = `translate(${left}px, ${top}px)`;
  });
  for (const type of ['mouseleave', 'mousedown']) {
    element.addEventListener(type, () => tooltip.hidden = true);
  }
  addEventListener('keydown', () => tooltip.hidden = true);
}
