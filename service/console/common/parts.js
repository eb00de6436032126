// The pieces that views are made of. Preact puts every value into the page as text.
import htm from 'htm';
import { h } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { t } from './language.js';

/** @type {(strings: TemplateStringsArray, ...values: unknown[]) => View} */
export const html = htm.bind(h);

/** @param {{title: string, above?: View, actions?: View, children: View}} props */
export function Page({ title, above, actions, children }) {
  useLayoutEffect(() => {
    document.title = `${title} · priced`;
  }, [title]);
  return html`
    <header class="heading">
      <div>${above}<h1 tabindex="-1">${title}</h1></div>
      <div class="row">${actions}</div>
    </header>
    ${children}`;
}

/** @param {{title: string, actions?: View, children: View}} props */
export const Section = ({ title, actions, children }) => html`
  <section>
    <div class="heading"><h2>${title}</h2>${actions}</div>
    ${children}
  </section>`;

/** @param {{tone?: 'good' | 'warning' | 'bad', children: View}} props */
export const Badge = ({ tone, children }) => html`<span class="badge ${tone}">${children}</span>`;

/** @param {{tone?: 'good' | 'warning' | 'bad', title: string, children?: View}} props */
export function Notice({ tone, title, children }) {
  // In a long form it would appear out of sight.
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (box.current?.closest('dialog')) box.current.focus();
  }, []);
  return html`
    <div ref=${box} class="notice ${tone}" tabindex="-1" role=${tone === 'good' ? 'status' : 'alert'}>
      <strong>${title}</strong>${children}
    </div>`;
}

/** @param {{title: string, children?: View}} props */
export const Empty = ({ title, children }) =>
  html`<div class="empty"><strong>${title}</strong>${children}</div>`;

/**
 * At phone width each row becomes a block, in which a cell shows its column's title.
 * @template Row
 * @param {{label: string, rows: Row[], more?: () => void,
 *   columns: {title: string, cell: (row: Row) => View, end?: boolean}[]}} props
 */
export const table = ({ label, columns, rows, more }) => html`
  <table aria-label=${label}>
    <thead><tr>${columns.map(({ title, end }) => html`<th scope="col" class=${end && 'end'}>${title}</th>`)}</tr></thead>
    <tbody>
      ${rows.map(
        (row) =>
          html`<tr>${columns.map(
            ({ title, cell, end }) =>
              html`<td data-title=${title} class=${end && 'end'}><div>${cell(row)}</div></td>`,
          )}</tr>`,
      )}
    </tbody>
  </table>
  ${more && html`<button type="button" class="more" onClick=${more}>${t('Show more')}</button>`}`;

/**
 * An input with its label, or a select if it has `options`, each a value and its text.
 * @param {{label: string, value?: string, set: (value: string) => void, hint?: string, fault?: string,
 *   options?: string[][], quiet?: boolean, lazy?: boolean}} props
 *   `quiet` shows the label only to screen readers, and `lazy` waits until typing is over
 */
export function Field({ label, value = '', set, hint, fault, options, quiet, lazy, ...rest }) {
  const id = useId();
  const note = fault || hint;
  const control = {
    id,
    [lazy ? 'defaultValue' : 'value']: value,
    [lazy || options ? 'onChange' : 'onInput']: (/** @type {any} */ event) => set(event.target.value),
    'aria-invalid': Boolean(fault),
    'aria-describedby': note ? `${id}-note` : undefined,
    ...rest,
  };
  return html`
    <div class="field">
      <label for=${id} class=${quiet && 'unseen'}>${label}</label>
      ${
        options
          ? html`<select ...${control}>${options.map(([key, text]) => html`<option value=${key}>${text}</option>`)}</select>`
          : html`<input autocomplete="off" spellcheck=${false} ...${control} />`
      }
      ${note && html`<small id="${id}-note" class=${fault && 'fault'}>${note}</small>`}
    </div>`;
}

/** @param {{label: string, hint?: string, value: boolean, set: (value: boolean) => void}} props */
export const Check = ({ label, hint, value, set }) => html`
  <label class="check">
    <input type="checkbox" checked=${value} onChange=${() => set(!value)} />
    <span>${label}${hint && html`<small>${hint}</small>`}</span>
  </label>`;

/** @param {{value: string, set: (value: string) => void}} props */
export const ReasonField = (props) =>
  html`<${Field} label=${t('Reason')} placeholder=${t('Optional; kept in the history')} ...${props} />`;

/** @param {{lists: List[], value: string, set: (value: string) => void}} props */
export function ListField({ lists, ...rest }) {
  const options = lists.map(({ name, currency }) => [name, currency ? `${name} · ${currency}` : name]);
  return html`<${Field} label=${t('Price list')} options=${options} ...${rest} />`;
}

/**
 * A modal form. The browser keeps the focus inside, closes it on Escape, and gives the focus back.
 * @param {{title: string, close: () => void, submit: () => void, actions: View, children: View}} props
 */
export function Dialog({ title, close, submit, actions, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector('input')?.select();
    element?.querySelector('input')?.focus();
    return () => element?.close();
  }, []);
  return html`
    <dialog ref=${dialog} aria-label=${title} onCancel=${close}>
      <form onSubmit=${submitting(submit)}>
        <h2>${title}</h2>
        ${children}
        <div class="row actions">
          <button type="button" onClick=${close}>${t('Close')}</button>
          ${actions}
        </div>
      </form>
    </dialog>`;
}

/** @param {() => void} action @returns {(event: Event) => void} */
export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};

/** Says in a corner what was done. @param {string} text @param {string} [batch] the one that would undo it */
export const announce = (text, batch) =>
  dispatchEvent(new CustomEvent('announce', { detail: { text, batch } }));
