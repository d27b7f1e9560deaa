import type { ClusterEntry, ClusterState } from '../../../core/model/cluster-entry.ts';
import { hasLeft, hasPassed } from '../../../core/model/cluster-entry.ts';
import type { Cursor } from '../../../core/model/cursor.ts';
import { groupOfCluster } from '../../../core/model/run.ts';
import type { RolloutResult } from '../../../ports/extensions.ts';

/** These are OCM's statuses. OCM calls a soaking cluster succeeded, but in Rollwave it can still fail. */
const STATUS: Record<ClusterState, string> = {
  waiting: 'ToApply',
  deferred: 'ToApply',
  progressing: 'Progressing',
  soaking: 'Progressing',
  validating: 'Validating',
  succeeded: 'Succeeded',
  failed: 'Failed',
  timedOut: 'TimeOut',
  ignored: 'Skip',
  skipped: 'Skip',
  pinned: 'Skip',
  unchanged: 'Succeeded',
};

/** A cluster is judged by the plugin of its wave's placement, or else of the placement that selects it now. */
export function placementOf({ run }: Cursor, entry: ClusterEntry): string {
  const group = run?.kind === 'rollout' ? groupOfCluster(run, entry) : undefined;
  return (group ?? entry.place).placement;
}

function listOf({ run }: Cursor, entry: ClusterEntry): Exclude<keyof RolloutResult, 'placementTotalClusters'> {
  if (hasLeft(entry)) return 'removed';
  if (entry.state === 'timedOut') return 'timedOut';
  if (entry.sameSpec) return 'applied';
  return entry.assignment?.confirmed && entry.assignment.revision === run?.revision ? 'applied' : 'toRollout';
}

function build(cursor: Cursor, placement: string): RolloutResult {
  const result: RolloutResult = { applied: [], toRollout: [], timedOut: [], removed: [], placementTotalClusters: 0 };
  const own = [...cursor.ledger].filter(([, entry]) => placementOf(cursor, entry) === placement);
  for (const [clusterName, entry] of own.sort(([a], [b]) => (a < b ? -1 : 1))) {
    const list = listOf(cursor, entry);
    // A cluster outside the run, such as one that a rollback has no need to touch, has no state of its own.
    const untouched = list === 'applied' && entry.state === 'waiting' && hasPassed(entry);
    result[list].push({ clusterName, rolloutStatus: STATUS[untouched ? 'succeeded' : entry.state] });
  }
  return { ...result, placementTotalClusters: own.length - result.removed.length };
}

const built = new WeakMap<Cursor, Map<string, RolloutResult>>();

/** The result is cached for each cursor, because the hooks of every write ask for it. */
export function rolloutResult(cursor: Cursor, placement: string): RolloutResult {
  const results = built.get(cursor) ?? new Map<string, RolloutResult>();
  const result = results.get(placement) ?? build(cursor, placement);
  built.set(cursor, results.set(placement, result));
  return result;
}
