import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { listen } from './stack.js';
import {
  audit,
  button,
  chooseFile,
  field,
  guarded,
  local,
  newList,
  priceOf,
  see,
  setPrice,
  TOKENS,
  test,
  visit,
} from './support.js';

/** @typedef {import('./support.js').Page} Page */

/** @param {Page} page @param {string} address @param {string} token */
async function signIn(page, address, token) {
  await visit(page, address, guarded);
  await field(page, 'Token').fill(token);
  await page.keyboard.press('Enter');
}

test('asks for a token, keeps it out of addresses, and forgets it', async (page) => {
  /** @type {string[]} */
  const addresses = [];
  page.on('request', (request) => addresses.push(request.url()));
  await signIn(page, 'lists', 'not-a-token');
  await see(page, 'does not know that token');
  await audit(page);
  await field(page, 'Token').fill(TOKENS.admin);
  await page.keyboard.press('Enter');
  await see(page, 'wholesale');
  await page.reload();
  await button(page, 'Add a list').waitFor();
  const kept = JSON.stringify([addresses, page.url(), await page.context().storageState()]);
  assert(!kept.includes(TOKENS.admin));
  await button(page, 'Sign out').click();
  await field(page, 'Token').waitFor();
  assert.equal(await page.evaluate('sessionStorage.length'), 0);
});

test('a read token is offered no way to write', async (page) => {
  const prices = [{ product_id: 'seen', regular_price: '5', sale: { name: 'offer', price: '4' } }];
  await guarded.api('PATCH', '/prices?batch=first', { prices });
  await signIn(page, 'prices', TOKENS.read);
  await see(page, 'Read only');
  for (const [address, text] of [
    ['prices?add=true', 'seen'],
    ['product?id=seen&edit=true', 'first'],
    ['activity', 'offer'],
    ['activity', 'first'],
    ['batch?name=first', 'seen'],
    ['lists?edit=de', 'wholesale'],
    ['import', 'your token may not use it'],
  ]) {
    await visit(page, address, guarded);
    await see(page, text);
    const offered = page.locator('main button, [href="#/import"]').filter({ hasNotText: 'Export' });
    assert.deepEqual(await offered.allInnerTexts(), [], address);
  }
});

test('a token for one list sees and edits that list alone', async (page) => {
  await guarded.api('PUT', '/products/both/price?list=wholesale', { price: '3' });
  await signIn(page, 'product?id=both', TOKENS.write);
  await button(page, 'Set a price in de').click();
  await field(page, 'Regular price').fill('4');
  await button(page, 'Save').click();
  await see(page.getByRole('table', { name: 'History' }), 'anna');
  assert.equal(await page.locator('a.card').count(), 1);
  await visit(page, 'prices?list=wholesale', guarded);
  await see(page, 'You may not do this');
});

test('shows a store that goes down', async (page) => {
  await signIn(page, 'health', TOKENS.read);
  await see(page, 'Both stores are up.');
  await see(page.getByRole('table', { name: 'Instances' }), 'This one');
  const password = /requirepass (\w+)/.exec(readFileSync(`${guarded.data}/redis.conf`, 'utf8'))?.[1];
  // The tests that use this stack are over.
  execFileSync('redis-cli', ['-p', `${guarded.redisPort}`, 'CLIENT', 'PAUSE', '600000'], {
    env: { PATH: process.env.PATH, REDISCLI_AUTH: password },
  });
  await see(page.locator('.card', { hasText: 'Redis' }), /^Down$/);
  await see(page, 'A store is down');
});

for (const [where, host] of [
  ['another port', '127.0.0.1'],
  ['another site', '127.0.0.2'],
])
  test(`a page of ${where} can neither write, read nor frame the console`, async (page) => {
    const list = await newList();
    await setPrice(list, 'a', { price: '10' });
    const server = createServer((_, response) =>
      response.setHeader('Content-Type', 'text/html').end('<p>other</p>'),
    );
    const other = await page.context().newPage();
    try {
      await other.goto(`http://${host}:${await listen(server, host)}/`);
      const outcomes = await other.evaluate(
        async ([url, name]) => {
          const tries = [
            fetch(`${url}/imports?list=${name}`, {
              method: 'POST',
              mode: 'no-cors',
              body: 'sku,price\na,11.00\n',
            }),
            fetch(`${url}/products/a/price?list=${name}`, { method: 'PUT', body: '{"price":"12"}' }),
            fetch(`${url}/prices?list=${name}`),
          ];
          const frame = Object.assign(document.createElement('iframe'), { src: `${url}/console/` });
          await new Promise((loaded) => document.body.appendChild(frame).addEventListener('load', loaded));
          return Promise.all(
            tries.map((each) =>
              each.then(
                ({ type }) => type,
                () => 'refused',
              ),
            ),
          );
        },
        [local.url, list],
      );
      assert.deepEqual(outcomes.slice(1), ['refused', 'refused']);
      assert.equal(await other.frames()[1].locator('#app').count(), 0);
      assert.equal((await priceOf(list, 'a')).price, '10.00');
    } finally {
      await other.close();
      server.close();
    }
  });

test('ids, reasons and file contents stay text', async (page) => {
  const markup = '<img src=x onerror=alert(1)>/?#%2F&+{n}$&';
  const list = await newList();
  await setPrice(list, markup, { price: '10' }, `&reason=${encodeURIComponent(markup)}`);
  const expectText = async (/** @type {string} */ selector) => {
    await see(page.locator(selector), markup);
    assert.equal(await page.locator('main img').count(), 0);
  };
  await visit(page, `prices?list=${list}`);
  await page.getByRole('link', { name: markup }).click();
  await expectText('h1');
  await expectText('[aria-label=History]');
  await button(page, `Edit in ${list}`).click();
  await expectText('dialog');
  await visit(page, `import?list=${list}`);
  await chooseFile(page, `sku,price,${markup}\n${markup},11.00,x\n`, markup);
  for (const selector of ['.file', '.columns', 'table']) await expectText(selector);
});

test('the policy forbids markup from strings, and requests to other origins', async (page) => {
  const other = await page.context().newPage();
  await visit(other, 'prices');
  await assert.rejects(other.evaluate("document.body.innerHTML = '<b>x</b>'"), /TrustedHTML/);
  const stopped = await other.evaluate(() => {
    const violation = new Promise((resolve) =>
      addEventListener(
        'securitypolicyviolation',
        (event) => event.blockedURI.startsWith('http') && resolve(event.violatedDirective),
      ),
    );
    fetch(`http://localhost:${location.port}/healthz`).catch(() => {});
    return violation;
  });
  assert.equal(stopped, 'connect-src');
});
