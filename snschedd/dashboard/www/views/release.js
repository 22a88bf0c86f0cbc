// Releasing a lease, and following a release that its hosts have not confirmed.
import {get, isInDoubt, messageOf, post} from '../lib/api.js';
import {fill, h} from '../lib/dom.js';
import {sentence} from '../lib/format.js';
import {actions, button, notice} from '../lib/parts.js';
import {setUnconfirmed, unconfirmed} from '../lib/unconfirmed.js';

/** @typedef {import('../lib/types.js').Lease} Lease */
/** @typedef {{id: string, owner: string}} Name */

/** @param {Name} lease */
function keyOf({id, owner}) {
  return `${owner}/${id}`;
}

/** @param {Lease} lease */
function question({id, owner, for_job}) {
  return for_job
    ? `A job or a service's replica is running under ${id} of ${owner}. Releasing the lease stops it, on all of its ` +
        'hosts, and the work that it has not saved is lost.\n\nStop it?'
    : `Release ${id} of ${owner}, on all of its hosts?`;
}

/**
 * @param {string} id
 * @param {Lease[]} rows All of which have ended.
 */
function ended(id, rows) {
  return rows.length && rows.every((l) => l.state === 'expired')
    ? notice('good', 'Ended', `${id} ran out before it was released.`)
    : notice('good', 'Released', id);
}

/** @param {Lease} lease */
export function isReleaseUnconfirmed(lease) {
  return keyOf(lease) in unconfirmed('releases');
}

/** @param {() => void} changed Has the leases listed again, which must call `check`. */
export function releaser(changed) {
  const element = h('div', {class: 'notices', role: 'status'});
  /** @type {Map<string, HTMLElement>} How the latest releases ended. */
  const outcomes = new Map();
  const sending = new Set();

  function show() {
    const doubts = Object.entries(unconfirmed('releases')).map(([key, {id, why}]) =>
      sending.has(key)
        ? notice('warn', 'Releasing', `${id}…`)
        : notice(
            'warn',
            `Release of ${id} not confirmed yet`,
            `${why} This notice changes when the lease has ended.`,
            actions(button('Dismiss', () => settle(key, null))),
          ),
    );
    fill(element, ...doubts, ...outcomes.values());
  }

  /**
   * @param {string} key
   * @param {HTMLElement | null} outcome
   */
  function settle(key, outcome) {
    setUnconfirmed('releases', key, undefined);
    if (outcome) outcomes.set(key, outcome);
    show();
  }

  /** @param {Lease} lease */
  async function release(lease) {
    const {id, owner} = lease,
      key = keyOf(lease);
    if (sending.has(key) || !confirm(question(lease))) return;
    const wasUnconfirmed = isReleaseUnconfirmed(lease);
    outcomes.clear();
    sending.add(key);
    setUnconfirmed('releases', key, {id, owner, why: 'No answer has come.'});
    show();
    try {
      settle(key, ended(id, (await post('release', {id, owner})).leases));
    } catch (error) {
      const why = sentence(messageOf(error));
      if (isInDoubt(error) || wasUnconfirmed) setUnconfirmed('releases', key, {id, owner, why});
      else settle(key, notice('bad', 'Not released', why));
    }
    sending.delete(key);
    show();
    changed();
  }

  // A lease that is not listed may be on a host that its gateway has lost sight of, so only an ended one counts.
  async function check() {
    for (const [key, {id, owner}] of Object.entries(unconfirmed('releases'))) {
      if (sending.has(key)) continue;
      /** @type {{leases: Lease[], unreachable: string[]}} */
      const {leases, unreachable} = await get('leases', {id, all: true});
      const rows = leases.filter((l) => l.owner === owner);
      if (rows.length && !unreachable.length && rows.every((l) => ['released', 'expired'].includes(l.state)))
        settle(key, ended(id, rows));
    }
  }

  show();
  return {element, release, check};
}
