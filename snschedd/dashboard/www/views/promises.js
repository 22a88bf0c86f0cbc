import {get} from '../lib/api.js';
import {choice, loadPage, pager} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {duration, figure, NONE, share} from '../lib/format.js';
import {live} from '../lib/live.js';
import {card, empty, heading, hostLink, meter, missing, siteLink, table, tiles} from '../lib/parts.js';

const EVERY_MS = 60000;

/** @typedef {import('../lib/types.js').Tally} Tally */
/** @typedef {Tally & {name: import('../lib/dom.js').Child, target: number}} Row */

/**
 * @param {number | null} got
 * @param {number | null} wanted
 */
function against(got, wanted) {
  return got === null || wanted === null ? NONE : meter(share(got), got, got + 1e-9 < wanted ? 'bad' : 'good', wanted);
}

/**
 * @param {string} title
 * @param {Row[]} rows
 */
function tallies(title, rows) {
  return table(rows, [
    [title, (t) => t.name],
    ['Kept', (t) => figure(t.kept), 'number'],
    ['Broken', (t) => figure(t.broken), 'number'],
    ['Unknown', (t) => figure(t.unknown), 'number'],
    ['Target', (t) => share(t.target), 'number'],
    ['Share kept', (t) => against(t.confidence, t.target), 'number'],
    ['Not judged', (t) => share(t.unknown_share), 'number'],
    ['Promised', (t) => share(t.promised), 'number'],
    ['Delivered', (t) => against(t.delivered, t.promised), 'number'],
  ]);
}

/** @param {import('../lib/types.js').Page} page */
export function promises(page) {
  const part = live(
    page,
    async () => {
      /** @type {import('../lib/types.js').Audit} */
      const audit = await loadPage(page, (range) => get('audit', range));
      const kind = page.params.get('kind') === 'shadows' ? 'shadows' : 'leases';
      const total = audit.total[kind],
        target = audit.total.target_confidence;
      if (!total.by_duration.length) {
        return [
          missing(audit),
          card(
            '',
            kind === 'leases'
              ? empty(
                  'No lease has come due yet.',
                  'Leases are scored when they end. Shadow quotes need no lease: pick them above.',
                )
              : empty(
                  'No shadow quote has come due yet.',
                  'Hosts make them by themselves, and score each when its time is up.',
                ),
          ),
        ];
      }
      /** @param {import('../lib/types.js').Scope} scope */
      const row = ({site = '', host, target_confidence, [kind]: tally}) => ({
        ...tally,
        target: target_confidence,
        name: host ? hostLink({site, host}) : siteLink(site),
      });
      return [
        missing(audit),
        tiles(
          ['Kept', share(total.confidence), `the target is ${share(target)}`],
          ['Not judged', share(total.unknown_share), 'of all promises'],
          ['Broken', figure(total.broken), `of ${figure(total.kept + total.broken)} judged`],
          ['Promised', share(total.promised), 'mean availability'],
          ['Delivered', share(total.delivered), 'mean availability'],
        ),
        card(
          'By duration',
          tallies(
            'Up to',
            total.by_duration.map((t) => ({...t, target, name: duration(t.seconds)})),
          ),
        ),
        card('By site', tallies('Site', audit.sites.map(row))),
        card('By host', tallies('Host', audit.hosts.map(row)), pager(page, audit, part.refresh)),
      ];
    },
    EVERY_MS,
  );
  return [
    heading(
      'Promised against delivered',
      'What came due in the last 30 days. The tick on a bar is what it should reach.',
    ),
    h(
      'div',
      {class: 'controls'},
      choice(
        page,
        'kind',
        'Promises',
        [
          ['', 'Leases'],
          ['shadows', 'Shadow quotes'],
        ],
        part.refresh,
      ),
    ),
    part.element,
  ];
}
