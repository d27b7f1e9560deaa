import {
  type Assignment,
  type ClusterEntry,
  hasPassed,
  isSelected,
  isStarted,
  type Purpose,
} from '../model/cluster-entry.ts';
import { type Cursor, healsDrift, isInRollback, isWithdrawing } from '../model/cursor.ts';
import type { Delivery, Observation } from '../model/observation.ts';
import { isOpen } from '../model/run.ts';
import { compareSequences, type Sequence } from '../model/sequence.ts';
import { targetOf } from '../model/target.ts';

/** A null revision means a deletion. */
export interface PendingWrite {
  cluster: string;
  revision: string | null;
  sequence: Sequence;
  rollback: boolean;
  atOnce: boolean;
  /** The write undoes drift. It repeats an assignment that is already saved, so it needs no new sequence. */
  repair: boolean;
  /** The cluster has passed with this assignment. */
  passed: boolean;
  /** The cluster's run was stopped or replaced, so the write only finishes the step that it was in the middle of. */
  noFurtherStep: boolean;
  /** Only the marks of the works that have this sequence, or a later one, are changed. */
  carriedFrom?: Sequence;
}

export function purposeOf({ rollback, repair }: Pick<PendingWrite, 'rollback' | 'repair'>): Purpose {
  return rollback ? 'rollback' : repair ? 'repair' : 'rollout';
}

/** A cluster stays between two steps of a revision when that revision's run has been stopped or replaced. */
function isCutOff({ run, stable }: Cursor, entry: ClusterEntry, delivery: Delivery): boolean {
  const { assignment } = entry;
  if (delivery.unfinished !== 'ready' || delivery.interrupted || !assignment?.confirmed || hasPassed(entry))
    return false;
  if ([null, stable, entry.pin?.revision].includes(assignment.revision)) return false;
  return !(run && isOpen(run) && isStarted(entry));
}

function differs(assignment: Assignment, passed: boolean, delivery: Delivery | undefined, heals: boolean): boolean {
  const { revision, sequence, confirmed, drift, givenUp } = assignment;
  if (delivery?.deleting || givenUp) return false;
  if (revision === null) {
    const awaited = delivery?.removing && delivery.unfinished === 'waiting';
    return delivery !== undefined && !(awaited && compareSequences(delivery.sequence, sequence) === 0);
  }
  // An older sequence is a late write of our own, unless the work is edited: then someone has put an old copy back.
  if (delivery && compareSequences(delivery.sequence, sequence) < 0) return heals || drift !== 'edited';
  if (!confirmed) return !delivery || delivery.unfinished !== undefined;
  if (drift) return heals && (!delivery || delivery.edited || delivery.unfinished === 'ready');
  return !!delivery?.midway || (!passed && delivery?.unfinished === 'ready');
}

/** Such a cluster's work may have been deleted on purpose, by a later table than this restored one. */
function mayStayEmpty(cursor: Cursor, entry: ClusterEntry): boolean {
  if (isWithdrawing(cursor)) return true;
  return entry.assignment?.confirmed === true && (!isSelected(entry) || cursor.fleetHold?.cause === 'placement');
}

/** Lists where the hub differs from the ledger. Every write and deletion that Rollwave makes comes from here. */
export function pendingWrites(cursor: Cursor, observation: Observation): PendingWrite[] {
  if (!observation.reachable || cursor.blocked) return [];
  const heals = healsDrift(cursor);
  const { fenced } = targetOf(cursor.spec);
  const writes: PendingWrite[] = [];
  for (const [cluster, entry] of cursor.ledger) {
    const { assignment } = entry;
    if (!assignment) continue;
    const { revision, sequence } = assignment;
    const delivery = observation.deliveries.get(cluster);
    const passed = hasPassed(entry);
    const repair = assignment.drift !== undefined;
    const { carriedFrom } = assignment;
    if (carriedFrom && !repair && delivery && compareSequences(delivery.sequence, carriedFrom) >= 0) {
      const plain = { rollback: false, atOnce: false, noFurtherStep: false };
      writes.push({ cluster, revision, sequence, repair, passed, carriedFrom, ...plain });
      continue;
    }
    const rollback = isInRollback(cursor, entry) && !repair;
    // A surplus step comes from a failed release or a late create, and may be what keeps the others from being healthy.
    const clears = !!delivery?.surplus && !assignment.givenUp && (passed ? heals : rollback);
    if (!clears && !differs(assignment, passed && !rollback, delivery, heals)) continue;
    const noFurtherStep = !!delivery && isCutOff(cursor, entry, delivery);
    if (delivery ? noFurtherStep && !delivery.midway : mayStayEmpty(cursor, entry)) continue;
    // If writes carry no sequence, nothing would stop an earlier run's assignment from moving the cluster back.
    if (!fenced && revision !== cursor.run?.revision) continue;
    writes.push({ cluster, revision, sequence, repair, passed, noFurtherStep, rollback, atOnce: rollback || clears });
  }
  return writes;
}
