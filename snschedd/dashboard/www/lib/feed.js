// Announcements as they come. EventSource cannot send the token, so the stream is read with fetch().
import {send} from './api.js';

const KEPT = 200,
  RETRY_MS = 3000,
  REDRAW_MS = 250;

/** @typedef {import('./types.js').Announcement} Announcement */
/** @typedef {{state: 'connecting' | 'live' | 'offline', events: Announcement[]}} Feed The newest is first. */

const CAUSES = new Map(
  Object.entries({
    'ceiling-up': 'more is free',
    'ceiling-down': 'less is free',
    start: 'the gateway started',
    connected: 'the gateway connected',
    reload: 'settings reloaded',
    'host-suspect': 'host silent',
    regroup: 'hosts regrouped',
    members: 'members changed',
    drift: 'usage drifted',
    hardware: 'hardware changed',
    refresh: 'routine repeat',
  }),
);

/** @param {Announcement} event */
export function causeOf({why = ''}) {
  return CAUSES.get(why) || why.replace(/-/g, ' ');
}

/**
 * @param {ReadableStream<Uint8Array>} body
 * @param {(event: Announcement) => void} take
 */
async function readEvents(body, take) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const blocks = (rest + part.value).split('\n\n');
    rest = blocks.pop() || '';
    for (const block of blocks) if (block.startsWith('data: ')) take(JSON.parse(block.slice('data: '.length)));
  }
}

/**
 * Follows them while the view is in sight: a browser allows a server only six connections, for all its tabs.
 * @param {import('./types.js').Page} page
 * @param {(feed: Feed) => void} show
 */
export function follow(page, show) {
  /** @type {Feed} */
  const feed = {state: 'connecting', events: []};
  let stream = new AbortController(),
    due = 0,
    retry = 0;

  function changed() {
    due =
      due ||
      setTimeout(() => {
        due = 0;
        show(feed);
      }, REDRAW_MS);
  }

  /** @param {Announcement} event */
  function take(event) {
    feed.events.unshift(event);
    feed.events.splice(KEPT);
    changed();
  }

  async function connect() {
    stream.abort();
    clearTimeout(retry);
    if (page.signal.aborted || document.hidden) return;
    const {signal} = (stream = new AbortController());
    const response = await send('watch', {signal}).catch(() => null);
    if (response && response.body) {
      feed.state = 'live';
      feed.events = feed.events.filter((e) => e.event !== 'known'); // Each connection lists those again.
      changed();
      await readEvents(response.body, take).catch(() => null);
    }
    if (signal.aborted) return;
    feed.state = 'offline';
    changed();
    retry = setTimeout(connect, RETRY_MS);
  }

  document.addEventListener('visibilitychange', connect, {signal: page.signal});
  page.signal.addEventListener('abort', connect);
  show(feed);
  connect();
}
