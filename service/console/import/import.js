// Importing a file: choose it, see what it would do, and apply it.
import { useState } from 'preact/hooks';
import { amend, currentAddress, go, listOf } from './address.js';
import { get } from './api.js';
import { Columns, Options, Questions, unreadableHeadings } from './choices.js';
import { refresh, useAction, useEvent, useInterval, useLoad } from './hooks.js';
import { t, zone } from './language.js';
import { announce, Check, Empty, html, ListField, Page, ReasonField, submitting } from './parts.js';
import { Findings, Guards, Outcome } from './preview.js';
import { Failure, Waiting, whenLoaded } from './states.js';
import { currentUpload, sendFile, setUpload, startUpload } from './upload.js';

/** @typedef {import('./upload.js').Upload} Upload */

/** @param {ImportResult} result */
const changesOf = ({ created, updated, deleted }) => created + updated + deleted;

function DropZone() {
  const [over, setOver] = useState(false);
  const action = useAction();
  /** @param {FileList | null | undefined} files */
  const take = (files) => files?.[0] && action.run(() => startUpload(files[0]));
  /** @param {DragEvent} event */
  const onDrag = (event) => {
    event.preventDefault();
    setOver(event.type === 'dragover');
    if (event.type === 'drop') take(event.dataTransfer?.files);
  };
  return html`
    <label class="drop ${over && 'over'}" onDragOver=${onDrag} onDragLeave=${onDrag} onDrop=${onDrag}>
      <input type="file" class="unseen" onChange=${(/** @type {any} */ event) => take(event.target.files)} />
      <strong>${t('Drop a CSV file here, or choose one')}</strong>
      <span class="muted">${t('It needs a column of product ids and one of prices. A shop’s export works as it is.')}</span>
      <span class="muted">${t('You see what it would do before anything changes.')}</span>
    </label>
    <${Failure} error=${action.error} />`;
}

/** The batch's count grows as the service writes. @param {{batch: string, total: number}} props */
function Progress({ batch, total }) {
  const [done, setDone] = useState(0);
  useInterval(async () => {
    /** @type {Batch[] | undefined} */
    const batches = (await get('/batches').catch(() => null))?.batches;
    setDone((before) => Math.max(before, batches?.find((each) => each.batch === batch)?.changes ?? 0));
  }, 500);
  const text = t('{done} of {total} written', { done: Math.min(done, total), total });
  return html`<label class="field">${text}<progress max=${total} value=${done} /></label>`;
}

/**
 * @param {{upload: Upload, query: Query, preview: ImportResult, ready: boolean, reason: string,
 *   setReason: (reason: string) => void, action: ReturnType<typeof useAction>}} props
 */
function Apply({ upload: { file, batch }, query, preview, ready, reason, setReason, action }) {
  const [force, setForce] = useState(false);
  const allowed = ready && (preview.result === 'ok' || force);
  const send = async () => {
    const result = await sendFile(file, { ...query, batch, reason, force });
    if (result.result !== 'ok')
      return announce(t('Nothing was imported, since prices have changed. See the new preview.'));
    const n = changesOf(result);
    announce(t('{n} change[s] applied.', { n }));
    if (currentUpload()?.batch !== batch) return;
    setUpload(null);
    if (n && currentAddress().view === 'import') go('batch', { name: batch });
  };
  const apply = () => action.run(send).then(refresh);
  return html`
    <form class="card stack apply" onSubmit=${submitting(() => allowed && apply())}>
      ${preview.guards && html`<${Check} label=${t('I have checked what the guard stopped, and it is meant')} value=${force} set=${setForce} />`}
      <${Failure} error=${action.error} />
      ${
        action.busy
          ? html`<${Progress} batch=${batch} total=${changesOf(preview)} />`
          : html`<div class="search">
              <${ReasonField} value=${reason} set=${setReason} />
              <button class="primary" disabled=${!allowed}>${t('Apply {n} change[s]', { n: changesOf(preview) })}</button>
            </div>`
      }
    </form>`;
}

/** @param {{upload: Upload, list?: string, action: ReturnType<typeof useAction>}} props */
function Review({ upload, list, action }) {
  const { options } = upload;
  const [reason, setReason] = useState('');
  const query = { ...options, list, timezone: zone() };
  const preview = useLoad(
    // While the file is being applied, the service would refuse a preview.
    (signal) =>
      action.busy
        ? new Promise(() => {})
        : sendFile(upload.file, { ...query, dry_run: true, show: 10 }, signal),
    [query],
  );
  /** @param {ImportOptions} change */
  const set = (change) => setUpload({ ...upload, options: { ...options, ...change } });
  const choices = { options, set };
  /** @param {ImportResult} result */
  const show = (result) => {
    const compared = result.result === 'ok' || result.result === 'guarded';
    return html`
      <fieldset class="stack" disabled=${action.busy}>
        <${Questions} result=${result} ...${choices} />
        <${Findings} result=${result} skip=${() => set({ skip_bad_rows: 'true' })} />
        ${result.guards && html`<${Guards} guards=${result.guards} />`}
        ${!unreadableHeadings(result) && html`<${Columns} columns=${result.columns} ...${choices} />`}
        <${Options} ...${choices} />
        ${compared && html`<${Outcome} result=${result} />`}
      </fieldset>
      ${
        compared &&
        (changesOf(result)
          ? html`<${Apply} key=${JSON.stringify([query, result.guards])} upload=${upload} query=${query}
              preview=${result} ready=${!preview.outdated} reason=${reason} setReason=${setReason} action=${action} />`
          : html`<${Empty} title=${t('The list has these prices already. There is nothing to apply.')} />`)
      }`;
  };
  if (preview.outdated && !preview.data) return html`<${Waiting} text=${t('Checking the file…')} />`;
  return html`${whenLoaded(preview, show)}${preview.error && !preview.data && html`<${Options} ...${choices} />`}`;
}

/** @param {ViewProps} props */
export function Import({ status, query }) {
  useEvent('upload');
  const upload = currentUpload();
  const action = useAction();
  const list = listOf({ status, query });
  // Until a list is chosen none is named, so that the service can say if the file looks meant for another.
  const named = list === 'default' ? query.list : list;
  const startOver = () => {
    action.clear();
    setUpload(null);
  };
  return html`
    <${Page} title=${t('Import')}>
      <div class="row bottom">
        <${ListField} label=${t('Into the list')} lists=${status.lists} value=${list} disabled=${action.busy}
          set=${(/** @type {string} */ name) => amend({ list: name })} />
        ${
          upload &&
          html`<p class="file"><b>${upload.file.name}</b></p>
            <button type="button" disabled=${action.busy} onClick=${startOver}>${t('Choose another file')}</button>`
        }
      </div>
      ${upload ? html`<${Review} key=${upload.batch} upload=${upload} list=${named} action=${action} />` : html`<${DropZone} />`}
    <//>`;
}
