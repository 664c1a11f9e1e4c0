// The timeline shows single waits, and leads from each to its waker.
import assert from 'node:assert/strict';
import {build, moveTo, open, pikes, record, serve, settled, test} from './harness.mjs';
import {shoot} from './panels.mjs';

test('a wait on the timeline leads along the chain of its wakers', async () => {
  const program = build('tests/programs/cpu/wakers.c');
  const trace = record('chain.pikes', '--waits', '--', program, 'chain');
  const [{pid, tid}] = JSON.parse(pikes('sql',
    'select pid, tid from waits where caller = \'ask\'', trace, '--format', 'json'));
  const page = await open(`${await serve('view', trace)}#tab=timeline`);
  const laneOf = (name) => page.locator('.lane.thread', {hasText: name});
  const marked = page.locator('.lane[aria-current]');

  /** Points along the lane until the tooltip has that text. */
  async function pointAt(lane, text) {
    const row = await lane.boundingBox();
    const picture = await page.locator('.lanes canvas').boundingBox();
    for (let step = 1; step < 100; step++) {
      await page.mouse.move(picture.x + picture.width * step / 100, row.y + row.height / 2);
      const said = await page.locator('.tooltip').textContent();
      if (said.includes(text)) return said;
    }
    return assert.fail(`no wait says ${text}`);
  }

  async function follow() {
    await page.mouse.down();
    await page.mouse.up();
    await settled(page);
  }

  assert.match(await pointAt(page.locator(`[data-lane="${pid}:${tid}"]`), 'in read from ask'),
    /Blocked in read from ask: .*Woken by server \(\d+\) from answer.*Then ready for/);
  await follow();
  assert.match(await marked.textContent(), /^server/);
  assert.match(await pointAt(laneOf('server'), 'in futex from take_lock'),
    /Woken by holder \(\d+\) from run_holder/);
  await shoot(page, 'single-waits');
  await follow();
  assert.match(await marked.textContent(), /^holder/);
  assert.doesNotMatch(await pointAt(laneOf('holder'), 'from sleep_with_lock'), /Click/);
  await moveTo(page, 'back');
  assert.match(await marked.textContent(), /^server/);
});

test('a lane shows a system call under its region, and each lane is a thread\'s', async () => {
  const program = build('examples/slow-lock/store.c');
  const trace = record('inner.pikes', '--syscalls', '--counter', 'page-faults', '--', program);
  const [{pid}] = JSON.parse(pikes('sql', 'select pid from regions', trace, '--format', 'json'));
  const page = await open(`${await serve('view', trace)}#tab=timeline`);
  const row = await page.locator(`[data-lane="${pid}:${pid}"]`).boundingBox();
  const picture = await page.locator('.lanes canvas').boundingBox();
  const said = [];
  for (let up = 7; up < 60; up += 14) {
    await page.mouse.move(picture.x + picture.width / 2, row.y + row.height - up);
    said.unshift(await page.locator('.tooltip').textContent());
  }
  assert.match(said.join(), /store.*Fetch: .*read: /);
  assert.doesNotMatch(await page.textContent('.lanes'), /unsampled/);
});
