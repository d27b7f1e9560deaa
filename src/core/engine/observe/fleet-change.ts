import { contentHash } from '../../base/json.ts';
import { plural, someNames } from '../../base/prose.ts';
import { type ClusterEntry, hasLeft, type Presence, revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import { targetOf } from '../../model/target.ts';
import { approvalHold } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import type { Selected } from '../stages.ts';
import { STEADY_MS } from './placements.ts';

/** This many clusters may join or leave at once without approval, however small the fleet is. */
const SMALL_CHANGE = 3;
/** Losses count together for this long, or a slow drain would never be a large change. */
const LOSSES_COUNT_MS = 86_400_000;

export type Departure = Extract<Presence, { is: 'left' }>;

/** The cluster has left and its work is being deleted. Its entry stays only until the work is gone. */
export const isBeingRemoved = (entry: ClusterEntry): boolean => hasLeft(entry) && entry.assignment?.revision === null;

export function describeChange(gained: readonly string[], lost: readonly string[]): string {
  const clause = (verb: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${verb} ${plural(names.length, 'cluster')} (${someNames(names)})`] : [];
  return [...clause('gain', gained), ...clause('lose', lost)].join(' and ');
}

function recentLosses({ losses = {} }: Cursor, now: number): [string, number][] {
  return Object.entries(losses).filter(([, at]) => now - at < LOSSES_COUNT_MS);
}

export function noteLosses({ cursor, now }: Draft, names: readonly string[]): void {
  if (names.length > 0)
    cursor.losses = Object.fromEntries([...recentLosses(cursor, now), ...names.map((name) => [name, now])]);
}

/** Says why this change needs an approval, in the words that end the gate's reason, if it does. */
function whyAsk(
  { cursor, now }: Draft,
  { places }: Selected,
  gained: number,
  lost: ReadonlyMap<string, Departure>,
): string | undefined {
  if (gained === 0 && lost.size === 0) return undefined;
  const isGone = (entry: ClusterEntry): boolean =>
    isBeingRemoved(entry) || (entry.presence.is === 'left' && !!entry.presence.approved);
  const members = [...cursor.ledger].filter(([, entry]) => !isGone(entry));
  if ([...cursor.ledger.values()].every((entry) => revisionOf(entry) === null)) return undefined;
  const isLarge = (count: number, fleet: number): boolean => count > SMALL_CHANGE && count > fleet / 4;
  const losesAll = lost.size > 0 && (lost.size === members.length || places.size === 0);
  if (losesAll || isLarge(gained, members.length) || isLarge(lost.size, members.length)) return ' at once';
  // A cluster that keeps what it has loses nothing by a typo, or by leaving slowly.
  if (!targetOf(cursor.spec).canDelete) return undefined;
  if ([...lost.values()].some(({ afterEdit }) => afterEdit)) return ', perhaps because a merge changed its placements';
  const names = new Set(members.map(([name]) => name));
  const earlier = recentLosses(cursor, now).filter(([name]) => !names.has(name)).length;
  const drained = lost.size > 0 && isLarge(lost.size + earlier, members.length + earlier);
  return drained ? `, on top of ${earlier} in the last 24 hours` : undefined;
}

/**
 * Holds a change of the fleet that is large, or that a merge has caused, until someone approves exactly these clusters
 * joining and leaving. An approval is used up at once, and starts the count of losses afresh.
 */
export function fleetChangeHold(
  draft: Draft,
  selected: Selected,
  gained: readonly string[],
  left: ReadonlyMap<string, Departure>,
): Hold | undefined {
  const { cursor } = draft;
  const lost = new Map([...left].filter(([, { approved }]) => !approved));
  const why = whyAsk(draft, selected, gained.length, lost);
  const approvals = cursor.approvals.filter((id) => !id.startsWith('fleet-'));
  if (why && cursor.run) {
    const names = [...lost.keys()].sort();
    const reason = `The rollout would ${describeChange(gained, names)}${why}.`;
    if (![...lost.values()].every(({ since }) => draft.isDueElseWakeAt(since + STEADY_MS)))
      return { cause: 'placement', reason };
    const id = `fleet-${contentHash([gained.toSorted(), names]).slice(0, 8)}`;
    if (!cursor.approvals.includes(id)) {
      const edit = draft.input.desired?.selectionChange;
      const edited = edit?.commit !== cursor.selectedAt || [...lost.values()].some(({ afterEdit }) => afterEdit);
      const gate = { id, kind: 'fleetChange', reason, change: edited ? edit : undefined } as const;
      return approvalHold(cursor, cursor.run, gate, `${reason} That needs an approval.`);
    }
    for (const [name, presence] of lost) {
      const entry = cursor.ledger.get(name);
      if (entry) draft.update(name, entry, { presence: { ...presence, approved: true } });
    }
    cursor.losses = undefined;
  }
  if (approvals.length < cursor.approvals.length) cursor.approvals = approvals;
  return undefined;
}
