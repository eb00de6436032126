// Saving a list as a file. The service writes each page of it, as `priced export` would.
import { useState } from 'preact/hooks';
import { get } from './api.js';
import { wallTime } from './format.js';
import { useAction } from './hooks.js';
import { t } from './language.js';
import { html } from './parts.js';

const PAGE = 1000;

/** @param {string} list */
export function useExport(list) {
  const action = useAction();
  const [done, setDone] = useState(0);
  const save = async () => {
    const pages = [];
    let after = null;
    do {
      setDone(pages.length * PAGE);
      const page = await get('/prices', { list, csv: true, limit: PAGE, after });
      pages.push(page.csv);
      after = page.next;
    } while (after);
    const href = URL.createObjectURL(new Blob(pages, { type: 'text/csv' }));
    const download = `prices-${list}-${wallTime(Date.now()).slice(0, 10)}.csv`;
    Object.assign(document.createElement('a'), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const button = html`
    <button type="button" aria-disabled=${action.busy} onClick=${() => action.run(save)}>
      ${action.busy ? t('Exporting… {n}', { n: done }) : t('Export this list')}
    </button>`;
  return { button, error: action.error };
}
