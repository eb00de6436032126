import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import {
  api,
  audit,
  button,
  chooseFile,
  field,
  inDays,
  local,
  newList,
  see,
  setPrice,
  test,
  visit,
} from './support.js';

/** @param {import('./support.js').Page} page @param {boolean} inChinese */
async function auditEveryView(page, inChinese) {
  const list = await newList({ prior_price_days: 30 });
  const id = 'a-long-id-'.repeat(8);
  await setPrice(list, id, { price: '1299' });
  const sale = { name: 'spring', price: '999', ends_at: inDays(9) };
  const scheduled = [{ regular_price: '1399', starts_at: inDays(20) }];
  await api('PATCH', `/prices?list=${list}&batch=${list}`, { prices: [{ product_id: id, sale, scheduled }] });
  for (const [address, shown, english, chinese] of [
    [`prices?list=${list}`, 'table', 'On sale', '促销中'],
    [`product?id=${id}&list=${list}`, '.chart', 'Coming up', '即将生效'],
    [`product?id=${id}&list=${list}&edit=true`, '.chart', 'Scheduled prices', '添加定时调价'],
    ['activity', '.timeline', 'Running', '进行中'],
    [`batch?name=${list}`, 'table', 'Undo', '撤销'],
    ['lists', 'table', 'Add a list', '添加价目表'],
    [`lists?edit=${list}`, 'dialog', 'Delete this list', '删除此价目表'],
    ['health', 'table', 'Instances', '实例'],
    [`import?list=${list}`, '.drop', 'Drop a CSV file', '将 CSV 文件拖到此处'],
  ]) {
    await page.goto(`${local.url}/console/#/${address}`);
    await page.locator(shown).waitFor();
    await see(page, inChinese ? chinese : english);
    await audit(page);
  }
  await chooseFile(page, `sku,price\n${id},1400.00\n`);
  await page.locator('.histogram').waitFor();
  await page.locator('summary').first().click();
  await audit(page);
}

test('every view passes axe in English', (page) => auditEveryView(page, false));

test('every view passes axe in Chinese, at phone width', (page) => auditEveryView(page, true), {
  locale: 'zh-CN',
  viewport: { width: 360, height: 740 },
});

test('keeps the chosen language', async (page) => {
  await visit(page, 'lists');
  await field(page, 'Language · 语言').selectOption('zh-CN');
  await button(page, '添加价目表').waitFor();
  await page.reload();
  await button(page, '添加价目表').waitFor();
  assert.equal(await page.locator('html').getAttribute('lang'), 'zh-CN');
});

test('/ leads to the console, whose files are all served and stay under 200 KB', async (page) => {
  await page.goto(local.url);
  await field(page, 'Find a product').waitFor();
  const files = readdirSync(new URL('../../service/console', import.meta.url), {
    recursive: true,
    encoding: 'utf8',
  });
  let bytes = 0;
  for (const file of files.filter((name) => /\.(m?js|css|html|svg)$/.test(name))) {
    const response = await fetch(`${local.url}/console/${basename(file)}`);
    assert.equal(response.status, 200, file);
    bytes += (await response.arrayBuffer()).byteLength;
  }
  assert(bytes > 0 && bytes < 200_000, `${bytes} bytes`);
});
