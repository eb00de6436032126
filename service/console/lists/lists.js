// The price lists and their settings, which an admin can change.
import { useState } from 'preact/hooks';
import { address, amend } from './address.js';
import { call, segment } from './api.js';
import { amountFault } from './draft.js';
import { parseAmount, typedAmount } from './format.js';
import { refresh, useAction, useFields } from './hooks.js';
import { t } from './language.js';
import { announce, Badge, Check, Dialog, Field, html, Notice, Page, ReasonField, table } from './parts.js';
import { Failure, Waiting } from './states.js';

/** @param {List} [list] */
const fieldsOf = (list) => ({
  name: list?.name ?? '',
  currency: list?.currency ?? '',
  private: list?.private ?? false,
  fallback: list?.fallback ?? '',
  max_move: typedAmount(String(list?.max_move ?? '')),
  prior_price_days: String(list?.prior_price_days ?? ''),
  cache_seconds: String(list?.cache_seconds ?? ''),
});

/** @param {{list?: List, lists: List[], close: () => void}} props */
function Settings({ list, lists, close }) {
  const [before] = useState(fieldsOf(list));
  const [fields, set] = useFields(before);
  const [reason, setReason] = useState('');
  const [deleting, setDeleting] = useState(false);
  const action = useAction();
  /** @param {keyof typeof before} name */
  const bind = (name) => ({
    value: fields[name],
    set: (/** @type {unknown} */ value) => set({ [name]: value }),
  });
  /** @param {string} method @param {object} [body] */
  const send = (method, body) =>
    action.run(async () => {
      await call(method, `/lists/${segment(fields.name)}`, { reason }, { body });
      announce(body ? t('Saved.') : t('The list was deleted.'));
      refresh();
      close();
    });
  const taken = !list && lists.some(({ name }) => name === fields.name);
  const moveFault = fields.max_move && amountFault(fields.max_move);
  // Only what was changed is sent, so that somebody else's change to another field stays.
  const save = () => {
    const changed = Object.entries(fields).filter(([name, value]) => value !== Reflect.get(before, name));
    const body = Object.fromEntries(changed);
    if (body.max_move) body.max_move = parseAmount(fields.max_move) ?? '';
    if (!taken && !moveFault) send('PUT', body);
  };
  const others = lists.filter((other) => other.name !== list?.name).map(({ name }) => name);
  const fallbacks = [...new Set([before.fallback, ...others])].filter(Boolean).map((name) => [name, name]);
  const actions = html`
    ${list && list.name !== 'default' && html`<button type="button" class="danger aside" onClick=${() => setDeleting(true)}>${t('Delete this list')}</button>`}
    <button class="primary" aria-disabled=${action.busy}>${t('Save')}</button>`;
  return html`
    <${Dialog} title=${list ? t('Settings of {list}', { list: list.name }) : t('Add a list')} close=${close} submit=${save} actions=${actions}>
      <div class="fields">
        ${!list && html`<${Field} label=${t('Name')} required fault=${taken && t('A list has this name already.')} ...${bind('name')} />`}
        <${Field} label=${t('Currency')} required=${!list} hint=${t('Three letters, such as EUR.')} ...${bind('currency')} />
        <${Field} label=${t('Falls back to')} options=${[['', t('None')], ...fallbacks]}
          hint=${t('That list answers where this one has no price.')} ...${bind('fallback')} />
        <${Field} label=${t('Largest move')} inputmode="decimal" fault=${moveFault}
          hint=${t('A price that moves more than this many times, up or down, has to be confirmed.')} ...${bind('max_move')} />
        <${Field} label=${t('Days for the prior price')} inputmode="numeric" pattern="[0-9]*"
          hint=${t('Each price comes with the lowest of this many days before it. The EU asks for 30.')} ...${bind('prior_price_days')} />
        <${Field} label=${t('Seconds in shared caches')} inputmode="numeric" pattern="[0-9]*"
          hint=${t('A CDN may show an old price for this long.')} ...${bind('cache_seconds')} />
      </div>
      <${Check} label=${t('Private')} hint=${t('Its prices can be read only with a token.')} ...${bind('private')} />
      <${ReasonField} value=${reason} set=${setReason} />
      ${
        deleting &&
        html`<${Notice} tone="warning" title=${t('Shops that ask for this list will get an error.')}>
          <button type="button" class="danger" onClick=${() => send('DELETE')}>${t('Yes, delete it')}</button>
        <//>`
      }
      ${action.busy && html`<${Waiting} text=${t('Working…')} />`}
      <${Failure} error=${action.error} />
    <//>`;
}

/** @param {ViewProps} props */
export function Lists({ status: { lists, caller }, query, error }) {
  const isAdmin = caller.role === 'admin';
  const mayAdd = isAdmin && caller.every_list;
  const edited = lists.find(({ name }) => name === query.edit);
  const settings = {
    title: t('Settings'),
    end: true,
    cell: (/** @type {List} */ { name }) =>
      html`<button type="button" onClick=${() => amend({ edit: name })}>${t('Edit')}</button>`,
  };
  return html`
    <${Page} title=${t('Lists')}
      actions=${mayAdd && html`<button type="button" class="primary" onClick=${() => amend({ add: true })}>${t('Add a list')}</button>`}>
      <p class="muted">${t('A list holds the prices of one market or one group of customers.')}</p>
      <${Failure} error=${error} retry=${refresh} />
      ${table({
        label: t('Lists'),
        rows: lists,
        columns: [
          {
            title: t('Name'),
            cell: (list) => html`<a class="id" href=${address('prices', { list: list.name })}>${list.name}</a>
              ${' '}${list.private && html`<${Badge}>${t('Private')}<//>`}`,
          },
          { title: t('Currency'), cell: (list) => list.currency },
          { title: t('Falls back to'), cell: (list) => list.fallback },
          { title: t('Largest move'), cell: ({ max_move: n }) => n && t('{n} times', { n }) },
          { title: t('Prior price'), cell: ({ prior_price_days: n }) => n && t('{n} day[s]', { n }) },
          { title: t('Shared caches'), cell: ({ cache_seconds: n }) => n && t('{n} second[s]', { n }) },
          ...(isAdmin ? [settings] : []),
        ],
      })}
      ${
        (edited ? isAdmin : mayAdd && query.add) &&
        html`<${Settings} key=${query.edit} list=${edited} lists=${lists} close=${() => amend({ edit: null, add: null })} />`
      }
    <//>`;
}
