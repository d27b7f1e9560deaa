let chosenState: string | undefined;

export function listenForFilter(redraw: () => void): void {
  document.addEventListener('input', () => redraw());
  document.addEventListener('click', ({ target }) => {
    const state = (target as Element).closest<HTMLElement>('.chip')?.dataset.state;
    if (state === undefined) return;
    chosenState = chosenState === state ? undefined : state;
    redraw();
  });
  document.addEventListener('keydown', (event) => {
    const box = document.getElementById('filter');
    if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target === box) return;
    event.preventDefault();
    box?.focus();
  });
}

export function applyFilter(page: Document): void {
  const text = document.querySelector<HTMLInputElement>('#filter')?.value.trim().toLowerCase() ?? '';
  const filtering = text !== '' || chosenState !== undefined;
  const all = (selector: string): Iterable<HTMLElement> => page.querySelectorAll<HTMLElement>(selector);
  const shownIn = (parent: Element): number => parent.querySelectorAll('[data-name]:not([hidden])').length;
  for (const chip of all('.chip')) chip.setAttribute('aria-pressed', String(chip.dataset.state === chosenState));
  for (const item of all('[data-name]')) {
    const words = (item.title || item.dataset.name || '').toLowerCase();
    item.hidden = !words.includes(text) || (chosenState !== undefined && item.dataset.state !== chosenState);
  }
  for (const group of all('[data-group]')) group.hidden = filtering && shownIn(group) === 0;
  for (const grid of all('.waves')) grid.dataset.dense = String(shownIn(grid) > Number(grid.dataset.namedTiles));
  for (const none of all('#no-match')) none.hidden = !filtering || shownIn(page.body) > 0;
}
