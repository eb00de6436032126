import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import {
  api,
  audit,
  button,
  chooseFile,
  eventually,
  field,
  inDays,
  local,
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
  assert.equal(await field(page, 'Verkaufspreis').inputValue(), 'price_column');
  assert.deepEqual(await page.locator('tbody .id').allInnerTexts(), ['b', 'a', 'Größe']);
  assert.deepEqual(await page.locator('.histogram li:has(i) small').allInnerTexts(), [
    '-50% … -20%',
    '0% … +5%',
  ]);
  assert.equal((await priceOf(list, 'b')).price, '100.00');

  await button(page, 'Apply 3 changes').click();
  await see(page, '3 changes applied.');
  assert.equal((await priceOf(list, 'b')).price, '70.00');
  await button(page, 'Undo').click();
  await button(page.getByRole('dialog'), 'Undo').click();
  await see(page, '3 prices put back.');
  assert.equal((await priceOf(list, 'b')).price, '100.00');
});

for (const { doubt, file, question, answer, price } of [
  {
    doubt: 'two price columns',
    file: 'sku,Price,Preis\na,101.00,102.00\n',
    question: 'Regular price: which column is it?',
    answer: 'Preis',
    price: '102.00',
  },
  {
    doubt: 'unknown headings',
    file: 'Tuote,Price\na,101.00\n',
    question: 'Product id: which column is it?',
    answer: 'Tuote',
    price: '101.00',
  },
  {
    doubt: 'other amounts',
    file: 'sku,Price,Member price\na,100.00,90.00\n',
    question: 'What is in the column “Member price”?',
    answer: 'Sale price',
    price: '90.00',
  },
  {
    doubt: 'a sale price of 0',
    file: 'sku,Price,Sale price\na,101.00,0\n',
    question: 'A sale price of 0',
    answer: 'Means no sale',
    price: '101.00',
  },
  {
    doubt: 'a decimal mark',
    file: 'sku;Price\na;101,000\n',
    question: 'Decimal mark',
    answer: 'Comma, as in 1.299,50',
    price: '101.00',
  },
  {
    doubt: 'the order of dates',
    file: 'sku,Price,Sale price,sale_ends_at\na,100.00,90.00,01/02/2097\n',
    question: 'Order of dates',
    answer: 'Day first',
    price: '90.00',
  },
])
  test(`settles ${doubt} by a choice`, async (page) => {
    const list = await start(page);
    await chooseFile(page, file);
    const asked = page.getByRole('alert').filter({ hasText: question });
    assert.doesNotMatch(await asked.innerText(), /--/);
    await button(asked, answer).click();
    await button(page, 'Apply 1 change').click();
    await see(page, '1 change applied.');
    assert.equal((await priceOf(list, 'a')).price, price);
  });

test('asks for the encoding, and names bad rows, which can be skipped', async (page) => {
  const list = await start(page);
  await chooseFile(page, Buffer.from('sku,price\nGröße,5.00\nb,lots\nc,101.00\n', 'latin1'));
  await see(page, 'Line 3');
  await audit(page);
  await button(page, 'Western (windows-1252)').click();
  await page.getByText('leaves this open').waitFor({ state: 'detached' });
  await button(page, 'Skip bad rows').click();
  await button(page, 'Apply 2 changes').click();
  await see(page, '2 changes applied.');
  assert.equal((await priceOf(list, 'Größe')).price, '5.00');
});

test('asks only for the encoding while the headings cannot be read', async (page) => {
  await start(page);
  // 商品编码,销售价
  await chooseFile(
    page,
    Buffer.concat([Buffer.from('c9ccc6b7b1e0c2eb2ccffacadbbcdb', 'hex'), Buffer.from('\na,101.00\n')]),
  );
  await button(page, 'Chinese (GB18030)').waitFor();
  assert.equal(await page.getByRole('alert').count(), 1);
  await button(page, 'Chinese (GB18030)').click();
  assert.equal(await field(page, '销售价').inputValue(), 'price_column');
});

test('reads a file without headings from its first row', async (page) => {
  await start(page);
  await chooseFile(page, 'a,101.00\nb,102.00\n');
  await button(page, 'The file has no headings').first().click();
  await button(page.getByRole('alert').filter({ hasText: 'Product id' }), '1 (a)').click();
  await eventually(() => page.getByRole('alert').count(), 1);
  await button(page, '2 (101.00)').click();
  await eventually(() => counts(page), ['2', '0', '0', '0', '0']);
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

test('exports the file of `priced export`, which imports as no change', async (page) => {
  const list = await newList();
  const prices = Array.from({ length: 1000 }, (_, n) => ({ product_id: `p${n}`, price: '5' }));
  await api('PATCH', `/prices?list=${list}`, { prices });
  for (const id of ['=1+1', '007', 'a,"b"', '商品'])
    await setPrice(list, id, {
      regular_price: '10',
      sale: { name: '-x', price: '9', ends_at: inDays(3) },
      scheduled: [{ regular_price: '11', starts_at: inDays(5) }],
    });
  await visit(page, `prices?list=${list}`);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Export this list').click(),
  ]);
  const file = readFileSync(await download.path(), 'utf8');
  const command = ['export', '--list', list, '--url', local.url];
  assert.equal(file, execFileSync(`${process.env.PRICED_BINARY}`, command, { encoding: 'utf8', env: {} }));
  assert.match(file, /^'=1\+1,/m);
  await visit(page, `import?list=${list}`);
  await chooseFile(page, file);
  await see(page, 'There is nothing to apply.');
  assert.deepEqual(await counts(page), ['0', '0', '0', '1,004', '0']);
});
