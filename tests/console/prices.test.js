import assert from 'node:assert/strict';
import {
  api,
  button,
  eventually,
  field,
  hold,
  inDays,
  newList,
  see,
  setPrice,
  test,
  visit,
} from './support.js';

/** @param {import('./support.js').Page} page */
const ids = (page) => page.locator('tbody .id').allInnerTexts();

test('finds products by the start of their id, through reload and Back', async (page) => {
  const list = await newList();
  const prices = Array.from({ length: 60 }, (_, n) => ({ product_id: `A${100 + n}`, price: '5' }));
  await api('PATCH', `/prices?list=${list}`, { prices: [...prices, { product_id: 'B1', price: '7' }] });
  await visit(page, `prices?list=${list}`);
  await button(page, 'Show more').click();
  await eventually(async () => (await ids(page)).length, 61);
  await field(page, 'Find a product').pressSequentially('A159');
  await eventually(() => ids(page), ['A159']);
  await page.reload();
  await page.getByRole('link', { name: 'A159' }).click();
  await see(page, `Price over time in ${list}`);
  await page.goBack();
  await eventually(() => ids(page), ['A159']);
  assert.equal(await field(page, 'Find a product').inputValue(), 'A159');
});

test('a slow search says so, and a later one replaces it', async (page) => {
  const list = await newList();
  await setPrice(list, 'Ax', { price: '1' });
  await setPrice(list, 'Ay', { price: '1' });
  const release = await hold(page, /prefix=A&/);
  await visit(page, `prices?list=${list}&q=A`);
  await see(page, 'taking longer than usual');
  await field(page, 'Find a product').fill('Ay');
  await eventually(() => ids(page), ['Ay']);
  release();
});

test('an empty list and a search without results say what to do', async (page) => {
  const [empty, other] = [await newList(), await newList()];
  await setPrice(other, 'elsewhere', { price: '1' });
  await visit(page, `prices?list=${empty}`);
  await page.getByRole('link', { name: 'Import a file' }).waitFor();
  await field(page, 'Find a product').fill('elsew');
  await see(page, 'No id in this list starts with “elsew”');
  await page.getByRole('link', { name: `See those in ${other}` }).click();
  await eventually(() => ids(page), ['elsewhere']);
});

test('shows a product in every list, over time, and who changed it', async (page) => {
  const de = await newList({ prior_price_days: 30 });
  const at = await newList({ fallback: de });
  await setPrice('default', 'coat', { price: '120' });
  await setPrice(de, 'coat', { price: '100' }, '&reason=Launch');
  await setPrice(de, 'coat', {
    sales: [{ name: 'winter', price: '80', ends_at: inDays(10) }],
    scheduled: [{ regular_price: '110', starts_at: inDays(5) }],
  });
  await visit(page, `product?id=coat&list=${de}`);
  await see(page.locator('a.card', { hasText: 'default' }), '$120.00');
  await see(page.locator('a.card[aria-current=true]'), 'Prior price €100.00');
  await see(page.locator('a.card', { hasText: `${at} · from ${de}` }), '€80.00');
  const coming = page.getByRole('table', { name: 'Coming up' }).locator('td:last-child');
  await eventually(() => coming.allInnerTexts(), ['€110.00 €80.00', '€110.00']);
  await see(page.getByRole('row', { name: 'Launch' }), 'local');

  const reading = page.locator('figcaption b');
  await see(reading, '€80.00');
  await page.locator('.chart svg').press('ArrowLeft');
  await see(reading, '€100.00');
  assert.equal(await page.locator('.chart path.prior').count(), 1);
});

test('says when it is offline, and recovers by itself', async (page) => {
  const list = await newList();
  await setPrice(list, 'lamp', { price: '1' });
  await setPrice(list, 'rug', { price: '1' });
  await visit(page, `prices?list=${list}`);
  await see(page, 'lamp');
  await page.context().setOffline(true);
  await field(page, 'Find a product').fill('r');
  await see(page, 'priced cannot be reached');
  assert.deepEqual(await ids(page), []);
  await page.context().setOffline(false);
  await eventually(() => ids(page), ['rug']);
});
