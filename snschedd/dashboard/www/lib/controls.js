// Filters and pages. Their values live in the address, so that a link or a reload shows the same.
import {h} from './dom.js';
import {figure} from './format.js';

export const PAGE_ROWS = 50;
const TYPING_MS = 250;

/** @typedef {import('./types.js').Page} Page */

/**
 * @param {Page} page
 * @param {string} name
 * @param {string} value
 */
export function remember(page, name, value) {
  if (page.signal.aborted) return;
  page.params.delete('offset');
  if (value) page.params.set(name, value);
  else page.params.delete(name);
  const query = page.params.toString();
  history.replaceState(null, '', location.hash.split('?')[0] + (query && `?${query}`));
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string} title
 * @param {string[][]} options A value and its text each.
 * @param {() => void} changed
 */
export function choice(page, name, title, options, changed) {
  const chosen = page.params.get(name) || '';
  const select = h(
    'select',
    {
      name,
      change: () => {
        remember(page, name, select.value);
        changed();
      },
    },
    ...options.map(([value, text]) => h('option', {value, selected: value === chosen}, text)),
  );
  return h('label', {}, title, select);
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string} title
 * @param {() => void} changed
 */
export function search(page, name, title, changed) {
  let timer = 0;
  const input = h('input', {
    type: 'search',
    name,
    size: 28,
    value: page.params.get(name) || '',
    input: () => {
      remember(page, name, input.value.trim());
      clearTimeout(timer);
      timer = setTimeout(changed, TYPING_MS);
    },
  });
  return h('label', {}, title, input);
}

/** @param {Page} page */
function paging(page) {
  return {limit: PAGE_ROWS, offset: Math.max(Math.floor(Number(page.params.get('offset'))) || 0, 0)};
}

/**
 * Loads the page of rows that the address names, or the last one if rows have gone and left that empty.
 * @template {import('./types.js').Listing} L
 * @param {Page} page
 * @param {(range: {offset: number, limit: number}) => Promise<L>} load
 * @returns {Promise<L>}
 */
export async function loadPage(page, load) {
  const range = paging(page),
    listing = await load(range),
    rows = listing.rows || 0;
  if (!range.offset || range.offset < rows || range.offset !== paging(page).offset || page.signal.aborted)
    return listing;
  const last = Math.max(Math.ceil(rows / PAGE_ROWS) - 1, 0) * PAGE_ROWS;
  remember(page, 'offset', last ? String(last) : '');
  return loadPage(page, load);
}

/**
 * @param {Page} page
 * @param {import('./types.js').Listing} listing
 * @param {() => void} changed
 */
export function pager(page, {rows = 0}, changed) {
  const {offset} = paging(page),
    end = Math.min(offset + PAGE_ROWS, rows);
  /**
   * @param {string} text
   * @param {number} to
   * @param {boolean} disabled
   */
  const turn = (text, to, disabled) =>
    h(
      'button',
      {
        type: 'button',
        disabled,
        click: () => {
          remember(page, 'offset', to > 0 ? String(to) : '');
          changed();
        },
      },
      text,
    );
  return (
    (offset > 0 || rows > PAGE_ROWS) &&
    h(
      'div',
      {class: 'controls pager'},
      h('span', {class: 'faint'}, offset < rows && `${figure(offset + 1)}–${figure(end)} of ${figure(rows)}`),
      turn('Previous', Math.min(offset, rows) - PAGE_ROWS, !offset),
      turn('Next', end, end >= rows),
    )
  );
}
