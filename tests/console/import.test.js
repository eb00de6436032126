import assert from 'node:assert/strict';
import {
  api,
  audit,
  button,
  chooseFile,
  eventually,
  newList,
  priceOf,
  see,
  setPrice,
  test,
  visit,
} from './support.js';

/** @typedef {import('./support.js').Page} Page */

/** Opens the import into a new list, in which a, b and c cost 100. @param {Page} page */
async function start(page) {
  const list = await newList();
  for (const id of 'abc') await setPrice(list, id, { price: '100' });
  await visit(page, `import?list=${list}`);
  return list;
}

/** @param {Page} page */
const counts = (page) => page.locator('.counts dd').allInnerTexts();

test('previews a dropped file, keeps it through a reload, applies it and undoes it', async (page) => {
  const list = await start(page);
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(
      new File(['Artikelnummer;Verkaufspreis\na;103,00\nb;70,00\nc;100,00\nGröße;5,00\ne;\n'], 'März.csv'),
    );
    return transfer;
  });
  await page.locator('.drop').dispatchEvent('drop', { dataTransfer });
  await eventually(() => counts(page), ['2', '1', '0', '1', '1']);
  await page.reload();
  await eventually(() => counts(page), ['2', '1', '0', '1', '1']);
  assert.deepEqual(await page.locator('tbody .id').allInnerTexts(), ['b', 'a', 'Größe']);
  assert.equal((await priceOf(list, 'b')).price, '100.00');

  await button(page, 'Apply 3 changes').click();
  await see(page, '3 changes applied.');
  assert.equal((await priceOf(list, 'b')).price, '70.00');
  await button(page, 'Undo').click();
  await button(page.getByRole('dialog'), 'Undo').click();
  await see(page, '3 prices put back.');
  assert.equal((await priceOf(list, 'b')).price, '100.00');
});

test('a guarded file is applied only once that is confirmed', async (page) => {
  const list = await start(page);
  await chooseFile(page, 'sku,price\na,10000.00\n');
  await see(page.getByRole('alert'), '1 price would move further than the limit.');
  assert(await button(page, 'Apply 1 change').isDisabled());
  await audit(page);
  await page.getByLabel('I have checked').check();
  await button(page, 'Apply 1 change').click();
  await see(page, '1 change applied.');
  assert.equal((await priceOf(list, 'a')).price, '10000.00');
});

test("shows an import's progress from its batch", async (page) => {
  const list = await start(page);
  await chooseFile(page, 'sku,price\na,101.00\nb,102.00\nc,103.00\n');
  // The import is held back, and a bulk write into its batch stands for its first part.
  await button(page, 'Apply 3 changes').waitFor();
  /** @type {import('playwright-core').Route[]} */
  const held = [];
  await page.route(/imports.*batch=/, (route) => held.push(route));
  await button(page, 'Apply 3 changes').click();
  await see(page, '0 of 3 written');
  await eventually(async () => held.length, 1);
  const batch = new URL(held[0].request().url()).searchParams.get('batch');
  await api('PATCH', `/prices?list=${list}&batch=${batch}`, { prices: [{ product_id: 'a', price: '101' }] });
  await see(page, '1 of 3 written');
  await held[0].continue();
  await see(page, '2 changes applied.');
});
