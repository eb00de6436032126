// One product: its price in every list, over time, and who changed it.
import { address, amend, listOf } from './address.js';
import { get, getPrice, pricePath } from './api.js';
import { author, batchLink, difference } from './changes.js';
import { Chart } from './chart.js';
import { Edit } from './edit.js';
import { DAY, dateTime, money } from './format.js';
import { useLoad, usePages } from './hooks.js';
import { t, zone } from './language.js';
import { Badge, Empty, Field, html, Page, Section, table } from './parts.js';
import { charged, planBadges } from './prices.js';
import { whenLoaded } from './states.js';

/** @typedef {import('./chart.js').Point} Point */

const RANGES = /** @type {const} */ ({
  7: 'Within a week',
  90: 'Within 3 months',
  366: 'Within a year',
  36500: 'All time',
});

/**
 * The service works out every amount: the past ones in the history, and the future ones with `at`.
 * @param {string} id @param {string} list @param {Price | null} price @param {AbortSignal} signal
 * @returns {Promise<{past: Point[], future: Point[]}>}
 */
async function loadPoints(id, list, price, signal) {
  const planned = [
    ...(price?.sales ?? []).flatMap((sale) => [sale.starts_at, sale.ends_at]),
    ...(price?.scheduled ?? []).map((next) => next.starts_at),
  ];
  const times = [...new Set(planned)].flatMap((at) => (at && Date.parse(at) > Date.now() ? [at] : [])).sort();
  const [history, ...future] = await Promise.all([
    get(`${pricePath(id)}/history`, { list, limit: 1000 }, signal),
    ...times.map(async (at) => ({ at: Date.parse(at), price: await getPrice(id, { list, at }, signal) })),
  ]);
  /** @type {Point[]} */
  const past = history.changes.map((/** @type {Change} */ change) => ({
    at: Date.parse(change.changed_at),
    price: change.new,
  }));
  // All of its changes may have been pruned.
  if (!past.length && price) past.push({ at: Date.parse(price.updated_at), price });
  return { past: past.reverse(), future };
}

/** What starts and ends at a planned time. @param {Price} price @param {number} at */
function events({ sales = [], scheduled = [] }, at) {
  /** @param {string | null} time */
  const then = (time) => time && Date.parse(time) === at;
  return [
    ...sales
      .filter((sale) => then(sale.ends_at))
      .map((sale) => t('Sale {name} ends', { name: sale.name ?? '' })),
    ...sales
      .filter((sale) => then(sale.starts_at))
      .map((sale) => t('Sale {name} starts', { name: sale.name ?? '' })),
    ...scheduled.filter((next) => then(next.starts_at)).map(() => t('New regular price')),
  ].join(' · ');
}

/** @param {{id: string, list: string, price: Price | null, days: string}} props */
function OverTime({ id, list, price, days }) {
  const points = useLoad((signal) => loadPoints(id, list, price, signal), [list, price?.version]);
  const ranges = Object.entries(RANGES).map(([value, text]) => [value, t(text)]);
  const range = html`<${Field} quiet label=${t('Period')} options=${ranges} value=${days}
    set=${(/** @type {string} */ value) => amend({ days: value })} />`;
  return whenLoaded(
    points,
    ({ past, future }) =>
      past.length > 0 &&
      html`
        <${Section} title=${t('Price over time in {list}', { list })} actions=${range}>
          <${Chart} points=${[...past, ...future]} reach=${Number(days) * DAY} prior=${price?.prior_price} />
        <//>
        ${
          price &&
          future.length > 0 &&
          html`<${Section} title=${t('Coming up')}>${table({
            label: t('Coming up'),
            rows: future,
            columns: [
              { title: t('When'), cell: ({ at }) => html`<time>${dateTime(at)}</time>` },
              { title: t('Change'), cell: ({ at }) => events(price, at) },
              { title: t('Price'), cell: (point) => point.price && charged(point.price), end: true },
            ],
          })}<//>`
        }`,
  );
}

/** @param {{id: string, list: string}} props */
function History({ id, list }) {
  const history = usePages(() => `${pricePath(id)}/history`, { list }, 'changes');
  /** @param {Change} change */
  const why = ({ reason, forced, batch }) =>
    html`${reason} ${forced && html`<${Badge} tone="warning">${t('Guard overridden')}<//>`}${batch && html`<small>${batchLink(batch)}</small>`}`;
  return html`
    <${Section} title=${t('History')} actions=${html`<small>${t('Times are in {zone}', { zone: zone() })}</small>`}>
      ${whenLoaded(history, ({ items, more }) =>
        items.length
          ? table({
              label: t('History'),
              rows: /** @type {Change[]} */ (items),
              more,
              columns: [
                { title: t('When'), cell: (change) => html`<time>${dateTime(change.changed_at)}</time>` },
                { title: t('Change'), cell: difference },
                { title: t('Who'), cell: author },
                { title: t('Why'), cell: why },
              ],
            })
          : html`<${Empty} title=${t('No changes in {list} so far', { list })} />`,
      )}
    <//>`;
}

/** @param {{id: string, list: string, price: Price | null, chosen: boolean}} props */
const ListCard = ({ id, list, price, chosen }) => html`
  <a class="card" href=${address('product', { id, list })} aria-current=${chosen}>
    <span class="muted">${list}${price && price.list !== list && ` · ${t('from {list}', { list: price.list })}`}</span>
    <span class="figure">${price ? charged(price) : html`<span class="muted">${t('No price')}</span>`}</span>
    ${price?.prior_price && html`<small>${t('Prior price')} ${money(price.prior_price, price.currency)}</small>`}
    <span>${price && planBadges(price)}</span>
  </a>`;

/** @param {ViewProps} props */
export function Product({ status, query }) {
  const id = query.id ?? '';
  const list = listOf({ status, query });
  const names = [...new Set([...status.lists.map(({ name }) => name), list])];
  const loaded = useLoad(
    async (signal) => {
      const prices = await Promise.all(
        names.map((name) => getPrice(id, { list: name, sales: true }, signal)),
      );
      return new Map(names.map((name, index) => [name, prices[index]]));
    },
    [id, names],
  );
  const prices = loaded.outdated ? undefined : loaded.data;
  const price = prices?.get(list) ?? null;
  const own = price?.list === list ? price : null;
  const settings = status.lists.find(({ name }) => name === list);
  const mayEdit = prices && settings && status.caller.role !== 'read';
  const edit = html`<button type="button" class="primary" onClick=${() => amend({ edit: true })}>
    ${own ? t('Edit in {list}', { list }) : t('Set a price in {list}', { list })}
  </button>`;
  // A price from a fallback has its past and its plan there.
  const source = price && names.includes(price.list) ? price.list : list;
  const days = query.days && Object.hasOwn(RANGES, query.days) ? query.days : '90';
  return html`
    <${Page} title=${id} above=${html`<a href=${address('prices', { list })}>${t('Prices')}</a>`} actions=${mayEdit && edit}>
      ${whenLoaded(
        { ...loaded, data: prices },
        (all) => html`
          <div class="cards">
            ${names.map((name) => html`<${ListCard} id=${id} list=${name} price=${all.get(name)} chosen=${name === list} />`)}
          </div>
          <${OverTime} key="chart ${source}" id=${id} list=${source} price=${price} days=${days} />
          <${History} key="history ${list}" id=${id} list=${list} />`,
      )}
      ${mayEdit && query.edit && html`<${Edit} key=${list} id=${id} list=${settings} price=${own} close=${() => amend({ edit: null })} />`}
    <//>`;
}
