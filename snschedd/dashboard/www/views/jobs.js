import {get} from '../lib/api.js';
import {choice, loadPage, pager, search} from '../lib/controls.js';
import {h} from '../lib/dom.js';
import {NONE, amounts, figure, moment, momentIn} from '../lib/format.js';
import {live} from '../lib/live.js';
import {address, badge, card, empty, heading, hostLink, meter, table} from '../lib/parts.js';

const COMMAND_MOST = 120;

/** @typedef {import('../lib/types.js').Job} Job */

export const STATES = ['queued', 'running', 'done', 'failed', 'cancelled'];

/** @param {Job} job */
export function taskCount({tasks}) {
  return Object.values(tasks).reduce((sum, n) => sum + n, 0);
}

/** @param {Job} job */
function progress(job) {
  const {done, failed} = job.tasks,
    all = taskCount(job);
  const text = `${figure(done)} of ${figure(all)}${failed && all > 1 ? `, ${figure(failed)} failed` : ''}`;
  return meter(text, done / (all || 1), failed ? 'bad' : 'good');
}

/** @param {Job} job */
export function stateOf(job) {
  return job.host_silent ? 'host silent' : job.frozen ? 'frozen' : job.state;
}

/** @param {string} word As a shell would need it, so that the command shown is the one that runs. */
function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, '\'\\\'\'')}'`;
}

/** @param {Job} job */
export function command(job, most = COMMAND_MOST) {
  const line = job.command.map(quoted).join(' ');
  return h('code', {}, line.length > most ? `${line.slice(0, most)}…` : line);
}

/** @param {Job} job When it is expected to start and to be done, or nothing if that is not known. */
export function expected({eta, state}) {
  return [
    state === 'queued' && eta?.start && `starts about ${momentIn(eta.start)}`,
    eta?.likely && `likely done by ${momentIn(eta.likely)}`,
    eta?.promised && `95% by ${momentIn(eta.promised)}`,
  ].filter(Boolean).join(', ');
}

/** @param {Job[]} rows */
function listing(rows) {
  return table(rows, [
    ['Job', ({id, owner}) => h('a', {href: address('job', {id, owner})}, id)],
    ['Name', (job) => h('bdi', {}, job.name || NONE), 'prose'],
    ['Owner', (job) => job.owner],
    ['State', (job) => badge(stateOf(job))],
    ['Done', progress, 'number'],
    ['When', (job) => expected(job) || NONE, 'prose'],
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
 * @param {import('../lib/api.js').Query} filter
 * @param {{offset: number, limit: number}} range
 * @returns {Promise<{rows: number, jobs: Job[]}>}
 */
async function newest(filter, {offset, limit}) {
  const {rows} = await get('jobs', {...filter, limit: 1});
  const end = rows - offset,
    from = Math.max(end - limit, 0);
  if (end <= 0) return {rows, jobs: []};
  return {rows, jobs: (await get('jobs', {...filter, offset: from, limit: end - from})).jobs.reverse()};
}

/** @param {import('../lib/types.js').Page} page */
export function jobs(page) {
  const {site, name} = page.me.scheduler;
  const part = live(page, async () => {
    const filter = {all: !page.params.get('mine'), state: page.params.get('state'), search: page.params.get('search')};
    /** @type {{rows: number, jobs: Job[]}} */
    const answer = await loadPage(page, (range) => newest(filter, range));
    if (!answer.jobs.length && (filter.state || filter.search)) return [card('', empty('No job matches.'))];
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
      choice(page, 'state', 'State', [['', 'Any'], ...STATES.map((state) => [state, state])], part.refresh),
      search(page, 'search', 'Id, owner, name or command', part.refresh),
    ),
    part.element,
  ];
}
