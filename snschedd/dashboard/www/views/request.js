import {Failure, isInDoubt, messageOf, post} from '../lib/api.js';
import {remember} from '../lib/controls.js';
import {fill, h} from '../lib/dom.js';
import {promise, sentence} from '../lib/format.js';
import {actions, button, card, empty, heading, missing, notice} from '../lib/parts.js';
import {setUnconfirmed, unconfirmed} from '../lib/unconfirmed.js';
import {grant, refusal} from './placement.js';

/** @typedef {import('../lib/types.js').Placement} Placement */
/** @typedef {Record<string, string | string[]>} Body */
/** @typedef {{id: string, body: Body, words: string}} Attempt A lease as it is sent, and what it asks for. */

// A key of the API, a title, and an example.
const FIELDS = [
  ['cpu', 'CPU cores', '8, or 500m'],
  ['memory', 'Memory', '16Gi'],
  ['gpu', 'GPUs', '0'],
  ['for', 'For', '1h'],
  ['start', 'Start', 'now, or +6h'],
  ['availability', 'Availability', '95%'],
  ['count', 'Hosts', '1'],
  ['disk', 'Disk', '100Gi'],
  ['network', 'Network', '1Gbit'],
  ['site', 'Site', 'any'],
  ['label', 'Labels', 'rack=r1, zone=b'],
  ['policy', 'Policy', 'the site’s'],
];

function randomId() {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((n) => n.toString(16).padStart(2, '0')).join('');
}

/**
 * Sends a lease. Until its outcome is known, the same request goes with the same id, and so is granted only once.
 * @param {string} key
 * @param {Attempt} attempt
 * @returns {Promise<Placement>}
 */
async function sendLease(key, attempt) {
  const retried = key in unconfirmed('leases');
  let known = false;
  setUnconfirmed('leases', key, attempt);
  try {
    /** @type {Placement} */
    const answer = await post('lease', {...attempt.body, id: attempt.id});
    known = answer.ok || !retried || !missing(answer); // A silent site may have granted the earlier try.
    return answer;
  } catch (error) {
    known = retried ? error instanceof Failure && error.status === 409 : !isInDoubt(error);
    throw error;
  } finally {
    if (known) setUnconfirmed('leases', key, undefined);
  }
}

/** @param {import('../lib/types.js').Page} page */
export function request(page) {
  const inputs = FIELDS.map(([name, , placeholder]) =>
    h('input', {name, placeholder, autocomplete: 'off', spellcheck: 'false', value: page.params.get(name) || ''}),
  );
  const doubts = h('div', {class: 'notices', role: 'alert'}),
    earlier = h('div', {class: 'notices', role: 'status'}),
    result = h('div', {class: 'stack', role: 'status', tabindex: -1});
  const sending = new Set();
  let latest = 0;
  /** @type {string | null} The form as it was for a result that has buttons, or will have. */
  let resultIsFor = null;

  function typed() {
    /** @type {Body} */
    const body = {};
    for (const {name, value} of inputs)
      if (value.trim()) body[name] = name === 'label' ? value.trim().split(/\s*,\s*/).filter(Boolean) : value.trim();
    return body;
  }

  /**
   * Takes the place of any answer that is still to come.
   * @param {string} title
   * @param {string} advice
   */
  function showPlaceholder(title, advice) {
    if (result.contains(document.activeElement) || doubts.contains(document.activeElement)) result.focus();
    fill(result, card('', empty(title, advice)));
    resultIsFor = null;
    return ++latest;
  }

  /** Returns whether the result was for another request than the form now has. */
  function dropOutdated() {
    const outdated = resultIsFor !== null && resultIsFor !== JSON.stringify(typed());
    if (outdated) showPlaceholder('The request has changed.', 'Find hosts for it.');
    return outdated;
  }

  function showDoubts() {
    fill(
      doubts,
      ...Object.entries(unconfirmed('leases'))
        .filter(([key]) => !sending.has(key))
        .map(([key, attempt]) =>
          notice(
            'warn',
            'Lease not confirmed',
            `${attempt.words}, as ${attempt.id}. It may have been granted. Asking again cannot lease it twice.`,
            actions(
              button('Ask again', () => lease(key, attempt)),
              button('Dismiss', () => {
                setUnconfirmed('leases', key, undefined);
                showDoubts();
              }),
            ),
          ),
        ),
    );
  }

  /**
   * @param {string} key
   * @param {Attempt} attempt
   */
  async function lease(key, attempt) {
    const turn = showPlaceholder('', 'Leasing…');
    sending.add(key);
    showDoubts();
    const shown = await sendLease(key, attempt).then(
      (answer) => {
        if (answer.ok) return [...grant(answer, null), missing(answer)];
        if (turn === latest) resultIsFor = JSON.stringify(attempt.body);
        return [...refusal(answer, match), missing(answer)];
      },
      (error) => [notice('bad', isInDoubt(error) ? 'Outcome unknown' : 'Not leased', sentence(messageOf(error)))],
    );
    sending.delete(key);
    showDoubts();
    if (turn === latest) fill(result, ...shown);
    else fill(earlier, shown[0]); // Another question has been asked since, but a lease must not go unreported.
  }

  /**
   * @param {Body} body
   * @param {Placement} answer
   */
  function leaseButton(body, answer) {
    // By what it means, so that 1h and 60m are one request.
    const key = JSON.stringify({...answer.request, starts_in: body.start});
    return button('Lease it', () => {
      const attempt = unconfirmed('leases')[key] || {id: randomId(), body, words: promise(answer.request)};
      if (!dropOutdated()) lease(key, attempt);
    });
  }

  /** @param {import('./placement.js').Fields} changes */
  async function match(changes) {
    if (Object.keys(changes).length && dropOutdated()) return;
    for (const input of inputs) {
      if (input.name in changes) input.value = changes[input.name];
      remember(page, input.name, input.value.trim());
    }
    const turn = showPlaceholder('', 'Asking…'),
      body = typed();
    resultIsFor = JSON.stringify(body);
    const shown = await post('match', body).then(
      (/** @type {Placement} */ answer) => [
        ...(answer.ok ? grant(answer, page.me.role !== 'viewer' && leaseButton(body, answer)) : refusal(answer, match)),
        missing(answer),
      ],
      (error) => {
        if (turn === latest) resultIsFor = null; // It stays in sight while the form is mended.
        return [notice('bad', 'Cannot ask that', messageOf(error))];
      },
    );
    if (turn === latest) fill(result, ...shown);
  }

  const form = h(
    'form',
    {
      class: 'card',
      input: dropOutdated,
      submit: (event) => {
        event.preventDefault();
        match({});
      },
    },
    h('div', {class: 'fields'}, ...inputs.map((input, i) => h('label', {}, FIELDS[i][1], input))),
    h('button', {type: 'submit'}, 'Find hosts'),
  );
  showPlaceholder('Nothing asked yet.', 'Finding hosts holds nothing.');
  showDoubts();
  return [
    heading('Request', 'Which hosts will have this free? Amounts are written as on the command line.'),
    h('div', {class: 'columns'}, h('div', {}, form), h('div', {class: 'stack'}, earlier, result, doubts)),
  ];
}
