// Applies the choice of theme and of times. It blocks the first paint, which would otherwise flash in the wrong colours.
{
  const root = document.documentElement;
  root.classList.add('has-script');

  /** A browser may be set to refuse storage. A choice then lasts for the page. @param {(storage: Storage) => void} use */
  const withStorage = (use) => {
    try {
      use(localStorage);
    } catch {}
  };

  withStorage((storage) => {
    for (const name of ['theme', 'times']) root.dataset[name] = storage.getItem(`reknock.${name}`) ?? '';
  });

  addEventListener('DOMContentLoaded', () => {
    for (const select of document.querySelectorAll('select')) {
      const name = select.dataset.preference;
      if (!name) continue;
      select.value = root.dataset[name] ?? '';
      select.addEventListener('change', () => {
        root.dataset[name] = select.value;
        withStorage((storage) => storage.setItem(`reknock.${name}`, select.value));
      });
    }
  });
}
