// The overview opens with the sentences of "pikes report", on the server's page and on a saved one.
import assert from 'node:assert/strict';
import {
  SCRATCH, build, gridText, newPage, open, pikes, record, report, serve, settled, test,
} from './harness.mjs';
import {click, shoot} from './panels.mjs';

test('the overview opens with the sentences of the report', async () => {
  const program = build('tests/programs/summary/planted.c', '-D_GNU_SOURCE');
  const trace = record('sleeps.pikes', '--cpu', '--waits', '--', program, 'sleeps');
  const expected = report(trace).summary.map(({text}) => `${text} Show more`);
  assert.match(expected[0], /^The main thread sleeps .* back_off/);
  const linesOf = (page) => page.locator('.overview > :first-child p');

  const page = await open(await serve('view', trace));
  assert.deepEqual(await linesOf(page).allTextContents(), expected);
  await shoot(page, 'sentences');
  await click(page, linesOf(page).first().getByText('Show more'));
  assert.match(page.url(), /focus=back_off/);
  assert.ok((await gridText(page)).length);

  pikes('view', '--html', 'sleeps.html', trace);
  const saved = await newPage({offline: true});
  await saved.goto(`file://${SCRATCH}/sleeps.html`);
  await settled(saved);
  assert.deepEqual(await linesOf(saved).allTextContents(), expected);
});
