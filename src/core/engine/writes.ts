import type { ClusterEntry, Cursor } from '../model/cursor.ts';
import { healsDrift } from '../model/cursor.ts';
import type { Delivery, Observation } from '../model/observation.ts';
import { isOpen } from '../model/run.ts';
import { compareSequences, type Sequence } from '../model/sequence.ts';
import { isOneWay } from '../model/spec.ts';

/** One thing to do to make the hub match the ledger. A null revision is a deletion. */
export interface PendingWrite {
  cluster: string;
  revision: string | null;
  sequence: Sequence;
  /** It restores the cluster in a rollback. */
  rollback: boolean;
  /** No part waits for another to be healthy. */
  atOnce: boolean;
  /** It undoes drift. That repeats intent which is already saved, so it needs no new sequence. */
  repair: boolean;
  /** It only finishes what the cluster was in the middle of when its run was stopped or replaced. */
  noFurtherStep: boolean;
}

/** The cluster is between two steps of a revision whose run has been stopped or replaced, and stays there. */
function isCutOff({ run, stable }: Cursor, entry: ClusterEntry, delivery: Delivery): boolean {
  if (delivery.unfinished !== 'ready' || !entry.confirmed || entry.passed) return false;
  if (entry.revision === null || entry.revision === stable) return false;
  return !(run && isOpen(run) && entry.startedAt !== undefined);
}

function differs(entry: ClusterEntry, sequence: Sequence, delivery: Delivery | undefined, heals: boolean): boolean {
  if (delivery?.deleting || entry.givenUp) return false;
  if (entry.revision === null) {
    const awaited = delivery?.removing && delivery.unfinished === 'waiting';
    return delivery !== undefined && !(awaited && compareSequences(delivery.sequence, sequence) === 0);
  }
  // An older sequence is a late write of our own, unless the work is edited: then someone has put an old copy back.
  if (delivery && compareSequences(delivery.sequence, sequence) < 0) return heals || entry.drift !== 'edited';
  if (!entry.confirmed) return !delivery || delivery.unfinished !== undefined;
  if (entry.drift) return heals && (!delivery || delivery.edited || delivery.unfinished === 'ready');
  return !!delivery?.midway || (!entry.passed && delivery?.unfinished === 'ready');
}

/** Whether the cluster may have lost its work rightly, by a deletion that a restored table does not know of. */
function mayStayEmpty({ run, fleetHold }: Cursor, entry: ClusterEntry): boolean {
  if (run?.kind === 'withdrawal') return true;
  return entry.confirmed === true && (entry.absent !== undefined || fleetHold?.kind === 'placement');
}

/** Where the hub differs from the ledger. Every write and deletion that Rollwave makes comes from here. */
export function pendingWrites(cursor: Cursor, observation: Observation): PendingWrite[] {
  if (!observation.reachable || cursor.blocked) return [];
  const heals = healsDrift(cursor);
  const rollingBack = cursor.run?.kind === 'rollback';
  const writes: PendingWrite[] = [];
  for (const [cluster, entry] of cursor.ledger) {
    const { revision, sequence } = entry;
    const delivery = observation.deliveries.get(cluster);
    const repair = entry.drift !== undefined;
    const rollback = rollingBack && entry.startedAt !== undefined && !repair;
    // Such a part is from a failed release or a late create. It may be what keeps the others from being healthy.
    const clears = !!delivery?.surplus && !entry.givenUp && (entry.passed ? heals : rollback);
    if (!sequence || !(clears || differs(entry, sequence, delivery, heals))) continue;
    const noFurtherStep = !!delivery && isCutOff(cursor, entry, delivery);
    if (delivery ? noFurtherStep && !delivery.midway : mayStayEmpty(cursor, entry)) continue;
    // No sequence on a Cluster would stop an earlier run's intent from moving it back.
    if (isOneWay(cursor.spec) && revision !== cursor.run?.revision) continue;
    writes.push({ cluster, revision, sequence, repair, noFurtherStep, rollback, atOnce: rollback || clears });
  }
  return writes;
}
