// The frame: who is signed in, the theme, and which view the address names.
import {adoptToken, get, hasToken, keepHeartbeat, keepToken, messageOf, session} from './lib/api.js';
import {fill, h} from './lib/dom.js';
import {address, button, empty, heading, notice} from './lib/parts.js';
import {loadReasons} from './lib/reasons.js';
import {forgetUnconfirmed} from './lib/unconfirmed.js';
import {announcements} from './views/announcements.js';
import {calendar} from './views/calendar.js';
import {groups} from './views/groups.js';
import {host} from './views/host.js';
import {hosts} from './views/hosts.js';
import {jobView} from './views/job.js';
import {jobs} from './views/jobs.js';
import {leases} from './views/leases.js';
import {overview} from './views/overview.js';
import {promises} from './views/promises.js';
import {report} from './views/report.js';
import {request} from './views/request.js';
import {services} from './views/services.js';
import {signIn} from './views/sign-in.js';

const THEME = 'ogive.theme';

/** @type {{name: string, title?: string, under?: string, show: (page: import('./lib/types.js').Page) => Node[]}[]} */
const VIEWS = [
  {name: '', title: 'Overview', show: overview},
  {name: 'groups', title: 'Groups', show: groups},
  {name: 'hosts', title: 'Hosts', show: hosts},
  {name: 'host', under: 'hosts', show: host},
  {name: 'leases', title: 'Leases', show: leases},
  {name: 'calendar', title: 'Calendar', show: calendar},
  {name: 'promises', title: 'Promises', show: promises},
  {name: 'jobs', title: 'Jobs', show: jobs},
  {name: 'job', under: 'jobs', show: jobView},
  {name: 'report', title: 'Report', show: report},
  {name: 'services', title: 'Services', show: services},
  {name: 'announcements', title: 'Announcements', show: announcements},
  {name: 'request', title: 'Request', show: request},
];

const [main, nav, corner, skip] = ['main', 'nav', '#session', '#skip'].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);

/** @type {import('./lib/types.js').Me | null} */
let me = null;
let shown = new AbortController();

function showView() {
  if (!me) return;
  shown.abort();
  shown = new AbortController();
  const [name, query] = location.hash.replace(/^#\/?/, '').split('?');
  const view = VIEWS.find((v) => v.name === name);
  fill(
    nav,
    ...VIEWS.filter((v) => v.title).map((v) =>
      h('a', {href: address(v.name), 'aria-current': v.name === ((view && view.under) || name) && 'page'}, v.title),
    ),
  );
  fill(
    main,
    ...(view
      ? view.show({params: new URLSearchParams(query), signal: shown.signal, me})
      : [heading('Not found', ''), empty('There is no such view.', 'Pick one above.')]),
  );
}

function isDark() {
  const chosen = localStorage.getItem(THEME);
  return chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
}

function showCorner() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) || '';
  fill(
    corner,
    me && h('span', {class: 'faint', title: `Role: ${me.role}`}, me.owner),
    h(
      'button',
      {
        type: 'button',
        'aria-label': 'Dark mode',
        'aria-pressed': String(isDark()),
        click: () => {
          localStorage.setItem(THEME, isDark() ? 'light' : 'dark');
          showCorner();
        },
      },
      isDark() ? 'Light' : 'Dark',
    ),
    me && button('Sign out', () => signOut('')),
  );
}

/** @param {string} why */
function signOut(why) {
  shown.abort();
  keepToken('');
  forgetUnconfirmed();
  me = null;
  showCorner();
  fill(nav);
  fill(main, signIn(why, start));
}

async function start() {
  try {
    [me] = await Promise.all([get('whoami'), loadReasons()]);
    showCorner();
    showView();
  } catch (error) {
    if (!hasToken()) return; // It was turned down, and the form is back.
    fill(
      main,
      notice('bad', 'Cannot load', messageOf(error), ' ', button('Try again', start)),
    );
  }
}

session.addEventListener('ended', (event) => hasToken() && signOut(/** @type {CustomEvent} */ (event).detail));
session.addEventListener('back', () => !me && start());
skip.addEventListener('click', () => main.focus());
addEventListener('hashchange', () => {
  showView();
  main.focus({preventScroll: true});
  scrollTo(0, 0);
});
adoptToken();
showCorner();
if (hasToken()) start();
else signOut('');
keepHeartbeat();
