// The grid of events and its detail pane, against `pikes dump`.
import assert from 'node:assert/strict';
import {corpus, gridText, moveTo, open, record, serve, settled, test} from './harness.mjs';
import {MARKUP, click, dump, enter, grouped, hello, shoot, shopTrace, shown} from './panels.mjs';

const count = (page) => shown(page, '.count').textContent();
const fields = (page) => shown(page, '.fields tbody tr').evaluateAll((rows) =>
  rows.map((row) => [...row.children].map((cell) => cell.textContent)));

test('events scroll, filter and follow the selection as dump has them', async () => {
  const trace = shopTrace();
  const all = dump(trace);
  const address = await serve('view', trace);
  const page = await open(`${address}#tab=events`);
  assert.equal(await count(page), `${grouped(all.length)} events`);

  await shown(page, '.grid').press('End');
  await settled(page);
  assert.deepEqual((await gridText(page)).pop().slice(2),
    ['<b>Shop</b>', '</script><img src=x>', `<u>why="${MARKUP}"`]);
  assert.deepEqual(await fields(page), [['<u>why', 'AnsiString', MARKUP]]);
  assert.equal(await page.locator('main :is(b, i, u, img, script)').count(), 0);
  assert.equal(await shown(page, '.stack .name').first().textContent(),
    all.at(-1).stack[0].function);

  const where = 'fields.status >= 500';
  await enter(page, 'Filter', where);
  assert.equal(await count(page), '400 of 12,001 events');
  await click(page, shown(page, '.grid-row').nth(3));
  assert.deepEqual(await shown(page, '.activity button > :nth-child(2)').allTextContents(),
    ['Request Start', 'Served', 'Request Stop']);
  await shoot(page, 'events');
  await page.reload();
  await settled(page);
  assert.equal(await shown(page, '[aria-selected="true"]').getAttribute('aria-rowindex'), '4');

  await enter(page, 'Filter', 'message == "é" && levle > 2');
  assert.equal(await shown(page, '.filter-problem code').evaluate((code) =>
    code.firstChild.textContent), 'message == "é" && ');
  assert.equal(await count(page), '400 of 12,001 events');
  await shoot(page, 'events-error');

  const timeOf = async (number) =>
    (await (await fetch(`${address}api/event?number=${number}`)).json()).time;
  const [from, to] = [await timeOf(3000), await timeOf(9000)];
  await moveTo(page, `#${new URLSearchParams({tab: 'events', filter: where, from, to})}`);
  const inRange = dump(trace, '--where', where, '--from', `${from}ns`, '--to', `${to}ns`);
  assert.equal(await count(page), `${inRange.length} of 12,001 events`);

  await moveTo(page, `#tab=events&hide=${all[0].pid}:${all[0].tid}`);
  assert.equal(await count(page), '1 of 12,001 events');
});

test('an event shows its message, and each field with its type and label', async () => {
  const trace = record('hello.pikes', '--', hello());
  const page = await open(`${await serve('view', trace)}#tab=events&event=2&theme=dark`);
  const event = dump(trace)[2];
  assert.equal(await shown(page, '.message').textContent(), event.message);
  assert.deepEqual((await fields(page)).map(([name, , value, label]) => [name, value, label]),
    Object.entries(event.fields)
      .map(([name, value]) => [name, `${value}`, event.labels[name] || '']));
  await shoot(page, 'events-dark');
  await click(page, shown(page, '.fields button').nth(1));
  assert.equal(await count(page), '1 of 4 events');
});

test('the events of a Windows trace are those of dump', async () => {
  const trace = corpus('etl/net.4.5.2.x64.etl');
  const filter = 'event ~ "*GC*"';
  const page =
    await open(`${await serve('view', trace)}#tab=events&filter=${encodeURIComponent(filter)}`);
  assert.match(await count(page),
    new RegExp(`^${grouped(dump(trace, '--where', filter).length)} of`));
  await click(page, shown(page, '.grid-row').nth(5));
  await shoot(page, 'events-etl');
});
