// A price as the fields of a form, and back. Whether it is a valid price is for the service to say.
import { instantOf, parseAmount, typedAmount, wallTime } from './format.js';
import { t } from './language.js';

/** @typedef {{amount: string, name: string, start: string, end: string, was?: Partial<Sale>}} Row */
/** @typedef {{regular_price: string, currency: string, sales: Row[], scheduled: Row[]}} Draft */

const PARTS = /** @type {const} */ (['regular_price', 'currency', 'sales', 'scheduled']);

/** @param {unknown} a @param {unknown} b */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @param {string} amount @param {Partial<Sale>} was @returns {Row} */
export const rowOf = (amount = '', was = {}) => ({
  amount: typedAmount(amount),
  name: was.name ?? '',
  start: was.starts_at ? wallTime(was.starts_at) : '',
  end: was.ends_at ? wallTime(was.ends_at) : '',
  was,
});

/** @param {Price | null} price @param {List} list @returns {Draft} */
export const draftOf = (price, list) => ({
  regular_price: typedAmount(price?.regular_price ?? ''),
  currency: price?.currency ?? list.currency ?? '',
  sales: price?.sales?.map((sale) => rowOf(sale.price, sale)) ?? [],
  scheduled: price?.scheduled?.map((next) => rowOf(next.regular_price, next)) ?? [],
});

/** Keeps what was typed, but for the parts that somebody else has changed. @param {Draft} mine @param {Draft} base @param {Draft} theirs */
export function rebased(mine, base, theirs) {
  if (base.currency !== theirs.currency) return theirs;
  const changed = PARTS.filter((part) => !same(base[part], theirs[part]));
  return { ...mine, ...Object.fromEntries(changed.map((part) => [part, theirs[part]])) };
}

/** @param {string} text */
export const amountFault = (text) =>
  parseAmount(text) === null
    ? t('Write a number such as {example}', { example: typedAmount('1299.50') })
    : '';

/** Other systems write the end of 9999 for "never", which is a year later east of UTC. @param {string} wall */
export const isPastYear9999 = (wall) => wall.indexOf('-') > 4;

/** @param {string} wall */
export const timeFault = (wall) =>
  wall && !isPastYear9999(wall) && !instantOf(wall) ? t('The clocks skip this time. Choose another.') : '';

/** @param {Draft} draft */
export const hasFaults = ({ regular_price, sales, scheduled }) =>
  Boolean(amountFault(regular_price)) ||
  [...sales, ...scheduled].some(
    (row) => amountFault(row.amount) || timeFault(row.start) || timeFault(row.end),
  );

/** A time that was left alone keeps its seconds. @param {string} wall @param {string | null} [was] */
const timeOf = (wall, was) => (was && wallTime(was) === wall ? was : instantOf(wall));

/** The fields of a write, for the parts that differ. @param {Draft} draft @param {Draft} base */
export function writeOf(draft, base) {
  const write = {
    regular_price: parseAmount(draft.regular_price),
    currency: draft.currency,
    sales: draft.sales.map(({ amount, name, start, end, was }) => ({
      name: name.trim() || null,
      price: parseAmount(amount),
      starts_at: timeOf(start, was?.starts_at),
      ends_at: timeOf(end, was?.ends_at),
    })),
    scheduled: draft.scheduled.map(({ amount, start, was }) => ({
      regular_price: parseAmount(amount),
      starts_at: timeOf(start, was?.starts_at),
    })),
  };
  const differing = PARTS.filter(
    (part) => draft.currency !== base.currency || !same(draft[part], base[part]),
  );
  return Object.fromEntries(differing.map((part) => [part, write[part]]));
}
