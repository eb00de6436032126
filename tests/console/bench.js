// Times the search among a million products, from a keystroke to the frame that has its results.
import { execFileSync } from 'node:child_process';
import { browser, local, stopAll } from './support.js';

/** @param {number} number */
const idOf = (number) => `SKU-${String(number).padStart(7, '0')}`;

/** Runs in the page. @param {string} text @returns {Promise<number>} */
function timeKeystroke(text) {
  const input = /** @type {HTMLInputElement} */ (document.querySelector('[type=search]'));
  const results = /** @type {HTMLElement} */ (document.querySelector('[aria-busy]'));
  const start = performance.now();
  input.value = text;
  input.dispatchEvent(new Event('input'));
  return new Promise((resolve) =>
    new MutationObserver((_, observer) => {
      if (results.ariaBusy === 'true') return;
      observer.disconnect();
      requestAnimationFrame(() => resolve(performance.now() - start));
    }).observe(results, { attributes: true }),
  );
}

try {
  const rows = Array.from({ length: 1_000_000 }, (_, number) => `${idOf(number)},19.99\n`);
  execFileSync(`${process.env.PRICED_BINARY}`, ['import', '-', '--url', local.url], {
    input: `sku,price\n${rows.join('')}`,
    env: { XDG_STATE_HOME: local.data },
  });
  const page = await browser.newPage();
  await page.goto(local.url);
  await page.locator('table').waitFor();
  const times = [];
  for (let number = 7; number < rows.length; number += 40_009)
    for (let length = 4; length <= 11; length++)
      times.push(await page.evaluate(timeKeystroke, idOf(number).slice(0, length)));
  times.sort((a, b) => a - b);
  const [median, slowest] = [times[times.length >> 1], times[times.length - 1]].map(Math.round);
  console.log(`${times.length} keystrokes: median ${median} ms, slowest ${slowest} ms`);
} finally {
  await stopAll();
}
