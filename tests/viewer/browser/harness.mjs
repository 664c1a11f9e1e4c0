// What the browser tests share: one browser, a scratch folder, and ways to run the tool.
import assert from 'node:assert/strict';
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';

export const ROOT = path.resolve('.');
export const BUILD = path.resolve(process.env.PIKES_BUILD || 'build');
export const PIKES = path.join(BUILD, 'pikes');
export const SCRATCH = fs.mkdtempSync(path.join(os.tmpdir(), 'pikes-browser-'));

process.env.PIKES_RUNTIME_DIR = path.join(SCRATCH, '.runtime');
process.env.PIKES_DATA_DIR = path.join(SCRATCH, '.data');
process.env.TMPDIR = SCRATCH;
process.env.XDG_CONFIG_HOME = path.join(SCRATCH, '.config');
for (const name of ['PIKES_SESSION', 'DEBUGINFOD_URLS', '_NT_SYMBOL_PATH']) {
  delete process.env[name];
}

export const IN_FIREFOX = process.env.PIKES_BROWSER === 'firefox';
const cleanups = [];
let browser;

function loadPlaywright() {
  const folder = path.join(ROOT, 'build', IN_FIREFOX ? 'firefox' : 'playwright', '/');
  const found = run('find', folder, '-type', 'd', '-name', 'playwright-core').split('\n')[0];
  return createRequire(folder)(found);
}

/** Its background services and telemetry are off, and it looks up no names. */
const FIREFOX_SETTINGS = {
  'app.normandy.enabled': false,
  'app.update.enabled': false,
  'browser.region.update.enabled': false,
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'dom.events.testing.asyncClipboard': true,
  'dom.push.connection.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
};

export async function launch() {
  // The channel is Playwright's name for a stock Firefox, which it drives by WebDriver BiDi.
  browser = browser || await (IN_FIREFOX ?
    loadPlaywright().firefox.launch({channel: 'moz-firefox', executablePath: '/usr/bin/firefox-esr',
      firefoxUserPrefs: FIREFOX_SETTINGS, env: {...process.env, HOME: SCRATCH}}) :
    loadPlaywright().chromium.launch({executablePath: '/usr/bin/chromium', headless: false,
      args: ['--headless', '--disable-gpu']}));
  return browser;
}

/** Has `work` done when the current test ends, however it ends. */
export function afterTest(work) {
  cleanups.push(work);
}

export async function cleanUp() {
  const errors = [];
  while (cleanups.length) await Promise.resolve().then(cleanups.pop()).catch((e) => errors.push(e));
  if (errors.length) throw errors[0];
}

export async function finish() {
  try {
    await cleanUp();
  } finally {
    if (browser) await browser.close();
    fs.rmSync(SCRATCH, {recursive: true, force: true});
  }
}

export class Skip extends Error {}

/** A file of the corpus beside the checkout. Skips the test if it is not there. */
export function corpus(name) {
  const file = path.join(ROOT, '..', 'shared', 'corpus', name);
  if (!fs.existsSync(file)) throw new Skip('the corpus is not beside this checkout');
  return file;
}

/** Runs a command in SCRATCH and gives its output. Status 3, a defect found, is no failure. */
export function run(command, ...words) {
  try {
    return execFileSync(command, words,
      {cwd: SCRATCH, encoding: 'utf8', stdio: 'pipe', timeout: 120e3, maxBuffer: 1 << 28});
  } catch (error) {
    if (error.status !== 3) throw error;
    return error.stdout;
  }
}

export function pikes(...words) {
  return run(PIKES, ...words);
}

export function report(...words) {
  return JSON.parse(pikes('report', '--format', 'json', ...words));
}

/** Compiles a C file, named from the checkout's root, into a folder of SCRATCH, once. */
export function build(source, ...flags) {
  const folder = path.join(SCRATCH, `built-${path.basename(path.dirname(source))}`);
  const program = path.join(folder, path.basename(source, '.c'));
  if (!fs.existsSync(program)) {
    fs.mkdirSync(folder, {recursive: true});
    run('gcc', '-g', '-pthread', `-I${ROOT}/include`, path.resolve(ROOT, source), ...flags,
      `-L${BUILD}`, `-Wl,-rpath,${BUILD}`, '-lpikes', '-o', program);
  }
  return program;
}

/** record('a.pikes', '--cpu', '--', program) records into SCRATCH, once. */
export function record(name, ...words) {
  const trace = path.join(SCRATCH, name);
  if (!fs.existsSync(trace)) pikes('record', '-o', trace, ...words);
  return trace;
}

/** serve('view', trace) starts the tool until the test ends, and gives its address. */
export async function serve(...words) {
  const dashes = words.includes('--') ? words.indexOf('--') : words.length;
  const child = spawn(PIKES, [...words.slice(0, dashes), '--no-open', ...words.slice(dashes)],
    {cwd: SCRATCH, stdio: ['ignore', 'pipe', 'pipe']});
  let errors = '';
  child.stderr.on('data', (data) => errors += data);
  const ended = once(child, 'exit');
  afterTest(async () => {
    child.kill();
    assert.ok([0, 3].includes((await ended)[0]), errors);
  });
  for await (const line of readline.createInterface(child.stdout)) {
    if (line.startsWith('http://')) return line;
  }
  throw new Error(`pikes printed no address: ${errors}`);
}

/** Waits until the page has every answer that it asked for, and has drawn them. */
export function settled(page) {
  return page.evaluate(async () => {
    const deadline = Date.now() + 100e3;
    for (let calmFrames = 0; calmFrames < 2;) {
      await new Promise(requestAnimationFrame);
      calmFrames = document.body.getAttribute('aria-busy') === 'false' ? calmFrames + 1 : 0;
      if (Date.now() > deadline) throw new Error('the page stayed busy');
    }
  });
}

/** A page of 1280×720. The test fails if it throws, or breaks the content security policy. */
export async function newPage(options = {}) {
  const context = await (await launch()).newContext(
    {viewport: {width: 1280, height: 720}, ...options, ...IN_FIREFOX && {permissions: []}});
  // A loaded machine is slow, but no test waits for a time.
  context.setDefaultTimeout(100e3);
  const page = await context.newPage();
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.stack));
  page.on('console', (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) problems.push(message.text());
  });
  afterTest(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  return page;
}

/** Changes the address after its #, or goes back, and waits until the page has followed. */
export async function moveTo(page, hash) {
  await page.evaluate((wanted) => new Promise((resolve) => {
    addEventListener('popstate', () => resolve(), {once: true});
    if (wanted === 'back') history.back();
    else if (location.hash === wanted) resolve();
    else location.hash = wanted;
  }), hash);
  await settled(page);
}

export async function open(address, options = {}) {
  const page = await newPage(options);
  await page.goto(address);
  await settled(page);
  return page;
}

/** The text of each cell in view, by row, of the grids under `selector`. */
export function gridText(page, selector = '.panel:not([hidden])') {
  return page.locator(`${selector} .grid-row`).evaluateAll((rows) =>
    rows.map((row) => [...row.children].map((cell) => cell.textContent)));
}

export const tests = [];

export function test(name, body) {
  tests.push({name, body});
}
