// A job's output and results.
import {get, messageOf, queryText, send} from '../lib/api.js';
import {h} from '../lib/dom.js';
import {bytes, count, sentence} from '../lib/format.js';
import {actions, button, card, empty, notice, table} from '../lib/parts.js';
import {taskCount} from './jobs.js';

const SHOWN_CHARACTERS = 20000,
  READ_MOST = 8 << 20,
  FILES_LISTED = 200,
  DOWNLOAD_MOST = 2 ** 30;

/** @typedef {import('../lib/types.js').FullJob} FullJob */
/** @typedef {ReturnType<typeof import('../lib/download.js').downloader>['save']} Save */

/**
 * @param {import('../lib/api.js').Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<{text: string, note: string}>} Its end, or of a long one its start.
 */
async function excerpt(query, signal) {
  const {body} = await send(`logs${queryText(query)}`, {signal});
  const reader = /** @type {ReadableStream<Uint8Array>} */ (body).getReader(),
    decoder = new TextDecoder();
  let start = '',
    end = '',
    size = 0;
  for (let part; (part = (await reader.read()).value); ) {
    const text = decoder.decode(part, {stream: true});
    start = (start + text).slice(0, SHOWN_CHARACTERS);
    end = (end + text).slice(-SHOWN_CHARACTERS);
    size += part.length;
    if (size > READ_MOST) {
      await reader.cancel();
      return {text: start, note: `The start of over ${bytes(READ_MOST)}.`};
    }
  }
  return {text: end, note: end.length < SHOWN_CHARACTERS ? '' : `The end of ${bytes(size)}.`};
}

/**
 * @param {FullJob} job
 * @param {string | null} task
 * @param {Save} save
 * @param {AbortSignal} signal
 */
export async function outputCard({id, owner, stored}, task, save, signal) {
  /** @param {string} stream */
  async function show(stream) {
    const query = {id, owner, task, stream};
    const {text, note} = await excerpt(query, signal);
    const name = `${id}${task ? `-${task}` : ''}.${stream}.txt`;
    return (
      text !== '' &&
      h(
        'div',
        {},
        h('p', {class: 'faint'}, `${stream}. ${note} `, button(`Download ${stream}`, () => save(name, 'logs', query))),
        h('pre', {class: 'output', tabindex: 0, 'aria-label': stream}, h('span', {}, text)),
      )
    );
  }

  const title = task ? `Output of task ${task}` : 'Output';
  try {
    const streams = await Promise.all(['stdout', 'stderr'].map(show));
    return card(
      title,
      stored.output_lost > 0 && notice('bad', 'Incomplete', `${bytes(stored.output_lost)} could not be kept.`),
      ...(streams.some(Boolean) ? streams : [empty('', 'It has written nothing.')]),
    );
  } catch (error) {
    return card(title, notice('warn', 'Not shown', sentence(messageOf(error))));
  }
}

/**
 * @param {FullJob} job
 * @param {string | null} task
 * @param {Save} save
 */
export async function filesCard(job, task, save) {
  const {id, owner, stored} = job;
  const title = task ? `Files of task ${task}` : 'Files';
  /** @typedef {{task: number, rank?: number, path: string, bytes: number}} File */
  /** @type {{files: File[], more: boolean}} */
  const {files, more} = stored.files ? await get('files', {id, owner, task, limit: FILES_LISTED}) : {files: []};
  if (!files.length) return card(title, empty('', 'A task’s files are listed once it has ended.'));

  /** @param {File} file */
  function link({path, bytes: size, ...of}) {
    const query = {id, owner, path, task: String(of.task), rank: of.rank === undefined ? null : String(of.rank)};
    const click = () => save(path.split('/').pop() || path, 'fetch', query);
    return size <= DOWNLOAD_MOST && h('button', {type: 'button', 'aria-label': `Download ${path}`, click}, 'Download');
  }

  /** @type {import('../lib/parts.js').Column<File>[]} */
  const columns = [
    ['Task', (file) => String(file.task), 'number'],
    ['Path', (file) => h('bdi', {}, file.path), 'prose'],
    ['Size', (file) => bytes(file.bytes), 'number'],
    ['', link],
  ];
  return card(
    title,
    table(files, columns.slice(taskCount(job) > 1 ? 0 : 1)),
    h(
      'p',
      {class: 'faint'},
      more && `The first ${FILES_LISTED}. `,
      `The job has ${count(stored.files, 'file')}, of ${bytes(stored.bytes)}. `,
      h('code', {}, `ogive fetch ${id}`),
      ' copies them all.',
    ),
    stored.bytes <= DOWNLOAD_MOST &&
      actions(button('Download as a zip', () => save(`${id}.zip`, 'fetch', {id, owner, task, format: 'zip'}))),
  );
}
