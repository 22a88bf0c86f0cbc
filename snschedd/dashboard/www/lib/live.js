// A part of a view that keeps itself up to date, and says when it cannot.
import {messageOf, NO_ANSWER, session} from './api.js';
import {fill, h} from './dom.js';
import {clock} from './format.js';
import {button, empty, notice} from './parts.js';

const EVERY_MS = 10000;

/**
 * @param {import('./types.js').Page} page
 * @param {() => Promise<import('./dom.js').Child[]>} render
 * @param {number} everyMs
 * @returns {{element: HTMLElement, refresh: () => void}}
 */
export function live(page, render, everyMs = EVERY_MS) {
  const trouble = h('div', {class: 'notices', role: 'alert'});
  const content = h('div', {class: 'stack'}, empty('', 'Loading…'));
  const paused = h('div', {class: 'paused', role: 'status'});
  const element = h('div', {class: 'stack', 'aria-busy': 'true'}, trouble, content, paused);
  let timer = 0,
    latest = 0,
    shownAt = '';

  /** @param {string} why */
  function showStale(why) {
    const text = why + (shownAt && ` Below is what it was at ${clock(shownAt)}.`);
    if (!shownAt) fill(content);
    content.classList.add('stale');
    element.removeAttribute('aria-busy');
    // A screen reader would read it out again.
    if (trouble.innerText.includes(text)) return;
    fill(trouble, notice('bad', 'Cannot load', text, ' ', button('Try again', refresh)));
  }

  async function refresh() {
    if (page.signal.aborted) return;
    const turn = ++latest;
    clearTimeout(timer);
    fill(paused);
    try {
      const children = await render();
      if (turn !== latest) return;
      shownAt = new Date().toISOString();
      fill(trouble);
      fill(content, ...children);
      content.classList.remove('stale');
      element.removeAttribute('aria-busy');
    } catch (error) {
      if (turn !== latest) return;
      showStale(messageOf(error));
    }
    timer = setTimeout(tick, content.classList.contains('stale') ? Math.min(everyMs, EVERY_MS) : everyMs);
  }

  // Not in a hidden tab, nor under text that is being selected.
  function tick() {
    const selection = getSelection();
    const selecting = selection && !selection.isCollapsed && content.contains(selection.anchorNode);
    if (page.signal.aborted) return;
    if (selecting && !paused.firstChild)
      fill(paused, notice('warn', 'Paused', `Text is selected, so this stays as it was at ${clock(shownAt)}.`));
    if (document.hidden || selecting) timer = setTimeout(tick, 1000);
    else refresh();
  }

  session.addEventListener('silent', () => showStale(NO_ANSWER), {signal: page.signal});
  session.addEventListener('back', refresh, {signal: page.signal});
  Promise.resolve().then(refresh); // Later, since `render` may use what this returns.
  return {element, refresh};
}
