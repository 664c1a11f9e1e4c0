// The manifest editor.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {SCRATCH, afterTest, build, open, pikes, serve, settled, test} from './harness.mjs';

const MARKUP = '<img/src=x>"&amp;\'</script>';

async function press(page, name, role = 'button') {
  await page.getByRole(role, {name}).click();
  await settled(page);
}

async function type(page, label, text) {
  await page.getByLabel(label, {exact: true}).fill(text);
  await settled(page);
}

test('the editor keeps markup as text, places errors, undoes and saves', async () => {
  const page = await open(await serve('manifest', 'edit', 'marked.man'));
  await type(page, 'Name', MARKUP);
  const guid = await page.getByLabel('GUID').inputValue();
  await press(page, 'New GUID');
  assert.notEqual(await page.getByLabel('GUID').inputValue(), guid);
  await press(page, /^Events/, 'link');
  await type(page, 'Id', '2');
  await page.getByRole('grid').press('ArrowDown');
  await settled(page);
  assert.equal(await page.getByLabel('Id', {exact: true}).getAttribute('aria-invalid'), 'true');
  await page.keyboard.press('Control+z');
  await settled(page);
  assert.equal(await page.locator('[aria-invalid]').count(), 0);
  await press(page, 'Edit fields');
  await type(page, 'Name of field 2', MARKUP);
  await press(page, 'Move field 2 up');
  await page.reload();
  await settled(page);
  assert.equal(await page.textContent('#preview-message'), `Request 2 asks for sample ${MARKUP}`);
  assert.equal(await page.locator('img').count(), 0);
  assert.ok(!fs.existsSync(path.join(SCRATCH, 'marked.man')));
  await page.keyboard.press('Control+s');
  await settled(page);
  const checked = pikes('manifest', 'check', '--format', 'json', 'marked.man');
  const [provider] = JSON.parse(checked).providers;
  assert.deepEqual([provider.name, provider.events[0].fields[0].name], [MARKUP, MARKUP]);
});

function liveRow(page, text) {
  return page.locator('#live .grid-row', {hasText: text}).first().waitFor();
}

test('a new event appears live, and a running program takes a saved message', async () => {
  const page = await open(await serve('manifest', 'edit', 'fresh.man'));
  await press(page, /^Events/, 'link');
  await press(page, 'Add event');
  await press(page, 'New template');
  await press(page, 'Add field');
  await press(page, 'NewEvent', 'link');
  await type(page, 'Message', 'Count is ');
  await press(page, '%1 Field');
  assert.match(await page.textContent('#preview-call'), /^EventWriteNewEvent\(\s+UINT32 Field\);$/);
  await press(page, 'Send a sample and watch it');
  await liveRow(page, 'Count is 1');

  pikes('manifest', 'compile', 'fresh.man');
  const source = path.join(SCRATCH, 'fresh.c');
  fs.writeFileSync(source, `#include "fresh.h"
    #include <unistd.h>
    int main(void) { for (EventRegisterfresh();; usleep(50000)) EventWriteNewEvent(77); }`);
  const program = spawn(build(source));
  afterTest(() => program.kill());
  await liveRow(page, 'Count is 77');

  await page.getByRole('link', {name: 'Edit', exact: true}).click();
  await type(page, 'Message', 'Now %1!x!');
  await press(page, 'Live', 'link');
  await press(page, 'Save and watch');
  assert.match(await page.getByRole('alert').textContent(), /discards \d+ unsaved event/);
  await liveRow(page, 'Count is 77');
  await press(page, 'Discard and watch');
  await liveRow(page, 'Now 4d');

  await page.getByRole('link', {name: 'Edit', exact: true}).click();
  const before = await page.locator('.item-list .grid-row').count();
  // The second click of a double click comes after the list has changed.
  await press(page, 'Remove event');
  await page.getByRole('button', {name: 'Remove event'}).dispatchEvent('click', {detail: 2});
  await settled(page);
  assert.equal(await page.locator('.item-list .grid-row').count(), before - 1);
});
