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

/** A cluster that fails again this soon after recovering is flapping, and people have been told of it. */
const SAME_INCIDENT_MS = 900_000;

/** A run is waiting for the cluster, and has a deadline of its own for that. */
function isOnItsWay(entry: ClusterEntry): boolean {
  if (hasPassed(entry)) return false;
  return isStarted(entry) ? entry.state === 'progressing' || entry.state === 'deferred' : !entry.assignment?.confirmed;
}

/** A cluster that has yet to be ready with its revision gets as long as a run would give it. */
function unreadyMs({ spec }: Cursor, entry: ClusterEntry): number {
  const isNew = !hasPassed(entry) && (isStarted(entry) || entry.assignment?.catchingUpSince !== undefined);
  const placement = isNew ? placementOfGroup(spec, entry.place) : undefined;
  return placement ? rulesOf(placement.strategy).deadlineMs : targetOf(spec).unreadyMs;
}

/** Notes since when the cluster has been unwell, and gives the time from which that counts as failing. */
function failsAt(draft: Draft, view: FleetView, [name, entry]: Member): number | undefined {
  const { now, input, cursor } = draft;
  const { assignment, evidence } = entry;
  if (view.clusters.get(name)?.offline) return undefined;
  const failed = failingSince(entry);
  // A work that is being removed, or that was changed by hand, says nothing of the revision.
  const ignored = isStalled(entry) || !assignment?.revision || assignment.drift;
  const counts = !ignored && (failed !== undefined || !isOnItsWay(entry));
  const unwellSince = counts ? (evidence?.unwellSince ?? failed ?? now) : undefined;
  draft.updateEvidence(name, entry, { unwellSince });
  if (unwellSince === undefined) return undefined;
  if (isFailure(entry) && isStarted(entry) && !hasPassed(entry)) return now;
  return Math.min(unwellSince + unreadyMs(cursor, entry), (failed ?? Number.POSITIVE_INFINITY) + input.graceMs);
}

/** A run announces the failures of the revision that it is trying, and those that have stopped it. */
function isToldByRun({ before, cursor: { run } }: Draft, entry: ClusterEntry): boolean {
  const wasOpen = !!before.run && isOpen(before.run);
  const halted = run?.phase === 'halted';
  if (halted && wasOpen && isFailure(entry)) return true;
  return isStarted(entry) && !hasPassed(entry) && (wasOpen || halted || (!!run && isOpen(run)));
}

function announceFailing(draft: Draft, names: readonly string[]): void {
  const untold = names.flatMap((name): Member[] => {
    const entry = draft.cursor.ledger.get(name);
    if (entry) draft.updateEvidence(name, entry, { failing: true });
    return entry && !isToldByRun(draft, entry) ? [[name, entry]] : [];
  });
  if (untold.length === 0) return;
  const repeated = untold.every(
    ([, { evidence }]) => draft.now < (evidence?.recoveredAt ?? -Infinity) + SAME_INCIDENT_MS,
  );
  draft.record({ type: 'degraded', message: describeFailing(untold), ...(repeated && { repeated }) });
}

/** Notes which clusters need a person, whether or not a run is open. It changes no run, and starts or holds nothing. */
export function noteFailing(draft: Draft, view: FleetView): void {
  const { now, cursor, input } = draft;
  const recovered: string[] = [];
  const due = new Map<string, number>();
  for (const member of cursor.ledger) {
    const [name, entry] = member;
    const { evidence } = entry;
    if (evidence?.health.state === 'healthy') {
      if (evidence.failing && hasPassed(entry) && !isFailure(entry)) recovered.push(name);
      if (evidence.failing)
        draft.updateEvidence(name, entry, { failing: undefined, unwellSince: undefined, recoveredAt: now });
      else if (evidence.unwellSince !== undefined) draft.updateEvidence(name, entry, { unwellSince: undefined });
    } else if (evidence && !evidence.failing) {
      const at = failsAt(draft, view, member);
      if (at !== undefined) due.set(name, at);
    }
  }
  if (recovered.length > 0) draft.record({ type: 'healthyAgain', message: `Healthy again: ${someNames(recovered)}.` });
  // Clusters that began to fail at about the same time are announced together.
  const limit = [...due.values()].some((at) => at <= now) ? now + input.graceMs : now;
  announceFailing(
    draft,
    [...due].flatMap(([name, at]) => (at <= limit ? name : [])),
  );
  for (const at of due.values()) {
    if (at > limit && at <= now + input.graceMs) draft.wakeAt(at);
    else if (at > limit) draft.nextLook = Math.min(draft.nextLook, at);
  }
}
