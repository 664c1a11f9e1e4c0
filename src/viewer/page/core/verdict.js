// The notice, above every tab, of what was not checked and of programs that ended badly.
import {ask} from './api.js';
import {errorBox, fill, h} from './dom.js';
import {pick} from './state.js';

/**
 * Words for a list with nothing in it, which must not claim more than was checked.
 * @param {string} text
 * @param {{narrowed: boolean}} answer
 */
export async function qualified(text, {narrowed}) {
  if (narrowed) return `${text} in the part that is selected`;
  const {unobserved, signalled, ending} = await ask('verdict');
  if (unobserved.length) return `${text} in the part that was checked`;
  return signalled.length || ending?.signal ? `${text}, but a signal ended a program` : text;
}

/** What a check takes of the selection, as parameters for its route. */
export function range() {
  return pick(['from', 'to']);
}

/** @param {Answers['verdict']} verdict */
function linesOf({unobserved, signalled, ending}) {
  return [
    ...unobserved.map((text) => `Not checked: ${text}`),
    ...ending?.status ? [`Command: ${ending.message}`] : [],
    ...signalled.map(({message}) => `Child: ${message}`),
  ];
}

export function verdictNotice() {
  const element = h('div',
    {class: 'notes warn verdict', role: 'status', tabindex: 0, hidden: true});
  ask('verdict').then((verdict) => linesOf(verdict).map((text) => h('div', {}, text)),
    (error) => [errorBox(error)]).then((lines) => {
    fill(element, lines);
    element.hidden = !lines.length;
  });
  return element;
}
