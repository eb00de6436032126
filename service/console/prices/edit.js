// Editing a product's price, sales and scheduled prices in one list. Each save is a batch, so it can be undone.
import { useLayoutEffect, useState } from 'preact/hooks';
import { call, codeOf, get, getPrice, pricePath } from './api.js';
import { author, difference } from './changes.js';
import {
  amountFault,
  draftOf,
  hasFaults,
  isPastYear9999,
  rebased,
  rowOf,
  timeFault,
  writeOf,
} from './draft.js';
import { dateTime, formatTime, instantOf, money, parseAmount } from './format.js';
import { refresh, useAction } from './hooks.js';
import { t, zone } from './language.js';
import { announce, Dialog, Field, html, Notice, ReasonField } from './parts.js';
import { Failure } from './states.js';

/** @typedef {import('./draft.js').Row} Row */
/** @typedef {import('./draft.js').Draft} Draft */

/** As in an import. A list's own limit counts where it is tighter. */
const MAX_MOVE = 5;

/**
 * The hint shows how the amount was understood.
 * @param {{value: string, currency: string, strict: boolean}} props `strict` also shows a fault
 */
function AmountField({ currency, strict, ...field }) {
  const amount = parseAmount(field.value);
  const hint = amount && amount.length < 30 && /^[a-z]{3}$/i.test(currency) ? money(amount, currency) : '';
  return html`<${Field} inputmode="decimal" hint=${hint} fault=${strict && amountFault(field.value)} ...${field} />`;
}

/** The hint has the offset, which tells apart an hour that comes twice. @param {{value: string, empty?: string}} props */
function TimeField({ empty, ...field }) {
  const instant = instantOf(field.value);
  const hint = instant ? formatTime(instant, { weekday: 'long', timeZoneName: 'longOffset' }) : empty;
  return html`<${Field} type="datetime-local" max=${isPastYear9999(field.value) ? undefined : '9999-12-31T23:59'} hint=${hint}
    fault=${timeFault(field.value)} ...${field} />`;
}

/** @param {{rows: Row[], set: (rows: Row[]) => void, isSale: boolean, currency: string, strict: boolean}} props */
function Rows({ rows, set, isSale, ...amount }) {
  /** @param {Row} row @param {'amount' | 'name' | 'start' | 'end'} name */
  const bind = (row, name) => ({
    value: row[name],
    set: (/** @type {string} */ value) =>
      set(rows.map((each) => (each === row ? { ...row, [name]: value } : each))),
  });
  return html`
    <fieldset>
      <legend>${isSale ? t('Sales') : t('Scheduled prices')}</legend>
      ${rows.length > 0 && html`<small>${t('Times are in {zone}', { zone: zone() })}</small>`}
      ${rows.map(
        (row) => html`
          <div class="plan">
            <${AmountField} label=${isSale ? t('Sale price') : t('New regular price')} ...${amount} ...${bind(row, 'amount')} />
            <${TimeField} label=${t('Starts')} required=${!isSale} empty=${isSale && t('Empty: at once')} ...${bind(row, 'start')} />
            ${isSale && html`<${TimeField} label=${t('Ends')} empty=${t('Empty: never')} ...${bind(row, 'end')} />`}
            ${isSale && html`<${Field} label=${t('Name')} placeholder=${t('Optional')} ...${bind(row, 'name')} />`}
            <button type="button" onClick=${() => set(rows.filter((each) => each !== row))}>${t('Remove')}</button>
          </div>`,
      )}
      <button type="button" class="link" onClick=${() => set([...rows, rowOf()])}>
        + ${isSale ? t('Add a sale') : t('Schedule a price')}
      </button>
    </fieldset>`;
}

/** @typedef {{newer: Price | null, change?: Change}} Conflict */

/** @param {string} id @param {string} list @returns {Promise<Conflict>} */
async function loadConflict(id, list) {
  const price = await getPrice(id, { list, sales: true });
  const { changes } = await get(`${pricePath(id)}/history`, { list, limit: 1 });
  return { newer: price?.list === list ? price : null, change: changes[0] };
}

/** @param {{id: string, list: List, price: Price | null, close: () => void}} props */
export function Edit({ id, list, price, close }) {
  const [base, setBase] = useState(price);
  const [draft, setDraft] = useState(() => draftOf(price, list));
  const [reason, setReason] = useState('');
  const [attempts, setAttempts] = useState(0);
  const [conflict, setConflict] = useState(/** @type {Conflict | null} */ (null));
  const [guarded, setGuarded] = useState(/** @type {{write: object, move: Move} | null} */ (null));
  const action = useAction();
  useLayoutEffect(() => {
    /** @type {HTMLElement | null} */ (document.querySelector('dialog [aria-invalid=true]'))?.focus();
  }, [attempts]);

  /** @param {Partial<Draft>} change */
  const edit = (change) => {
    setDraft((before) => ({ ...before, ...change }));
    setGuarded(null);
    action.clear();
  };
  /** @param {object} write @param {boolean} force */
  const send = (write, force = false) =>
    action.run(async () => {
      const body = { prices: [{ product_id: id, if_version: base?.version ?? 0, ...write }] };
      const key = action.keyFor([body, reason, force]);
      const query = { list: list.name, max_move: MAX_MOVE, reason, force, batch: `edit-${key.slice(0, 10)}` };
      setGuarded(null);
      try {
        const done = await call('PATCH', '/prices', query, { body, key });
        const saved = done.sales_never_charged
          ? t('Saved, but a sale is not below the regular price and will never be charged.')
          : t('Saved.');
        if (done.unchanged) announce(t('Nothing changed.'));
        else announce(saved, done.batch);
        refresh();
        close();
      } catch (error) {
        if (codeOf(error) === 'precondition_failed') return setConflict(await loadConflict(id, list.name));
        if (codeOf(error) !== 'price_move_too_large') throw error;
        const { changes } = await call(
          'PATCH',
          '/prices',
          { ...query, force: true, dry_run: true },
          { body },
        );
        setGuarded({ write, move: changes[0] });
      }
    });
  const save = () => {
    setAttempts(attempts + 1);
    if (conflict || guarded || hasFaults(draft)) return;
    const write = writeOf(draft, draftOf(base, list));
    if (Object.keys(write).length) send(write);
    else close();
  };
  /** @param {Conflict} accepted */
  const continueFrom = ({ newer }) => {
    edit(rebased(draft, draftOf(base, list), draftOf(newer, list)));
    setBase(newer);
    setConflict(null);
    refresh();
  };

  const amount = { currency: draft.currency, strict: attempts > 0 };
  const blocked = Boolean(action.busy || conflict || guarded);
  const actions = html`
    ${base && html`<button type="button" class="danger aside" disabled=${blocked} onClick=${() => send({ delete: true })}>${t('Remove this price')}</button>`}
    <button class="primary" aria-disabled=${blocked}>${t('Save')}</button>`;
  return html`
    <${Dialog} title=${t('{id} in {list}', { id, list: list.name })} close=${close} submit=${save} actions=${actions}>
      <div class="plan">
        <${AmountField} label=${t('Regular price')} ...${amount} value=${draft.regular_price}
          set=${(/** @type {string} */ regular_price) => edit({ regular_price })} />
        <${Field} label=${t('Currency')} required pattern="[A-Za-z]{3}" disabled=${list.name !== 'default'}
          value=${draft.currency} set=${(/** @type {string} */ currency) => edit({ currency })} />
      </div>
      <${Rows} isSale ...${amount} rows=${draft.sales} set=${(/** @type {Row[]} */ sales) => edit({ sales })} />
      <${Rows} ...${amount} rows=${draft.scheduled} set=${(/** @type {Row[]} */ scheduled) => edit({ scheduled })} />
      <${ReasonField} value=${reason} set=${setReason} />
      <${Failure} error=${action.error} />
      ${
        conflict &&
        html`<${Notice} tone="warning" title=${t('This price changed while you were editing. Yours was not saved.')}>
          <div>${difference({ product_id: id, list: list.name, old: base, new: conflict.newer })}</div>
          ${conflict.change && html`<p>${[author(conflict.change), dateTime(conflict.change.changed_at), conflict.change.reason].filter(Boolean).join(' · ')}</p>`}
          <button type="button" onClick=${() => continueFrom(conflict)}>${t('Continue from the newer price')}</button>
        <//>`
      }
      ${
        guarded &&
        html`<${Notice} tone="warning" title=${t('Is this meant? Nothing was saved yet.')}>
          <div>${difference(guarded.move)}</div>
          <p>${t('A guard stops a price that is zero, is in another currency, or is over {n} times above or below the regular price.', { n: Math.min(MAX_MOVE, list.max_move ?? MAX_MOVE) })}</p>
          <button type="button" class="danger" onClick=${() => send(guarded.write, true)}>${t('Yes, save it')}</button>
        <//>`
      }
    <//>`;
}
