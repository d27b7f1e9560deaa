import type { ClusterEntry } from '../../model/cluster-entry.ts';
import { failingSince, hasLeft, hasPassed, isSettled, isStarted, revisionOf } from '../../model/cluster-entry.ts';
import type { Run } from '../../model/run.ts';
import { groupOfCluster, isOpen } from '../../model/run.ts';
import type { Draft } from '../draft.ts';

/** The cluster's works are whole, and have the very spec that this revision gives it. */
export function hasSpecOf(
  { input }: Draft,
  name: string,
  entry: ClusterEntry,
  revision: string | null | undefined,
): boolean {
  return !!revision && isSettled(entry) && !!input.hasSpecOf?.(name, revision);
}

function hasSameSpec(draft: Draft, run: Run, name: string, entry: ClusterEntry): boolean {
  const isOwn = (isStarted(entry) && !entry.sameSpec) || (run.repeat && revisionOf(entry) === run.revision);
  // A wave that has passed keeps the numbers by which it was judged.
  const isTooLate = !entry.sameSpec && groupOfCluster(run, entry)?.outcome !== undefined;
  return !isOwn && !isTooLate && !entry.pin && !hasLeft(entry) && hasSpecOf(draft, name, entry, run.revision);
}

/** A cluster that turns out to change after all waits for its turn again, or for the catch-up wave if that is over. */
function backToWaiting(run: Run, entry: ClusterEntry): Partial<ClusterEntry> {
  const { inRun } = entry;
  if (isStarted(entry) && revisionOf(entry) === run.revision) return {};
  const missed = groupOfCluster(run, entry)?.outcome !== undefined;
  return { inRun: inRun && !missed ? { group: inRun.group } : undefined, state: 'waiting' };
}

/** Notes which clusters an open rollout does not change. That is asked afresh, since labels and works can change. */
export function noteCarriedOver(draft: Draft): void {
  const { run, ledger } = draft.cursor;
  if (run?.kind !== 'rollout' || !isOpen(run)) return;
  for (const [name, entry] of ledger) {
    const sameSpec = hasSameSpec(draft, run, name, entry) || undefined;
    // A cluster that fails after it was carried over stays so, and counts as any other that had passed.
    const hasProven = entry.carriedOver || (hasPassed(entry) && failingSince(entry) === undefined && !isStarted(entry));
    const carriedOver = (sameSpec && hasProven) || undefined;
    if (sameSpec !== entry.sameSpec || carriedOver !== entry.carriedOver)
      draft.update(name, entry, { sameSpec, carriedOver, ...(!sameSpec && backToWaiting(run, entry)) });
  }
}
