// The recordings that the tests of events, findings and the saved page share.
import fs from 'node:fs';
import path from 'node:path';
import {BUILD, IN_FIREFOX, ROOT, SCRATCH, build, pikes, record, run, settled} from './harness.mjs';

export const MARKUP = '</script><!--<script>alert(1)</script>';

export function shop() {
  return build('tests/programs/viewer_events.c', '-D_GNU_SOURCE');
}

export function shopTrace() {
  return record('shop.pikes', '--stacks', '--on-full', 'wait', '--', shop(), '4000');
}

export function hello() {
  pikes('manifest', 'compile', `${ROOT}/examples/hello/hello.man`, '-o', SCRATCH);
  return build('examples/hello/hello.c', `-I${SCRATCH}`);
}

export function leakTrace() {
  return record('leaks.pikes', '--heap', '--', build('tests/programs/heap/planted.c', '-w'),
    'lists');
}

export function refsTrace() {
  const program = path.join(SCRATCH, 'counted-editor');
  if (!fs.existsSync(program)) {
    run('g++', '-g', `-I${ROOT}/include`, `${ROOT}/examples/refs/editor.cpp`, `-L${BUILD}`,
      `-Wl,-rpath,${BUILD}`, '-lpikes', '-o', program);
  }
  return record('refs.pikes', '--refs', '*', '--', program);
}

export function verifierTrace() {
  const trace = path.join(SCRATCH, 'verifier.pikes');
  if (!fs.existsSync(trace)) {
    const plugin = build('examples/plugin/notes.c', '-shared', '-fPIC');
    pikes('verifier', '-o', trace, '--', build('examples/plugin/host.c'), plugin, 'keep');
  }
  return trace;
}

export function dump(...words) {
  return pikes('dump', '--format', 'jsonl', ...words).split('\n').filter(Boolean).map(JSON.parse);
}

export function json(...words) {
  return JSON.parse(pikes(...words, '--format', 'json'));
}

export const grouped = (number) => number.toLocaleString('en-US');

/** What is in view of the tab that is shown. */
export const shown = (page, selector) => page.locator(`.panel:not([hidden]) ${selector}`);

export async function enter(page, label, text) {
  const box = shown(page, `input[aria-label="${label}"]`);
  await box.fill(text);
  await box.press('Enter');
  await settled(page);
}

export async function click(page, locator) {
  // Firefox's driver first scrolls an element to the middle, and a grid then draws other rows.
  if (IN_FIREFOX && await locator.evaluate((element) => Boolean(element.closest('.grid-row')))) {
    await locator.evaluate((element) => element.scrollIntoView({block: 'nearest'}));
    await settled(page);
    const {x, y, width, height} = await locator.boundingBox();
    await page.mouse.click(x + width / 2, y + height / 2);
  } else {
    await locator.click();
  }
  await settled(page);
}

/** Keeps a picture of the page if $PIKES_SHOTS names a folder. */
export async function shoot(page, name) {
  const folder = process.env.PIKES_SHOTS;
  if (folder) await page.screenshot({path: `${folder}/${name}.png`});
}
