// Loading and sending, as state of a component.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { get, randomHex } from './api.js';

/** Makes everything on the page load again. */
export const refresh = () => dispatchEvent(new Event('refresh'));

/** Renders again after each such event on the window, and counts them. @param {string} name */
export function useEvent(name) {
  const [seen, setSeen] = useState(0);
  useLayoutEffect(() => {
    const listener = () => setSeen((before) => before + 1);
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, [name]);
  return seen;
}

/** Calls `action` over and over while the component is shown. @param {() => void} action @param {number} ms */
export function useInterval(action, ms) {
  useEffect(() => {
    const timer = setInterval(action, ms);
    return () => clearInterval(timer);
  }, []);
}

/** @template T @typedef {{data?: T, error?: unknown, outdated: boolean}} Loaded */

/**
 * Loads when `inputs` change, and on refresh(). Until then it keeps the data of earlier inputs, as `outdated`.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load @param {unknown[]} inputs
 * @returns {Loaded<T>}
 */
export function useLoad(load, inputs) {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState(/** @type {{key?: string, data?: T, error?: unknown}} */ ({}));
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    load(signal).then(
      (data) => signal.aborted || setState({ key, data }),
      (error) =>
        signal.aborted || setState((old) => ({ key, error, data: old.key === key ? old.data : undefined })),
    );
    return () => controller.abort();
  }, [key, useEvent('refresh')]);
  return {
    data: state.data,
    error: state.key === key ? state.error : undefined,
    outdated: state.key !== key,
  };
}

/**
 * Loads the first page of the answer's array `member`, and one more for each call of `more`.
 * @param {() => string} path @param {Query} query @param {string} member
 * @returns {Loaded<{items: any[], more?: () => void}>}
 */
export function usePages(path, query, member) {
  const key = JSON.stringify(query);
  const [wanted, setWanted] = useState({ key, pages: 1 });
  const pages = wanted.key === key ? wanted.pages : 1;
  return useLoad(
    async (signal) => {
      const items = [];
      let after = null;
      for (let page = 0; page === 0 || (page < pages && after); page++) {
        const answer = await get(path(), { ...query, limit: 25 * 2 ** Math.min(page, 5), after }, signal);
        items.push(...answer[member]);
        after = answer.has_more ? answer.next : null;
      }
      return { items, more: after ? () => setWanted({ key, pages: pages + 1 }) : undefined };
    },
    [key, pages],
  );
}

/** Runs one write at a time, and keeps its failure. */
export function useAction() {
  const [state, setState] = useState(/** @type {{busy?: boolean, error?: unknown}} */ ({}));
  const running = useRef(false);
  const keys = useRef(new Map());
  return {
    ...state,
    clear: () => setState({}),
    /** The same key for the same request, so that sending it again is harmless. @param {unknown} request */
    keyFor(request) {
      const text = JSON.stringify(request);
      if (!keys.current.has(text)) keys.current.set(text, randomHex(8));
      return /** @type {string} */ (keys.current.get(text));
    },
    /** @param {() => Promise<unknown>} action */
    async run(action) {
      if (running.current) return;
      running.current = true;
      setState({ busy: true });
      setState(
        await action().then(
          () => ({}),
          (error) => ({ error }),
        ),
      );
      running.current = false;
    },
  };
}

/** @template {object} T @param {T} initial @returns {[T, (change: Partial<T>) => void]} */
export function useFields(initial) {
  const [fields, setFields] = useState(initial);
  return [fields, (change) => setFields((before) => ({ ...before, ...change }))];
}
