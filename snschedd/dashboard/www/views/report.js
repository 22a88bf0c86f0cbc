// Who used what, and what was idle.
import {get} from '../lib/api.js';
import {amountAxis, chart, timeAxis} from '../lib/chart.js';
import {choice, loadPage, PAGE_ROWS, pager, remember} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {downloader} from '../lib/download.js';
import {figure, NONE, share} from '../lib/format.js';
import {live} from '../lib/live.js';
import {button, card, heading, meter, missing, noRows, table, tiles} from '../lib/parts.js';

const EVERY_MS = 300000,
  DAY = 86400;

/** @typedef {import('../lib/types.js').Use} Use */
/** @typedef {import('../lib/types.js').Report} Report */

/** @param {number} seconds */
function hours(seconds) {
  return figure(seconds / 3600);
}

/**
 * @param {number} part
 * @param {number} whole
 */
function partOf(part, whole) {
  return whole ? share(Math.min(part / whole, 1)) : NONE;
}

/** @param {Report} days */
function history({rows, since, until}) {
  const first = Date.parse(since) / 1000,
    end = Date.parse(until) / 1000 + DAY;
  const byDay = new Map(rows.map((row) => [Date.parse(row.name) / 1000, row]));
  /** @type {[string, 'idle_cpu_seconds' | 'cpu_seconds' | 'wasted_cpu_seconds', string][]} */
  const kinds = [
    ['Idle', 'idle_cpu_seconds', 'plain'],
    ['Harvested', 'cpu_seconds', 'c0'],
    ['Wasted', 'wasted_cpu_seconds', 'bad'],
  ];
  const series = kinds.map(([label, key, tone]) => ({
    label,
    tone,
    step: DAY,
    filled: true,
    points: Array.from({length: (end - first) / DAY}, (_, i) => {
      const row = byDay.get(first + i * DAY);
      return /** @type {import('../lib/chart.js').Point} */ ([first + i * DAY, row ? row[key] / 3600 : null]);
    }),
  }));
  const most = Math.max(...rows.map((row) => Math.max(row.idle_cpu_seconds, row.cpu_seconds) / 3600));
  return chart('Core-hours each day', series, timeAxis(first, end, DAY), amountAxis(most || 1, figure));
}

/**
 * @param {Use[]} rows
 * @param {Use} total
 * @param {string} by
 */
function listing(rows, total, by) {
  /** @type {import('../lib/parts.js').Column<Use>[]} */
  const ofHosts = [
    ['Total', (row) => hours(row.total_cpu_seconds), 'number'],
    ['Idle', (row) => hours(row.idle_cpu_seconds), 'number'],
  ];
  /** @param {Use} row A user's part of the harvest, or the part of hosts' idle time that was harvested. */
  const part = (row) => row.cpu_seconds / ((by === 'user' ? total.cpu_seconds : row.idle_cpu_seconds) || 1);
  return table(rows, [
    ['Name', (row) => row.name],
    ['Jobs', (row) => figure(row.jobs), 'number'],
    ...(by === 'user' ? [] : ofHosts),
    ['Harvested', (row) => meter(hours(row.cpu_seconds), part(row)), 'number'],
    ['Leased', (row) => hours(row.leased_cpu_seconds), 'number'],
    ['Wasted', (row) => hours(row.wasted_cpu_seconds), 'number'],
  ]);
}

/** @param {import('../lib/types.js').Page} page */
export function report(page) {
  const downloads = downloader(page);
  const {params} = page;
  const asked = () => ({since: params.get('since'), until: params.get('until'), by: params.get('by') || 'user'});
  const part = live(
    page,
    async () => {
      const query = asked();
      /** @type {Report[]} */
      const [answer, days] = await Promise.all([get('report', query), get('report', {...query, by: 'day'})]);
      const {total, rows} = answer;
      const {idle_cpu_seconds: idle, cpu_seconds: harvested} = total;
      /** @type {{rows: number, offset: number}} */
      const shown = await loadPage(page, async ({offset}) => ({rows: rows.length, offset}));
      return [
        missing({unreachable: answer.unreachable}),
        tiles(
          ['Idle', hours(idle), `${partOf(idle, total.total_cpu_seconds)} of the hosts’ time`],
          ['Promisable', hours(total.promisable_cpu_seconds), 'quoted for an hour at 95%'],
          ['Harvested', hours(harvested), `${partOf(harvested, idle)} of what was idle`],
          ['Wasted', hours(total.wasted_cpu_seconds), 'lost with evicted jobs'],
          ['Jobs', figure(total.jobs), 'each task and each round counts'],
        ),
        days.rows.length > 0 && card(`From ${answer.since} to ${answer.until}`, history(days)),
        card(
          `By ${query.by}`,
          rows.length
            ? listing(rows.slice(shown.offset, shown.offset + PAGE_ROWS), total, query.by)
            : noRows({unreachable: answer.unreachable}, 'Nothing was used in that time.'),
          pager(page, shown, part.refresh),
        ),
      ];
    },
    EVERY_MS,
  );

  /**
   * @param {string} name
   * @param {string} title
   */
  function date(name, title) {
    const input = h('input', {
      type: 'date',
      name,
      value: page.params.get(name) || '',
      change: () => {
        remember(page, name, input.value);
        part.refresh();
      },
    });
    return h('label', {}, title, input);
  }

  const groupings = [
    ['', 'User'],
    ['site', 'Site'],
    ['host', 'Host'],
  ];
  return [
    heading('Who used what', 'In core-hours, over whole days of UTC. Without dates, it shows the last 30 days.'),
    h(
      'div',
      {class: 'controls'},
      choice(page, 'by', 'By', groupings, part.refresh),
      date('since', 'From'),
      date('until', 'To'),
      button('Download CSV', () => downloads.save('report.csv', 'report', {...asked(), csv: true})),
    ),
    downloads.element,
    part.element,
  ];
}
