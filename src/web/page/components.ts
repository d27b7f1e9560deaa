import { html } from 'hono/html';
import { formatTime } from '../../core/base/prose.ts';
import { FLEET_STATES, type FleetState } from '../../core/fleet/standing.ts';
import { CLUSTER_STATES, type ClusterState } from '../../core/model/cluster-entry.ts';
import type { Change } from '../../core/model/revision.ts';
import type { RunKind } from '../../core/model/run.ts';
import type { StateCounts } from '../../core/view/clusters.ts';
import type { Counts, HoldView } from '../../core/view/types.ts';
import { FLEET_WORDS, fleetTally, shortHash, tally } from '../../report/wording.ts';
import type { Badge, Tone } from './badges.ts';
import type { Links } from './links.ts';

/** `html` makes markup, and escapes every value that is not itself markup. */
export type Markup = ReturnType<typeof html>;
export type Content = Markup | string | false | undefined | Content[];

export function link(href: string | undefined, content: Content): Markup {
  return href === undefined ? html`${content}` : html`<a href="${href}">${content}</a>`;
}

export function badge({ tone, label }: Badge): Markup {
  return html`<span class="badge" data-tone="${tone}">${label}</span>`;
}

/** The browser turns the time into `5m ago`, `5m left` or `for 5m`, and keeps it current. */
export function timer(at: number, reading: 'ago' | 'left' | 'for'): Markup {
  const text = formatTime(at);
  if (!text.endsWith('UTC')) return html`<span>until ${text}</span>`;
  const lead = { ago: '', left: 'until ', for: 'since ' }[reading];
  return html`<time data-at="${at}" data-reading="${reading}" title="${text}">${lead}${text}</time>`;
}

export function facts(...items: Content[]): Markup {
  return html`<p class="facts">${items.filter(Boolean).map((item) => html`<span>${item}</span>`)}</p>`;
}

export function changeTitle({ title, pullRequest }: Change): string {
  const suffix = ` (#${pullRequest})`;
  return title.endsWith(suffix) ? title.slice(0, -suffix.length) : title;
}

export function changeFacts({ commit, pullRequest, author }: Change, links: Links): Content[] {
  return [
    pullRequest !== undefined && link(links('pull', pullRequest), `#${pullRequest}`),
    link(links('commit', commit), html`<code>${shortHash(commit)}</code>`),
    author,
  ];
}

/** The bar is SVG because the content security policy forbids a width in a `style` attribute. */
function bar(parts: readonly (readonly [state: string, count: number])[], total: number, label: string): Markup {
  let end = 0;
  const segments = parts
    .filter(([state, count]) => state !== 'waiting' && count > 0)
    .map(([state, count]) => {
      // One failure among thousands must still show.
      const width = Math.max(1, (100 * count) / total);
      const start = Math.min(end, 100 - width);
      end = start + width;
      return html`<rect data-state="${state}" x="${start.toFixed(2)}%" width="${width.toFixed(2)}%" height="100%"/>`;
    });
  return html`<svg class="bar" role="img" aria-label="${label}">${segments}</svg>`;
}

/** A rollback that has worked is still not good news, so its bar is not green. */
export function progressBar(counts: Counts, kind: RunKind): Markup {
  const colourOf = (state: ClusterState): string => (kind === 'rollback' && state === 'succeeded' ? 'restored' : state);
  return bar(
    CLUSTER_STATES.toReversed().map((state) => [colourOf(state), counts[state]]),
    counts.total,
    tally(counts),
  );
}

export function fleetBar(counts: StateCounts & { total: number }): Markup {
  return bar(
    FLEET_STATES.toReversed().map((state) => [state, counts[state] ?? 0]),
    counts.total,
    fleetTally(counts),
  );
}

export function stateBadges(states: readonly FleetState[]): Markup[] {
  return states.map((state) => html`<span class="badge" data-state="${state}">${FLEET_WORDS[state]}</span> `);
}

export function notice(tone: Tone, heading: string, ...content: Content[]): Markup {
  return html`<div class="notice" data-tone="${tone}"><strong>${heading}</strong><div>${content}</div></div>`;
}

export function holdNotice({ reason, until }: HoldView): Markup {
  return notice('held', 'Held', html`<p>${reason} ${until !== undefined && timer(until, 'left')}</p>`);
}
