// A view's address is in the hash, as in #/product?id=42&list=de.
import { queryText } from './api.js';

/** @param {string} view @param {Query} query */
export const address = (view, query = {}) => `#/${view}${queryText(query)}`;

export function currentAddress() {
  const [, view, query] = /^#\/(\w*)\??(.*)$/.exec(location.hash) ?? [];
  return { view: view || 'prices', query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} view @param {Query} [query] */
export function go(view, query) {
  location.hash = address(view, query);
}

/** Changes part of the address, without a step for Back. @param {Query} change */
export function amend(change) {
  const { view, query } = currentAddress();
  history.replaceState(null, '', address(view, { ...query, ...change }));
  dispatchEvent(new Event('hashchange'));
}

/** The list that an address names, or else the first that the token covers. @param {ViewProps} props */
export const listOf = ({ status, query }) => query.list ?? status.lists[0]?.name ?? 'default';
