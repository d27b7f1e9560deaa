import { isOnRevision } from '../model/cluster-entry.ts';
import type { Desired, OwnedObjects } from '../model/desired.ts';
import { type RolloutKey, sharePlacement } from '../model/spec.ts';
import { enforcedIn } from './keepers.ts';
import { ownersOf } from './moves.ts';
import { isApplied, type Neighbourhood } from './neighbours.ts';

/** Only this many are remembered, the latest of them, so that the index cannot grow without end. */
const ORPHANS_KEPT = 1_000;

/** Gives a rollout's `orphaned` list after a merge that leaves it with these objects. */
export function orphanedAfter(old: Desired | undefined, objects: OwnedObjects = {}): string[] {
  const { objects: had = {}, orphaned = [] } = old ?? {};
  const kept = Object.entries(had).flatMap(([key, object]) => [
    ...(object.orphaned ? [key] : []),
    // A template lets its objects stay if it does not prune, either before this merge or after it.
    ...(object.prunes && (objects[key] ?? object).prunes ? [] : (object.enforces ?? [])),
  ]);
  const enforced = new Set(enforcedIn(objects));
  return [...orphaned, ...kept].filter((key) => !objects[key] && !enforced.has(key)).slice(-ORPHANS_KEPT);
}

/**
 * Names the objects that must stay if a write drops them, whatever the cluster's work says. People orphan an object in
 * one merge and drop it in the next, and a cluster may never get the first. And a rollout that orphans an object does not
 * own it, so nothing but this would keep another's rollback from deleting it. Nor can a rollback wait for a receiver.
 */
export function objectsToOrphan(
  rollouts: Readonly<Record<RolloutKey, Desired>>,
  rollout: RolloutKey,
  rollback: boolean,
): Set<string> {
  const own = rollouts[rollout];
  if (!own || !rollback) return new Set(own?.orphaned);
  const { objects = {}, received = [], orphaned = [] } = own;
  const meets = ({ spec }: Desired): boolean => sharePlacement(own.spec, spec);
  const isOrphanedBy = (other: Desired | undefined, key: string): boolean =>
    !!other?.objects?.[key]?.orphaned && meets(other);
  const given = Object.values(rollouts).flatMap((other) =>
    (other.received ?? []).flatMap(({ from, objects: keys }) => (from === rollout && meets(other) ? keys : [])),
  );
  const shared = Object.keys(objects).filter(
    (key) => !objects[key]?.orphaned && ownersOf(rollouts, key).some((other) => isOrphanedBy(rollouts[other], key)),
  );
  const handedOver = received.flatMap(({ from, objects: keys }) =>
    keys.filter((key) => rollouts[from]?.orphaned?.includes(key)),
  );
  return new Set([...orphaned, ...shared, ...handedOver, ...given]);
}

/**
 * Names the objects that other rollouts keep on a cluster while they have a release under way. A release that moves an
 * object between steps leaves it without their ownership for a while, and a write that dropped it then would delete it.
 */
export function objectsInOthersReleases({ rollouts, neighbours, objects }: Neighbourhood, cluster: string): string[] {
  return [...neighbours].flatMap(([rollout, { cursor, selected }]) => {
    const { revision, objects: wanted = {} } = rollouts[rollout] ?? {};
    const entry = cursor?.ledger.get(cluster);
    if (!cursor?.stable || !entry || !selected?.has(cluster)) return [];
    if (cursor.stable === revision && isOnRevision(entry, revision) && isApplied(entry)) return [];
    return Object.keys(objects.get(cursor.stable) ?? {}).filter((key) => wanted[key]);
  });
}
