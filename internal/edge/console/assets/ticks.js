// Keeps the ticks of a list by the ids of their deliveries, for as long as the browser's tab is open.
// A browser would restore them by position, so the form forbids that: rows move as deliveries die and are resolved.

const storageKey = 'reknock.ticks';

/** Only the list that was ticked last has any. A browser may be set to refuse storage, and they then last for the page.
 * @param {string} list @returns {string[] | undefined} */
function load(list) {
  try {
    const stored = JSON.parse(sessionStorage.getItem(storageKey) ?? '{}');
    return stored.list === list ? stored.ids : [];
  } catch {
    return undefined;
  }
}

/** @param {string} list @param {string[]} ids */
function save(list, ids) {
  try {
    sessionStorage.setItem(storageKey, JSON.stringify({ list, ids }));
  } catch {}
}

/** @param {string} id */
function hiddenTick(id) {
  return Object.assign(document.createElement('input'), { type: 'hidden', name: 'delivery_ids', value: id });
}

/** @param {HTMLFormElement} form @param {HTMLInputElement} all */
function followTicks(form, all) {
  const list = form.dataset.list ?? '';
  const boxes = [...form.querySelectorAll('input')].filter((input) => input.name === 'delivery_ids');
  const summary = /** @type {HTMLElement} */ (document.getElementById('ticked'));
  const untick = /** @type {HTMLElement} */ (document.getElementById('untick'));
  const carried = /** @type {HTMLElement} */ (document.getElementById('ticked-elsewhere'));
  /** @type {string[]} */
  let elsewhere = [];

  /** @param {string[]} ids */
  const show = (ids) => {
    for (const box of boxes) box.checked = ids.includes(box.value);
    elsewhere = ids.filter((id) => !boxes.some((box) => box.value === id));
    carried.replaceChildren(...elsewhere.map(hiddenTick));
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    untick.hidden = ids.length === 0;
    const away = elsewhere.length > 0 ? `, ${elsewhere.length} not on this page` : '';
    summary.textContent = ids.length > 0 ? `${ids.length} ticked${away}` : (summary.dataset.none ?? '');
  };
  /** @param {string[]} ids */
  const keep = (ids) => {
    save(list, ids);
    show(ids);
  };
  const current = () => [...elsewhere, ...boxes.filter((box) => box.checked).map((box) => box.value)];
  const restore = () => show(load(list) ?? current());

  form.addEventListener('change', (event) => {
    if (event.target === all) for (const box of boxes) box.checked = all.checked;
    keep(current());
  });
  untick.addEventListener('click', () => {
    keep([]);
    all.focus(); // the button is hidden now
  });
  addEventListener('pageshow', restore); // a page that the browser has kept knows nothing of the ticks on later ones
  restore();
}

const tickAll = document.getElementById('tick-all');
if (tickAll instanceof HTMLInputElement && tickAll.form) followTicks(tickAll.form, tickAll);

addEventListener('submit', (event) => {
  if (event.target instanceof HTMLFormElement && 'usesTicks' in event.target.dataset) save('', []);
});
