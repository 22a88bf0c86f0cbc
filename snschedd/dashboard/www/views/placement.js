// The answer to a request: its hosts, or the reasons and the counter-offer.
import {h} from '../lib/dom.js';
import {amounts, capitalised, count, exactShare, figure, momentIn, promise, RESOURCES} from '../lib/format.js';
import {address, badge, button, card, empty, hostLink, notice, table} from '../lib/parts.js';
import {meaningOf} from '../lib/reasons.js';

/** @typedef {import('../lib/types.js').Placement} Placement */
/** @typedef {Record<string, string>} Fields What to type in some fields of the form. */

/** @param {string | null} site */
function at(site) {
  return site ? `, at site ${site}` : '';
}

/** @param {number} n Rounded down to a unit that keeps it short, so that it still fits. */
function typedBytes(n) {
  if (n % 2 ** 30 === 0) return `${n / 2 ** 30}Gi`;
  return n >= 2 ** 27 || n % 2 ** 20 === 0 ? `${Math.floor(n / 2 ** 20)}Mi` : `${n}B`;
}

/**
 * The fields in which an offer differs from what was asked. An amount keeps its own availability.
 * @param {import('../lib/types.js').Offer} offer
 * @param {import('../lib/types.js').Demand} asked
 */
function changesFor(offer, asked) {
  /** @type {Fields} */
  const changes = {};
  for (const {name, binary} of RESOURCES.filter((r) => offer[r.name] !== asked[r.name])) {
    const n = offer[name],
      own = asked[`${name}_availability`];
    const amount = n && (binary ? typedBytes(n) : `${n}${name === 'network' ? 'bit' : ''}`);
    changes[name] = amount ? amount + (own ? `@${exactShare(own)}` : '') : '';
  }
  if (offer.gpus !== asked.gpus) changes.gpu = String(offer.gpus || '');
  if (offer.count !== asked.count) changes.count = String(offer.count || '');
  if (offer.seconds !== asked.seconds) changes.for = `${offer.seconds}s`;
  return changes;
}

/**
 * @param {import('../lib/types.js').Offer} offer
 * @param {import('../lib/types.js').Demand} asked
 * @param {(changes: Fields) => void} retry
 */
function counterOffer(offer, asked, retry) {
  const full = offer.full_amounts,
    lower = full ? exactShare(full.availability) : '';
  return card(
    'Counter-offer',
    h('p', {}, `${promise(offer)}${offer.count === 1 ? ', on 1 host' : ''}${at(offer.site)}.`),
    button('Ask for this', () => retry(changesFor(offer, asked))),
    full && h('p', {}, `Or all ${amounts(asked)}, ${lower} of the time${at(full.site)}.`),
    full && button(`Ask for ${lower}`, () => retry({availability: lower})),
  );
}

/**
 * @param {{site: string | null, starts_in: number}} later
 * @param {(changes: Fields) => void} retry
 */
function laterOffer({site, starts_in: seconds}, retry) {
  const start = new Date(Date.now() + 1000 * seconds).toISOString().replace(/\.\d+/, '');
  return card(
    'Later',
    h('p', {}, `All of it fits from ${momentIn(seconds)}${at(site)}.`),
    button('Ask for that time', () => retry({start})),
  );
}

/**
 * @param {Placement} answer
 * @param {(changes: Fields) => void} retry
 */
export function refusal({request: asked, reasons = {}, counter_offer: offer, later, detail}, retry) {
  const rows = Object.entries(reasons).sort((a, b) => b[1] - a[1]);
  return [
    notice('bad', 'Refused', `${promise(asked)}. ${capitalised(detail || '')}`),
    offer && counterOffer(offer, asked, retry),
    later && laterOffer(later, retry),
    card(
      'Why',
      rows.length
        ? table(rows, [
            ['Hosts', ([, hosts]) => figure(hosts), 'number'],
            ['Reason', ([name]) => capitalised(meaningOf(name)), 'prose'],
          ])
        : empty('No hosts are known.'),
    ),
  ];
}

/**
 * @param {Placement} answer
 * @param {import('../lib/dom.js').Child} action
 */
export function grant({id, request: asked, hosts = []}, action) {
  return [
    id
      ? notice('good', 'Leased', `${promise(asked)}, as `, h('a', {href: address('leases')}, id), '.')
      : notice('good', 'It fits', `${count(hosts.length, 'host')} can hold ${promise({...asked, count: 1})}.`),
    card(
      '',
      table(hosts, [
        ['Host', hostLink],
        ['Promise', (place) => badge(place.proven ? 'proven' : 'unproven')],
      ]),
      action,
    ),
  ];
}
