import { contentHash } from '../base/json.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired, RepoIndex } from '../model/desired.ts';
import { placementKeys, type RolloutKey, type RolloutSpec, rolloutKey } from '../model/spec.ts';

type Before = Pick<RepoIndex, 'placements' | 'waitingPlacements'>;

/**
 * Decides what becomes of each Placement that is edited, or was waiting. It goes on the list to apply unless a rollout
 * that uses it waits at a weakened gate, and either way the rollouts that use it are woken.
 */
export function withPlacementEdits(before: Before, index: RepoIndex): RepoIndex {
  const waitingPlacements: RepoIndex['waitingPlacements'] = {};
  const due = new Set(index.todo.apply);
  const changed = new Set<string>();
  const rollouts = Object.entries(index.rollouts);
  for (const [key, { hash }] of Object.entries(index.placements)) {
    const [earlier, former] = [before.waitingPlacements[key], before.placements[key]?.hash];
    if (!earlier && hash === former) continue;
    const { inForce, since } = earlier ?? { inForce: former, since: index.result.change.at };
    const holders = rollouts.flatMap(([rollout, { heldPlacements }]) => (heldPlacements?.includes(key) ? rollout : []));
    const waits = holders.length > 0 && hash !== inForce;
    if (waits) waitingPlacements[key] = { rollouts: holders, since, ...(inForce && { inForce }) };
    due[waits ? 'delete' : 'add'](key);
    if (!waits || hash !== former) changed.add(key);
  }
  const affected = rollouts.flatMap(([rollout, { spec }]) =>
    placementKeys(spec).some((key) => changed.has(key)) ? rollout : [],
  );
  const wake = [...new Set([...index.todo.wake, ...affected])];
  const apply = [...due].filter((key) => key in index.placements);
  return { ...index, waitingPlacements, todo: { ...index.todo, wake, apply } };
}

/** A cursor takes a spec that weakens a gate only once that is approved. */
export function hasTakenSpec(cursor: Cursor, { spec, grouping }: Desired): boolean {
  return cursor.grouping === grouping && contentHash(cursor.spec) === contentHash(spec);
}

/** Gives the index in which these rollouts, which have taken their spec, hold no Placement back any more. */
export function withGatesPassed(index: RepoIndex, passed: readonly RolloutKey[]): RepoIndex {
  const rollouts = { ...index.rollouts };
  for (const key of passed) if (rollouts[key]) rollouts[key] = { ...rollouts[key], heldPlacements: undefined };
  return withPlacementEdits(index, { ...index, rollouts });
}

export function placementHashes(
  { namespace, placements }: RolloutSpec,
  index: RepoIndex | undefined,
): Record<string, string> {
  return Object.fromEntries(
    placements.flatMap(({ name }) => {
      const hash = index && hashInForce(index, rolloutKey({ namespace, name }));
      return hash ? [[name, hash]] : [];
    }),
  );
}

/** Gives the hash of the version of a Placement that belongs on the hub, if that came from Git. */
export function hashInForce({ placements, waitingPlacements }: RepoIndex, key: string): string | undefined {
  const wait = waitingPlacements[key];
  return wait ? wait.inForce : placements[key]?.hash;
}
