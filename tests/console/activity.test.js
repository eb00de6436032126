import assert from 'node:assert/strict';
import { api, button, field, inDays, newList, priceOf, see, setPrice, test, visit } from './support.js';

test('undoing a batch leaves later changes alone, unless told otherwise', async (page) => {
  const list = await newList();
  for (const id of 'ab') await setPrice(list, id, { price: '10' });
  const prices = [...'ab'].map((product_id) => ({ product_id, price: '20' }));
  await api('PATCH', `/prices?list=${list}&batch=doubled`, { prices });
  await setPrice(list, 'b', { price: '25' });
  const amounts = async () => [(await priceOf(list, 'a')).price, (await priceOf(list, 'b')).price];
  await visit(page, 'activity');
  await button(page.getByRole('row', { name: 'doubled' }), 'Undo').click();
  await button(page.getByRole('dialog'), 'Undo').click();
  await see(page, '1 changed again since');
  assert.deepEqual(await amounts(), ['10.00', '25.00']);
  await button(page, 'Undo those too').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  assert.deepEqual(await amounts(), ['10.00', '10.00']);
});

test('shows named sales on a timeline, and cancels one', async (page) => {
  const list = await newList();
  const sales = [
    { name: 'today', price: '9', ends_at: inDays(100) },
    { name: 'later', price: '8', starts_at: inDays(200), ends_at: inDays(300) },
  ];
  await setPrice(list, 'a', { regular_price: '10', sales });
  await visit(page, 'activity');
  const [today, later] = sales.map(({ name }) => page.locator('.timeline li', { hasText: name }));
  await see(today, 'Running');
  await see(later, 'Planned');
  const [first, second] = [await today.locator('i').boundingBox(), await later.locator('i').boundingBox()];
  assert(first && second && first.x + first.width < second.x);
  await button(today, 'Cancel sale').click();
  await button(page.getByRole('dialog'), 'Cancel sale').click();
  await today.waitFor({ state: 'detached' });
  const left = await priceOf(list, 'a');
  assert.deepEqual([left.price, left.sales.length], ['10.00', 1]);
});

test(
  'adds, changes and deletes a list',
  async (page) => {
    await visit(page, 'lists');
    await button(page, 'Add a list').click();
    await field(page, 'Name').fill('swiss');
    await field(page, 'Currency').fill('CHF');
    await field(page, 'Largest move').fill('1,5');
    await button(page, 'Save').click();
    const row = page.getByRole('row', { name: 'swiss' });
    await see(row, '1,5 times');
    await button(row, 'Edit').click();
    await field(page, 'Days for the prior price').fill('30');
    await field(page, 'Largest move').fill('');
    await api('PUT', '/lists/swiss', { private: true });
    await button(page, 'Save').click();
    await see(row, '30 days');
    const saved = await api('GET', '/lists/swiss');
    assert.deepEqual([saved.prior_price_days, saved.max_move, saved.private], [30, null, true]);
    await button(row, 'Edit').click();
    await button(page, 'Delete this list').click();
    await button(page, 'Yes, delete it').click();
    await see(page, 'The list was deleted.');
    assert.equal(await api('GET', '/lists/swiss'), null);
  },
  { locale: 'de-DE' },
);
