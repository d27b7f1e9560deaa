// The address holds every filter. This only changes it without a reload, so that the focus and the scroll stay.

const TYPING_MS = 200;

const boxes = (): HTMLInputElement[] => [...document.querySelectorAll<HTMLInputElement>('#filters [type=search]')];

export function listenForFilter(reload: () => void): void {
  /** Back undoes all that was typed into one box, and not each letter. */
  let typingIn: EventTarget | null = null;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function go(url: URL, box: EventTarget | null): void {
    if (url.href === location.href) return;
    if (box && box === typingIn) history.replaceState(null, '', url);
    else history.pushState(null, '', url);
    typingIn = box;
    clearTimeout(timer);
    timer = setTimeout(reload, box ? TYPING_MS : 0);
  }

  function withTyped(address: string): URL {
    const url = new URL(address);
    for (const { name, value } of boxes()) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    url.searchParams.delete('page');
    return url;
  }

  document.addEventListener('input', ({ target }) => go(withTyped(location.href), target));
  document.addEventListener('submit', (event) => {
    if ((event.target as Element).id === 'filters') event.preventDefault();
  });
  document.addEventListener('click', (event) => {
    const chip = (event.target as Element).closest<HTMLAnchorElement>('#toolbar .chip');
    if (!chip || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(withTyped(chip.href), null);
  });
  addEventListener('popstate', () => {
    typingIn = null;
    for (const box of boxes()) box.value = new URLSearchParams(location.search).get(box.name) ?? '';
    reload();
  });
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    boxes()[0]?.focus();
  });
}
