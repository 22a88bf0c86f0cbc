// A link cannot carry the token, so a file is fetched first and then handed to the browser.
import {messageOf, queryText, send} from './api.js';
import {fill, h} from './dom.js';
import {sentence} from './format.js';
import {notice} from './parts.js';

const KEEP_MS = 60000;

/** @param {import('./types.js').Page} page */
export function downloader(page) {
  const element = h('div', {class: 'notices', role: 'status'});

  /**
   * @param {string} name
   * @param {string} route
   * @param {import('./api.js').Query} query
   */
  async function save(name, route, query) {
    fill(element, notice('warn', 'Downloading', `${name}…`));
    try {
      const content = await (await send(route + queryText(query), {signal: page.signal})).blob();
      // Under any other type, a browser might show a job's file as a page of this origin.
      const href = URL.createObjectURL(new Blob([content], {type: 'application/octet-stream'}));
      h('a', {href, download: name}).click();
      setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
      fill(element);
    } catch (error) {
      fill(element, notice('bad', 'Not downloaded', sentence(messageOf(error))));
    }
  }

  return {element, save};
}
