// One job: its tasks and how they ended, what it used, and what it left.
import {get, isInDoubt, messageOf, post} from '../lib/api.js';
import {choice, loadPage, pager} from '../lib/controls.js';
import {fill, h} from '../lib/dom.js';
import {downloader} from '../lib/download.js';
import {amounts, bytes, count, duration, figure, moment, NONE, sentence} from '../lib/format.js';
import {live} from '../lib/live.js';
import {actions, address, badge, button, card, empty, heading, hostLink, notice, table, tiles} from '../lib/parts.js';
import {filesCard, outputCard} from './job-files.js';
import {STATES, command, expected, stateOf, taskCount} from './jobs.js';

const EVERY_MS = 5000;

/** @typedef {import('../lib/types.js').FullJob} FullJob */
/** @typedef {import('../lib/types.js').Run} Run */

/** @param {{started: string | null, ended: string | null}} span */
function took({started, ended}) {
  return started ? duration(Math.max((ended ? Date.parse(ended) : Date.now()) - Date.parse(started), 0) / 1000) : NONE;
}

/** @param {number} seconds */
function cpuTime(seconds) {
  return seconds < 60 ? `${figure(seconds)}s` : duration(seconds);
}

/** @param {Run} run */
function stateOfRun({state, silent, frozen, cause, status}) {
  if (state !== 'ended') return silent ? 'host silent' : frozen ? 'frozen' : state;
  return cause === 'cancelled' ? cause : cause === 'exited' && !status ? 'done' : 'failed';
}

/** @param {FullJob} job */
function summary(job) {
  const others = STATES.filter((s) => s !== 'done' && job.tasks[s]).map((s) => `${figure(job.tasks[s])} ${s}`);
  const failures = Object.entries(job.failures).map(([why, n]) => `${why.replace(/_/g, ' ')} (${count(n, 'run')})`);
  return [
    tiles(
      ['State', stateOf(job), job.started ? `for ${took(job)}, from ${moment(job.started)}` : 'not started'],
      ['Tasks done', `${figure(job.tasks.done)} of ${figure(taskCount(job))}`, others.join(', ')],
      ['CPU time', cpuTime(job.cpu_seconds), job.request.cpu ? `asked for ${count(job.request.cpu, 'core')}` : ''],
      ['Peak memory', job.peak_memory ? bytes(job.peak_memory) : NONE, `asked for ${bytes(job.request.memory || 0)}`],
    ),
    card(
      '',
      job.name && h('h2', {}, h('bdi', {}, job.name)),
      job.command.length > 0 && h('p', {}, command(job, Infinity), job.image && ` in ${job.image}`),
      h('p', {class: 'faint'}, `Submitted ${moment(job.submitted)}. Each task asks for ${amounts(job.request)}.`),
      job.reason && h('p', {}, `It ${job.reason}.`),
      expected(job) && h('p', {}, `Expected: ${expected(job)}.`),
      failures.length > 0 && h('p', {}, `Causes of failure: ${failures.join(', ')}.`),
    ),
  ];
}

/** @param {FullJob} job */
function runs(job) {
  const {id, owner} = job;
  /** @type {(import('../lib/parts.js').Column<Run> | false)[]} */
  const columns = [
    taskCount(job) > 1 && [
      'Task',
      ({index}) => h('a', {href: address('job', {id, owner, task: String(index)})}, String(index)),
      'number',
    ],
    ['Round', (run) => String(run.round), 'number'],
    (job.request.count || 1) > 1 && ['Rank', (run) => String(run.rank), 'number'],
    ['Host', hostLink],
    ['State', (run) => badge(stateOfRun(run))],
    ['Started', (run) => moment(run.started)],
    ['Took', took, 'number'],
    ['CPU time', (run) => (run.peak_memory ? cpuTime(run.cpu_seconds) : NONE), 'number'],
    ['Peak memory', (run) => (run.peak_memory ? bytes(run.peak_memory) : NONE), 'number'],
    ['Note', (run) => run.reason, 'prose'],
  ];
  return table(job.runs, /** @type {import('../lib/parts.js').Column<Run>[]} */ (columns.filter(Boolean)));
}

/** @param {import('../lib/types.js').Page} page */
export function jobView(page) {
  const id = page.params.get('id') || '',
    owner = page.params.get('owner') || page.me.owner,
    task = page.params.get('task');
  const isOurs = page.me.role === 'admin' || (page.me.role !== 'viewer' && owner === page.me.owner);
  const outcome = h('div', {class: 'notices', role: 'status'});
  const downloads = downloader(page);
  /** @type {{key: string, cards: HTMLElement[]}} */
  let left = {key: '', cards: []};

  async function cancel() {
    if (!confirm(`Cancel ${id} of ${owner}? Its tasks are stopped, and those that wait never start.`)) return;
    fill(outcome, notice('warn', 'Cancelling', `${id}…`));
    try {
      const {state} = await post('cancel', {id, owner});
      fill(outcome, state === 'running' && notice('warn', 'Asked to stop', 'Its hosts have not confirmed that yet.'));
    } catch (error) {
      fill(outcome, notice('bad', isInDoubt(error) ? 'Not confirmed' : 'Not cancelled', sentence(messageOf(error))));
    }
    part.refresh();
  }

  /** @param {FullJob} found What an ended job left does not change, so it is read once. */
  async function whatItLeft(found) {
    if (!isOurs) return [card('', empty('', 'Only its owner and this site’s admins see its output and files.'))];
    if (found.stored.purged) return [card('', empty('', 'Its output and files have been purged.'))];
    const key = found.ended ? JSON.stringify([found.ended, found.stored]) : '';
    if (!key || key !== left.key) {
      const cards = [outputCard(found, task, downloads.save, page.signal), filesCard(found, task, downloads.save)];
      left = {key, cards: await Promise.all(cards)};
    }
    return left.cards;
  }

  const part = live(
    page,
    async () => {
      const state = page.params.get('state');
      /** @type {{rows: number, jobs: FullJob[]}} */
      const answer = await loadPage(page, (range) => get('jobs', {id, owner, state, ...range}));
      const [found] = answer.jobs;
      const mayCancel = isOurs && ['queued', 'running'].includes(found.state);
      const listed = found.runs.length ? runs(found) : empty('', 'None.');
      return [
        ...summary(found),
        (mayCancel || task !== null) &&
          actions(
            mayCancel && button('Cancel the job', cancel),
            task !== null && h('a', {href: address('job', {id, owner})}, 'Show all tasks'),
          ),
        task === null && card('Runs', listed, pager(page, answer, part.refresh)),
        ...(await whatItLeft(found)),
      ];
    },
    EVERY_MS,
  );
  const states = [['', 'All'], ...STATES.slice(1).map((state) => [state, state])];
  return [
    heading(`Job ${id}${task === null ? '' : `, task ${task}`}`, `Of ${owner}.`),
    h('div', {class: 'controls'}, task === null && choice(page, 'state', 'Runs', states, part.refresh)),
    outcome,
    downloads.element,
    part.element,
  ];
}
