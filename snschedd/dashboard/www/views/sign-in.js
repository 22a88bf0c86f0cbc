import {keepToken} from '../lib/api.js';
import {h} from '../lib/dom.js';
import {heading, notice} from '../lib/parts.js';

/**
 * @param {string} why The last token was turned down; or "".
 * @param {() => void} then
 */
export function signIn(why, then) {
  const token = h('input', {type: 'password', name: 'token', required: true, autocomplete: 'off', autofocus: true});
  return h(
    'form',
    {
      class: 'card narrow',
      submit: (event) => {
        event.preventDefault();
        const typed = token.value.trim();
        keepToken(typed.replace(/^.*token=|[&#].*$/g, '') || typed); // A whole address will do.
        then();
      },
    },
    heading('Sign in', ''),
    h(
      'p',
      {class: 'faint'},
      'An admin makes a token with ',
      h('code', {}, 'ogive token issue'),
      '. After ',
      h('code', {}, 'ogive up'),
      ', there is one in the cluster’s ',
      h('code', {}, 'dashboard.url'),
      '.',
    ),
    why && h('div', {role: 'alert'}, notice('bad', 'Not signed in', why)),
    h('label', {}, 'Token', token),
    h('button', {type: 'submit'}, 'Sign in'),
  );
}
