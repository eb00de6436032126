// The changes of one batch.
import { useState } from 'preact/hooks';
import { segment } from './api.js';
import { author, difference, productLink } from './changes.js';
import { dateTime } from './format.js';
import { usePages } from './hooks.js';
import { t } from './language.js';
import { html, Page, table } from './parts.js';
import { whenLoaded } from './states.js';
import { Undo } from './undo.js';

/** @param {{name: string, mayWrite: boolean}} props */
function BatchPage({ name, mayWrite }) {
  const changes = usePages(() => `/batches/${segment(name)}/changes`, {}, 'changes');
  const [undoing, setUndoing] = useState(false);
  const undo = html`<button type="button" class="primary" onClick=${() => setUndoing(true)}>${t('Undo')}</button>`;
  return html`
    <${Page} title=${name} above=${html`<a href="#/activity">${t('Activity')}</a>`} actions=${mayWrite && changes.data && undo}>
      ${whenLoaded(changes, ({ items, more }) =>
        table({
          label: t('Changes'),
          rows: /** @type {Change[]} */ (items),
          more,
          columns: [
            { title: t('Product'), cell: productLink },
            { title: t('Price list'), cell: (change) => change.list },
            { title: t('Change'), cell: difference },
            { title: t('Who'), cell: (change) => html`${author(change)}<small>${change.reason}</small>` },
            {
              title: t('When'),
              cell: (change) => html`<time>${dateTime(change.changed_at)}</time>`,
              end: true,
            },
          ],
        }),
      )}
      ${undoing && html`<${Undo} batch=${name} close=${() => setUndoing(false)} />`}
    <//>`;
}

/** @param {ViewProps} props */
export const BatchView = ({ status, query: { name = '' } }) =>
  html`<${BatchPage} key=${name} name=${name} mayWrite=${status.caller.role !== 'read'} />`;
