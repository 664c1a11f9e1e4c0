// The overview, the timeline, the table and the flame graph, as a user drives them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {
  IN_FIREFOX, ROOT, SCRATCH, build, corpus, gridText, moveTo, open, pikes, record, report, serve,
  settled, test,
} from './harness.mjs';

const count = (number) => number.toLocaleString('en-US');
const stateOf = (page) => new URLSearchParams(new URL(page.url()).hash.slice(1));

async function click(page, name, role = 'button') {
  await page.getByRole(role, {name, exact: true}).click();
  await settled(page);
}

async function press(page, key) {
  await page.keyboard.press(key);
  await settled(page);
}

async function choose(page, view) {
  const chooser = page.getByRole('combobox', {name: 'View'});
  await chooser.focus();
  await chooser.selectOption(view);
  await settled(page);
}

async function enter(page, label, text) {
  await page.locator(`.panel:not([hidden]) [aria-label="${label}"]`).fill(text);
  await press(page, 'Enter');
}

function markupTrace(name = 'markup.pikes', ...words) {
  return record(name, '--cpu', '--', build('tests/programs/viewer_markup.c'), ...words);
}

test('threads over time, hide the rest, inclusive, then exclusive', async () => {
  const trace = corpus('etl/net.4.5.2.x64.etl');
  const page = await open(await serve('view', trace));
  assert.match(await page.getByLabel('Busiest threads').textContent(), /3680.*Test\.x64\.exe/);
  await click(page, 'Table', 'link');
  await choose(page, 'utilization-by-thread');
  assert.match(await page.textContent('.legend'), /^Test\.x64\.exe \(3676\) › thread 3680/);
  await click(page, 'Keep only Test.x64.exe (3676)');
  assert.doesNotMatch(await page.textContent('.legend'), /PerfView/);

  const heightOfLanes = async () => (await page.locator('.lanes').boundingBox()).height;
  const before = await heightOfLanes();
  await page.getByRole('separator', {name: 'Height of the timeline'}).press('ArrowUp');
  assert.ok(await heightOfLanes() < before);

  const {x, y, width} = await page.locator('.lanes canvas').boundingBox();
  await page.mouse.move(x + width * 0.3, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.5, y + 10, {steps: 2});
  await page.mouse.up();
  await page.waitForURL(/from=/);
  const selection = [trace, '--where=pid == 3676',
    ...['from', 'to'].map((end) => `--${end}=${stateOf(page).get(end)}ns`)];

  await choose(page, 'inclusive');
  await press(page, 'h');
  const {tree} = report(...selection, '--view=inclusive');
  const rows = await gridText(page);
  const hot = rows.findIndex(([label]) => label.startsWith('System.DateTime.get_Now'));
  assert.ok(hot > 3);
  assert.deepEqual(rows.slice(0, hot + 1).map((row) => row[1]),
    tree.slice(0, hot + 1).map((group) => count(group.count)));
  await page.reload();
  await settled(page);
  assert.deepEqual(await gridText(page), rows);

  await choose(page, 'exclusive');
  await press(page, 'h');
  const [hottest] =
    report(...selection, '--view=exclusive', '--where=module == "mscorlib.dll"').rows;
  assert.ok((await gridText(page)).some(([label, samples]) =>
    label === hottest.function && samples === count(hottest.count)));
  await moveTo(page, 'back');
  assert.deepEqual(await gridText(page), rows);
});

test('the table regroups, sorts, searches and copies what the report prints', async () => {
  const trace = markupTrace();
  const page = await open(`${await serve('view', trace)}#tab=table`,
    {permissions: ['clipboard-read', 'clipboard-write']});
  const functions = report(trace, '--view=functions').rows.slice(0, 2);
  assert.deepEqual((await gridText(page)).slice(0, 2).map((row) => [row[0], row[2]]),
    functions.map((row) => [row.function, count(row.count)]));

  const [chip, bar] = ['[data-column="module"]', '[data-column="|"]'];
  if (IN_FIREFOX) {
    // Its driver's pointer does not complete a drag.
    await page.dispatchEvent(chip, 'dragstart');
    await page.dispatchEvent(bar, 'drop');
  } else {
    await page.dragAndDrop(chip, bar);
  }
  await settled(page);
  await enter(page, 'Add a column', 'max(weight)');
  await click(page, 'Remove percent');
  await click(page, 'Count');
  await click(page, 'Copy CSV');
  await page.getByText(/^Copied/).waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()),
    pikes('report', trace, '--format=csv', '--view=functions', '--by=module,function',
      '--show=count,weight_ms,max(weight)', '--sort=count'));

  await enter(page, 'Search', 'LIGHT');
  assert.match(await page.textContent('.grid-row[aria-selected="true"]'), /light_work/);
  await click(page, 'Callers');
  assert.match((await gridText(page, '[aria-label="Called by"]'))[1][0], /main/);
  await enter(page, 'Filter', 'pid ==');
  assert.match(await page.textContent('.error'), /expected/);
});

test('a function chosen in the flame graph is marked in the table and the source', async () => {
  const [trace, base] = [markupTrace(), markupTrace('markup-base.pikes', 'short')];
  const address = await serve('view', trace, '--diff', base, '--source', ROOT);
  const page = await open(`${address}#tab=flame`);
  await enter(page, 'Search', 'heavy_work');
  const {total, rows} = report(trace, '--view=inclusive-functions');
  const heavy = rows.find((row) => JSON.stringify(row).includes('"heavy_work"'));
  assert.ok((await page.textContent('#flame > .status-line'))
    .includes(`(${(100 * heavy.weight_ms / total).toFixed(1)}%)`));
  await page.locator('.flame').focus();
  for (let depth = 0; depth < 9 && stateOf(page).get('fn') !== 'heavy_work'; depth++) {
    await page.keyboard.press('ArrowDown');
  }
  await press(page, 'Enter');
  assert.ok(stateOf(page).get('zoom'));
  await click(page, 'Source');
  assert.match(await page.textContent('.source .hottest'), /SPIN\(milliseconds\)/);
  await click(page, 'Table', 'link');
  assert.match(await page.textContent('.grid-row.marked'), /^heavy_work/);

  await click(page, 'Compare');
  const [change] = report(trace, '--view=functions', '--diff', base).rows;
  const [name, , samples] = (await gridText(page))[0];
  assert.deepEqual([name, samples], [change.function, `+${count(change.count)}`]);
});

test('names full of markup stay text in every view', async () => {
  const trace = `${SCRATCH}/<b>&amp;".pikes`;
  fs.copyFileSync(markupTrace(), trace);
  const page = await open(await serve('view', trace));
  const hasNoMarkup = async () => assert.equal(await page.locator('img, b, i').count(), 0);
  assert.equal(await page.textContent('.trace-title'), '<b>&amp;".pikes');
  assert.match(await page.textContent('.lane.thread'), /<img src=x>/);
  await hasNoMarkup();
  await page.getByLabel('Slowest regions').getByText('<b>"\\</b>').click();
  await settled(page);
  assert.match(await page.textContent('#table > .status-line'), /^[1-9]\d* samples/);
  await hasNoMarkup();
  await choose(page, 'events');
  await enter(page, 'Add a column', 'fields.text');
  await enter(page, 'Search', 'script');
  assert.match(await page.textContent('.grid-row[aria-selected="true"]'), /<\/script><i>/);
  await click(page, 'Timeline', 'link');
  await page.evaluate(async () => {
    const lane = document.querySelector('.lane.thread').dataset.lane;
    const [{regions: [region]}] = await (await fetch(`api/timeline?lanes=${lane}`)).json();
    location.hash = `tab=timeline&from=${region.time}&to=${region.time + region.duration}`;
  });
  await page.getByLabel('Clear the range').waitFor();
  await press(page, 'z');
  const lane = await page.locator('.lane.thread').first().boundingBox();
  await page.mouse.move(lane.x + lane.width + 400, lane.y + lane.height - 22);
  assert.match(await page.textContent('.tooltip'), /<img src=x>.*<b>"\\<\/b>/);
  await hasNoMarkup();
});

test('a damaged trace says so first, and --where shows its condition', async () => {
  const whole = fs.readFileSync(markupTrace());
  fs.writeFileSync(`${SCRATCH}/cut.pikes`, whole.subarray(0, whole.length - 9));
  const page = await open(await serve('view', 'cut.pikes', '--where', 'event != "<b>"'));
  assert.match(await page.textContent('.headline'), /damaged/);
  assert.equal(await page.textContent('.standing-filter'), 'Only where event != "<b>"');
});
