// Keeps a page true: loads it again and changes only what differs, and counts its times on.
// Nodes stay where they are, and with them the focus, the selection and whatever has been typed.

const page = /** @type {HTMLElement} */ (document.getElementById('page'));
const stale = /** @type {HTMLElement} */ (document.getElementById('stale'));
const toggle = document.getElementById('live');

/** A page that is slow to make is asked for less often, so that watching a server in trouble adds little to it. */
const restPerWork = 5;
const patience = 30_000;

let stopped = false;
/** Whether the last refresh passed over something that is selected. */
let held = false;
/** How far the server's clock is ahead of this one. */
let skew = Number(page.dataset.now) - Date.now();

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.id} ${node.getAttribute('data-key')}` : node.nodeName;
}

/** What is selected keeps still until it is let go. @param {Node} node */
function keepsStill(node) {
  const selected = isSelected(node);
  held ||= selected;
  return selected;
}

/** @param {Node} text @param {string | null} value */
function setText(text, value) {
  if (text.nodeValue !== value && !keepsStill(text)) text.nodeValue = value;
}

/** Makes a node like its newer self. @param {Node} old @param {Node} fresh */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) return setText(old, fresh.nodeValue);
  if (old.nodeName === 'A' && !old.isEqualNode(fresh) && keepsStill(old)) return; // or its text would not say where it leads
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

/** @param {Element} old @param {Element} fresh */
function morphChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, identity);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = spare.get(identity(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  for (const gone of [...spare.values()].flat()) {
    if (!keepsStill(gone)) gone.remove();
  }
  // To move a node would cost it its focus or its selection, so the others move around it.
  let place = old.firstChild;
  for (const node of wanted) {
    const pinned = node.parentNode === old && (node.contains(document.activeElement) || isSelected(node));
    if (node !== place && !pinned) old.insertBefore(node, place);
    place = node.nextSibling;
  }
}

async function load() {
  const response = await fetch(location.href, { headers: { 'Reknock-Refresh': '1' }, signal: AbortSignal.timeout(patience) });
  if (response.redirected && document.querySelector('dialog[open]'))
    throw 'The session has ended. Send the form to sign in again: it comes back as you have filled it in.';
  if (response.redirected) return location.assign(response.url);
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
  const content = fresh.getElementById('page');
  if (!response.ok || !content) throw fresh.getElementById('problem')?.textContent ?? `The answer was ${response.status}.`;
  skew = Number(content.dataset.now) - Date.now();
  if (!stopped) update(content);
}

/** What a notice can be about: the state in the title, the actions on offer, and the explanation. @param {Element} content */
function standing(content) {
  const parts = [...content.querySelectorAll('h1, .title .button, #why, #verdict, #subscribers header, #pace')];
  const copies = parts.map((part) => /** @type {Element} */ (part.cloneNode(true)));
  for (const time of copies.flatMap((copy) => [...copy.querySelectorAll('time')])) time.replaceWith(time.dateTime);
  return copies.map((copy) => copy.textContent).join();
}

/** If what had the focus is gone, that goes to what has taken its place. @param {Element} content */
function update(content) {
  const focused = document.activeElement;
  const around = focused?.closest('.buttons, tbody, .panel');
  if (standing(content) !== standing(page)) document.getElementById('notice')?.remove();
  held = false;
  morph(page, content);
  if (focused && !focused.isConnected) (around?.isConnected ? around : page).querySelector('a')?.focus({ preventScroll: true });
}

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} problem */
function showProblem(problem) {
  const text = problem && `This page is out of date. ${problem}`;
  if (stale.textContent !== text) stale.textContent = text;
  if (toggle)
    toggle.textContent = toggle.dataset.state = stopped
      ? 'Stopped'
      : problem
        ? 'Out of date'
        : held
          ? 'Held by selection'
          : 'Live';
}

/** @param {HTMLElement} button */
async function refreshUntilSettled(button) {
  for (let took = 0; Number(page.dataset.refresh) > 0; ) {
    await sleep(Math.min(Math.max(Number(page.dataset.refresh), restPerWork * took), 2 * patience));
    while (document.hidden || stopped) await sleep(250);
    const began = performance.now();
    const problem = await load().then(
      () => '',
      (error) => (typeof error === 'string' ? error : 'The server does not answer.'),
    );
    took = performance.now() - began;
    showProblem(problem);
  }
  button.hidden = true;
}

/** The twin of relative in format.go. @param {number} ms */
function relative(ms) {
  const seconds = Math.floor(Math.abs(ms) / 1000);
  if (seconds === 0) return 'now';
  const [unit, size] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  const length = Math.floor(seconds / size) + unit;
  return ms > 0 ? `in ${length}` : `${length} ago`;
}

function countOn() {
  if (stopped || document.hidden) return;
  for (const time of page.querySelectorAll('time')) {
    const text = time.querySelector('.relative')?.firstChild;
    if (text) setText(text, relative(Date.parse(time.dateTime) - Date.now() - skew));
  }
}

setInterval(countOn, 1000);

// A page that Back brings back is as it was left, however long ago.
addEventListener('pagehide', () => document.getElementById('notice')?.remove());

if (toggle) {
  toggle.addEventListener('click', () => {
    stopped = !stopped;
    showProblem('');
  });
  refreshUntilSettled(toggle);
}
