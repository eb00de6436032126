import assert from 'node:assert/strict';
import {
  api,
  audit,
  button,
  eventually,
  field,
  inDays,
  newList,
  priceOf,
  see,
  setPrice,
  test,
  visit,
} from './support.js';

/** Opens the editor on a product `p` of a new list. @param {import('./support.js').Page} page @param {object} [price] */
async function edit(page, price) {
  const list = await newList();
  if (price) await setPrice(list, 'p', price);
  await visit(page, `product?id=p&list=${list}&edit=true`);
  await field(page, 'Regular price').waitFor();
  return list;
}

for (const [locale, typed, refused, meant] of [
  ['de-DE', '1.299,5', '12.99', '1299.50'],
  ['en-US', '999,999,999,999,999.99', '1,50', '999999999999999.99'],
  ['fr-FR', '1 299,07', '1.299', '1299.07'],
  ['en-IN', '12,34,567.10', '1e3', '1234567.10'],
])
  test(
    `takes an amount as ${locale} writes it, exactly`,
    async (page) => {
      const list = await edit(page);
      await field(page, 'Regular price').fill(refused);
      await button(page, 'Save').click();
      await see(page, 'Write a number such as');
      assert.equal(await priceOf(list, 'p'), null);
      await field(page, 'Regular price').fill(typed);
      await button(page, 'Save').click();
      await see(page, 'Saved.');
      assert.equal((await priceOf(list, 'p')).price, meant);
      const shown = page.locator('[aria-current=true] .figure');
      await eventually(async () => (await shown.innerText()).replace(/\D/g, ''), meant.replace('.', ''));
    },
    { locale },
  );

test('sets a sale and a schedule in the chosen time zone, and leaves the rest exact', async (page) => {
  const kept = { name: 'kept', price: '90.00', starts_at: null, ends_at: '2098-01-01T10:20:30.456Z' };
  const list = await edit(page, { regular_price: '100', sales: [kept] });
  await button(page, 'Close').click();
  await field(page, 'Time zone').selectOption('America/New_York');
  await button(page, `Edit in ${list}`).click();
  await see(page.getByRole('dialog'), 'Times are in America/New_York');
  await button(page, '+ Add a sale').click();
  await field(page, 'Sale price').nth(1).fill('79.9');
  await field(page, 'Starts').nth(1).fill('2097-03-10T02:30');
  await see(page, 'The clocks skip this time');
  await field(page, 'Starts').nth(1).fill('2097-03-10T01:30');
  await field(page, 'Ends').nth(1).fill('2097-03-10T03:30');
  await button(page, '+ Schedule a price').click();
  await field(page, 'New regular price').fill('110');
  await field(page, 'Starts').nth(2).fill('2097-07-01T00:00');
  await field(page, 'Reason').fill('Spring & more');
  await button(page, 'Save').click();
  await see(page.getByRole('table', { name: 'History' }), 'Spring & more');
  const { sales, scheduled } = await priceOf(list, 'p');
  assert.deepEqual(sales, [
    kept,
    { price: '79.90', starts_at: '2097-03-10T06:30:00.000Z', ends_at: '2097-03-10T07:30:00.000Z' },
  ]);
  assert.deepEqual(scheduled, [{ regular_price: '110.00', starts_at: '2097-07-01T04:00:00.000Z' }]);
});

test('shows a newer change and does not overwrite it', async (page) => {
  const list = await edit(page, { price: '100' });
  await field(page, 'Regular price').fill('105');
  await button(page, '+ Add a sale').click();
  await field(page, 'Sale price').fill('80');
  await setPrice(list, 'p', { price: '120' }, '&reason=Somebody+else');
  // The page behind the editor loads the newer price, and the editor must not adopt its version.
  await page.evaluate("dispatchEvent(new Event('online'))");
  await see(page.locator('a.card[aria-current=true]'), '€120.00');
  await button(page, 'Save').click();
  await see(page.getByRole('alert'), 'Somebody else');
  await see(page.getByRole('alert'), '€120.00');
  await audit(page);
  assert.equal((await priceOf(list, 'p')).price, '120.00');
  await button(page, 'Continue from the newer price').click();
  await button(page, 'Save').click();
  await see(page, 'Saved.');
  const saved = await priceOf(list, 'p');
  assert.deepEqual([saved.regular_price, saved.price], ['120.00', '80.00']);
});

test('a guard explains itself, and can be confirmed', async (page) => {
  const list = await edit(page, { price: '19.99' });
  await field(page, 'Regular price').fill('1999');
  await button(page, 'Save').click();
  await see(page.getByRole('alert'), 'over 5 times above or below');
  await see(page.getByRole('alert'), '€1,999.00');
  assert.equal((await priceOf(list, 'p')).price, '19.99');
  await button(page, 'Yes, save it').click();
  await see(page, 'Guard overridden');
  assert.equal((await priceOf(list, 'p')).price, '1999.00');
});

test("shows the service's refusal, and keeps what was typed", async (page) => {
  await edit(page, { price: '10' });
  await field(page, 'Regular price').fill('10.999');
  await button(page, 'Save').click();
  await see(page.getByRole('alert'), 'more decimals than the 2 of EUR');
  assert.equal(await field(page, 'Regular price').inputValue(), '10.999');
});

test('a save whose answer was lost can be sent again', async (page) => {
  const list = await edit(page, { price: '10' });
  await page.route(/batch=edit-/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await field(page, 'Regular price').fill('11');
  await button(page, 'Save').click();
  await see(page, 'This may have been done');
  await button(page, 'Save').click();
  await see(page, 'Saved.');
  assert.equal((await api('GET', `/products/p/price/history?list=${list}`)).changes.length, 2);
});

test('a sale that ends with the year 9999 does not stand in the way', async (page) => {
  await edit(page, { regular_price: '10', sales: [{ price: '9', ends_at: '9999-12-31T23:59:59Z' }] });
  await field(page, 'Sale price').fill('8');
  await button(page, 'Save').click();
  await see(page.locator('figcaption'), '€8.00');
});

test('removes a price, and undoes that', async (page) => {
  const list = await edit(page, { regular_price: '10', sale: { name: 'x', price: '9', ends_at: inDays(3) } });
  await button(page, 'Remove this price').click();
  await page.getByRole('link', { name: 'View or undo' }).click();
  assert.equal(await priceOf(list, 'p'), null);
  await button(page, 'Undo').click();
  await button(page.getByRole('dialog'), 'Undo').click();
  await see(page, '1 price put back.');
  assert.equal((await priceOf(list, 'p')).price, '9.00');
});

test('finds and edits a price by keyboard alone', async (page) => {
  const list = await newList();
  await setPrice(list, 'keys', { price: '10' });
  const focused = () => page.evaluate(() => document.activeElement?.textContent?.trim());
  await visit(page, `prices?list=${list}`);
  await page.locator('[type=search]:focus').waitFor();
  await page.keyboard.type('ke\n');
  await button(page, `Edit in ${list}`).waitFor();
  assert.equal(await focused(), 'keys');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.locator('dialog input:focus').waitFor();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  assert.equal(await focused(), `Edit in ${list}`);
  await page.keyboard.press('Enter');
  await page.locator('dialog input:focus').waitFor();
  await page.keyboard.type('12\n');
  await see(page, 'Saved.');
  assert.equal((await priceOf(list, 'keys')).price, '12.00');
});
