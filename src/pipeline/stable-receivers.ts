import type { RepoIndex } from '../core/model/desired.ts';
import type { RolloutKey } from '../core/model/spec.ts';

/** Finds the rollouts that have received objects or clusters, and have since reached the revision that the index asks of them. */
export async function stableReceivers(
  index: RepoIndex | undefined,
  read: (rollout: RolloutKey) => Promise<{ stable?: string; run?: { phase: string } } | undefined>,
): Promise<Set<RolloutKey>> {
  const stable = new Set<RolloutKey>();
  for (const [key, desired] of Object.entries(index?.rollouts ?? {})) {
    const { revision, received = [], formerlyReceived, copied, predecessors } = desired;
    if (!copied && !formerlyReceived && !predecessors && received.every((handover) => handover.stable)) continue;
    const state = await read(key);
    // An upgrade group moves new clusters to its stable class in a run.
    if (state?.stable === revision && (!predecessors || state.run?.phase === 'completed')) stable.add(key);
  }
  return stable;
}
