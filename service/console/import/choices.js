// How a file is read: the service's questions, the columns and the options. Each choice is a query parameter.
import { instantOf, wallTime } from './format.js';
import { t, zone } from './language.js';
import { Check, Field, html, Notice, Section } from './parts.js';

/** @typedef {import('./language.js').Text} Text */
/** @typedef {{options: ImportOptions, set: (change: ImportOptions) => void}} Choices */

/** What a column can be read as. @type {Record<string, Text>} */
const READINGS = {
  id_column: 'Product id',
  price_column: 'Regular price',
  currency_column: 'Currency',
  sale_price_column: 'Sale price',
  compare_at_column: 'Struck-through price',
  sale_start_column: 'Sale start',
  sale_end_column: 'Sale end',
  sale_period_column: 'Sale start and end',
  sale_switch_column: 'Whether the sale applies',
  sale_name_column: 'Name of the sale',
  starts_at_column: 'Start of the price',
  ignore_column: 'Leave it out',
};

/** @type {Record<string, Text>} */
const SWITCHES = {
  update_only: 'Skip products that have no price yet',
  delete_missing: 'Remove prices that the file lacks',
  skip_bad_rows: 'Skip bad rows',
  ignore_sales: 'Leave sales as they are',
  no_header: 'The file has no headings',
};

/** Options with a value: the label, and the values to choose from. @type {Record<string, [Text, Record<string, Text>?]>} */
const VALUES = {
  decimal_mark: ['Decimal mark', { point: 'Point, as in 1,299.50', comma: 'Comma, as in 1.299,50' }],
  date_order: ['Order of dates', { dmy: 'Day first', mdy: 'Month first' }],
  zero_sale: ['A sale price of 0', { none: 'Means no sale', free: 'Means free' }],
  encoding: [
    'Encoding',
    { 'windows-1252': 'Western (windows-1252)', GB18030: 'Chinese (GB18030)', 'UTF-16': 'Unicode (UTF-16)' },
  ],
  currency: ['Currency'],
  sale_name: ['Name of the sale'],
  where: ['Only rows where column=value'],
};

/** The service's messages name the command line's flags. Here they name this page's controls. @param {string} message */
export const withoutFlags = (message) =>
  message.replace(/"[^"]*"|--([a-z-]+)(?: NAME)?/g, (whole, flag = '') => {
    const name = flag.replaceAll('-', '_');
    /** @type {Record<string, Text>} */
    const others = { list: 'Into the list', timezone: 'Time zone', starts_at: 'Prices start later, at' };
    const label = READINGS[name] ?? SWITCHES[name] ?? VALUES[name]?.[0] ?? others[name];
    return typeof label === 'string' ? `“${t(label)}”` : whole;
  });

/** Gives a column one reading, in place of any other. @param {ImportOptions} options @param {string} heading @param {string} reading */
function readColumn(options, heading, reading) {
  const ignored = [options.ignore_column ?? []].flat().filter((each) => each !== heading);
  const earlier = Object.keys(READINGS).filter((name) => options[name] === heading);
  return {
    ...Object.fromEntries(earlier.map((name) => [name, undefined])),
    ...(reading && { [reading]: heading }),
    ignore_column: reading === 'ignore_column' ? [...ignored, heading] : ignored,
  };
}

/** Columns have other names with headings than without, so their readings start afresh. @param {string} name @param {boolean} on */
const switched = (name, on) => ({
  ...(name === 'no_header' && Object.fromEntries(Object.keys(READINGS).map((each) => [each, undefined]))),
  [name]: on ? 'true' : undefined,
});

/** @param {Choices & {name: string}} props */
function ValueField({ name, options, set }) {
  const [label, values] = VALUES[name];
  const known = values && [
    ['', t('Automatic')],
    ...Object.entries(values).map(([value, text]) => [value, t(text)]),
  ];
  return html`<${Field} label=${t(label)} options=${known} lazy=${!known} value=${options[name]}
    set=${(/** @type {string} */ value) => set({ [name]: value })} />`;
}

/** @param {Finding} finding @param {Choice[]} choices */
function questionTitle({ column }, [{ parameter }]) {
  if (column && (READINGS[parameter] || parameter === 'where'))
    return t('What is in the column “{column}”?', { column });
  if (READINGS[parameter]) return t('{what}: which column is it?', { what: t(READINGS[parameter]) });
  return t('The file leaves this open: {what}', { what: t(VALUES[parameter]?.[0] ?? 'Columns') });
}

/** @param {Choices & {finding: Finding, choice: Choice, columns?: Column[]}} props */
function Answer({ finding, choice: { parameter, value }, columns, options, set }) {
  /** @param {string} label @param {ImportOptions} change */
  const button = (label, change) =>
    html`<button type="button" onClick=${() => set(change)}>${label}</button>`;
  if (SWITCHES[parameter]) return button(t(SWITCHES[parameter]), switched(parameter, true));
  if (READINGS[parameter] && value !== null) {
    const example = options.no_header && columns?.find(({ heading }) => heading === value)?.example;
    const column = example ? `${value} (${example})` : value;
    return button(finding.column ? t(READINGS[parameter]) : column, readColumn(options, value, parameter));
  }
  if (!VALUES[parameter]) return null;
  const known = VALUES[parameter][1];
  if (!known) return html`<${ValueField} name=${parameter} options=${options} set=${set} />`;
  const offered = Object.entries(known).filter(([each]) => value === null || each === value);
  return offered.map(([each, text]) => button(t(text), { [parameter]: each }));
}

/** A note about a line is about a row that is skipped. @param {Finding} finding */
export const isQuestion = ({ kind, line, choices }) => Boolean(choices?.length) && (kind !== 'note' || !line);

/** The finding that the headings are in an unknown encoding. Nothing else can be asked until then. @param {ImportResult} result */
export const unreadableHeadings = ({ findings }) =>
  findings.find(({ line, choices }) => !line && choices?.[0].parameter === 'encoding');

/** Many rows can raise one question, which is asked once. @param {Choices & {result: ImportResult}} props */
export function Questions({ result, ...rest }) {
  const unreadable = unreadableHeadings(result);
  const asked = unreadable ? [unreadable] : result.findings.filter(isQuestion);
  const keys = asked.map(({ choices }) => JSON.stringify(choices));
  return asked.map((finding, index) => {
    if (keys.indexOf(keys[index]) < index) return null;
    const { choices = [], line, message } = finding;
    // The buttons stand for the advice with which the message ends.
    const observation = message.replace(/(;|\. Give) [^;"]*--[a-z].*$/s, '');
    return html`
      <${Notice} tone="warning" title=${questionTitle(finding, choices)}>
        <p>${line && `${t('Line {line}', { line })}: `}<span lang="en">${withoutFlags(observation)}</span></p>
        <div class="row bottom">
          ${choices.map((choice) => html`<${Answer} finding=${finding} choice=${choice} columns=${result.columns} ...${rest} />`)}
        </div>
      <//>`;
  });
}

/** @param {Choices & {columns?: Column[]}} props */
export function Columns({ columns, options, set }) {
  if (!columns?.length) return null;
  /** @param {Column} column */
  const card = ({ heading, example, read_as }) => {
    const readings = Object.entries(READINGS).map(([name, text]) => [name, t(text)]);
    // An export has columns that no parameter names.
    const other = read_as && !READINGS[read_as] ? [[read_as, t('Automatic')]] : [];
    return html`
      <div class="card ${read_as && read_as !== 'ignore_column' && 'read'}">
        <${Field} label=${heading} hint=${example} value=${read_as ?? ''} options=${[['', t('Not read')], ...other, ...readings]}
          set=${(/** @type {string} */ reading) => set(readColumn(options, heading, reading || (read_as === 'ignore_column' ? '' : 'ignore_column')))} />
      </div>`;
  };
  const folded = columns.length > 10 ? columns.filter(({ read_as }) => !read_as) : [];
  return html`
    <${Section} title=${t('Columns')}>
      <div class="cards columns">${columns.filter((column) => !folded.includes(column)).map(card)}</div>
      ${
        folded.length > 0 &&
        html`<details>
          <summary>${t('{n} column[s] not read', { n: folded.length })}</summary>
          <div class="cards columns">${folded.map(card)}</div>
        </details>`
      }
    <//>`;
}

/** @param {Choices} props */
export function Options({ options, set }) {
  const chosen = [...Object.keys({ ...SWITCHES, ...VALUES }), 'starts_at'].filter(
    (name) => options[name],
  ).length;
  const startsAt = options.starts_at ? wallTime(String(options.starts_at)) : '';
  return html`
    <details>
      <summary>${t('Options')}${chosen > 0 && ` (${chosen})`} <span class="muted">· ${t('Times are in {zone}', { zone: zone() })}</span></summary>
      <div class="card fields">
        ${Object.keys(VALUES).map((name) => html`<${ValueField} name=${name} options=${options} set=${set} />`)}
        <${Field} lazy type="datetime-local" label=${t('Prices start later, at')} value=${startsAt}
          set=${(/** @type {string} */ wall) => set({ starts_at: instantOf(wall) ?? wall })} />
        ${Object.entries(SWITCHES).map(
          ([name, label]) => html`<${Check} label=${t(label)} value=${Boolean(options[name])}
            set=${(/** @type {boolean} */ on) => set(switched(name, on))} />`,
        )}
      </div>
    </details>`;
}
