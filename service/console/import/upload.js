// The file that is being imported and the choices made about it, kept for this tab; and sending it.
import { call, codeOf, Problem, randomHex } from './api.js';

/** @typedef {{file: File, batch: string, options: ImportOptions}} Upload */

/** A tab's storage holds about five million characters. A larger file has to be chosen again after a reload. */
const MOST_STORED_BYTES = 3_000_000;

/** @returns {Upload | null} */
function restore() {
  const [about, bytes] = [sessionStorage.getItem('upload'), sessionStorage.getItem('upload-bytes')];
  if (!about || bytes === null) return null;
  const { name, ...rest } = JSON.parse(about);
  return { file: new File([Uint8Array.from(bytes, (char) => char.charCodeAt(0))], name), ...rest };
}

let upload = restore();

export const currentUpload = () => upload;

/** @param {Upload | null} next */
export function setUpload(next) {
  upload = next;
  sessionStorage.setItem(
    'upload',
    next ? JSON.stringify({ name: next.file.name, batch: next.batch, options: next.options }) : '',
  );
  if (!next) sessionStorage.removeItem('upload-bytes');
  dispatchEvent(new Event('upload'));
}

/** Copies the file, so that what is applied is what was previewed. @param {File} chosen */
export async function startUpload(chosen) {
  const bytes = new Uint8Array(await chosen.arrayBuffer());
  setUpload(null);
  if (bytes.length <= MOST_STORED_BYTES)
    sessionStorage.setItem('upload-bytes', Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
  const words =
    chosen.name
      .replace(/\.\w+$/, '')
      .slice(0, 40)
      .match(/\w+/g) ?? [];
  setUpload({
    file: new File([bytes], chosen.name),
    batch: ['import', ...words, randomHex(3)].join('-'),
    options: {},
  });
}

/**
 * A refused file is an answer like any other: it has the counts and the findings.
 * @param {File} file @param {Query} query @param {AbortSignal} [signal]
 * @returns {Promise<ImportResult>}
 */
export async function sendFile(file, query, signal) {
  // An instance runs one import at a time, and may still be busy with this page's last preview.
  for (let attempt = 0; ; attempt++) {
    try {
      return await call('POST', '/imports', query, { body: file, signal });
    } catch (error) {
      if (error instanceof Problem && error.body.findings && error.body.status < 500) return error.body;
      if (codeOf(error) !== 'overloaded' || attempt === 12) throw error;
      await new Promise((resume) => setTimeout(resume, 200 * attempt));
    }
  }
}
