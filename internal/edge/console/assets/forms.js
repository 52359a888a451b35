// Comforts for forms that work without them: dialogs, short addresses, and a link that signs in.

const dialog = document.querySelector('dialog');

/** Shows the form of an action over the page. If there is none to be had, its own page says why. @param {string} address */
async function openDialog(address) {
  const html = await fetch(address).then(
    (response) => response.text(),
    () => '',
  );
  const action = new DOMParser().parseFromString(html, 'text/html').getElementById('action');
  if (!action || !dialog) return location.assign(address);
  dialog.replaceChildren(action);
  dialog.showModal();
}

addEventListener('click', (event) => {
  const link = event.target instanceof Element ? event.target.closest('a') : null;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if ('dialog' in link.dataset) {
    event.preventDefault();
    openDialog(link.href);
  } else if ('close' in link.dataset && dialog?.open) {
    event.preventDefault();
    dialog.close();
  }
});

/** @param {HTMLFormElement} form @param {HTMLElement | null} submitter */
function addressOf(form, submitter) {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (value !== '') query.append(name, String(value));
  }
  // A field that is named action hides the property of that name.
  const address = new URL(submitter?.getAttribute('formaction') ?? form.getAttribute('action') ?? '', location.href);
  address.search = query.toString();
  return address.href;
}

/** A second click on a slow server must not publish or replay twice. @type {HTMLFormElement | undefined} */
let sending;
addEventListener('pageshow', () => {
  sending = undefined;
});

addEventListener('submit', (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method === 'post') {
    if (sending === form) event.preventDefault();
    sending = form;
    return;
  }
  event.preventDefault();
  if ('dialog' in form.dataset) openDialog(addressOf(form, event.submitter));
  else location.assign(addressOf(form, event.submitter));
});

addEventListener('keydown', (event) => {
  const search = document.getElementById('search');
  if (event.key === 'k' && (event.ctrlKey || event.metaKey) && search) {
    event.preventDefault();
    search.focus();
  }
});

/** The token is in the fragment, which a browser sends to no server and so to no log. @param {HTMLFormElement} form */
function signInFromLink(form) {
  const token = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  const field = /** @type {HTMLInputElement | null} */ (form.querySelector('[name=token]'));
  if (!token || !field) return;
  history.replaceState(null, '', location.pathname + location.search);
  field.value = token;
  if (!('signedIn' in form.dataset)) form.submit();
}

const signIn = document.getElementById('sign-in');
if (signIn instanceof HTMLFormElement) {
  signInFromLink(signIn);
  addEventListener('hashchange', () => signInFromLink(signIn));
}
