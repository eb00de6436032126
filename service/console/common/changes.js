// How a price went from one state to another, and who made it so.
import { address } from './address.js';
import { dateTime, money, percent, period } from './format.js';
import { t } from './language.js';
import { Badge, html } from './parts.js';

/** @param {{product_id: string, list: string}} product */
export const productLink = ({ product_id, list }) =>
  html`<a class="id" href=${address('product', { id: product_id, list })}>${product_id}</a>`;

/** @param {string} name */
export const batchLink = (name) => html`<a href=${address('batch', { name })}>${name}</a>`;

/** A line of text for each sale and each scheduled price. @param {Price | null} price */
function planLines(price) {
  if (!price) return [];
  const { sales = [], scheduled = [], currency } = price;
  return [
    ...sales.map(
      (sale) => `${t('Sale')} ${sale.name ?? ''} ${money(sale.price, currency)} · ${period(sale)}`,
    ),
    ...scheduled.map(
      (next) => `${t('Scheduled')} ${money(next.regular_price, currency)} · ${dateTime(next.starts_at)}`,
    ),
  ];
}

/** @param {Price} before @param {Price} after @param {'price' | 'regular_price' | 'prior_price'} field */
function amountMove(before, after, field) {
  const [from, to] = [before[field], after[field]];
  const comparable = before.currency === after.currency;
  if (from === to && comparable) return null;
  // This number is only shown.
  const move = comparable && to ? Number(to) / Number(from) - 1 : Number.NaN;
  return html`
    <span class="muted">${from ? money(from, before.currency) : '–'} → </span>
    <b>${to ? money(to, after.currency) : '–'}</b>
    ${Number.isFinite(move) && html` <span class="move ${move > 0 ? 'up' : 'down'}">${percent(move)}</span>`}`;
}

/** @param {Move} move */
export function difference({ old: before, new: after, source }) {
  if (!after)
    return html`<${Badge} tone="bad">${t('Removed')}<//> ${before && html`<s>${money(before.price, before.currency)}</s>`}`;
  if (before && source === 'prior')
    return html`${t('Prior price')} ${amountMove(before, after, 'prior_price')}`;
  const onSale = [before, after].some((price) => price?.price !== price?.regular_price);
  const regular = before && onSale && amountMove(before, after, 'regular_price');
  const [had, has] = [planLines(before), planLines(after)];
  /** @param {string[]} lines @param {string[]} others */
  const only = (lines, others) => lines.filter((line) => !others.includes(line));
  return html`
    ${
      before
        ? amountMove(before, after, 'price')
        : html`<${Badge} tone="good">${t('New')}<//> <b>${money(after.price, after.currency)}</b>`
    }
    ${regular && html`<div>${t('Regular price')} ${regular}</div>`}
    ${only(had, has).map((line) => html`<small>− <del>${line}</del></small>`)}
    ${only(has, had).map((line) => html`<small>+ ${line}</small>`)}`;
}

/** @param {Change} change */
export function author({ source, actor }) {
  if (source === 'schedule') return t('As planned');
  if (source === 'outside') return t('Edited in SQL');
  return source === 'revert' ? t('Undone by {name}', { name: actor }) : actor || 'priced';
}
