import { html } from 'hono/html';
import { groupBy } from '../../core/base/group-by.ts';
import { plural, someNames } from '../../core/base/prose.ts';
import { describePin } from '../../core/pins/pins.ts';
import { includesText } from '../../core/view/clusters.ts';
import { clusterPath } from '../../core/view/paths.ts';
import type { ClusterNow } from '../../core/view/status.ts';
import type { ClusterView, RevisionRecord } from '../../core/view/types.ts';
import { FLEET_WORDS, runsText, STATE_WORDS, STATES_BESIDE_RUN, shortHash, statesText } from '../../report/wording.ts';
import { type Content, type Markup, timer } from './components.ts';
import type { Address } from './filters.ts';

/** With more clusters than this on show, each is a small square that bears only its state's mark. */
export const NAMED_TILES = 150;
const REASONS_SHOWN = 5;

/** One cluster of one rollout. The first of its states gives the tile its colour and mark, and a filter may name any. */
export interface Tile {
  name: string;
  states: string[];
  words: string;
  revisions: string;
  reason?: string;
  until?: number;
}

export function revisionName(history: readonly Pick<RevisionRecord, 'hash' | 'number'>[], hash: string | null): string {
  return hash === null
    ? 'nothing'
    : `revision ${history.find((each) => each.hash === hash)?.number ?? shortHash(hash)}`;
}

export function tileOfCluster(cluster: ClusterNow, history: readonly RevisionRecord[]): Tile {
  const { name, states, assigned, running, pin, hold, violations = [] } = cluster;
  const next = assigned === running ? '' : `, assigned ${revisionName(history, assigned)}`;
  const said = [
    cluster.reason,
    pin && describePin(pin),
    hold,
    ...violations.map(({ policy, cause }) => `${policy}: ${cause}`),
  ];
  const reason = said.filter(Boolean).join(' ') || undefined;
  return {
    name,
    states,
    words: statesText(states),
    revisions: `runs ${runsText(cluster, (hash) => revisionName(history, hash))}${next}`,
    reason,
  };
}

/** A run says nothing more of a cluster that it has passed or has yet to reach, which may be failing or offline all the same. */
export function tileInRun(
  { name, state, revision, reason, until }: ClusterView,
  history: readonly RevisionRecord[],
  now?: ClusterNow,
): Tile {
  const told = [state, ...(state === 'failed' || state === 'timedOut' ? ['failing'] : [])];
  const beside = (now?.states ?? []).filter((each) => STATES_BESIDE_RUN.includes(each));
  const untold = beside.filter((each) => !told.includes(each));
  const current = now && tileOfCluster(now, history);
  const leading = told.includes('failing') ? [] : untold.filter((each) => each !== 'pinned');
  return {
    name,
    states: [...leading, state, ...(now?.states ?? []).filter((each) => each !== 'progressing' && each !== 'waiting')],
    words: [STATE_WORDS[state], ...untold.map((each) => FLEET_WORDS[each])].join(', '),
    revisions: current?.revisions ?? `had ${revisionName(history, revision)}`,
    reason: reason ?? (leading.length > 0 ? now?.reason : undefined),
    until,
  };
}

export function matchesFilter({ name, states, reason = '' }: Tile, { query: { q, state } }: Address): boolean {
  return (includesText(name, q) || includesText(reason, q)) && (!state || states.includes(state));
}

export function tileGrid(id: string, tiles: readonly Tile[], dense: boolean): Content {
  const links = tiles.map(({ name, states: [state], words, revisions, reason, until }) => {
    const title = `${name}: ${words}; ${revisions}.${reason ? ` ${reason}` : ''}`;
    const left = until !== undefined && timer(until, 'left');
    const inside = dense ? left : html`<b>${name}</b><small>${words} · <span>${revisions}</span> ${left}</small>`;
    return html`<a id="${id}:${name}" href="${clusterPath(name)}" data-name="${name}" data-state="${state}" title="${title}">${inside}</a>`;
  });
  return links.length > 0 && html`<div class="tiles" data-dense="${String(dense)}">${links}</div>`;
}

/** A bad release fails everywhere in the same words, so each reason is told once. */
export function reasonList(tiles: readonly Tile[]): Markup | undefined {
  const groups = [
    ...groupBy(
      tiles.filter(({ reason }) => reason),
      ({ words, reason }) => `${words} ${reason}`,
    ).values(),
  ];
  if (groups.length === 0) return undefined;
  const shown = groups.slice(0, REASONS_SHOWN).map((alike) => {
    const [{ states, words, reason }] = alike;
    return html`<li><span class="badge" data-state="${states[0]}">${alike.length} ${words}</span>
      <p>${reason} <span class="quiet">${someNames(
        alike.map(({ name }) => name),
        3,
      )}</span></p></li>`;
  });
  const more = groups.length - shown.length;
  const rest =
    more > 0 && html`<li class="quiet">And ${plural(more, 'other reason')}. Open a cluster to see its own.</li>`;
  return html`<ul class="reasons">${shown}${rest}</ul>`;
}
