// Undoing a batch and cancelling a named sale. Each asks first, and is itself a batch.
import { useState } from 'preact/hooks';
import { call, segment } from './api.js';
import { productLink } from './changes.js';
import { refresh, useAction, useFields } from './hooks.js';
import { t } from './language.js';
import { announce, Check, Dialog, html, Notice, ReasonField } from './parts.js';
import { Failure, Waiting } from './states.js';

/** @param {{batch: string, close: () => void}} props */
export function Undo({ batch, close }) {
  const [fields, set] = useFields({ reason: '', mistake: false });
  const [partial, setPartial] = useState(/** @type {Reverted | null} */ (null));
  const action = useAction();
  const undo = (force = false) =>
    action.run(async () => {
      const query = { ...fields, force };
      /** @type {Reverted} */
      const done = await call('POST', `/batches/${segment(batch)}/revert`, query, {
        key: action.keyFor(query),
      });
      refresh();
      if (done.skipped_count) return setPartial(done);
      if (done.reverted) announce(t('{n} price[s] put back.', { n: done.reverted }), done.batch);
      else announce(t('Nothing changed: this was undone already.'));
      close();
    });
  return html`
    <${Dialog} title=${t('Undo {name}?', { name: batch })} close=${close} submit=${() => partial || undo()}
      actions=${!partial && html`<button class="primary" aria-disabled=${action.busy}>${t('Undo')}</button>`}>
      <p>${t('Each product gets back the price that it had before. One that has changed again since is left alone.')}</p>
      <${ReasonField} value=${fields.reason} set=${(/** @type {string} */ reason) => set({ reason })} />
      <${Check} label=${t('These prices were a mistake')} hint=${t('They will not count towards the prior price.')}
        value=${fields.mistake} set=${(/** @type {boolean} */ mistake) => set({ mistake })} />
      ${
        partial &&
        html`<${Notice} tone="warning" title=${t('{n} price[s] put back.', { n: partial.reverted })}>
          <p>${t('{n} changed again since, and stayed as they are:', { n: partial.skipped_count })}</p>
          <div class="row">${partial.skipped.slice(0, 20).map(productLink)}${partial.skipped_count > 20 && '…'}</div>
          <button type="button" class="danger" onClick=${() => undo(true)}>${t('Undo those too')}</button>
        <//>`
      }
      ${action.busy && html`<${Waiting} text=${t('Working…')} />`}
      <${Failure} error=${action.error} />
    <//>`;
}

/** @param {{sale: NamedSale & {list: string}, close: () => void}} props */
export function CancelSale({ sale: { name, list, products }, close }) {
  const [reason, setReason] = useState('');
  const action = useAction();
  const cancel = () =>
    action.run(async () => {
      const done = await call('DELETE', `/sales/${segment(name)}`, { list, reason });
      announce(t('The sale was taken off {n} product[s].', { n: done.reverted }), done.batch);
      refresh();
      close();
    });
  return html`
    <${Dialog} title=${t('Cancel {name}?', { name })} close=${close} submit=${cancel}
      actions=${html`<button class="primary" aria-disabled=${action.busy}>${t('Cancel sale')}</button>`}>
      <p>${t('This takes the sale off {n} product[s] in {list}. You can undo it.', { n: products, list })}</p>
      <${ReasonField} value=${reason} set=${setReason} />
      ${action.busy && html`<${Waiting} text=${t('Working…')} />`}
      <${Failure} error=${action.error} />
    <//>`;
}
