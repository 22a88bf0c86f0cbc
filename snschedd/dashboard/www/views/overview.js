import {get} from '../lib/api.js';
import {loadPage, pager} from '../lib/controls.js';
import {fill, h} from '../lib/dom.js';
import {causeOf, follow} from '../lib/feed.js';
import {bytes, clock, count, duration, figure, NONE} from '../lib/format.js';
import {graph, sitesOf} from '../lib/graph.js';
import {live} from '../lib/live.js';
import {address, badge, card, empty, heading, meter, notice, siteLink, table, tiles, whileFresh} from '../lib/parts.js';

const EVENTS_SHOWN = 11,
  ALERTS_OPEN = 4;

/** @typedef {import('../lib/types.js').Status} Status */

/**
 * @param {Status} status
 * @param {HTMLDetailsElement} more It outlives a refresh, and so stays open.
 */
function alerts(status, more) {
  const all = status.alerts.map((a) =>
    notice(a.severity === 'critical' ? 'bad' : 'warn', a.severity === 'critical' ? 'Critical' : 'Warning', a.text),
  );
  fill(
    more,
    h('summary', {}, `${figure(all.length - ALERTS_OPEN)} more`),
    h('div', {class: 'notices'}, ...all.slice(ALERTS_OPEN)),
  );
  return h('div', {class: 'notices', id: 'alerts'}, ...all.slice(0, ALERTS_OPEN), all.length > ALERTS_OPEN && more);
}

/**
 * @param {Status} status
 * @param {import('../lib/graph.js').Site[]} sites
 */
function totals(status, sites) {
  /** @param {'hosts' | 'up' | 'closed' | 'leases' | 'groups' | 'bytes'} key */
  const sum = (key) => status.sites.reduce((total, gateway) => total + (gateway[key] || 0), 0);
  const silent = sites.filter((site) => site.silent).length;
  const critical = status.alerts.filter((a) => a.severity === 'critical').length;
  const answering = status.sites.length ? whileFresh('all answering') : 'no gateway yet',
    well = status.sites.length > 0 && whileFresh('all is well');
  return tiles(
    ['Sites', figure(sites.length), silent ? `${figure(silent)} silent` : answering],
    ['Hosts up', figure(sum('up')), `of ${figure(sum('hosts'))}; ${figure(sum('up') - sum('closed'))} granting`],
    ['Groups', figure(sum('groups')), `announced in ${bytes(sum('bytes'))}`],
    ['Leases', figure(sum('leases')), silent ? 'at the sites that answer' : 'counted by host'],
    ['Alerts', figure(status.alerts.length), status.alerts.length ? `${figure(critical)} critical` : well],
  );
}

/** @param {import('../lib/types.js').Gateway[]} rows */
function gateways(rows) {
  return table(rows, [
    ['Site', (g) => siteLink(g.site)],
    ['Gateway', (g) => g.gateway],
    ['State', (g) => badge(g.state)],
    ['Hosts up', (g) => meter(`${figure(g.up)} of ${figure(g.hosts)}`, (g.up || 0) / (g.hosts || 1), 'good'), 'number'],
    ['Groups', (g) => figure(g.groups), 'number'],
    ['Leases', (g) => figure(g.leases), 'number'],
    ['Announced', (g) => `${duration(g.age_seconds)} ago`, 'number'],
  ]);
}

/** @param {import('../lib/feed.js').Feed} feed */
function latest(feed) {
  return [
    h('h2', {}, h('a', {href: address('announcements')}, 'Announcements'), ' ', badge(feed.state)),
    feed.events.length
      ? h(
          'ul',
          {class: 'events'},
          ...feed.events
            .slice(0, EVENTS_SHOWN)
            .map((e) =>
              h(
                'li',
                {},
                h('span', {class: 'faint'}, clock(e.time)),
                badge(e.event),
                h('strong', {}, e.site || e.region || NONE),
                h(
                  'span',
                  {class: 'faint'},
                  [e.hosts === undefined ? '' : count(e.hosts, 'host'), causeOf(e)].filter(Boolean).join(', '),
                ),
              ),
            ),
        )
      : empty('None yet.', 'They appear here as sites send them.'),
  ];
}

/** @param {import('../lib/types.js').Page} page */
export function overview(page) {
  const events = card(''),
    more = h('details');
  const part = live(page, async () => {
    /** @type {Status} */
    const status = await get('status');
    const sites = sitesOf(status);
    /** @type {{rows: number, gateways: Status['sites']}} */
    const listed = await loadPage(page, async ({offset, limit}) => ({
      rows: status.sites.length,
      gateways: status.sites.slice(offset, offset + limit),
    }));
    return [
      alerts(status, more),
      totals(status, [...sites.values()]),
      h('div', {class: 'columns wide-left'}, card('Federation', graph(sites)), events),
      card(
        'Sites',
        status.sites.length
          ? gateways(listed.gateways)
          : empty('No gateway has announced itself.', 'Start gnaggd, with this scheduler among its “schedulers”.'),
        pager(page, listed, part.refresh),
      ),
    ];
  });
  /** @type {unknown} */
  let lastTurn;
  follow(page, (feed) => {
    fill(events, ...latest(feed));
    // What changes a site's standing need not wait for the next refresh.
    const turn =
      feed.state === 'offline' ? feed.state : feed.events.find((e) => ['withdrawn', 'restored'].includes(e.event));
    if (turn !== lastTurn) part.refresh();
    lastTurn = turn;
  });
  const {site, name} = page.me.scheduler;
  return [heading('Overview', `As scheduler ${site}/${name} sees it.`), part.element];
}
