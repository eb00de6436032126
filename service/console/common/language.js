// The reader's language and time zone. English text is its own key, so the types find what Chinese lacks.
import { chinese } from './chinese.js';

/** @typedef {keyof typeof chinese} Text */

export const language = () =>
  localStorage.getItem('language') ?? (navigator.language.startsWith('zh') ? 'zh-CN' : 'en');

export const zone = () => localStorage.getItem('zone') ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {'language' | 'zone'} name @param {string} value */
export function prefer(name, value) {
  localStorage.setItem(name, value);
  dispatchEvent(new Event('preferences'));
}

/**
 * Translates a text and fills in its {names}. An [s] is dropped where {n} is 1.
 * @param {Text} text @param {Record<string, string | number>} values
 */
export const t = (text, values = {}) =>
  (language() === 'en' ? text : chinese[text])
    .replaceAll('[s]', values.n === 1 ? '' : 's')
    .replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(navigator.language));
