// What a file would do, and what stands in its way.
import { amend } from './address.js';
import { difference, productLink } from './changes.js';
import { isQuestion, withoutFlags } from './choices.js';
import { count, percent } from './format.js';
import { t } from './language.js';
import { html, Notice, Section, table } from './parts.js';

const MOST_FINDINGS = 10;

/** @param {Finding[]} findings @param {number} unlisted */
function findingList(findings, unlisted = 0) {
  const more = Math.max(0, findings.length - MOST_FINDINGS) + unlisted;
  return html`<ul>
    ${findings
      .slice(0, MOST_FINDINGS)
      .map(
        ({ line, message }) =>
          html`<li>${line && `${t('Line {line}', { line })}: `}<span lang="en">${withoutFlags(message)}</span></li>`,
      )}
    ${more > 0 && html`<li>${t('and {n} more', { n: more })}</li>`}
  </ul>`;
}

/** What stops the import, other than a question or a guard. @param {{result: ImportResult, skip: () => void}} props */
export function Findings({ result, skip }) {
  const faults = result.findings.filter((finding) => finding.kind !== 'note' && !isQuestion(finding));
  if (!faults.length || result.result === 'guarded') return null;
  const title =
    result.result === 'conflict'
      ? t('Some prices have changed since this file was exported. Export it again, or skip those rows.')
      : t('The file cannot be imported as it is. Correct it, or change how it is read.');
  return html`
    <${Notice} tone="bad" title=${title}>
      ${findingList(faults, result.findings_left_out)}
      ${faults.some(({ kind }) => kind === 'fault') && html`<button type="button" onClick=${skip}>${t('Skip bad rows')}</button>`}
    <//>`;
}

/** @param {string} label @param {Move[]} rows */
const moveTable = (label, rows) =>
  table({
    label,
    rows,
    columns: [
      { title: t('Product'), cell: productLink },
      { title: t('Change'), cell: difference },
      { title: t('Line'), cell: ({ line }) => line && count(line), end: true },
    ],
  });

/** A sentence for each count that is not zero. @param {[number, import('./language.js').Text][]} counts */
const sentences = (counts) => counts.filter(([n]) => n).map(([n, text]) => html`<li>${t(text, { n })}</li>`);

/** @param {{guards: ImportGuards}} props */
export function Guards({ guards: { zeros, moves, currencies, deletes, likely_list, worst } }) {
  const useList = (/** @type {string} */ list) =>
    html`<button type="button" onClick=${() => amend({ list })}>${t('Import into {list}', { list })}</button>`;
  return html`
    <${Notice} tone="warning" title=${t('A guard has stopped this file. Correct it, or confirm below that it is meant.')}>
      <ul>
        ${sentences([
          [zeros, '{n} price[s] would be zero.'],
          [moves, '{n} price[s] would move further than the limit.'],
          [currencies, '{n} price[s] would change currency. Is this the right list?'],
          [deletes, '{n} price[s] would be removed. Is the file complete?'],
        ])}
        ${likely_list && html`<li>${t('The file looks meant for the list {list}.', { list: likely_list })}</li>`}
      </ul>
      ${likely_list && html`<div class="row">${useList(likely_list)}${useList('default')}</div>`}
      ${worst.length > 0 && moveTable(t('Stopped by the guard'), worst)}
    <//>`;
}

/** @param {MoveRange} range */
function rangeLabel({ from_percent: from, to_percent: to }) {
  if (from === null) return `< ${percent((to ?? 0) / 100)}`;
  if (to === null) return `> ${percent(from / 100)}`;
  return from === to ? percent(0) : `${percent(from / 100)} … ${percent(to / 100)}`;
}

/** @param {MoveRange[]} ranges */
function histogram(ranges) {
  const most = Math.max(...ranges.map(({ products }) => products));
  return html`<ul class="histogram">${ranges.map(
    (range) => html`
      <li>
        <small>${rangeLabel(range)}</small>
        <span>
          ${range.products > 0 && html`<i class=${(range.to_percent ?? 1) > 0 ? 'up' : 'down'} style=${{ width: `${(75 * range.products) / most}%` }} />`}
          ${range.products > 0 ? count(range.products) : html`<span class="unseen">0</span>`}
        </span>
      </li>`,
  )}</ul>`;
}

/** @param {{result: ImportResult}} props */
export function Outcome({ result }) {
  const { moves = [], changes = [] } = result;
  const leftOut =
    result.skipped + result.without_id + result.filtered + result.not_in_list + result.bad + result.conflicts;
  /** @type {[string, number][]} */
  const counts = [
    [t('Changed'), result.updated],
    [t('New'), result.created],
    [t('Removed'), result.deleted],
    [t('Unchanged'), result.unchanged],
    [t('Rows left out'), leftOut],
  ];
  const cautions = sentences([
    [result.sales_starting_now, '{n} sale[s] would start at once.'],
    [result.sales_without_end, '{n} sale[s] would never end.'],
    [result.similar_ids, '{n} new id[s] would differ from an existing one only by case or spaces.'],
  ]);
  const notes = result.findings.filter(({ kind }) => kind === 'note');
  return html`
    <${Section} title=${t('What the file would do')}>
      <dl class="cards counts">
        ${counts.map(([name, n]) => html`<div class="card"><dt class="muted">${name}</dt><dd class="figure"><b>${count(n)}</b></dd></div>`)}
      </dl>
      ${cautions.length > 0 && html`<ul>${cautions}</ul>`}
      <details open=${notes.length > 1 && !result.guards}>
        <summary>${t('{n} note[s] on the file', { n: notes.length })}</summary>
        ${findingList(notes, result.findings_left_out)}
      </details>
    <//>
    <div class="halves">
      ${changes.length > 0 && html`<${Section} title=${t('Largest moves')}>${moveTable(t('Largest moves'), changes)}<//>`}
      ${moves.some(({ products }) => products) && html`<${Section} title=${t('All moves')}>${histogram(moves)}<//>`}
    </div>`;
}
