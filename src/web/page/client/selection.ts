// A run's clusters are one tab stop, and the arrow keys move between them. The inspector describes the selected one.

const TILE = '[role=option]:not([hidden])';

let selected: string | undefined;
/** This tile stays the tab stop after the reader has dismissed the inspector. */
let lastSelected = '';

const tileOf = ({ target }: Event): HTMLElement | undefined =>
  (target as Element).closest<HTMLElement>(TILE) ?? undefined;

/** Finds the first other row among `tiles`, and in it the tile that is nearest to the column of `from`. */
function inNextRow(from: HTMLElement, tiles: HTMLElement[]): HTMLElement | undefined {
  const origin = from.getBoundingClientRect();
  let best: { tile: HTMLElement; top: number; distance: number } | undefined;
  for (const tile of tiles) {
    const { top, left } = tile.getBoundingClientRect();
    if (best && top !== best.top) break;
    const distance = Math.abs(left - origin.left);
    if (top !== origin.top && (!best || distance < best.distance)) best = { tile, top, distance };
  }
  return best?.tile;
}

function destination(from: HTMLElement, key: string): HTMLElement | undefined {
  const tiles = [...(from.closest('.waves')?.querySelectorAll<HTMLElement>(TILE) ?? [])];
  const at = tiles.indexOf(from);
  if (key === 'ArrowDown') return inNextRow(from, tiles.slice(at));
  if (key === 'ArrowUp') return inNextRow(from, tiles.slice(0, at).reverse());
  return { ArrowRight: tiles[at + 1], ArrowLeft: tiles[at - 1], Enter: from, Home: tiles[0], End: tiles.at(-1) }[key];
}

export function listenForSelection(redraw: () => void): void {
  function select(tile: HTMLElement | undefined): void {
    selected = tile?.id;
    lastSelected = selected ?? lastSelected;
    tile?.setAttribute('tabindex', '0');
    tile?.focus();
    redraw();
  }

  document.addEventListener('click', (event) => {
    if (tileOf(event) || (selected && !(event.target as Element).closest('#inspector'))) select(tileOf(event));
  });
  document.addEventListener('focusin', (event) => {
    if (tileOf(event)?.id !== selected) select(tileOf(event));
  });
  document.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') select(undefined);
    const from = tileOf(event);
    const to = from && !(event.altKey || event.ctrlKey || event.metaKey) && destination(from, event.key);
    if (!to) return;
    event.preventDefault();
    select(to);
  });
}

export function applySelection(page: Document): void {
  const tile = page.getElementById(lastSelected);
  const stops = [...page.querySelectorAll('.waves')].map((grid) =>
    tile?.closest('.waves') === grid && !tile.hidden ? tile : grid.querySelector(TILE),
  );
  // A tile that stays a tab stop keeps its attribute, because the focused tile would lose the focus without it.
  for (const old of page.querySelectorAll('[role=option][tabindex]')) {
    if (!stops.includes(old)) for (const name of ['tabindex', 'aria-selected']) old.removeAttribute(name);
  }
  for (const stop of stops) {
    stop?.setAttribute('tabindex', '0');
    stop?.setAttribute('aria-selected', String(stop.id === selected));
  }
  const inspector = page.getElementById('inspector');
  if (!inspector) return;
  inspector.hidden = selected === undefined || !tile || tile.hidden;
  inspector.dataset.state = tile?.dataset.state ?? '';
  inspector.replaceChildren(`${tile?.title ?? ''} `, tile?.querySelector('time')?.cloneNode(true) ?? '');
}
