// What is shown while something loads, and when it fails.
import { useState } from 'preact/hooks';
import { codeOf } from './api.js';
import { refresh, useInterval } from './hooks.js';
import { t } from './language.js';
import { html, Notice } from './parts.js';

/** @typedef {import('./language.js').Text} Text */

/** What to do about a problem, by its code. @type {[RegExp, Text][]} */
const ADVICE = [
  [/^offline/, 'priced cannot be reached. Check your connection, then try again.'],
  [
    /no_answer|outcome_unknown|incomplete/,
    'This may have been done, wholly or in part. Send it again to make sure; that is safe.',
  ],
  [
    /unavailable|busy|overloaded|not_ready/,
    'priced is busy, or a store is down. Nothing changed. Try again in a moment.',
  ],
  [/forbidden|unauthorized/, 'You may not do this. Ask whoever runs priced for a token that may.'],
  [/unknown_list|list_not_found/, 'There is no such list. Choose another.'],
  [/batch_not_found|pruned/, 'The history does not have this, or no longer has all of it.'],
  [/too_many_decimals/, 'An amount has more decimals than its currency. Correct it; nothing is rounded.'],
  [/invalid_sale/, 'Check the sales: their names, their times, and whether they overlap.'],
  [/invalid_schedule/, 'Check the scheduled prices: each needs a time of its own, in the future.'],
  [/list_not_empty/, 'The list still has prices. Remove them first.'],
  [/only_dots/, 'A browser cannot ask for a name that is only dots. Use the command line.'],
];

/** The service's own words follow the advice. They are in English. @param {{error: unknown, retry?: () => void}} props */
export function Failure({ error, retry }) {
  if (!error) return null;
  const advice = ADVICE.find(([codes]) => codes.test(codeOf(error)))?.[1];
  const detail = error instanceof Error && error.message.replace(/^\/\S*: /, '');
  return html`
    <${Notice} tone="bad" title=${t(advice ?? 'priced refused this. Correct it and try again.')}>
      ${detail && html`<p lang="en">${detail}</p>`}
      ${retry && html`<button type="button" onClick=${retry}>${t('Try again')}</button>`}
    <//>`;
}

/** @param {{text?: string, quiet?: boolean}} props `quiet` says nothing unless it takes long */
export function Waiting({ text = t('Loading…'), quiet }) {
  const [slow, setSlow] = useState(false);
  useInterval(() => setSlow(true), 4000);
  if (quiet && !slow) return null;
  return html`
    <p class="waiting" role="status">
      ${text} ${slow && html`${t('This is taking longer than usual. Keep waiting, or see')} <a href="#/health">${t('Health')}</a>`}
    </p>`;
}

/**
 * @template T
 * @param {import('./hooks.js').Loaded<T>} loaded @param {(data: T) => View} show
 */
export const whenLoaded = ({ data, error, outdated }, show) => html`
  <${Failure} error=${error} retry=${refresh} />
  ${outdated && html`<${Waiting} quiet=${data !== undefined} />`}
  ${data !== undefined && html`<div class="stack" aria-busy=${outdated}>${show(data)}</div>`}`;
