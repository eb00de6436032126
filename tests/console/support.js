// What the tests share: Chromium, a service without tokens and one with them, and ways to wait.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { startStack } from './stack.js';

/** @typedef {import('playwright-core').Page} Page */
/** @typedef {import('playwright-core').Locator} Locator */
/** @typedef {import('playwright-core').BrowserContextOptions} Options */

const tool = createRequire(new URL('../../build/console/', import.meta.url));
const PATIENCE_MS = 60_000;
export const DAY = 86_400_000;
export const TOKENS = {
  admin: 'admin-0123456789abcdef',
  write: 'write-0123456789abcdef',
  read: 'read-0123456789abcdef',
};

export const [local, guarded, browser] = await Promise.all([
  startStack({}),
  startStack(
    {
      PRICED_LISTS: 'de:EUR,wholesale:USD',
      PRICED_TOKENS: `root:admin:${TOKENS.admin},anna:write@de:${TOKENS.write},audit:read:${TOKENS.read}`,
    },
    TOKENS.admin,
  ),
  /** @type {import('playwright-core')} */ (tool('playwright-core')).chromium.launch({
    executablePath: execSync('command -v chromium', { encoding: 'utf8' }).trim(),
    args: ['--disable-gpu', '--disable-quic'],
  }),
]);
export const { api } = local;
export const stopAll = () => browser.close().then(() => Promise.all([local.stop(), guarded.stop()]));

/**
 * A test with a fresh browser profile. It also fails on an error in the page's code, on anything that the
 * content security policy had to stop, and on a request that leaves the machine.
 * @param {string} name @param {(page: Page) => Promise<void>} body @param {Options} options
 */
export function test(name, body, options = {}) {
  it(name, { timeout: 5 * PATIENCE_MS }, async () => {
    const context = await browser.newContext({ locale: 'en-US', timezoneId: 'Europe/Berlin', ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    page.on('pageerror', (error) => faults.push(`${error.stack}`));
    page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on(
      'request',
      (sent) => /^(http:\/\/127\.0\.0\.1:|blob:|data:)/.test(sent.url()) || faults.push(sent.url()),
    );
    try {
      await body(page);
    } catch (error) {
      console.error(faults, await page.locator('body').innerText().catch(String));
      throw error;
    } finally {
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

/** Loads a view afresh. @param {Page} page @param {string} address */
export async function visit(page, address, stack = local) {
  await page.goto('about:blank');
  await page.goto(`${stack.url}/console/#/${address}`);
}

/** @param {Page | Locator} within @param {string | RegExp} text */
export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** @param {Page | Locator} within @param {string} name */
export const button = (within, name) => within.getByRole('button', { name, exact: true });

/** @param {Page | Locator} within @param {string} label */
export const field = (within, label) => within.getByLabel(label, { exact: true });

/** Waits until `read` gives `expected`. @param {() => Promise<unknown>} read @param {unknown} expected */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; ) {
    if (isDeepStrictEqual(await read(), expected)) return;
    await new Promise((resume) => setTimeout(resume, 50));
  }
  assert.deepEqual(await read(), expected);
}

/** Holds the page's matching requests back until the returned function is called. @param {Page} page @param {RegExp} pattern */
export async function hold(page, pattern) {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = () => resolve(null);
  });
  await page.route(pattern, (route) => released.then(() => route.continue()).catch(() => {}));
  return release;
}

let lists = 0;

/** A list for one test alone. @param {object} settings */
export async function newList(settings = {}) {
  const name = `list${++lists}`;
  await api('PUT', `/lists/${name}`, { currency: 'EUR', ...settings });
  return name;
}

/** @param {string} list @param {string} id @param {object} body */
export const setPrice = (list, id, body, more = '') =>
  api('PUT', `/products/${encodeURIComponent(id)}/price?list=${list}${more}`, body);

/** @param {string} list @param {string} id */
export const priceOf = (list, id) =>
  api('GET', `/products/${encodeURIComponent(id)}/price?list=${list}&sales=true`);

/** @param {number} days */
export const inDays = (days) => new Date(Date.now() + days * DAY).toISOString();

/** @param {Page} page @param {string | Buffer} content */
export const chooseFile = (page, content, name = 'prices.csv') =>
  page.locator('[type=file]').setInputFiles({ name, mimeType: 'text/csv', buffer: Buffer.from(content) });

/** Checks the page with axe-core in light and in dark, and that it is no wider than the window. @param {Page} page */
export async function audit(page) {
  await page.evaluate(`window.axe || (() => { ${tool('axe-core').source} })()`);
  for (const colorScheme of /** @type {const} */ (['light', 'dark'])) {
    await page.emulateMedia({ colorScheme });
    await page.locator('.waiting, [aria-busy=true]').first().waitFor({ state: 'detached' });
    /** @type {import('axe-core').Result[]} */
    const violations = await page.evaluate(
      "axe.run({ preload: false, resultTypes: ['violations'] }).then((result) => result.violations)",
    );
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
    assert.deepEqual(found, [], `${page.url()} in ${colorScheme}: ${found}`);
  }
  const overflowing = await page.$$eval(
    'html, dialog',
    (all) => all.filter((each) => each.scrollWidth > each.clientWidth).length,
  );
  assert.equal(overflowing, 0, `${page.url()} scrolls sideways`);
}
