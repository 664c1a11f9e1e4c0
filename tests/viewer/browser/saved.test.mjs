// The page that --html writes, opened as a file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {SCRATCH, corpus, gridText, newPage, pikes, record, settled, test} from './harness.mjs';
import {
  MARKUP, click, grouped, json, leakTrace, refsTrace, shoot, shopTrace, shown, verifierTrace,
} from './panels.mjs';

async function openSaved(name, ...words) {
  pikes('view', '--html', name, ...words);
  const page = await newPage({offline: true});
  await page.goto(`file://${SCRATCH}/${name}`);
  await settled(page);
  return page;
}

const goTo = (page, name) => click(page, page.locator('nav').getByText(name));

async function choose(page, view) {
  await shown(page, 'select').selectOption(view);
  await settled(page);
}

test('a saved page has the findings, and keeps markup as text', async () => {
  const titled = `${SCRATCH}/${MARKUP.replaceAll('/', '')}.pikes`;
  fs.copyFileSync(shopTrace(), titled);
  const traces = [titled, leakTrace(), refsTrace(), verifierTrace()];
  const page = await openSaved('all.html', ...traces);
  assert.doesNotMatch(fs.readFileSync(`${SCRATCH}/all.html`, 'utf8'), /alert|<img/);
  assert.match(await page.textContent('.trace-title'), /^<script><!--<script>alert/);
  assert.match(await page.getByLabel('Errors').textContent(),
    /<\/script><img src=x> +<b>Shop<\/b>1/);
  assert.equal(await page.locator('body :is(b, i, u, img, script)').count(), 0);
  await shoot(page, 'saved');

  await goTo(page, 'Leaks');
  assert.equal((await gridText(page))[0][0], grouped(json('leaks', traces[1]).sites[0].bytes));
  await goTo(page, 'References');
  await click(page, page.getByLabel('Ignore balanced'));
  const [fault] = json('refs', 'blame', traces[2]).objects;
  assert.equal(Number((await gridText(page, '.balance'))[0][0]), fault.balance);
  assert.equal(await shown(page, '.suspect .message').first().textContent(),
    fault.suspects[0].message);
  await goTo(page, 'Verifier');
  assert.equal((await gridText(page))[0][1], json('verifier', traces[3]).findings[0].message);
  await goTo(page, 'Table');
  await choose(page, 'event-stacks');
  assert.deepEqual((await gridText(page)).filter(([name]) => name === 'Served')[0].slice(0, 2),
    ['Served', '4,000']);
  await choose(page, 'events');
  for (const order of ['asc', 'desc']) {
    await click(page, page.getByTitle('Sort by provider'));
    const sorted = json('report', ...traces, '--by', 'provider', '--sort', `provider:${order}`);
    assert.deepEqual([...new Set((await gridText(page)).map(([name]) => name))],
      sorted.rows.map(({provider}) => provider));
  }
  await choose(page, 'event-stacks');
  await goTo(page, 'Flame graph');
  await shown(page, 'input[type=search]').fill('served');
  await settled(page);
  assert.match(await shown(page, '.status-line').textContent(), /Matched 4,000 /);
  assert.equal(await page.locator('.error').count(), 0);
});

test('a saved page says on every tab what was not checked, as text', async () => {
  const trace = record('missed.pikes', '--verify=standard', '--module=<b>x', '--', 'true');
  const page = await openSaved('missed.html', trace);
  assert.match(await page.textContent('.headlines'), /found nothing in the part that was checked/);
  await goTo(page, 'Verifier');
  assert.match(await page.locator('.verdict').innerText(), /^Not checked: <b>x: this --module/);
  assert.equal(await page.locator('body b').count(), 0);
  await shoot(page, 'not-checked');
});

test('a saved Windows profile is small, equals the report, and says what it lacks', async () => {
  const trace = corpus('etl/net.4.5.2.x64.etl');
  const page = await openSaved('etl.html', trace);
  assert.ok(fs.statSync(`${SCRATCH}/etl.html`).size < 1.7e6);
  await shoot(page, 'saved-etl');
  await goTo(page, 'Table');
  await choose(page, 'functions');
  const [headings, ...lines] = pikes('report', trace, '--view', 'functions', '--format', 'csv')
    .split('\n').slice(0, 4).map((line) => line.split(','));
  const count = headings.indexOf('count');
  assert.deepEqual((await gridText(page)).slice(0, 3).map((row) => [row[0], row[count]]),
    lines.map((line) => [line[0], grouped(Number(line[count]))]));
  await choose(page, 'inclusive');
  const closed = Number(await shown(page, '.grid').getAttribute('aria-rowcount'));
  await shown(page, '.grid').press('h');
  await settled(page);
  assert.ok(Number(await shown(page, '.grid').getAttribute('aria-rowcount')) > closed);
  await shoot(page, 'saved-table');
  await goTo(page, 'Flame graph');
  await shown(page, 'canvas').dblclick({position: {x: 200, y: 45}});
  await settled(page);
  await shoot(page, 'saved-flame');
  await goTo(page, 'Left out');
  assert.match(await shown(page, '.chooser').textContent(),
    /events themselves.*600 of [\d,]+ rows/);
  await shoot(page, 'saved-left-out');
  assert.equal(await page.locator('.error').count(), 0);
});
