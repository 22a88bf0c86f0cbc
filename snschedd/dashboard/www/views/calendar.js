// The coming week: what can be promised from each hour on, and what is booked.
import {get} from '../lib/api.js';
import {choice, search} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {count, duration, exactShare, figure, moment} from '../lib/format.js';
import {live} from '../lib/live.js';
import {address, card, empty, heading, missing, notice} from '../lib/parts.js';

// Each host makes a quote for every hour, so it is not asked often.
const EVERY_MS = 300000,
  HOUR_MS = 3600000,
  SHADES = 5;
const HOURS = Array.from({length: 24}, (_, hour) => hour);
const DURATIONS = [
  ['', '1 hour'],
  ['4h', '4 hours'],
  ['10h', '10 hours'],
  ['1d', 'A day'],
];

/** @typedef {import('../lib/types.js').Hour & {start: Date}} Cell */

/**
 * By the browser's clock. An hour that the clocks repeat shows its second time, and one that they skip nothing.
 * @param {Cell[]} cells
 */
function byDay(cells) {
  /** @type {Map<string, Cell[]>} */
  const days = new Map();
  for (const cell of cells) {
    const name = cell.start.toLocaleDateString('en-GB', {weekday: 'short', day: 'numeric'});
    const day = days.get(name) || [];
    day[cell.start.getHours()] = cell;
    days.set(name, day);
  }
  return [...days];
}

/**
 * @param {Cell[]} cells
 * @param {'cpu' | 'booked_cpu'} key
 * @param {string} tone
 * @param {(cell: Cell, text: string) => Node | string} content
 */
function heatMap(cells, key, tone, content) {
  const most = Math.max(...cells.map((cell) => cell[key]));
  /** @param {Cell | undefined} cell */
  function square(cell) {
    if (!cell) return h('td');
    const cores = cell[key],
      hosts = key === 'cpu' ? ` on ${count(cell.hosts, 'host')}` : '';
    return h(
      'td',
      {
        class: `shade${cores ? Math.ceil((SHADES * cores) / most) : 0}`,
        title: `${moment(cell.start.getTime())}: ${count(cores, 'core')}${hosts}`,
      },
      cores ? content(cell, figure(cores < 10 ? Math.round(10 * cores) / 10 : Math.round(cores))) : '·',
    );
  }
  const hours = HOURS.map((hour) => h('th', {scope: 'col'}, String(hour).padStart(2, '0')));
  const rows = byDay(cells).map(([name, day]) =>
    h('tr', {}, h('th', {scope: 'row'}, name), ...HOURS.map((hour) => square(day[hour]))),
  );
  return h(
    'div',
    {class: 'scroll', tabindex: 0},
    h('table', {class: `heat ${tone}`}, h('thead', {}, h('tr', {}, h('td'), ...hours)), h('tbody', {}, ...rows)),
  );
}

/** @param {import('../lib/types.js').Page} page */
export function calendar(page) {
  const part = live(
    page,
    async () => {
      const now = Date.now(),
        nextHour = new Date(now).setMinutes(0, 0, 0) + HOUR_MS;
      const asked = Object.fromEntries([...page.params].filter(([key]) => ['cpu', 'for', 'site'].includes(key)));
      /** @type {import('../lib/types.js').Calendar} */
      const answer = await get('calendar', {...asked, next_hour_in: `${(nextHour - now) / 1000}s`});
      const cells = answer.hours.map((hour, i) => ({...hour, start: new Date(i ? nextHour + (i - 1) * HOUR_MS : now)}));
      const {availability, seconds} = answer.request;
      /** @type {(cell: Cell, text: string) => Node} */
      const link = (cell, text) => {
        const start = cell.starts_in ? cell.start.toISOString().replace(/:00\.000/, '') : 'now';
        return h('a', {href: address('request', {...asked, start}), tabindex: -1}, text);
      };
      return [
        missing(answer),
        answer.silent_hosts > 0 &&
          notice('warn', 'Incomplete', `${count(answer.silent_hosts, 'host')} did not answer, and may add to this.`),
        card(
          `Cores that can be promised for ${exactShare(availability)} of ${duration(seconds)}`,
          heatMap(cells, 'cpu', 'good', link),
        ),
        card(
          'Cores that are booked',
          cells.some((cell) => cell.booked_cpu)
            ? heatMap(cells, 'booked_cpu', 'c0', (_, text) => text)
            : empty('None.', 'Choose an hour above to ask for it.'),
        ),
      ];
    },
    EVERY_MS,
  );
  return [
    heading('Calendar', 'Each square is for a lease that starts at that hour, in your time zone.'),
    h(
      'div',
      {class: 'controls'},
      choice(page, 'for', 'For', DURATIONS, part.refresh),
      search(page, 'cpu', 'Only hosts with this many cores free', part.refresh),
    ),
    part.element,
  ];
}
