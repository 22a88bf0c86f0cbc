// Leases and releases that were sent, but whose outcome is not known. They outlast a view and a reload.

/** @typedef {'leases' | 'releases'} Kind */

/**
 * @param {Kind} kind
 * @returns {Record<string, any>} By a key of the caller's choice.
 */
export function unconfirmed(kind) {
  return JSON.parse(sessionStorage.getItem(`ogive.${kind}`) || '{}');
}

/**
 * @param {Kind} kind
 * @param {string} key
 * @param {object | undefined} details Undefined once the outcome is known.
 */
export function setUnconfirmed(kind, key, details) {
  sessionStorage.setItem(`ogive.${kind}`, JSON.stringify({...unconfirmed(kind), [key]: details}));
}

/** The next person to sign in must not be offered them. */
export function forgetUnconfirmed() {
  for (const kind of ['leases', 'releases']) sessionStorage.removeItem(`ogive.${kind}`);
}
