import {get} from '../lib/api.js';
import {choice, loadPage, pager, search} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {duration, figure, NONE, RESOURCES} from '../lib/format.js';
import {live} from '../lib/live.js';
import {badge, card, heading, hostLink, meter, missing, noRows, table, tags} from '../lib/parts.js';
import {meaningOf} from '../lib/reasons.js';

/** @typedef {import('../lib/types.js').Host} Host */

/** @param {Host} host */
export function hostState(host) {
  return badge(host.state === 'up' && host.closed ? 'closed' : host.state);
}

/**
 * Whether its figures are present ones. Otherwise they are only the last that it reported.
 * @param {Host} host
 */
export function isMeasured(host) {
  return host.state === 'up' && host.closed !== 'no_data';
}

/**
 * A restarted gateway knows no sizes and no history of a host that it has not heard since.
 * @param {Host} host
 */
export function isDescribed(host) {
  return host.state === 'up' || host.cpu_total !== null;
}

function unknown() {
  return h('span', {class: 'faint'}, 'unknown');
}

/** @param {Host} host */
function gpusFree(host) {
  if (!host.gpus_total) return isDescribed(host) ? NONE : unknown();
  return isMeasured(host) ? `${host.gpus_free} of ${host.gpus_total}` : unknown();
}

/** @param {Host} host */
function stateCell(host) {
  const why = host.state !== 'up' ? `heard ${duration(host.age_seconds)} ago` : host.closed && meaningOf(host.closed);
  return h('span', {}, hostState(host), why !== host.state && why && h('span', {class: 'faint'}, ` ${why}`));
}

/**
 * @param {import('../lib/format.js').Kind} resource
 * @returns {import('../lib/parts.js').Column<Host>}
 */
function freeColumn({title, stem, show}) {
  return [
    `${title} free`,
    (host) => {
      const free = host[`${stem}_free`] || 0,
        total = host[`${stem}_total`];
      if (!total) return isDescribed(host) ? NONE : unknown();
      return isMeasured(host) ? meter(`${show(free)} of ${show(total)}`, free / total) : unknown();
    },
    'number',
  ];
}

/** @param {Host[]} rows */
function listing(rows) {
  return table(rows, [
    ['Host', hostLink],
    ['State', stateCell],
    ...RESOURCES.slice(0, 2).map(freeColumn),
    ['GPUs free', gpusFree, 'number'],
    ['Group', (host) => figure(host.group), 'number'],
    ['History', (host) => (isDescribed(host) ? duration(host.history_seconds) : unknown()), 'number'],
    ['Labels', (host) => tags(host.labels), 'prose'],
  ]);
}

/** @param {import('../lib/types.js').Page} page */
export function hosts(page) {
  const part = live(page, async () => {
    const filter = Object.fromEntries(['site', 'search', 'state'].map((name) => [name, page.params.get(name)]));
    /** @type {import('../lib/types.js').Listing & {hosts: Host[]}} */
    const answer = await loadPage(page, (range) => get('hosts', {...filter, ...range}));
    const none = Object.values(filter).some(Boolean)
      ? noRows(answer, 'No host matches.', 'Try a wider search.')
      : noRows(answer, 'No hosts yet.', 'A host appears when its cnagent reaches a gateway.');
    const rows = answer.hosts.length ? listing(answer.hosts) : none;
    return [missing(answer), card('', rows, pager(page, answer, part.refresh))];
  });
  const states = [['', 'Any'], ...['up', 'drained', 'suspect', 'lost'].map((state) => [state, state])];
  const site = page.params.get('site');
  return [
    heading(site ? `Hosts of ${site}` : 'Hosts', 'What each has free now, net of leases.'),
    h(
      'div',
      {class: 'controls'},
      search(page, 'search', 'Name or label', part.refresh),
      choice(page, 'state', 'State', states, part.refresh),
    ),
    part.element,
  ];
}
