// The page says no more than the trace shows, loses no work, and leads from a row to its cause.
import assert from 'node:assert/strict';
import {spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import {
  PIKES, SCRATCH, afterTest, build, gridText, moveTo, open, pikes, record, run, serve, test,
} from './harness.mjs';
import {
  click, dump, enter, grouped, json, refsTrace, shoot, shop, shopTrace, shown,
} from './panels.mjs';

const press = (page, name) => click(page, page.getByRole('button', {name, exact: true}));
const textOf = (page, selector) => shown(page, selector).first().textContent();
const stateOf = (page) => Object.fromEntries(new URLSearchParams(page.url().split('#')[1]));
const labels = async (page, selector) => (await gridText(page, selector)).map(([label]) => label);
const repeated = (count, lineOf) => Array.from({length: count}, (_, at) => lineOf(at)).join('\n');

async function go(page, state) {
  await moveTo(page, `#${new URLSearchParams(state)}`);
}

function write(name, text) {
  fs.writeFileSync(`${SCRATCH}/${name}`, text);
  return `${SCRATCH}/${name}`;
}

/** With an argument, `changed` takes next to no time. */
function namesTrace(name, ...words) {
  if (!fs.existsSync(`${SCRATCH}/names`)) {
    const spin = `#include <time.h>
      #define SPIN(ms) for (clock_t end = clock() + (ms) * 1000; clock() < end;) \\
        for (volatile int i = 0; i < 50000; i = i + 1) {}\n`;
    const file = (entry, ms) =>
      `${spin}static void process() { SPIN(${ms}) }\nvoid ${entry}() { process(); }\n`;
    run('g++', '-shared', '-fPIC', '-s', '-fno-asynchronous-unwind-tables', '-fno-exceptions',
      '-o', 'libbare.so', write('bare.cpp', file('bare', 30)));
    run('g++', '-g', '-o', 'names', write('a.cpp', file('cold', 20)),
      write('z.cpp', file('hot', 70)), write('main.cpp', `${spin}void cold(), hot(), bare();
        struct V {
          void operator*() { SPIN(30) }
          void operator+() { SPIN(15)
            #line 1 "part.inc"
            SPIN(45) } };
        template <class... T> struct Box { static void method() { SPIN(30) } };
        void f(char *) { SPIN(20) }
        void f(char **) { SPIN(20) }
        void changed(bool is_short) { if (!is_short) {
          SPIN(120) f((char *)0), f((char **)0), *V(); } }
        int main(int count, char **) {
          cold(), hot(), bare(), *V(), +V(), changed(count > 1);
          timespec pause{0, 25000000};
          nanosleep(&pause, nullptr);
          Box<Box<unsigned long long, long double>, Box<unsigned short, unsigned char>>::method();
        }`), `${SCRATCH}/libbare.so`);
  }
  const program = `./${name.split('.')[0]}`;
  if (program !== './names') fs.copyFileSync(`${SCRATCH}/names`, `${SCRATCH}/${program}`);
  return record(name, '--cpu', '--waits', '--', program, ...words);
}

test('a function has its own source, callers and graph', async () => {
  const page = await open(await serve('view', namesTrace('names.pikes'), '--source', SCRATCH));
  await go(page, {tab: 'table'});
  const [hottest, cold] = (await labels(page)).filter((name) => name.startsWith('process'));
  assert.equal((await labels(page)).filter((name) => /^f\(char ?\*/.test(name)).length, 2);
  await go(page, {tab: 'table', fn: hottest, pane: 'source'});
  assert.match(await textOf(page, '.hottest'), /SPIN\(70\)/);
  assert.equal(await shown(page, '.function-pane .warn').count(), 0);
  const later = new Date(Date.now() + 5e3);
  fs.utimesSync(`${SCRATCH}/a.cpp`, later, later);
  await go(page, {tab: 'table', fn: cold, pane: 'source'});
  assert.match(await textOf(page, '.hottest'), /SPIN\(20\)/);
  assert.match(await textOf(page, '.function-pane .warn'), /modified after/);
  await go(page, {tab: 'table', fn: 'V::operator+', pane: 'source'});
  assert.match(await textOf(page, '.choices [aria-pressed=true]'), /^part\.inc/);
  await click(page, page.getByRole('button', {name: /^main\.cpp/}));
  assert.match(await textOf(page, '.hottest'), /SPIN\(15\)/);
  await shoot(page, 'source-files');

  await go(page, {tab: 'table', fn: 'main', pane: 'calls', focus: 'hot'});
  const calls = (await labels(page, '[aria-label="Calls"]')).join();
  assert.ok(/hot/.test(calls) && !/cold/.test(calls), calls);
  assert.doesNotMatch(await page.textContent('.legend'), /changed/);
  await go(page, {tab: 'table', focus: 'V::operator*'});
  assert.match((await labels(page)).join(), /operator\*/);
  assert.doesNotMatch((await labels(page)).join(), /operator\+/);

  await go(page, {tab: 'table', view: 'inclusive-functions', pane: 'calls'});
  assert.match((await labels(page)).join(), /Box<…>::method/);
  await click(page, shown(page, '.grid-row').filter({hasText: 'libbare.so!?'}).first());
  assert.match(await textOf(page, '.function-pane .warn'), /--symbols/);
  await press(page, 'Focus');
  assert.doesNotMatch((await labels(page)).join(), /changed/);
  assert.equal(await page.locator('.error').count(), 0);
  await shoot(page, 'no-symbols');

  const heading = shown(page, '[role=columnheader]').first();
  const {x, y, width} = await heading.boundingBox();
  await page.mouse.move(x + width - 3, y + 12);
  await page.mouse.down();
  await page.mouse.move(x + width + 100, y + 12);
  await page.mouse.up();
  assert.ok(Math.abs((await heading.boundingBox()).width - width - 100) < 2);

  await go(page, {tab: 'table', table: 'waits', by: 'reason'});
  await click(page, shown(page, '.grid-row').filter({hasText: 'blocked'}));
  await press(page, 'On the timeline');
  assert.ok(Number(stateOf(page).mark.split(',')[1]) >= 20e6);

  await go(page, {tab: 'table', search: 'operator'});
  assert.match(await textOf(page, '.query-bar'), /2 found/);
  await go(page, {tab: 'table', search: 'operator', from: 0, to: 1});
  assert.match(await textOf(page, '.query-bar'), /0 found/);
  await go(page, {from: 0, to: 1});
  assert.match(await page.textContent('.headlines'), /\b0 of \d+ samples/);
});

test('a comparison opens first, is signed, and stops at what changed', async () => {
  const page = await open(await serve('view', namesTrace('names.pikes'),
    '--diff', namesTrace('base.pikes', 'short')));
  assert.equal(await page.textContent('.trace-title'), 'names.pikes, compared with base.pikes');
  assert.match((await gridText(page))[0].join(), /^changed.*,\+\d/);
  assert.equal((await labels(page)).filter((name) => name === 'V::operator*').length, 1);
  await go(page, {tab: 'table', view: 'inclusive', diff: 1, pane: 'calls'});
  await press(page, 'Hot path');
  assert.match(stateOf(page).fn, /^changed/);
  assert.match(await textOf(page, '[aria-label="Called by"]'), /^Called byChange.*\+\d+ ms/);
  await shoot(page, 'compared');

  await go(page, {tab: 'table', list: 'thread,tid', sort: 'tid:asc', where: 'pid > 0'});
  await press(page, 'Compare');
  assert.equal(await page.locator('.error').count(), 0);
  await shown(page, 'select').selectOption('lines');
  assert.equal(stateOf(page).where, 'pid > 0');
});

test('events are found by text, and they and regions lead to the timeline', async () => {
  const trace = `${SCRATCH}/replaced.pikes`;
  fs.copyFileSync(shopTrace(), trace);
  const page = await open(`${await serve('view', trace)}#tab=events`);
  const failed = dump(trace, '--where', 'fields.status == 500');
  assert.deepEqual(dump(trace, '--where', '"STATUS=500"'), failed);
  for (const [typed, count] of [['sERVED', 4000], ['"status=500"', failed.length], ['tea pot', 0],
    ['!"request" && !"served"', 1], ['ALERT(1)', 1]]) {
    await enter(page, 'Filter', typed);
    assert.equal(await textOf(page, '.count'), `${grouped(count)} of 12,001 events`);
  }

  await enter(page, 'Filter', 'level == "Eror"');
  assert.match(await textOf(page, '.filter-problem'), /Eror/);

  await go(page, {tab: 'events', event: 5, from: 1});
  await click(page, shown(page, '.detail h3').first());
  await page.keyboard.press('Escape');
  assert.deepEqual(stateOf(page), {tab: 'events', from: '1'});

  await go(page, {tab: 'events', event: 5});
  await click(page, page.getByText('Show on the timeline'));
  const {pid, tid} = dump(trace)[5];
  assert.equal(await page.getAttribute('.lane[aria-current]', 'data-lane'), `${pid}:${tid}`);
  await go(page, {tab: 'table', table: 'regions'});
  await click(page, shown(page, '.grid-row').first());
  await press(page, 'On the timeline');
  const longest = pikes('sql', '--format=csv',
    'select round(max(duration_ms) * 1e6) from regions', trace);
  assert.equal(Number(stateOf(page).mark.split(',')[1]), Number(longest.split('\n')[1]));
  await shoot(page, 'marked');

  pikes('record', '-o', trace, '--', shop(), '3');
  await go(page, {tab: 'table', table: 'events', where: 'fields.status > 0'});
  assert.match(await textOf(page, '.error'), /another recording/);
});

test('the events say how many were lost', async () => {
  const trace = record('lossy.pikes', '--on-full=overwrite', '--buffer=256K', '--', shop(), '9000');
  const page = await open(`${await serve('view', trace)}#tab=events`);
  assert.match(await textOf(page, '.notes'), /^[\d,]+ more events lost/);
});

test('live events are followed, say why they stopped, and outlast the viewer', async () => {
  const viewer = spawn(PIKES, ['view', '--no-open'], {cwd: SCRATCH});
  afterTest(() => viewer.kill());
  let said = '';
  viewer.stderr.on('data', (data) => said += data);
  const page = await open(String(await once(viewer.stdout, 'data')).trim());
  await page.getByLabel('Providers').fill('*Shop*');
  await press(page, 'Start');
  const lastInView = (row) => shown(page, `[aria-rowindex="${row}"]`).waitFor();
  run(shop(), '100');
  await lastInView(301);
  await enter(page, 'Filter', 'served');
  await lastInView(100);
  run(shop(), '100');
  await lastInView(200);
  for (const name of ['Stop', 'Watch something else', 'Start']) await press(page, name);
  await page.getByText('Waiting for events').waitFor();
  run(shop(), '200');
  await lastInView(200);

  const session = json('session', 'list').sessions.find(({name}) => name === `view-${viewer.pid}`);
  assert.ok(session.pid > 1);
  process.kill(session.pid, 'SIGKILL');
  await page.getByText('recorder was killed').waitFor();
  viewer.kill('SIGINT');
  assert.equal((await once(viewer, 'close'))[0], 0);
  assert.ok(dump(/kept in (.*)/.exec(said)[1]).length >= 600);
});

async function openSaved(trace) {
  pikes('view', '--html', 'truth.html', ...trace);
  return open(`file://${SCRATCH}/truth.html`);
}

test('a saved page counts what it cut, draws live bytes, and offers only what works', async () => {
  const program = build(write('leaky.c', `#include <stdlib.h>
    char *strdup(const char *); int main(void) { *(char *volatile)strdup("tea") = 0;
    ${repeated(499, (at) => `*(char *volatile)malloc(${at + 1}) = 0;`)}
    for (int i = 0; i < 1000; i++) free(malloc(9000)); }`), '-fno-builtin');
  const trace = record('leaky.pikes', '--heap', '--', program);
  const served = await open(`${await serve('view', trace)}#tab=leaks`);
  await enter(served, 'Search', 'leaky.c:444');
  assert.deepEqual((await gridText(served)).map((row) => row[4]), ['leaky.c:444']);
  await shoot(served, 'leak-search');
  await go(served, {tab: 'table', view: 'heap-leaks', where: 'fields.size > 490'});
  assert.match(await textOf(served, '> .status-line'), /^9 allocations/);
  await go(served, {});
  assert.doesNotMatch(await served.locator('.card[aria-label=Leaks]').textContent(), /strdup/);

  const page = await openSaved([trace, refsTrace()]);
  await shoot(page, 'saved-overview');
  await go(page, {tab: 'leaks'});
  assert.match(await textOf(page, '.status-line'), /^200 of (499|500) sites/);
  await go(page, {tab: 'table', view: 'heap-over-time'});
  assert.match(await page.locator('.legend').innerText(), /leaky/);
  await shoot(page, 'saved-graph');
  await go(page, {tab: 'refs'});
  await click(page, shown(page, '.balance .grid-row').nth(1));
  await page.keyboard.press('x');
  assert.equal(stateOf(page).exclude, undefined);
});

test('the verifier keeps the fatal finding, counts the rest, and names the process', async () => {
  const program = build(write('many.c', `#include <stdlib.h>\nint main(void) {
    char *volatile block = malloc(16);
    ${repeated(1200, () => 'free(block + 1);')}
    block[16] = 1; }`), '-w');
  pikes('verifier', '-o', 'many.pikes', '--', program);
  const {findings} = json('verifier', 'many.pikes');
  const served = await open(await serve('view', 'many.pikes'));
  await shoot(served, 'many-overview');
  assert.equal(await served.getByLabel('Errors').isVisible(), false);
  assert.match(await served.textContent('.headlines'), /1,025 verifier findings, and 176 more/);
  await go(served, {tab: 'verifier'});
  const [[kind, , , , process, time]] = await gridText(served);
  assert.match(kind, /overrun/);
  assert.equal(process, `many ${findings[0].pid}`);
  assert.match(time, /^\d\.\d+ s$/);
  assert.match(await textOf(served, '.facts'), new RegExp(`Process${process}Time${time}`));
  await shoot(served, 'many');
  await click(served, served.getByText('Show on the timeline'));
  assert.match(await served.textContent('.timeline-bar'), new RegExp(`Marked: ${time}`));

  const page = await openSaved(['many.pikes']);
  await go(page, {tab: 'verifier'});
  assert.equal((await gridText(page))[0][0], kind);
  assert.match(await textOf(page, '.notes'), new RegExp(`200 of ${grouped(findings.length)}`));
  assert.equal(await shown(page, '.detail :is(a, button)').count(), 0);
});

test('a crash is told, and a failed call has its error by name', async () => {
  const program = build(write('null.c',
    '#include <stdlib.h>\nint main(void) { *(char *volatile)malloc(9) = 0; }'));
  spawnSync(PIKES, ['verifier', '-o', 'null.pikes', '--checks=faults', '--fail-probability=1',
    '--module=null', '--', 'env', '-i', program], {cwd: SCRATCH});
  const page = await openSaved(['null.pikes']);
  await go(page, {tab: 'verifier', list: 'faults'});
  await shoot(page, 'crash');
  assert.match(await page.textContent('.verdict'), /signal 11/);
  assert.equal((await gridText(page))[0][3], 'ENOMEM');
});
