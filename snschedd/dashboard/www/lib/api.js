// The scheduler's /v1 routes. The token is kept for this tab alone, and travels only in a header.

const TOKEN = 'ogive.token';
const PATIENCE_MS = 60000;
const HEARTBEAT_MS = 2000,
  HEARTBEAT_PATIENCE_MS = 4000;

export const NO_ANSWER = 'The scheduler does not answer.';

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * Fires "ended", with the reason as its detail, when the scheduler turns the token down; "silent" for each heartbeat
 * that it misses; and "back" when it answers one again.
 */
export const session = new EventTarget();

/** Aborted for a missed heartbeat, which ends every open call. */
let contact = new AbortController();

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 when no whole answer came.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token "" to sign out. */
export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export function hasToken() {
  return Boolean(sessionStorage.getItem(TOKEN));
}

/** Takes a token out of the address bar, where it would be seen, copied and bookmarked. */
export function adoptToken() {
  const token = new URLSearchParams(location.search).get('token');
  if (token === null) return;
  keepToken(token);
  history.replaceState(null, '', location.pathname + location.hash);
}

/** @param {Query} query */
export function queryText(query) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) params.set(name, String(value));
  return params.toString() && `?${params}`;
}

/** @returns {never} */
function noAnswer() {
  throw new Failure(NO_ANSWER, 0);
}

/**
 * @param {string} route
 * @param {RequestInit} init
 */
export async function send(route, init) {
  const token = sessionStorage.getItem(TOKEN) || '';
  const headers = {Authorization: `Bearer ${encodeURIComponent(token)}`};
  const signal = /** @type {any} */ (AbortSignal).any([contact.signal, init.signal]);
  const response = await fetch(`v1/${route}`, {...init, headers, signal}).catch(noAnswer);
  if (response.ok) return response;
  const {error} = await response
    .clone()
    .json()
    .catch(() => ({error: `The answer was HTTP ${response.status}.`}));
  if (!error) return response; // A refusal, which has reasons in place of an error.
  if (response.status === 401 && token === sessionStorage.getItem(TOKEN))
    session.dispatchEvent(new CustomEvent('ended', {detail: error}));
  throw new Failure(error, response.status);
}

/**
 * @param {string} route
 * @param {RequestInit} init
 */
async function ask(route, init, patienceMs = PATIENCE_MS) {
  const signal = /** @type {any} */ (AbortSignal).timeout(patienceMs);
  return (await send(route, {...init, signal})).json().catch(noAnswer);
}

/** Some calls are slow by right. This one never is, so it tells a hung scheduler from a busy one. */
export async function keepHeartbeat(wasSilent = false) {
  let silent = wasSilent;
  if (hasToken() && !document.hidden) {
    silent = await ask('whoami', {}, HEARTBEAT_PATIENCE_MS).then(
      () => false,
      (error) => isInDoubt(error),
    );
    if (silent) {
      contact.abort();
      contact = new AbortController();
    }
    if (silent || wasSilent) session.dispatchEvent(new Event(silent ? 'silent' : 'back'));
  }
  setTimeout(() => keepHeartbeat(silent), HEARTBEAT_MS);
}

/**
 * @param {string} route
 * @param {Query} query Empty values are left out.
 */
export function get(route, query = {}) {
  return ask(route + queryText(query), {});
}

/**
 * @param {string} route
 * @param {object} body
 */
export function post(route, body) {
  return ask(route, {method: 'POST', body: JSON.stringify(body)});
}

/**
 * Whether what was asked for may have been done all the same, or may yet be.
 * @param {unknown} error
 */
export function isInDoubt(error) {
  return error instanceof Failure && (error.status === 0 || error.status >= 500);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
