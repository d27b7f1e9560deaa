import type { Problem } from '../core/model/desired.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import type { Store } from '../ports/store.ts';

export interface RolloutList {
  /** The commit last read from the branch; null before the first. */
  commit: string | null;
  problems: Problem[];
  /** By name. One that Git declares and `advance` has yet to see has no `run`. */
  rollouts: RolloutSummary[];
}

function unstarted(rollout: RolloutKey, kind: string): RolloutSummary {
  const idle = { paused: false, awaitingApproval: false, withdrawn: false };
  return { rollout, kind, ...idle, commandable: [], approverTeams: [], digest: '' };
}

export async function listRollouts(store: Pick<Store, 'readIndex' | 'listSummaries'>): Promise<RolloutList> {
  const [{ index }, summaries] = await Promise.all([store.readIndex(), store.listSummaries()]);
  const started = new Set(summaries.map(({ rollout }) => rollout));
  const waiting = Object.entries(index?.rollouts ?? {})
    .filter(([rollout, { revision }]) => revision !== null && !started.has(rollout))
    .map(([rollout, { spec }]) => unstarted(rollout, spec.kind));
  return {
    commit: index?.commit ?? null,
    problems: index?.result.problems ?? [],
    rollouts: [...summaries, ...waiting].sort((a, b) => (a.rollout < b.rollout ? -1 : 1)),
  };
}
