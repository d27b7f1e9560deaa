import type { ClusterEntry } from '../core/model/cluster-entry.ts';
import type { RolloutState } from '../ports/store.ts';

/**
 * Gives the same state in less memory. Most clusters have the same place, revision and health, and with one copy of
 * each, a decision on thousands of clusters is quicker.
 */
export function compacted(state: RolloutState): RolloutState {
  const copies = new Map<string, unknown>();
  const shared = <T>(value: T): T => {
    const key = JSON.stringify(value);
    if (!copies.has(key)) copies.set(key, value);
    return copies.get(key) as T;
  };
  const compact = (entry: ClusterEntry): ClusterEntry => {
    const { place, presence, assignment, running, evidence, inRun } = entry;
    return {
      ...entry,
      place: shared(place),
      presence: shared(presence),
      assignment: assignment && { ...assignment, revision: shared(assignment.revision) },
      running: running && shared(running),
      evidence: evidence && { ...evidence, health: shared(evidence.health) },
      inRun: inRun && shared(inRun),
    };
  };
  const ledger = new Map(Array.from(state.cursor.ledger, ([name, entry]) => [name, compact(entry)]));
  return { ...state, cursor: { ...state.cursor, ledger } };
}
