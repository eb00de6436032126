// Calls to the service. The token stays in this tab's storage, and travels only in a header.

/** A refusal by the service, or a failure to reach it. */
export class Problem extends Error {
  /** @param {string} code @param {any} body the problem details, if the service sent any */
  constructor(code, body = {}) {
    super(body.detail ?? '');
    this.code = code;
    this.body = body;
  }
}

/** @param {unknown} error */
export const codeOf = (error) => (error instanceof Problem ? error.code : '');

export const hasToken = () => sessionStorage.getItem('token') !== null;

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem('token', token);
  dispatchEvent(new Event('token'));
}

/** Leaves out what is empty, and repeats a name for each value of an array. @param {Query} query */
export function queryText(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value ? [`${name}=${encodeURIComponent(value)}`] : [])),
  );
  return pairs.length ? `?${pairs.join('&')}` : '';
}

/** A name as one segment of a path. A browser would take dots alone for a step upwards. @param {string} name */
export function segment(name) {
  if (name === '.' || name === '..') throw new Problem('only_dots');
  return encodeURIComponent(name);
}

/** @param {number} bytes */
export const randomHex = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (n) => n.toString(16).padStart(2, '0')).join('');

/**
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {{body?: object, key?: string, signal?: AbortSignal}} more `key` is the Idempotency-Key
 * @returns {Promise<any>} the answer's JSON
 */
export async function call(method, path, query = {}, { body, key, signal } = {}) {
  const headers = new Headers(key ? { 'Idempotency-Key': key } : {});
  if (hasToken()) headers.set('Authorization', `Bearer ${sessionStorage.getItem('token')}`);
  const lost = () => Promise.reject(new Problem(method === 'GET' || query.dry_run ? 'offline' : 'no_answer'));
  const response = await fetch(`..${path}${queryText(query)}`, {
    method,
    headers,
    signal,
    cache: 'no-store',
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(lost);
  if (response.status === 204) return null;
  // What is not JSON comes from a proxy, and says nothing about a write.
  const answer = await response.json().catch(lost);
  if (response.ok) return answer;
  if (!answer.code) return lost();
  if (response.status === 401 && path !== '/status') dispatchEvent(new Event('token'));
  throw new Problem(answer.code, answer);
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const get = (path, query, signal) => call('GET', path, query, { signal });

/** @param {string} id */
export const pricePath = (id) => `/products/${segment(id)}/price`;

/**
 * Null if the product has no price.
 * @param {string} id @param {Query} query @param {AbortSignal} [signal]
 * @returns {Promise<Price | null>}
 */
export const getPrice = async (id, query, signal) =>
  get(pricePath(id), query, signal).catch((error) =>
    codeOf(error) === 'price_not_found' ? null : Promise.reject(error),
  );
