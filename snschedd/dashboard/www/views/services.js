import {get} from '../lib/api.js';
import {loadPage, pager} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {count, figure, moment, NONE, share} from '../lib/format.js';
import {live} from '../lib/live.js';
import {address, badge, card, empty, heading, hostLink, meter, notice, table, tiles} from '../lib/parts.js';

/** @typedef {import('../lib/types.js').Service} Service */

/** @param {Service} service */
function latency({load}) {
  return load.latency === null ? NONE : `${figure(1000 * load.latency)} ms`;
}

/** @param {Service[]} rows */
function listing(rows) {
  return table(rows, [
    ['Service', ({name, owner}) => h('a', {href: address('services', {name, owner})}, name)],
    ['Owner', (s) => s.owner],
    ['State', (s) => badge(s.state)],
    [
      'Ready',
      (s) => meter(`${s.ready} of ${s.wanted}`, s.ready / (s.wanted || 1), s.ready < s.wanted ? 'warn' : 'good'),
      'number',
    ],
    ['Each has', (s) => count(s.cpu, 'core'), 'number'],
    ['Requests/s', (s) => figure(s.load.rate), 'number'],
    ['Latency', latency, 'number'],
    ['Scaler', (s) => s.scaler],
    ['Note', (s) => s.note, 'prose'],
  ]);
}

/** @param {Service} s */
function detail(s) {
  return [
    h('p', {}, badge(s.state)),
    s.note && notice('warn', 'Note', s.note),
    tiles(
      ['Ready', `${s.ready} of ${s.wanted}`, `from ${s.min_replicas} to ${s.max_replicas}, by ${s.scaler}`],
      ['CPU in use', share(s.load.cpu_use), `of ${count(s.cpu, 'core')} each`],
      ['Requests', figure(s.load.rate), 'a second'],
      ['Latency', latency(s), '95th percentile'],
    ),
    card(
      'Replicas',
      s.replicas.length
        ? table(s.replicas, [
            ['Job', (r) => r.job],
            ['State', (r) => badge(r.state)],
            ['Host', ({site, host}) => (site && host ? hostLink({site, host}) : NONE)],
            ['Endpoint', (r) => r.endpoint || NONE],
            ['Note', (r) => r.note, 'prose'],
          ])
        : empty('No replicas.'),
    ),
    card(
      'Decisions',
      s.decisions.length
        ? table([...s.decisions].reverse(), [
            ['Time', (d) => moment(d.time)],
            ['What', (d) => d.kind],
            ['To', (d) => `${d.replicas} × ${count(d.cpu, 'core')}`],
            ['Why', (d) => d.reason, 'prose'],
          ])
        : empty('None yet.'),
    ),
  ];
}

/** @param {import('../lib/types.js').Page} page */
export function services(page) {
  const name = page.params.get('name'),
    owner = page.params.get('owner');
  const part = live(page, async () => {
    if (name) return detail(await get('service/show', {name, owner}));
    /** @type {import('../lib/types.js').Listing & {services: Service[]}} */
    const answer = await loadPage(page, (range) => get('service/list', {all: true, ...range}));
    return [
      card(
        '',
        answer.services.length
          ? listing(answer.services)
          : empty('No services.', 'Start one with ', h('code', {}, 'ogive service apply FILE.yaml'), '.'),
        pager(page, answer, part.refresh),
      ),
    ];
  });
  return [
    name
      ? heading(name, owner && `A service of ${owner}.`)
      : heading('Services', 'Those that this scheduler keeps running.'),
    part.element,
  ];
}
