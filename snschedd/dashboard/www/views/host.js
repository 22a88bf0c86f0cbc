import {get, messageOf} from '../lib/api.js';
import {amountAxis, chart, timeAxis} from '../lib/chart.js';
import {choice} from '../lib/controls.js';
import {fill, h} from '../lib/dom.js';
import {capitalised, duration, figure, RESOURCES, share} from '../lib/format.js';
import {live} from '../lib/live.js';
import {card, empty, heading, missing, notice, siteLink, tags, tiles} from '../lib/parts.js';
import {meaningOf} from '../lib/reasons.js';
import {hostState, isDescribed, isMeasured} from './hosts.js';
import {leaseList} from './leases.js';

const EVERY_MS = 300000,
  CLOCK_TOLERANCE_S = 3600;

// How far back, in which steps, and how far ahead.
const SPANS = [
  {name: '', title: '3 days', back: '3d', step: '10m', ahead: '12h'},
  {name: 'day', title: '1 day', back: '1d', step: '5m', ahead: '4h'},
  {name: 'all', title: '8 days', back: '8d', step: '30m', ahead: '1d'},
  {name: 'weeks', title: '5 weeks', back: '35d', step: '2h', ahead: '2d'},
];

/** @typedef {import('../lib/types.js').Forecast} Forecast */
/** @typedef {import('../lib/types.js').Page} Page */
/** @typedef {import('../lib/types.js').Place} Place */
/** @typedef {import('../lib/chart.js').Point} Point */

/** @param {import('../lib/types.js').Host} row */
function facts(row) {
  /** @type {[string, string, string][]} */
  const rows = [];
  /**
   * @param {string} title
   * @param {string} free
   * @param {string} total
   */
  const add = (title, free, total) => rows.push([`${title} free`, isMeasured(row) ? free : 'unknown', `of ${total}`]);
  for (const {title, stem, show} of RESOURCES) {
    const total = row[`${stem}_total`];
    if (total) add(title, show(row[`${stem}_free`] || 0), show(total));
  }
  if (row.gpus_total) add('GPUs', figure(row.gpus_free), `${row.gpus_total} ${row.gpu_type || ''}`);
  return [
    h('div', {class: 'tags'}, hostState(row), tags(row.labels)),
    row.state === 'up'
      ? row.closed &&
        notice('warn', 'Grants nothing', capitalised(meaningOf(row.closed)), row.reason && `: ${row.reason}`)
      : notice(
          row.state === 'lost' ? 'bad' : 'warn',
          'Silent',
          `It was last heard ${duration(row.age_seconds)} ago. Its charts come back when it does.`,
        ),
    isDescribed(row) &&
      tiles(...rows, ['History', duration(row.history_seconds), row.group ? `in group ${row.group}` : 'in no group']),
  ];
}

/**
 * @param {Forecast} f
 * @param {number} shift
 * @returns {import('../lib/chart.js').Series}
 */
function forecastSeries(f, shift) {
  const start = f.start + shift;
  /**
   * @param {(number | null)[]} used
   * @returns {Point[]}
   */
  const free = (used) =>
    used.map((n, i) => [start + i * f.step, n === null ? null : Math.min(Math.max(f.total - n, 0), f.total)]);
  return {
    label: `Forecast, with its ${share(f.interval.level)} interval`,
    tone: 'c1',
    dashed: true,
    step: f.step,
    points: free(f.forecast),
    lower: free(f.interval.high),
    upper: free(f.interval.low),
  };
}

/**
 * The seconds to add to a host's own times for its history to end now. They are 0 unless its timeline is not the
 * clock's: a replayed host counts from the start of its trace.
 * @param {import('../lib/types.js').History} past
 * @param {number} steps
 */
function shiftToNow({start, step_seconds: step, slot_seconds: slot}, steps) {
  const behind = Date.now() / 1000 - ((start || 0) + steps * step);
  return Math.abs(behind) > CLOCK_TOLERANCE_S + 2 * slot ? Math.floor(behind / slot) * slot : 0;
}

/**
 * @param {import('../lib/types.js').History} past
 * @param {import('../lib/format.js').Kind} resource
 * @param {Forecast | string} forecast Or why there is none.
 * @param {number} shift
 */
function plot(past, {title, stem, show, binary}, forecast, shift) {
  const start = (past.start || 0) + shift,
    step = past.step_seconds;
  /** @type {Point[]} */
  const points = (past[`${stem}_free`] || []).map((n, i) => [start + i * step, n]);
  const series = [
    {label: 'Measured', tone: 'c0', filled: true, points, step},
    ...(typeof forecast === 'string' ? [] : [forecastSeries(forecast, shift)]),
  ];
  const end = step + Math.max(start, ...series.flatMap((s) => s.points.slice(-1).map(([x]) => x)));
  return card(
    `${title} free`,
    chart(
      `${title} free over time`,
      series,
      timeAxis(start, end, step),
      amountAxis(past[`${stem}_total`] || 0, show, binary),
    ),
    typeof forecast === 'string' && h('p', {class: 'faint'}, forecast),
  );
}

/**
 * History is drawn at once. Forecasts take a while to fit, and follow one at a time.
 * @param {Page} page
 * @param {Place} place
 */
async function plots(page, place) {
  const span = SPANS.find((s) => s.name === page.params.get('span')) || SPANS[0];
  /** @type {import('../lib/types.js').History} */
  const past = await get('history', {...place, for: span.back, step: span.step});
  if (past.start === null)
    return [card('', empty('No history yet.', 'It begins once the host has been measured for a few minutes.'))];
  const measured = RESOURCES.filter((r) => past[`${r.stem}_free`]);
  const shift = shiftToNow(past, Math.max(...measured.map((r) => (past[`${r.stem}_free`] || []).length)));
  const cards = measured.map((r) => plot(past, r, 'Forecasting…', shift));
  const all = h('div', {class: 'columns'}, ...cards);
  (async () => {
    for (const [i, r] of measured.entries()) {
      const terms = {resource: r.name, horizon: span.ahead, step: `${past.step_seconds}s`};
      const forecast = await get('forecast', {...place, ...terms}).catch((e) => `No forecast: ${messageOf(e)}`);
      if (!all.isConnected) return;
      const focused = cards[i].contains(document.activeElement),
        next = plot(past, r, forecast, shift);
      cards[i].replaceWith(next);
      if (focused) /** @type {HTMLElement} */ (next.querySelector('.plot')).focus();
    }
  })();
  const note = 'This host replays a trace, or its clock is wrong. Its times are moved so that its history ends now.';
  return [all, shift !== 0 && h('p', {class: 'faint'}, note)];
}

/** @param {Page} page */
export function host(page) {
  const place = {site: page.params.get('site') || '', host: page.params.get('host') || ''};
  const top = heading(place.host || 'Host', place.site && h('span', {}, 'A host of site ', siteLink(place.site), '.'));
  const history = h('div', {class: 'stack'}),
    leases = h('div', {class: 'stack'});
  /** @type {AbortController | null} */
  let charting = null;

  /** @param {boolean} up Only a host that answers can give its history. */
  function showHistory(up) {
    if (up === Boolean(charting)) return;
    if (charting) charting.abort();
    fill(history);
    charting = up ? new AbortController() : null;
    if (!charting || page.signal.aborted) return;
    const charts = live({...page, signal: charting.signal}, () => plots(page, place), EVERY_MS);
    const spans = SPANS.map((s) => [s.name, s.title]);
    const controls = h('div', {class: 'controls'}, choice(page, 'span', 'History', spans, charts.refresh));
    fill(history, controls, charts.element);
  }

  page.signal.addEventListener('abort', () => charting && charting.abort());
  const part = live(page, async () => {
    /** @type {import('../lib/types.js').Listing & {hosts: import('../lib/types.js').Host[]}} */
    const answer = place.host ? await get('hosts', place) : {hosts: []};
    const [row] = answer.hosts;
    showHistory(Boolean(row) && row.state === 'up');
    if (!row) return [missing(answer) || card('', empty('No such host is known.', 'It may have been forgotten.'))];
    if (!leases.firstChild) leases.append(leaseList(page, () => ({...place, all: true}), 'Leases').element);
    return facts(row);
  });
  return [top, part.element, history, leases];
}
