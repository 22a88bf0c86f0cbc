// Why a host refuses, in the scheduler's words, which the commands use too.
import {NO_ANSWER} from './api.js';

/** @type {Map<string, string>} */
let meanings = new Map();

export async function loadReasons() {
  const all = await fetch('reasons.json')
    .then((response) => response.json())
    .catch(() => Promise.reject(new Error(NO_ANSWER)));
  meanings = new Map(Object.entries(all));
}

/** @param {string} name One that only a newer host knows is shown without its underscores. */
export function meaningOf(name) {
  return meanings.get(name) || name.replace(/_/g, ' ');
}
