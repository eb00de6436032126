// The stores and the instances, read again every few seconds.

import { useEffect } from 'preact/hooks';
import { count } from './format.js';
import { refresh } from './hooks.js';
import { t } from './language.js';
import { Badge, html, Notice, Page, Section, table } from './parts.js';
import { Failure } from './states.js';

const OUTSIDE = /** @type {const} */ ({
  binlog: 'Seen at once',
  sweep: 'Seen after a while',
  standby: 'Watched by another instance',
});

/** @param {{name: string, job: string, store: Store}} props */
const StoreCard = ({ name, job, store: { up, cause } }) => html`
  <div class="card">
    <span class="muted">${job}</span>
    <span class="figure"><b>${name}</b></span>
    <span><${Badge} tone=${up ? (cause ? 'warning' : 'good') : 'bad'}>${up ? t('Up') : t('Down')}<//></span>
    ${cause && html`<small lang="en">${cause}</small>`}
  </div>`;

/** @param {ViewProps} props */
export function Health({ status, error }) {
  useEffect(() => {
    const timer = setTimeout(refresh, 3000);
    return () => clearTimeout(timer);
  }, [status, error]);
  const { mysql, redis } = status;
  if (error) return html`<${Page} title=${t('Health')}><${Failure} error=${error} retry=${refresh} /><//>`;
  return html`
    <${Page} title=${t('Health')} actions=${html`<small>priced ${status.version}</small>`}>
      ${
        mysql.up && redis.up
          ? html`<${Notice} tone="good" title=${t('Both stores are up.')} />`
          : html`<${Notice} tone="bad" title=${t('A store is down, so changes may be refused. Tell whoever runs priced.')} />`
      }
      <div class="cards">
        <${StoreCard} name="MySQL" job=${t('Keeps the prices')} store=${mysql} />
        <${StoreCard} name="Redis" job=${t('Caches them')} store=${redis} />
        <div class="card"><span class="muted">${t('Edits in SQL')}</span><b>${t(OUTSIDE[status.outside.mode])}</b></div>
      </div>
      <${Section} title=${t('Instances')}>
        ${table({
          label: t('Instances'),
          rows: status.instances,
          columns: [
            {
              title: t('Name'),
              cell: ({ name, self }) => html`<b>${name}</b> ${self && html`<${Badge}>${t('This one')}<//>`}`,
            },
            { title: t('Latest change seen'), cell: ({ revision }) => count(revision), end: true },
          ],
        })}
      <//>
    <//>`;
}
