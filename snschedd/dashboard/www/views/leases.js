import {get} from '../lib/api.js';
import {choice, loadPage, pager} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {amounts, duration, exactShare, momentIn, NONE, share} from '../lib/format.js';
import {live} from '../lib/live.js';
import {address, badge, card, heading, hostLink, missing, noRows, table} from '../lib/parts.js';
import {meaningOf} from '../lib/reasons.js';
import {isReleaseUnconfirmed, releaser} from './release.js';

/** @typedef {import('../lib/types.js').Lease} Lease */
/** @typedef {import('../lib/types.js').Page} Page */

/** @param {Lease} l */
function stateCell(l) {
  const verdict = l.verdict === 'unknown' ? 'not judged' : l.verdict;
  const state = l.state === 'active' && l.starts_in ? 'booked' : l.state;
  const states = ['active', 'held'].includes(l.state)
    ? [l.host_silent ? 'host silent' : state, isReleaseUnconfirmed(l) && 'release sent', !l.proven && 'unproven']
    : [l.state, verdict !== 'pending' && verdict];
  return h(
    'span',
    {},
    ...states.flatMap((each) => (each ? [badge(each), ' '] : [])),
    l.starts_in ? `from ${momentIn(l.starts_in)} ` : null,
    l.unlikely && badge('unlikely'),
    l.unlikely && ` ${meaningOf(l.unlikely)}`,
  );
}

/**
 * @param {Page} page
 * @param {() => import('../lib/api.js').Query} filter
 * @param {string} title
 */
export function leaseList(page, filter, title) {
  const releases = releaser(() => part.refresh());

  /** @param {Lease} l */
  const mayRelease = (l) =>
    l.state === 'active' && (page.me.role === 'admin' || (page.me.role === 'user' && l.owner === page.me.owner));

  /** @param {Lease} l */
  const releaseButton = (l) =>
    h('button', {type: 'button', 'aria-label': `Release ${l.id}`, click: () => releases.release(l)}, 'Release');

  const part = live(page, async () => {
    await releases.check();
    /** @type {import('../lib/types.js').Listing & {leases: Lease[]}} */
    const answer = await loadPage(page, (range) => get('leases', {...filter(), ...range}));
    const link = h('a', {href: address('request')}, 'Make a request');
    return [
      missing(answer),
      card(
        title,
        answer.leases.length
          ? table(answer.leases, [
              ['Lease', (l) => h('span', {}, l.id, l.for_job && ' ', l.for_job && badge('job'))],
              ['Owner', (l) => l.owner],
              ['Host', hostLink],
              ['Holds', amounts],
              ['Promised', (l) => exactShare(l.availability), 'number'],
              ['Delivered', (l) => share(l.delivered), 'number'],
              ['Left', (l) => (l.seconds_left ? duration(l.starts_in ? l.seconds : l.seconds_left) : NONE), 'number'],
              ['State', stateCell],
              ['', (l) => mayRelease(l) && releaseButton(l)],
            ])
          : noRows(answer, 'No leases.', link, ' to see what could be held.'),
        pager(page, answer, part.refresh),
      ),
    ];
  });
  part.element.prepend(releases.element);
  return part;
}

/** @param {Page} page */
export function leases(page) {
  const part = leaseList(page, () => ({all: Boolean(page.params.get('all'))}), '');
  return [
    heading('Leases', 'A row for each host of a lease.'),
    h(
      'div',
      {class: 'controls'},
      choice(
        page,
        'all',
        'Show',
        [
          ['', 'Active'],
          ['true', 'Those that ended too'],
        ],
        part.refresh,
      ),
    ),
    part.element,
  ];
}
