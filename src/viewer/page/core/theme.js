// Light or dark: as the system says, until the user chooses.
import {button} from './dom.js';
import {get, subscribe, update} from './state.js';

const system = matchMedia('(prefers-color-scheme: dark)');

export function isDark() {
  return get('theme') ? get('theme') === 'dark' : system.matches;
}

/** Canvases redraw on the window's "themechange" event. */
function apply() {
  const theme = isDark() ? 'dark' : 'light';
  if (document.documentElement.dataset.theme === theme) return;
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event('themechange'));
}

system.addEventListener('change', apply);
subscribe(apply);
apply();

export function themeButton() {
  const label = 'Switch between light and dark';
  return button('◐', () => update({theme: isDark() ? 'light' : 'dark'}, {replace: true}),
    {class: 'quiet', title: label, 'aria-label': label});
}

/**
 * The value of a colour of base.css, for a canvas.
 * @param {string} name such as "accent"
 */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
