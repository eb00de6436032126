// Finding a product by the start of its id.
import { useState } from 'preact/hooks';
import { address, amend, go, listOf } from './address.js';
import { get } from './api.js';
import { productLink } from './changes.js';
import { useExport } from './export.js';
import { dateTime, money } from './format.js';
import { useLoad, usePages } from './hooks.js';
import { t } from './language.js';
import { Badge, Dialog, Empty, Field, html, ListField, Page, submitting, table } from './parts.js';
import { Failure, whenLoaded } from './states.js';

/** What is charged, after the regular price if that is another. @param {Price} price */
export const charged = ({ price, regular_price, currency }) =>
  html`${price !== regular_price && html`<s>${money(regular_price, currency)}</s> `}<b>${money(price, currency)}</b>`;

/** @param {Price} price */
export function planBadges({ price, regular_price, sales, scheduled }) {
  const onSale = price !== regular_price;
  return [
    onSale && html`<${Badge} tone="good">${t('On sale')}<//>`,
    !onSale && Boolean(sales?.length) && html`<${Badge}>${t('Sale planned')}<//>`,
    Boolean(scheduled?.length) && html`<${Badge}>${t('Change scheduled')}<//>`,
  ].filter(Boolean);
}

/** @param {{status: Status, list: string, prefix: string}} props */
function NothingFound({ status, list, prefix }) {
  const others = useLoad(
    (signal) =>
      Promise.all(
        status.lists.map(async ({ name }) =>
          name !== list && (await get('/prices', { list: name, prefix, limit: 1 }, signal)).prices.length
            ? [name]
            : [],
        ),
      ),
    [list, prefix],
  );
  const mayWrite = status.caller.role !== 'read';
  return html`
    <${Empty} title=${prefix ? t('No id in this list starts with “{prefix}”', { prefix }) : t('This list has no prices yet')}>
      ${prefix && html`<p>${t('Check the spelling. Capital and small letters differ.')}</p>`}
      <div class="row">
        ${others.data?.flat().map((name) => html`<a class="button" href=${address('prices', { list: name, q: prefix })}>${t('See those in {list}', { list: name })}</a>`)}
        ${mayWrite && prefix && html`<a class="button" href=${address('product', { id: prefix, list, edit: true })}>${t('Add a price')}</a>`}
        ${mayWrite && !prefix && html`<a class="button" href=${address('import', { list })}>${t('Import a file')}</a>`}
      </div>
    <//>`;
}

/** @param {{list: string}} props */
function AddProduct({ list }) {
  const [id, setId] = useState('');
  const submit = () => {
    amend({ add: null });
    go('product', { id: id.trim(), list, edit: true });
  };
  return html`
    <${Dialog} title=${t('Add a price')} close=${() => amend({ add: null })} submit=${submit}
      actions=${html`<button class="primary">${t('Continue')}</button>`}>
      <${Field} label=${t('Product id')} required pattern=".*\\S.*" value=${id} set=${setId} />
    <//>`;
}

/** @param {ViewProps} props */
export function Prices({ status, query }) {
  const list = listOf({ status, query });
  const prefix = query.q ?? '';
  const found = usePages(() => '/prices', { list, prefix }, 'prices');
  const mayWrite = status.caller.role !== 'read';
  // Enter may come before the results do.
  const openFirst = async () => {
    const [first] = (await get('/prices', { list, prefix, limit: 1 }).catch(() => null))?.prices ?? [];
    if (first) go('product', { id: first.product_id, list });
  };
  const exported = useExport(list);
  const actions = html`
    ${exported.button}
    ${mayWrite && html`<button type="button" class="primary" onClick=${() => amend({ add: true })}>${t('Add a price')}</button>`}`;
  return html`
    <${Page} title=${t('Prices')} actions=${actions}>
      <form class="search" role="search" onSubmit=${submitting(openFirst)}>
        <${Field} quiet type="search" label=${t('Find a product')} placeholder=${t('Type the start of a product id')}
          autocapitalize="off" value=${prefix} set=${(/** @type {string} */ q) => amend({ q })} />
        <${ListField} quiet lists=${status.lists} value=${list} set=${(/** @type {string} */ name) => amend({ list: name })} />
      </form>
      <${Failure} error=${exported.error} />
      ${whenLoaded(found, ({ items, more }) =>
        items.length
          ? table({
              label: t('Prices'),
              rows: /** @type {Price[]} */ (items),
              more,
              columns: [
                { title: t('Product'), cell: productLink },
                { title: t('Price'), cell: charged, end: true },
                { title: t('Plan'), cell: planBadges },
                {
                  title: t('Last changed'),
                  cell: (price) => html`<time>${dateTime(price.updated_at)}</time>`,
                  end: true,
                },
              ],
            })
          : html`<${NothingFound} status=${status} list=${list} prefix=${prefix} />`,
      )}
      ${mayWrite && query.add && html`<${AddProduct} list=${list} />`}
    <//>`;
}
