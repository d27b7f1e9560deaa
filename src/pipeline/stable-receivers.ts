import type { RepoIndex } from '../core/model/desired.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutView } from '../core/view/types.ts';

/** Finds the rollouts that have received or copied objects, and have since reached the revision that the index asks of them. */
export async function stableReceivers(
  index: RepoIndex | undefined,
  read: (rollout: RolloutKey) => Promise<Pick<RolloutView, 'stable'> | undefined>,
): Promise<Set<RolloutKey>> {
  const stable = new Set<RolloutKey>();
  for (const [key, { revision, received = [], formerlyReceived, copied }] of Object.entries(index?.rollouts ?? {}))
    if (
      (copied || formerlyReceived || received.some((handover) => !handover.stable)) &&
      (await read(key))?.stable === revision
    )
      stable.add(key);
  return stable;
}
