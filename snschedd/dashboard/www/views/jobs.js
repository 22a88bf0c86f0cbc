import {get} from '../lib/api.js';
import {choice, loadPage, pager} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {amounts, figure, moment, NONE} from '../lib/format.js';
import {live} from '../lib/live.js';
import {badge, card, empty, heading, hostLink, meter, table} from '../lib/parts.js';

const COMMAND_MOST = 120;

/** @typedef {import('../lib/types.js').Job} Job */

/** @param {Job} job */
function progress({tasks}) {
  const all = Object.values(tasks).reduce((sum, n) => sum + n, 0);
  return meter(`${figure(tasks.done)} of ${figure(all)}`, tasks.done / (all || 1), tasks.failed ? 'bad' : 'good');
}

/** @param {string} word As a shell would need it, so that the command shown is the one that runs. */
function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, '\'\\\'\'')}'`;
}

/** @param {Job} job */
function command(job) {
  const line = job.command.map(quoted).join(' ');
  return h('code', {}, line.length > COMMAND_MOST ? `${line.slice(0, COMMAND_MOST)}…` : line);
}

/** @param {Job[]} rows */
function listing(rows) {
  return table(rows, [
    ['Job', (job) => job.id],
    ['Owner', (job) => job.owner],
    ['State', (job) => badge(job.host_silent ? 'host silent' : job.state)],
    ['Done', progress, 'number'],
    ['Asks for', (job) => amounts(job.request)],
    [
      'On',
      ({hosts}) =>
        hosts.length ? h('span', {}, hostLink(hosts[0]), hosts.length > 1 && ` +${hosts.length - 1}`) : NONE,
    ],
    ['Submitted', (job) => moment(job.submitted)],
    ['Command', (job) => h('span', {}, command(job), job.reason && h('p', {class: 'faint'}, job.reason)), 'prose'],
  ]);
}

/**
 * The API lists the oldest first, so pages are counted back from its end.
 * @param {boolean} all
 * @param {{offset: number, limit: number}} range
 * @returns {Promise<{rows: number, jobs: Job[]}>}
 */
async function newest(all, {offset, limit}) {
  const {rows} = await get('jobs', {all, limit: 1});
  const end = rows - offset,
    from = Math.max(end - limit, 0);
  return {rows, jobs: end > 0 ? (await get('jobs', {all, offset: from, limit: end - from})).jobs.reverse() : []};
}

/** @param {import('../lib/types.js').Page} page */
export function jobs(page) {
  const {site, name} = page.me.scheduler;
  const part = live(page, async () => {
    /** @type {{rows: number, jobs: Job[]}} */
    const answer = await loadPage(page, (range) => newest(!page.params.get('mine'), range));
    const none = empty(
      'No jobs at this scheduler.',
      'Start one with ',
      h('code', {}, 'ogive submit -- COMMAND'),
      '. ',
      h('code', {}, 'ogive jobs'),
      ' also lists yours at other schedulers.',
    );
    return [card('', answer.jobs.length ? listing(answer.jobs) : none, pager(page, answer, part.refresh))];
  });
  return [
    heading('Jobs', `Those given to scheduler ${site}/${name}, the newest first.`),
    h(
      'div',
      {class: 'controls'},
      choice(
        page,
        'mine',
        'Whose',
        [
          ['', 'Everyone’s'],
          ['true', 'Mine'],
        ],
        part.refresh,
      ),
    ),
    part.element,
  ];
}
