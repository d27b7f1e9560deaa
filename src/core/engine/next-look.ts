import { type ClusterEntry, isSelected, isStarted, revisionOf } from '../model/cluster-entry.ts';
import { type Cursor, isWithdrawing } from '../model/cursor.ts';
import { isOpen } from '../model/run.ts';
import { targetOf } from '../model/target.ts';

/** Says how often to look at a rollout between its timers. An `idle` one is left to merges, commands and the tick. */
export function attentionNeeded(cursor: Cursor): 'open' | 'lateClusters' | 'idle' {
  const { run, queued, blocked, stable } = cursor;
  if ((run && isOpen(run)) || (queued && !queued.heldBackBy) || cursor.adoption || blocked?.cause === 'hub')
    return 'open';
  const entries = [...cursor.ledger.values()];
  // The next late cluster starts when one that is in flight turns healthy.
  const inFlight = ({ assignment, evidence, state }: ClusterEntry): boolean =>
    assignment?.catchingUpSince !== undefined &&
    state !== 'timedOut' &&
    evidence?.health.state === 'progressing' &&
    evidence.health.code !== 'Offline';
  if (entries.some(inFlight) && entries.some((entry) => entry.needsStable && isSelected(entry))) return 'open';
  const isLate = (entry: ClusterEntry): boolean =>
    entry.assignment?.catchingUpSince !== undefined ||
    entry.assignment?.confirmed === false ||
    (entry.assignment?.steps !== undefined && [stable, null].includes(revisionOf(entry))) ||
    // After a withdrawal the Placements are no longer read, so an absent cluster would stay so for ever.
    (!isSelected(entry) && !isWithdrawing(cursor)) ||
    (entry.needsStable && stable !== undefined && !entry.skippedBy) ||
    (run?.phase === 'completed' && isStarted(entry) && !['succeeded', 'skipped', 'ignored'].includes(entry.state));
  // The tick scans only Placements and works, so it would not notice a new Cluster API cluster.
  const unscanned = !targetOf(cursor.spec).fenced && cursor.requested?.revision !== null;
  return blocked || unscanned || entries.some(isLate) ? 'lateClusters' : 'idle';
}

/** Counts the writes and the answers that the hub must show before every cluster in flight is healthy. */
export function changesAwaited({ ledger }: Cursor): number {
  let changes = 0;
  for (const { state, assignment } of ledger.values())
    if (state === 'progressing') changes += assignment?.confirmed ? 1 : 2;
  return changes;
}
