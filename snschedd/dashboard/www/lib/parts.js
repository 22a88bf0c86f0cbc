// The pieces that views are made of.
import {queryText} from './api.js';
import {h} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * @param {string} view
 * @param {import('./api.js').Query} query
 */
export function address(view, query = {}) {
  return `#/${view}${queryText(query)}`;
}

/** @param {string} site */
export function siteLink(site) {
  return h('a', {href: address('groups', {site})}, site);
}

/** @param {import('./types.js').Place} place */
export function hostLink({site, host}) {
  return h('a', {href: address('host', {site, host})}, `${site}/${host}`);
}

/**
 * @param {string} title
 * @param {Child} note
 */
export function heading(title, note) {
  document.title = `${title} · Ogive`;
  return h('div', {}, h('h1', {}, title), note && h('p', {class: 'faint'}, note));
}

/**
 * @param {string} title "" for none.
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return h('section', {class: 'card'}, title && h('h2', {}, title), ...children);
}

/**
 * @param {string} text
 * @param {() => void} click
 */
export function button(text, click) {
  return h('button', {type: 'button', click}, text);
}

/** @param {Child[]} buttons On a line of their own, in a notice. */
export function actions(...buttons) {
  return h('span', {class: 'actions'}, ...buttons);
}

/**
 * Good news that is hidden while its view is out of date.
 * @param {string} text
 */
export function whileFresh(text) {
  return h('span', {class: 'while-fresh'}, text);
}

/** @param {[string, string, Child][]} rows A name, a figure and a note each. */
export function tiles(...rows) {
  return h(
    'dl',
    {class: 'tiles'},
    ...rows.map(([name, value, note]) =>
      h('div', {class: 'card'}, h('dt', {}, name), h('dd', {}, value, h('small', {}, note))),
    ),
  );
}

const TONES = {
  good: ['up', 'active', 'kept', 'done', 'proven', 'restored', 'ready', 'live'],
  warn: ['drained', 'suspect', 'closed', 'queued', 'unproven', 'waiting', 'stalled', 'connecting', 'host silent',
    'frozen', 'unlikely'],
  bad: ['lost', 'unreachable', 'broken', 'failed', 'withdrawn', 'failing', 'unhealthy', 'offline'],
  c0: ['running', 'received', 'merged', 'starting', 'rolling', 'release sent', 'booked'],
};

/** @param {string} state */
export function badge(state) {
  const [tone] = Object.entries(TONES).find(([, states]) => states.includes(state)) || ['plain'];
  return h('span', {class: `badge ${tone}`}, state);
}

/** @param {Record<string, string>} labels */
export function tags(labels) {
  return h(
    'span',
    {class: 'tags'},
    ...Object.entries(labels).map(([key, value]) => h('bdi', {class: 'badge plain'}, `${key}=${value}`)),
  );
}

/**
 * @param {'good' | 'warn' | 'bad'} tone
 * @param {string} title
 * @param {Child[]} children
 */
export function notice(tone, title, ...children) {
  return h('p', {class: `notice ${tone}`}, h('strong', {}, title), ' ', ...children);
}

/** @param {import('./types.js').Listing} listing */
export function missing({unreachable = []}) {
  return unreachable.length > 0 && notice('warn', 'Incomplete', `No answer from ${unreachable.join(', ')}.`);
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function empty(title, ...advice) {
  return h('p', {class: 'empty'}, h('strong', {}, title), ...advice);
}

/**
 * That there are no rows can be said only when every site has answered.
 * @param {import('./types.js').Listing} listing
 * @param {string} title
 * @param {Child[]} advice
 */
export function noRows({unreachable = []}, title, ...advice) {
  return empty(unreachable.length ? 'None at the sites that answered.' : title, ...advice);
}

/**
 * A bar beside a figure, which alone carries the meaning for a screen reader.
 * @param {string} text
 * @param {number} part Of 1.
 * @param {string} tone
 * @param {number} [target] Where to draw a tick.
 */
export function meter(text, part, tone = 'c0', target = undefined) {
  const bar = h('i'),
    tick = h('b');
  bar.style.width = `${100 * Math.min(part, 1)}%`;
  tick.style.left = `${100 * (target || 0)}%`;
  return h('span', {}, text, h('span', {class: `meter ${tone}`}, bar, target !== undefined && tick));
}

/**
 * @template Row
 * @typedef {[string, (row: Row) => Child, ('number' | 'prose')?]} Column A title, a cell, and their style.
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export function table(rows, columns) {
  return h(
    'div',
    {class: 'scroll'},
    h(
      'table',
      {},
      h('thead', {}, h('tr', {}, ...columns.map(([title, , style]) => h('th', {scope: 'col', class: style}, title)))),
      h(
        'tbody',
        {},
        ...rows.map((row) => h('tr', {}, ...columns.map(([, cell, style]) => h('td', {class: style}, cell(row))))),
      ),
    ),
  );
}
