import type { ClusterEntry } from '../../model/cluster-entry.ts';
import { failingSince, hasLeft, isStarted, revisionOf } from '../../model/cluster-entry.ts';
import type { Run } from '../../model/run.ts';
import { groupOfCluster, isOpen } from '../../model/run.ts';
import type { Draft } from '../draft.ts';

/** The cluster has passed, and its works are whole and have the very spec that this revision gives it. */
export function hasPassedWithSpecOf(
  { input }: Draft,
  name: string,
  entry: ClusterEntry,
  revision: string | null | undefined,
): boolean {
  const { assignment, evidence } = entry;
  if (!revision || !assignment?.revision || !assignment.confirmed || !evidence?.passed) return false;
  return !assignment.drift && !evidence.leftovers && !!input.hasSpecOf?.(name, revision);
}

function isCarriedOver(draft: Draft, run: Run, name: string, entry: ClusterEntry): boolean {
  if (isStarted(entry) || entry.pin || hasLeft(entry) || (run.repeat && revisionOf(entry) === run.revision))
    return false;
  // A cluster that fails after it was carried over counts as any other that had passed.
  const mayBegin = failingSince(entry) === undefined && groupOfCluster(run, entry)?.outcome === undefined;
  return (!!entry.carriedOver || mayBegin) && hasPassedWithSpecOf(draft, name, entry, run.revision);
}

/** Notes which clusters an open rollout has no need to start. That is asked afresh, since labels and works can change. */
export function noteCarriedOver(draft: Draft): void {
  const { run, ledger } = draft.cursor;
  if (run?.kind !== 'rollout' || !isOpen(run)) return;
  for (const [name, entry] of ledger) {
    const carriedOver = isCarriedOver(draft, run, name, entry) || undefined;
    if (carriedOver === entry.carriedOver) continue;
    // A cluster that turns out to change after its wave has passed goes to the catch-up wave.
    const missed = !carriedOver && groupOfCluster(run, entry)?.outcome !== undefined;
    draft.update(name, entry, { carriedOver, inRun: missed ? undefined : entry.inRun });
  }
}
