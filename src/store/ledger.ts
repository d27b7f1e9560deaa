import type { ClusterEntry, Member } from '../core/model/cluster-entry.ts';

/**
 * Builds a ledger from its stored entries. Most clusters have the same place, revision and health, and with one copy of
 * each, a decision on thousands of clusters reads much less memory.
 */
export function ledgerOf(members: readonly Member[]): Map<string, ClusterEntry> {
  const copies = new Map<string, unknown>();
  const shared = <T>(value: T): T => {
    const key = JSON.stringify(value);
    if (!copies.has(key)) copies.set(key, value);
    return copies.get(key) as T;
  };
  const compact = (entry: ClusterEntry): ClusterEntry => {
    const { place, presence, assignment, evidence, inRun } = entry;
    return {
      ...entry,
      place: shared(place),
      presence: shared(presence),
      assignment: assignment && { ...assignment, revision: shared(assignment.revision) },
      evidence: evidence && { ...evidence, health: shared(evidence.health) },
      inRun: inRun && shared(inRun),
    };
  };
  return new Map(members.map(([name, entry]) => [name, compact(entry)]));
}
