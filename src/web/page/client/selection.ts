// A rollout's clusters are one tab stop, and the arrow keys move between them. The inspector describes the focused one.

const TILE = '[data-grid] .tiles a';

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
  const tiles = [...document.querySelectorAll<HTMLElement>(TILE)];
  const at = tiles.indexOf(from);
  if (key === 'ArrowDown') return inNextRow(from, tiles.slice(at));
  if (key === 'ArrowUp') return inNextRow(from, tiles.slice(0, at).reverse());
  return { ArrowRight: tiles[at + 1], ArrowLeft: tiles[at - 1], Home: tiles[0], End: tiles.at(-1) }[key];
}

export function listenForSelection(redraw: () => void): void {
  function select(tile: HTMLElement | undefined): void {
    selected = tile?.id;
    lastSelected = selected ?? lastSelected;
    tile?.focus();
    redraw();
  }

  // A tap or a click opens the cluster's page, and an inspector that appeared under the finger would take it instead.
  document.addEventListener('focusin', (event) => {
    const tile = tileOf(event)?.matches(':focus-visible') ? tileOf(event) : undefined;
    if (tile?.id !== selected) select(tile);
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
  const stop = tile ?? page.querySelector(TILE);
  for (const each of page.querySelectorAll<HTMLElement>(TILE)) each.tabIndex = each === stop ? 0 : -1;
  const inspector = page.getElementById('inspector');
  if (!inspector) return;
  inspector.hidden = selected === undefined || !tile;
  inspector.dataset.state = tile?.dataset.state ?? '';
  inspector.replaceChildren(`${tile?.title ?? ''} `, tile?.querySelector('time')?.cloneNode(true) ?? '');
}
