// Named sales on a timeline, and the batches that can be undone.
import { useState } from 'preact/hooks';
import { get } from './api.js';
import { batchLink } from './changes.js';
import { count, DAY, dateTime, period, timeMarks } from './format.js';
import { useLoad, usePages } from './hooks.js';
import { t, zone } from './language.js';
import { Badge, Empty, html, Page, Section, table } from './parts.js';
import { whenLoaded } from './states.js';
import { CancelSale, Undo } from './undo.js';

/** @typedef {NamedSale & {list: string}} ListedSale */

/** @param {{sales: ListedSale[], cancel?: (sale: ListedSale) => void}} props */
function Timeline({ sales, cancel }) {
  const now = Date.now();
  const times = sales
    .flatMap((sale) => [sale.starts_at, sale.ends_at])
    .flatMap((time) => (time ? [Date.parse(time)] : []));
  const last = Math.min(Math.max(now + DAY, ...times), now + 730 * DAY);
  const [from, to] = [now - (last - now) / 8, last + (last - now) / 16];
  /** @param {number} time */
  const place = (time) => Math.min(100, Math.max(0, (100 * (time - from)) / (to - from)));
  /** @param {ListedSale} sale */
  const row = (sale) => {
    const start = sale.starts_at ? Date.parse(sale.starts_at) : from;
    const end = sale.ends_at ? Date.parse(sale.ends_at) : to;
    const running = start <= now;
    return html`
      <li>
        <div>
          <b>${sale.name}</b> <${Badge} tone=${running && 'good'}>${running ? t('Running') : t('Planned')}<//>
          <small>${sale.list} · ${t('{n} product[s]', { n: sale.products })}</small>
        </div>
        <div>
          <div class="track">
            <i class=${running && 'running'} style=${{ left: `${Math.min(99, place(start))}%`, right: `${100 - place(end)}%` }} />
            <u style=${{ left: `${place(now)}%` }} />
          </div>
          <small>${period(sale)}</small>
        </div>
        ${cancel && html`<button type="button" onClick=${() => cancel(sale)}>${t('Cancel sale')}</button>`}
      </li>`;
  };
  const marks = [{ at: now, label: t('Now') }, ...timeMarks(now + (to - from) / 7, last, 4)];
  return html`
    <ul class="timeline">
      <li aria-hidden="true">
        <div />
        <div class="axis">${marks.map(({ at, label }) => html`<small style=${{ left: `${place(at)}%` }}>${label}</small>`)}</div>
      </li>
      ${sales.map(row)}
    </ul>`;
}

/** @param {List[]} lists @param {AbortSignal} signal @returns {Promise<ListedSale[]>} */
async function loadSales(lists, signal) {
  const each = lists.map(async ({ name: list }) =>
    (await get('/sales', { list }, signal)).sales.map((/** @type {NamedSale} */ sale) => ({ ...sale, list })),
  );
  return (await Promise.all(each))
    .flat()
    .sort((a, b) => (a.starts_at ?? '').localeCompare(b.starts_at ?? ''));
}

/** @param {ViewProps} props */
export function Activity({ status }) {
  const sales = useLoad((signal) => loadSales(status.lists, signal), [status.lists]);
  const batches = usePages(() => '/batches', {}, 'batches');
  const [cancelling, cancel] = useState(/** @type {ListedSale | null} */ (null));
  const [undoing, undo] = useState('');
  const mayWrite = status.caller.role !== 'read';
  const undoColumn = {
    title: t('Undo'),
    end: true,
    cell: (/** @type {Batch} */ { batch }) =>
      html`<button type="button" onClick=${() => undo(batch)}>${t('Undo')}</button>`,
  };
  return html`
    <${Page} title=${t('Activity')} actions=${html`<small>${t('Times are in {zone}', { zone: zone() })}</small>`}>
      <${Section} title=${t('Named sales')}>
        ${whenLoaded(sales, (all) =>
          all.length
            ? html`<${Timeline} sales=${all} cancel=${mayWrite && cancel} />`
            : html`<${Empty} title=${t('No named sale is running or planned')}>
                <p>${t('Give a sale a name when you edit a price or import a file, and it appears here.')}</p>
              <//>`,
        )}
      <//>
      <${Section} title=${t('Batches')}>
        ${whenLoaded(batches, ({ items, more }) =>
          items.length
            ? table({
                label: t('Batches'),
                rows: /** @type {Batch[]} */ (items),
                more,
                columns: [
                  {
                    title: t('Batch'),
                    cell: ({ batch, reason }) => html`${batchLink(batch)}<small>${reason}</small>`,
                  },
                  { title: t('When'), cell: (batch) => html`<time>${dateTime(batch.started_at)}</time>` },
                  { title: t('Who'), cell: (batch) => batch.actor },
                  { title: t('Lists'), cell: (batch) => batch.lists.join(', ') },
                  { title: t('Changes'), cell: (batch) => count(batch.changes), end: true },
                  ...(mayWrite ? [undoColumn] : []),
                ],
              })
            : html`<${Empty} title=${t('No batches yet')}>
                <p>${t('Each import and each edit appears here as a batch of changes, which can be undone.')}</p>
              <//>`,
        )}
      <//>
      ${cancelling && html`<${CancelSale} sale=${cancelling} close=${() => cancel(null)} />`}
      ${undoing && html`<${Undo} batch=${undoing} close=${() => undo('')} />`}
    <//>`;
}
