// A filter is a form or a link, so the address holds all of it, and the server does the filtering.
import { html } from 'hono/html';
import { FLEET_STATES } from '../../core/fleet/standing.ts';
import type { StateCounts } from '../../core/view/clusters.ts';
import { type Query, withQuery } from '../../core/view/paths.ts';
import { FLEET_WORDS } from '../../report/wording.ts';
import type { Content, Markup } from './components.ts';

export interface Address {
  path: string;
  query: Record<string, string>;
}

/** Another filter starts again at the first page. */
export function withFilter({ path, query }: Address, change: Query): string {
  return withQuery(path, { ...query, page: undefined, before: undefined, ...change });
}

export function searchBox({ query }: Address, name: string, label: string): Markup {
  return html`<input id="filter:${name}" name="${name}" type="search" value="${query[name]}" placeholder="${label}"
    aria-label="${label}" autocomplete="off" autocapitalize="off" spellcheck="false">`;
}

/** The form keeps the filters that `kept` names, which links have set. */
export function filterForm({ path, query }: Address, fields: Content, ...kept: string[]): Markup {
  const hidden = kept.map((name) => !!query[name] && html`<input type="hidden" name="${name}" value="${query[name]}">`);
  return html`<form id="filters" class="filters" role="search" action="${path}">${fields}${hidden}<button hidden></button></form>`;
}

/** The legend's entries also filter. An entry whose count is 0 is shown only while it is chosen. */
export function stateChips(
  address: Address,
  entries: readonly { state: string; word: string; count: number }[],
): Markup {
  const chips = entries.map(({ state, word, count }) => {
    const chosen = address.query.state === state;
    const href = withFilter(address, { state: chosen ? undefined : state });
    return (
      (count > 0 || chosen) &&
      html`<a id="only:${state}" class="chip" href="${href}" data-state="${state}" aria-current="${String(chosen)}"><b>${count}</b> ${word}</a>`
    );
  });
  return html`<nav class="chips" aria-label="Show only clusters that are">${chips}</nav>`;
}

export function fleetChips(address: Address, counts: StateCounts): Markup {
  return stateChips(
    address,
    FLEET_STATES.map((state) => ({ state, word: FLEET_WORDS[state], count: counts[state] ?? 0 })),
  );
}
