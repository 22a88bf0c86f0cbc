import {search} from '../lib/controls.js';
import {fill, h} from '../lib/dom.js';
import {causeOf, follow} from '../lib/feed.js';
import {bytes, clock, figure, NONE} from '../lib/format.js';
import {badge, card, empty, heading, siteLink, table} from '../lib/parts.js';

/** @typedef {import('../lib/types.js').Announcement} Announcement */

/** @param {Announcement[]} events */
function listing(events) {
  return table(events, [
    ['Time', (e) => clock(e.time)],
    ['Event', (e) => badge(e.event)],
    ['About', (e) => (e.site ? siteLink(e.site) : `region ${e.region}`)],
    ['Why', (e) => causeOf(e) || NONE],
    ['Hosts', (e) => figure(e.hosts), 'number'],
    ['Groups', (e) => figure(e.groups), 'number'],
    ['Size', (e) => (e.bytes ? bytes(e.bytes) : NONE), 'number'],
    ['Came from', (e) => e.from || NONE],
  ]);
}

/** @param {import('../lib/types.js').Page} page */
export function announcements(page) {
  const list = card(''),
    state = h('span', {role: 'status'});
  /** @type {Announcement[]} */
  let events = [];
  /** @type {Announcement[] | null} */
  let frozen = null;

  function show() {
    const wanted = (page.params.get('search') || '').toLowerCase();
    const rows = (frozen || events).filter((e) =>
      [e.event, e.site, e.region, e.why, causeOf(e)].join(' ').toLowerCase().includes(wanted),
    );
    fill(
      list,
      rows.length
        ? listing(rows)
        : empty(wanted ? 'None matches.' : 'None yet.', 'They appear here as sites send them.'),
    );
  }

  const pause = h(
    'button',
    {
      type: 'button',
      click: () => {
        frozen = frozen ? null : [...events];
        pause.textContent = frozen ? 'Resume' : 'Pause';
        show();
      },
    },
    'Pause',
  );
  follow(page, (feed) => {
    events = feed.events;
    if (state.textContent !== feed.state) fill(state, badge(feed.state));
    if (!frozen) show();
  });
  return [
    heading('Announcements', 'The summaries that sites send, as this scheduler hears them.'),
    h('div', {class: 'controls'}, search(page, 'search', 'Site, event or cause', show), pause, state),
    list,
  ];
}
