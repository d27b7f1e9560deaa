import { someNames } from '../../base/prose.ts';
import {
  type ClusterEntry,
  describeFailing,
  failingSince,
  hasPassed,
  isFailure,
  isStalled,
  isStarted,
  type Member,
} from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { FleetView } from '../../model/observation.ts';
import { isOpen, placementOfGroup } from '../../model/run.ts';
import { targetOf } from '../../model/target.ts';
import { rulesOf } from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';

/** A cluster that fails again after recovering is not announced until it has been this long since it recovered. */
const FLAPPING_MS = 900_000;
/** An outage that spreads through the fleet is announced no more often than this. */
const BETWEEN_ANNOUNCEMENTS_MS = 300_000;
const CLUSTERS_IN_EVENT = 100;

/** A run is waiting for the cluster, and has a deadline of its own for that. */
function isOnItsWay(entry: ClusterEntry): boolean {
  if (hasPassed(entry)) return false;
  return isStarted(entry) ? entry.state === 'progressing' || entry.state === 'deferred' : !entry.assignment?.confirmed;
}

/** A cluster that has yet to be ready with its revision gets as long as a run would give it. */
function timeAllowedUnready({ spec }: Cursor, entry: ClusterEntry): number {
  const isNew = !hasPassed(entry) && (isStarted(entry) || entry.assignment?.catchingUpSince !== undefined);
  const placement = isNew ? placementOfGroup(spec, entry.place) : undefined;
  return placement ? rulesOf(placement.strategy).deadlineMs : targetOf(spec).unreadyMs;
}

/** A work that is being removed, or that was changed by hand, says nothing of the revision. */
const saysNothing = ({ assignment }: ClusterEntry): boolean => !assignment?.revision || !!assignment.drift;

/** Notes since when the cluster has been unwell, and gives the time from which that counts as failing. */
function failsAt(draft: Draft, view: FleetView, [name, entry]: Member): number | undefined {
  const { now, input, cursor } = draft;
  const { evidence } = entry;
  if (view.clusters.get(name)?.offline) return undefined;
  const failed = failingSince(entry);
  const counts = !isStalled(entry) && !saysNothing(entry) && (failed !== undefined || !isOnItsWay(entry));
  const unwellSince = counts ? (evidence?.unwellSince ?? failed ?? now) : undefined;
  draft.updateEvidence(name, entry, { unwellSince });
  if (unwellSince === undefined) return undefined;
  if (isFailure(entry) && isStarted(entry) && !hasPassed(entry)) return now;
  return Math.min(
    unwellSince + timeAllowedUnready(cursor, entry),
    (failed ?? Number.POSITIVE_INFINITY) + input.graceMs,
  );
}

/** A run announces the failures of the revision that it is trying, and its halt speaks for the clusters that were underway. */
function isAnnouncedByRun({ before, now, cursor: { run } }: Draft, entry: ClusterEntry): boolean {
  const wasOpen = !!before.run && isOpen(before.run);
  const isOnTrial = isStarted(entry) && !hasPassed(entry);
  if (run?.phase !== 'halted') return isOnTrial && (wasOpen || (!!run && isOpen(run)));
  if (wasOpen) return isOnTrial || isFailure(entry);
  const followsHalt = failingSince(entry) === undefined || now < (run.endedAt ?? now) + BETWEEN_ANNOUNCEMENTS_MS;
  return isOnTrial && followsHalt && entry.evidence?.recoveredAt === undefined;
}

function announceFailing(draft: Draft, untold: readonly Member[]): void {
  if (untold.length === 0) return;
  const lastAt = draft.cursor.events.findLast(({ type }) => type === 'degraded')?.at ?? -Infinity;
  const recoveredAt = untold.reduce(
    (first, [, { evidence }]) => Math.min(first, evidence?.recoveredAt ?? -Infinity),
    Infinity,
  );
  const dueAt = Math.max(lastAt + BETWEEN_ANNOUNCEMENTS_MS, recoveredAt + FLAPPING_MS);
  if (draft.now < dueAt) {
    draft.nextLook = Math.min(draft.nextLook, dueAt);
    return;
  }
  for (const [name, entry] of untold) draft.updateEvidence(name, entry, { failing: 'told' });
  const clusters = untold
    .map(([name]) => name)
    .sort()
    .slice(0, CLUSTERS_IN_EVENT);
  draft.record({ type: 'degraded', message: describeFailing(untold), clusters });
}

/** Marks the clusters whose time is up. Those that began to fail at about the same time are marked together. */
function markFailing(draft: Draft, due: ReadonlyMap<string, number>): Member[] {
  const { now, cursor, input } = draft;
  const limit = [...due.values()].some((at) => at <= now) ? now + input.graceMs : now;
  const untold: Member[] = [];
  for (const [name, at] of due) {
    const entry = cursor.ledger.get(name);
    if (!entry) continue;
    if (at > now + input.graceMs) draft.nextLook = Math.min(draft.nextLook, at);
    else if (at > limit) draft.wakeAt(at);
    else if (isAnnouncedByRun(draft, entry)) draft.updateEvidence(name, entry, { failing: 'told' });
    else untold.push([name, draft.updateEvidence(name, entry, { failing: 'untold' })]);
  }
  return untold;
}

/** Notes which clusters need a person, whether or not a run is open. It changes no run, and starts or holds nothing. */
export function noteFailing(draft: Draft, view: FleetView): void {
  const recovered: string[] = [];
  const untold: Member[] = [];
  const due = new Map<string, number>();
  for (const member of draft.cursor.ledger) {
    const [name, entry] = member;
    const { evidence } = entry;
    if (!evidence) continue;
    const healthy = evidence.health.state === 'healthy';
    if (healthy || (evidence.failing && saysNothing(entry))) {
      if (evidence.unwellSince === undefined && !evidence.failing) continue;
      const told = evidence.failing === 'told';
      if (healthy && told && hasPassed(entry) && !isFailure(entry)) recovered.push(name);
      const flaps = evidence.failing && evidence.recoveredAt !== undefined;
      const recoveredAt = told || flaps ? draft.now : evidence.recoveredAt;
      draft.updateEvidence(name, entry, { failing: undefined, unwellSince: undefined, recoveredAt });
    } else if (evidence.failing === 'untold') untold.push(member);
    else if (!evidence.failing) {
      const at = failsAt(draft, view, member);
      if (at !== undefined) due.set(name, at);
    }
  }
  if (recovered.length > 0) draft.record({ type: 'healthyAgain', message: `Healthy again: ${someNames(recovered)}.` });
  announceFailing(draft, [...untold, ...markFailing(draft, due)]);
}
