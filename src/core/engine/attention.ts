import type { ClusterEntry, Cursor } from '../model/cursor.ts';
import { isOpen } from '../model/run.ts';
import { isOneWay } from '../model/spec.ts';

/** How much looking after a rollout needs besides its timers. `idle` is left to merges, commands and the tick's sweeps. */
export function attentionNeeded(cursor: Cursor): 'open' | 'stragglers' | 'idle' {
  const { run, queued, blocked, stable } = cursor;
  if ((run && isOpen(run)) || queued || cursor.adoption || blocked?.kind === 'hub') return 'open';
  const followed = run?.phase === 'completed';
  // After a withdrawal the placements are no longer read, so a cluster that was absent would stay so for ever.
  const placed = run?.kind !== 'withdrawal';
  const straggles = (entry: ClusterEntry): boolean =>
    (entry.sequence !== undefined && !entry.confirmed) ||
    (entry.steps !== undefined && (entry.revision === stable || entry.revision === null)) ||
    (entry.absent !== undefined && placed) ||
    (entry.behind === true && stable !== undefined && !entry.skippedBy) ||
    (followed && entry.startedAt !== undefined && !['succeeded', 'skipped', 'ignored'].includes(entry.state));
  // No sweep of the tick's would notice a new Cluster API cluster.
  const unswept = isOneWay(cursor.spec) && cursor.requested?.revision !== null;
  return blocked || unswept || [...cursor.ledger.values()].some(straggles) ? 'stragglers' : 'idle';
}

/** How many changes the hub must show before every cluster in flight is healthy: each write, and each answer. */
export function changesAwaited({ ledger }: Cursor): number {
  let changes = 0;
  for (const { state, confirmed } of ledger.values()) if (state === 'progressing') changes += confirmed ? 1 : 2;
  return changes;
}
