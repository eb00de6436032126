// The frame round every view: signing in, navigation, preferences and announcements.
import { render } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Activity } from './activity.js';
import { address, currentAddress } from './address.js';
import { codeOf, get, hasToken, setToken } from './api.js';
import { BatchView } from './batch.js';
import { Health } from './health.js';
import { refresh, useEvent, useLoad } from './hooks.js';
import { Import } from './import.js';
import { language, prefer, t, zone } from './language.js';
import { Lists } from './lists.js';
import { Empty, Field, html, Page, submitting } from './parts.js';
import { Prices } from './prices.js';
import { Product } from './product.js';
import { Failure, Waiting } from './states.js';

/** @type {{title: import('./language.js').Text, views: Record<string, (props: ViewProps) => View>, icon: string}[]} */
const SECTIONS = [
  { title: 'Prices', views: { prices: Prices, product: Product }, icon: 'M2 2h6l6 6-6 6-6-6zM5.5 5.5h.01' },
  { title: 'Import', views: { import: Import }, icon: 'M8 10V2M5 5l3-3 3 3M2 10v4h12v-4' },
  {
    title: 'Activity',
    views: { activity: Activity, batch: BatchView },
    icon: 'M8 2a6 6 0 1 0 .01 0M8 5v3l2 2',
  },
  { title: 'Lists', views: { lists: Lists }, icon: 'M2 4h12M2 8h12M2 12h8' },
  { title: 'Health', views: { health: Health }, icon: 'M1 8h3l2-5 4 10 2-5h3' },
];
const ROLES = /** @type {const} */ ({ read: 'Read only', write: 'Can edit prices', admin: 'Admin' });

function signOut() {
  sessionStorage.clear();
  location.reload();
}

/** @param {{status?: Status}} props */
function Preferences({ status }) {
  const zones = [...new Set([zone(), 'UTC', ...Intl.supportedValuesOf('timeZone')])].sort();
  return html`
    <footer>
      <${Field} label=${t('Time zone')} value=${zone()} options=${zones.map((name) => [name, name])}
        set=${prefer.bind(null, 'zone')} />
      <${Field} label="Language · 语言" value=${language()} options=${[['en', 'English'], ['zh-CN', '中文']]}
        set=${prefer.bind(null, 'language')} />
      ${status && html`<p><b>${status.caller.name}</b><small>${t(ROLES[status.caller.role])}</small></p>`}
      ${status && hasToken() && html`<button type="button" onClick=${signOut}>${t('Sign out')}</button>`}
    </footer>`;
}

function SignIn() {
  const [token, type] = useState('');
  return html`
    <${Page} title=${t('Sign in')}>
      <form class="card stack narrow" onSubmit=${submitting(() => setToken(token.trim()))}>
        <${Field} label=${t('Token')} type="password" required pattern="[ -~]+" value=${token} set=${type}
          hint=${t('Whoever runs priced can give you one. It is forgotten when you close this tab.')} />
        ${hasToken() && html`<p class="fault" role="alert">${t('priced does not know that token. Check it, or ask for a new one.')}</p>`}
        <button class="primary">${t('Sign in')}</button>
      </form>
    <//>`;
}

function Announcement() {
  const [said, say] = useState(/** @type {{text: string, batch?: string} | null} */ (null));
  useLayoutEffect(
    () => addEventListener('announce', (event) => say(/** @type {CustomEvent} */ (event).detail)),
    [],
  );
  useLayoutEffect(() => {
    const timer = setTimeout(() => say(null), 15_000);
    return () => clearTimeout(timer);
  }, [said]);
  return html`
    <div role="status">${
      said &&
      html`<div class="toast" onClick=${() => say(null)}>
        <span>${said.text}</span>
        ${said.batch && html`<a href=${address('batch', { name: said.batch })}>${t('View or undo')}</a>`}
        <button type="button" aria-label=${t('Dismiss')}>×</button>
      </div>`
    }</div>`;
}

const Nowhere = () => html`
  <${Page} title=${t('Not found')}>
    <${Empty} title=${t('There is no such page, or your token may not use it.')}><a href="#/prices">${t('Prices')}</a><//>
  <//>`;

/** An instance answers this from memory, so silence means that it is out of reach. @returns {Promise<Status>} */
const loadStatus = () => get('/status', {}, AbortSignal.timeout(20_000));

function App() {
  useEvent('hashchange');
  useEvent('preferences');
  document.documentElement.lang = language();
  const { view, query } = currentAddress();
  const { data, error } = useLoad(loadStatus, [useEvent('token')]);
  const needsToken = codeOf(error) === 'unauthorized';
  const status = needsToken ? undefined : data;
  const sections = SECTIONS.filter(({ views }) => status && !(views.import && status.caller.role === 'read'));
  const current = sections.find(({ views }) => Object.hasOwn(views, view));

  // A new view is read from its top, as a new page would be.
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    scrollTo(0, 0);
    /** @type {HTMLElement | null | undefined} */
    const first = main.current?.querySelector('dialog input, [type=search], [type=password]');
    (first ?? main.current?.querySelector('h1'))?.focus({ preventScroll: true });
  }, [view, Boolean(status), needsToken]);

  let content = html`<${Page} title="priced">${error ? html`<${Failure} error=${error} retry=${refresh} />` : html`<${Waiting} />`}<//>`;
  if (needsToken) content = html`<${SignIn} />`;
  if (status)
    content = html`<${current?.views[view] ?? Nowhere} status=${status} query=${query} error=${error} />`;
  return html`
    <nav aria-label="priced">
      <span class="brand"><img src="icon.svg" alt="" width="24" height="24" />priced</span>
      ${sections.map(
        (section) => html`
          <a href=${address(Object.keys(section.views)[0])} aria-current=${section === current ? 'page' : undefined}>
            <svg viewBox="0 0 16 16" aria-hidden="true"><path d=${section.icon} /></svg>${t(section.title)}
          </a>`,
      )}
    </nav>
    <main ref=${main}>${content}<${Announcement} /></main>
    <${Preferences} status=${status} />`;
}

addEventListener('online', refresh);
addEventListener('visibilitychange', () => document.hidden || refresh());
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById('app')));
