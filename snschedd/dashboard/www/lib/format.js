// Figures as people read them.

/** @typedef {import('./types.js').Resource} Resource */

export const NONE = '–';

const rough = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});
const whole = new Intl.NumberFormat('en', {maximumFractionDigits: 0});

/** @param {number | null | undefined} n */
export function figure(n) {
  return typeof n === 'number' ? (Math.abs(n) >= 100 ? whole : rough).format(n) : NONE;
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${figure(n)} ${noun}${n === 1 ? '' : 's'}`;
}

/**
 * @param {number} n
 * @param {number} base
 * @param {string[]} units
 */
function scaled(n, base, units) {
  const power = Math.min(Math.max(Math.floor(Math.log(n) / Math.log(base) + 1e-9), 0), units.length - 1);
  return `${figure(n / base ** power)} ${units[power]}`;
}

/** @param {number} n */
export function bytes(n) {
  return scaled(n, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']);
}

/** @param {number | null} n Rounded down, so that only all of the time reads 100%. */
export function share(n) {
  return n === null ? NONE : `${Math.floor(n * 1000 + 1e-6) / 10}%`;
}

/** @param {number} n A share that somebody asked for, which keeps all its digits. */
export function exactShare(n) {
  return `${Number((n * 100).toFixed(8))}%`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} text A message of the scheduler's, which starts small and has no full stop. */
export function sentence(text) {
  return capitalised(text).replace(/\.?$/, '.');
}

/** @param {number} seconds Shown in its two largest units. */
export function duration(seconds) {
  const s = Math.round(seconds);
  const parts = [
    `${Math.floor(s / 86400)}d`,
    `${Math.floor(s / 3600) % 24}h`,
    `${Math.floor(s / 60) % 60}m`,
    `${s % 60}s`,
  ];
  /** @param {string} part */
  const counts = (part) => part[0] !== '0';
  const first = parts.findIndex(counts);
  return first < 0
    ? '0s'
    : parts
        .slice(first, first + 2)
        .filter(counts)
        .join(' ');
}

/** @param {string} stamp Shown with its date, unless that is today. */
export function clock(stamp) {
  const date = new Date(stamp);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString('en-GB') : moment(stamp);
}

/** @param {string | number | null} stamp Or Unix time in milliseconds. */
export function moment(stamp) {
  if (stamp === null) return NONE;
  return new Date(stamp).toLocaleString('en-GB', {day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit'});
}

/** @param {number} seconds From now. */
export function momentIn(seconds) {
  return moment(Date.now() + 1000 * seconds);
}

/**
 * @typedef {object} Kind
 * @property {Resource} name
 * @property {import('./types.js').Stem} stem
 * @property {string} title
 * @property {(n: number) => string} show
 * @property {boolean} [binary] Its round numbers are powers of two.
 */

/** @type {Kind[]} */
export const RESOURCES = [
  {name: 'cpu', stem: 'cpu', title: 'CPU', show: (n) => count(n, 'core')},
  {name: 'memory', stem: 'mem', title: 'Memory', show: bytes, binary: true},
  {name: 'disk', stem: 'disk', title: 'Disk', show: bytes, binary: true},
  {
    name: 'network',
    stem: 'network',
    title: 'Network',
    show: (n) => scaled(n, 1000, ['bit/s', 'kbit/s', 'Mbit/s', 'Gbit/s']),
  },
];

/** @param {import('./types.js').Demand} demand */
export function amounts(demand) {
  const parts = RESOURCES.filter((r) => demand[r.name]).map((r) => {
    const own = demand[`${r.name}_availability`];
    return r.show(demand[r.name] || 0) + (r.name === 'disk' ? ' disk' : '') + (own ? ` at ${exactShare(own)}` : '');
  });
  return [...parts, ...(demand.gpus ? [count(demand.gpus, 'GPU')] : [])].join(', ') || 'nothing';
}

/** @param {import('./types.js').Demand} demand */
export function promise(demand) {
  const hosts = demand.count && demand.count > 1 ? `, on each of ${count(demand.count, 'host')}` : '';
  const allOwn = !demand.gpus && RESOURCES.every((r) => !demand[r.name] || demand[`${r.name}_availability`]);
  const how = allOwn ? 'for' : `${exactShare(demand.availability)} of`;
  const length = duration(demand.seconds);
  const when = demand.starts_in ? `${length} from ${momentIn(demand.starts_in)}` : `the next ${length}`;
  return `${amounts(demand)}, ${how} ${when}${hosts}`;
}
