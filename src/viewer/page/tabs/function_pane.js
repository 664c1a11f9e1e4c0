// Beside the table and the flame graph: the chosen function's callers, callees and source lines.
import {ask, oneAtATime, queryOf} from '../core/api.js';
import {button, emptyState, errorBox, fill, h} from '../core/dom.js';
import {fileName, formatAmount, shortName} from '../core/format.js';
import {Grid, treeCell} from '../core/grid.js';
import {focusedQuery} from './query_bar.js';
import {functionOf} from '../core/stack.js';
import {get, pick, toggledWith, update} from '../core/state.js';

/** @typedef {import('./table_tab.js').Line} Line */

/**
 * The buttons that open and close the pane.
 * @returns {HTMLElement[]}
 */
export function paneButtons() {
  return [['calls', 'Callers', 'Callers and callees'], ['source', 'Source', 'Source lines']].map(
    ([pane, label, title]) => button(label, () => update({pane: get('pane') === pane ? '' : pane}),
      {'data-pane': pane, title: `${title} of the selected function`}));
}

/** @param {string} title */
function callTree(title, invert = 'no') {
  let toggled = '';
  let unit = '';
  const signed = Boolean(get('diff'));
  const toggle = (/** @type {Line} */ line) => {
    toggled = toggledWith(toggled, line.id);
    grid.refresh();
  };
  /** @type {Grid<Line>} */
  const grid = new Grid({
    label: title,
    isTree: true,
    columns: [
      {
        title, width: 'minmax(120px, 1fr)',
        cell: (line) => treeCell(Math.min(line.depth, 12), line.open ?? null, () => toggle(line),
          h('span', {title: line.label}, shortName(line.label))),
      },
      {
        title: signed ? 'Change' : 'Total', width: '84px', class: 'number',
        cell: (line) => formatAmount(line.measure, unit, {signed}),
      },
    ],
    async load(start, count) {
      const answer = await ask('tree', {
        ...focusedQuery(), by: 'stack', list: '', sort: '', focus: get('fn'), invert,
        toggled, start, count,
      });
      unit = answer.unit;
      return answer;
    },
    onActivate: (line) => functionOf(line) && update({fn: functionOf(line)}),
    onKey(event, line) {
      const wanted = line.open ? 'ArrowLeft' : 'ArrowRight';
      if (event.key === wanted) toggle(line);
      return event.key === wanted;
    },
  });
  return grid;
}

/** @param {string} text */
function note(text) {
  return h('div', {class: 'notes warn'}, h('div', {}, text));
}

/** @param {Answers['source']} answer */
function sourceListing({file, files, has_text: hasText, is_newer: isNewer, unit, lines}) {
  if (!file) return [emptyState('No source lines', 'Build with -g to get them.')];
  const most = lines.reduce((largest, {total}) => Math.max(largest, total), 0);
  const figure = (/** @type {number} */ value) =>
    h('td', {class: 'number'}, value ? formatAmount(value, unit) : '');
  return [
    files.length > 1 && h('div', {class: 'choices', role: 'group', 'aria-label': 'File'},
      files.map(({path, total}) => button(`${fileName(path)} ${formatAmount(total, unit)}`,
        () => update({file: path}), {title: path, 'aria-pressed': String(path === file)}))),
    isNewer && note('This file was modified after the program was built, so the figures may be ' +
      'beside the wrong lines.'),
    get('diff') && note('These are the figures of the new trace, and not the change.'),
    h('div', {class: 'status-line', title: file}, hasText ? fileName(file)
      : `To see the text, start with --source and a folder that holds ${file}`),
    h('div', {class: 'source', tabindex: 0}, h('table', {},
      h('tr', {}, ['Total', 'Self', 'Line'].map((name) => h('th', {class: 'number'}, name)),
        h('th')),
      lines.map(({line, text, self, total}) => h('tr',
        {class: total && total === most ? 'hottest' : total ? 'hot' : ''},
        figure(total), figure(self), h('td', {class: 'number muted'}, line), h('td', {}, text))))),
  ];
}

/** @param {HTMLElement} panel which holds the pane's buttons */
export function createFunctionPane(panel) {
  const element = h('aside', {class: 'function-pane', 'aria-label': 'The selected function'});
  let shown = '';

  async function fillPane() {
    const key = queryOf({...focusedQuery(), ...pick(['fn', 'pane', 'file'])});
    if (key === shown || !get('pane')) return;
    shown = key;
    const heading = [h('div', {class: 'toolbar'},
      h('strong', {class: 'grow', title: get('fn')}, shortName(get('fn'))),
      button('Focus', () => update({focus: get('fn'), toggled: '', zoom: ''}),
        {title: 'Keep only the stacks that have it'})),
    /(!\?|\+0x[\da-f]+)$/.test(get('fn')) &&
      note('This code has no symbols. Start with --symbols and a folder that has them.')];
    if (!get('fn')) {
      fill(element, emptyState('No function is selected', 'Click one to see more of it here.'));
    } else if (get('pane') === 'calls') {
      const grids = [callTree('Called by', 'yes'), callTree('Calls')];
      fill(element, heading, grids.map((grid) => grid.element));
      await Promise.all(grids.map((grid) => grid.refresh()));
    } else {
      fill(element, heading, await ask('source',
        {...focusedQuery(), function: get('fn'), file: get('file')}).then(sourceListing, errorBox));
      const hottest = element.querySelector('.hottest');
      if (hottest) hottest.scrollIntoView({block: 'center', inline: 'start'});
    }
  }

  const fillInTurn = oneAtATime(fillPane);
  function refresh() {
    element.hidden = !get('pane');
    for (const one of panel.querySelectorAll('[data-pane]')) {
      one.setAttribute('aria-pressed', String(one.getAttribute('data-pane') === get('pane')));
    }
    fillInTurn();
  }
  return {element, refresh};
}
