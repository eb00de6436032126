// A product's price over time, drawn as steps. Amounts become numbers only to be placed.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { count, dateTime, money, timeMarks } from './format.js';
import { t } from './language.js';
import { html } from './parts.js';

/** @typedef {{at: number, price: Price | null}} Point */
/** @typedef {{from: number, to: number, since: number, price: Price}} Step */

const HEIGHT = 230;
const TOP = 22;
const BOTTOM = HEIGHT - 26;

/** About four round amounts that enclose all the given ones. @param {number[]} amounts */
function amountMarks(amounts) {
  const [low, high] = [Math.min(...amounts), Math.max(...amounts)];
  const margin = (high - low || high || 1) * 0.1;
  const least = (high - low + 2 * margin) / 4;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.max(0, Math.floor((low - margin) / step));
  const length = Math.min(8, Math.max(2, Math.ceil((high + margin) / step) - first + 1));
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/**
 * Time without a price, or with one in an earlier currency, is a gap.
 * @param {Point[]} points @param {number} from @param {number} to
 * @returns {Step[]}
 */
function stepsOf(points, from, to) {
  const currency = points.findLast(({ price }) => price)?.price?.currency;
  /** @param {Point} [point] */
  const amounts = (point) =>
    [point?.price?.price, point?.price?.regular_price, point?.price?.currency].join();
  const turns = points.filter((point, index) => amounts(point) !== amounts(points[index - 1]));
  return turns.flatMap(({ at, price }, index) => {
    const step = { since: at, from: Math.max(at, from), to: Math.min(turns[index + 1]?.at ?? to, to) };
    return price && price.currency === currency && step.from < step.to ? [{ ...step, price }] : [];
  });
}

function useWidth() {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const [width, setWidth] = useState(300);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.max(200, entry.contentRect.width)));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return { box, width };
}

/** @param {{points: Point[], reach: number, prior?: string | null}} props `reach` is the most time either side of now */
export function Chart({ points, reach, prior }) {
  const { box, width } = useWidth();
  const [pointed, point] = useState(-1);
  const now = Date.now();
  const first = Math.max(Math.min(points[0].at, now - 60_000), now - reach);
  const last = Math.min(Math.max(now, points[points.length - 1].at), now + reach);
  const [from, to] = [first, last + (last - first) / 10];
  const steps = stepsOf(points, from, to);
  if (!steps.length) return html`<figure ref=${box} class="card muted">${t('No price')}</figure>`;

  const amounts = [
    ...steps.flatMap(({ price }) => [price.price, price.regular_price]),
    ...(prior ? [prior] : []),
  ];
  const marks = amountMarks(amounts.map(Number));
  const [low, high] = [marks[0], marks[marks.length - 1]];
  const left = 14 + 7 * Math.max(...marks.map((mark) => count(mark).length));
  /** @param {number} time */
  const x = (time) => left + ((time - from) / (to - from)) * (width - left);
  /** @param {string | number} amount */
  const y = (amount) => BOTTOM - ((Number(amount) - low) / (high - low || 1)) * (BOTTOM - TOP);
  /** @param {'price' | 'regular_price'} field */
  const line = (field) =>
    steps
      .map(
        (step, index) =>
          `${steps[index - 1]?.to === step.from ? 'L' : 'M'}${x(step.from)} ${y(step.price[field])}H${x(step.to)}`,
      )
      .join('');
  const savings = steps
    .map(
      (step) =>
        `M${x(step.from)} ${y(step.price.price)}H${x(step.to)}V${y(step.price.regular_price)}H${x(step.from)}z`,
    )
    .join('');

  const index = steps[pointed]
    ? pointed
    : Math.max(
        0,
        steps.findLastIndex((step) => step.from <= now),
      );
  const shown = steps[index];
  const reading = t('{price} from {time}', {
    price: money(shown.price.price, shown.price.currency),
    time: dateTime(shown.since),
  });
  /** @param {PointerEvent} event */
  const onPointer = (event) => point(steps.findLastIndex((step) => x(step.from) <= event.offsetX));
  /** @param {KeyboardEvent} event */
  const onKey = ({ key }) => {
    const next = index + Number(key === 'ArrowRight') - Number(key === 'ArrowLeft');
    if (steps[next]) point(next);
  };
  return html`
    <figure ref=${box} class="card chart">
      <figcaption>
        <b aria-live="polite">${reading}</b>
        <span class="key charged">${t('Charged')}</span>
        <span class="key regular">${t('Regular price')}</span>
        <span class="key savings">${t('Sale')}</span>
        ${prior && html`<span class="key prior">${t('Prior price')}</span>`}
      </figcaption>
      <svg height=${HEIGHT} role="img" tabindex="0" aria-label=${t('Chart of the price. The arrow keys step through it.')}
        onPointerMove=${onPointer} onPointerLeave=${() => point(-1)} onKeyDown=${onKey}>
        <path class="future" d="M${x(now)} ${TOP}H${width}V${BOTTOM}H${x(now)}z" />
        ${marks.map(
          (mark) => html`
            <path class="grid" d="M${left} ${y(mark)}H${width}" />
            <text x=${left - 8} y=${y(mark) + 4} text-anchor="end">${count(mark)}</text>`,
        )}
        ${timeMarks(from, to - (to - from) / 20, width / 110).map(
          ({ at, label }) => html`<text x=${x(at)} y=${HEIGHT - 6} text-anchor="middle">${label}</text>`,
        )}
        <path class="savings" d=${savings} />
        <path class="regular" d=${line('regular_price')} />
        ${prior && html`<path class="prior" d="M${left} ${y(prior)}H${width}" />`}
        <path class="charged" d=${line('price')} />
        <path class="now" d="M${x(now)} ${TOP - 4}V${BOTTOM}" />
        <text x=${x(now)} y=${TOP - 9} text-anchor="middle">${t('Now')}</text>
        <circle cx=${x(shown.from)} cy=${y(shown.price.price)} r="4.5" />
      </svg>
    </figure>`;
}
