// Amounts and times, between the API's form and the reader's. An amount stays a string throughout.
import { language, t, zone } from './language.js';

export const DAY = 86_400_000;

/** @type {Map<string, any>} */
const formats = new Map();

/**
 * Making a format takes far longer than using one.
 * @template F, O
 * @param {new (locale: string, options: O) => F} Format @param {string} locale @param {O} options
 * @returns {F}
 */
function formatOf(Format, locale, options) {
  const key = Format.name + locale + JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Format(locale, options));
  return formats.get(key);
}

/** @param {Intl.NumberFormatOptions} options */
const numbers = (options = {}) =>
  formatOf(Intl.NumberFormat, navigator.language, { numberingSystem: 'latn', ...options });

/** Intl formats a decimal string exactly. @param {string} amount @param {Intl.NumberFormatOptions} options */
function formatDecimal(amount, options) {
  const decimals = amount.split('.')[1]?.length ?? 0;
  return numbers({ minimumFractionDigits: decimals, maximumFractionDigits: decimals, ...options }).format(
    /** @type {`${number}`} */ (amount),
  );
}

/** @param {string} amount @param {string} currency */
export const money = (amount, currency) => formatDecimal(amount, { style: 'currency', currency });

/** As the reader would type it. @param {string} amount */
export const typedAmount = (amount) => amount && formatDecimal(amount, { useGrouping: false });

/** @param {number} number */
export const count = (number) => numbers().format(number);

/** @param {number} fraction */
export const percent = (fraction) =>
  numbers({ style: 'percent', signDisplay: 'exceptZero', maximumFractionDigits: 1 }).format(fraction);

/**
 * The API's form of a typed amount, or null. Marks between thousands must be just where the reader's format
 * puts them, so that 1,50 is never taken for 150.
 * @param {string} text
 */
export function parseAmount(text) {
  /** @param {string} digits */
  const plain = (digits) => digits.normalize('NFKC').replaceAll('’', "'").replaceAll('。', '.');
  const [whole, fraction, extra] = plain(text).trim().split(typedAmount('0.0')[1]);
  const digits = whole.replace(/\D/g, '');
  const grouped = digits && plain(numbers({ useGrouping: 'always' }).format(BigInt(digits)));
  if (extra !== undefined || !/^\d*$/.test(fraction ?? '') || !(digits || fraction)) return null;
  if (whole !== digits && whole !== grouped) return null;
  return (digits || '0') + (fraction ? `.${fraction}` : '');
}

/** @param {string | number} time @param {Intl.DateTimeFormatOptions} options */
export function formatTime(time, options) {
  const international = language() === 'en' ? 'en-GB' : language();
  const locale = navigator.language.startsWith(language()) ? navigator.language : international;
  return formatOf(Intl.DateTimeFormat, locale, { timeZone: zone(), ...options }).format(new Date(time));
}

/** @param {string | number} time */
export const dateTime = (time) => formatTime(time, { dateStyle: 'medium', timeStyle: 'short' });

/** @param {{starts_at: string | null, ends_at: string | null}} sale */
export function period({ starts_at, ends_at }) {
  if (starts_at && ends_at) return `${dateTime(starts_at)} – ${dateTime(ends_at)}`;
  if (starts_at) return t('from {time}, with no end', { time: dateTime(starts_at) });
  return ends_at ? t('until {time}', { time: dateTime(ends_at) }) : t('with no end');
}

/** What clocks in the chosen zone show, as a datetime-local field has it. @param {string | number} time */
export const wallTime = (time) =>
  formatOf(Intl.DateTimeFormat, 'sv', { timeZone: zone(), dateStyle: 'short', timeStyle: 'short' })
    .format(new Date(time))
    .replace(' ', 'T');

/** The first instant at which those clocks show a time, or null if they skip it. @param {string} wall */
export function instantOf(wall) {
  const asUtc = Date.parse(`${wall}Z`);
  if (Number.isNaN(asUtc)) return null;
  const instant = [asUtc - DAY, asUtc + DAY]
    .map((near) => asUtc - (Date.parse(`${wallTime(near)}Z`) - near))
    .find((candidate) => !Number.isNaN(candidate) && wallTime(candidate) === wall);
  return instant === undefined ? null : new Date(instant).toISOString();
}

/**
 * Up to `most` labelled marks for a time axis, at round times of the chosen zone.
 * @param {number} from @param {number} to @param {number} most
 */
export function timeMarks(from, to, most) {
  const least = (to - from) / most;
  const round = [1, 5, 15, 60, 180, 360, 720].map((minutes) => minutes * 60_000);
  const step = round.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  /** @type {Intl.DateTimeFormatOptions} */
  const day = { month: 'short', day: 'numeric', year: to - from > 300 * DAY ? 'numeric' : undefined };
  const marks = [];
  for (
    let wall = Math.ceil(Date.parse(`${wallTime(from)}Z`) / step) * step;
    marks.length <= most;
    wall += step
  ) {
    const at = Date.parse(instantOf(new Date(wall).toISOString().slice(0, 16)) ?? '');
    if (at > to || wall > to + DAY) break;
    if (at >= from) marks.push({ at, label: formatTime(at, wall % DAY ? { timeStyle: 'short' } : day) });
  }
  return marks;
}
