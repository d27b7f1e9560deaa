import { mayBeSame } from '../base/object-keys.ts';
import { hasLeft } from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import type { OwnedObjects } from '../model/desired.ts';
import { type RolloutKey, type RolloutSpec, rolloutKey, sharePlacement } from '../model/spec.ts';
import type { Owners } from './moves.ts';
import { type Neighbourhood, revisionsInUse } from './neighbours.ts';

/*
 * No work owns an object that a policy enforces, so it cannot be handed over. Instead, whoever lets go of such an object
 * leaves it on each cluster where another rollout wants it.
 */

type Keepers = Map<RolloutKey, string[]>;

/** Gives the keys and patterns of the objects that these templates enforce. */
export function enforcedIn(objects: OwnedObjects = {}): string[] {
  return Object.values(objects).flatMap(({ enforces = [] }) => enforces);
}

function findKeepers(owners: Owners, own: OwnedObjects): Keepers {
  const pruned = Object.values(own).flatMap(({ enforces = [], prunes }) => (prunes ? enforces : []));
  const mayBePruned = (key: string): boolean => pruned.some((pattern) => mayBeSame(pattern, key));
  const keepers: Keepers = new Map();
  for (const [rollout, { objects = {} }] of Object.entries(owners)) {
    const enforced = enforcedIn(objects).filter((key) => own[key] || mayBePruned(key));
    const keys = [...enforced, ...(pruned.length > 0 ? Object.keys(objects).filter(mayBePruned) : [])];
    if (keys.length > 0) keepers.set(rollout, keys);
  }
  return keepers;
}

/** One repo index and one revision serve many decisions. */
const known = new WeakMap<Owners, WeakMap<OwnedObjects, Keepers>>();

/** Finds the rollouts that want what a revision's policies may prune, or whose policies enforce one of its objects. */
export function keepersOf(owners: Owners, own: OwnedObjects): ReadonlyMap<RolloutKey, readonly string[]> {
  const byRevision = known.get(owners) ?? new WeakMap<OwnedObjects, Keepers>();
  const keepers = byRevision.get(own) ?? findKeepers(owners, own);
  known.set(owners, byRevision.set(own, keepers));
  return keepers;
}

export function otherKeepers(
  cursor: Cursor,
  { rollouts, objects }: Omit<Neighbourhood, 'neighbours'>,
  revisions: readonly string[] = revisionsInUse(cursor),
): [RolloutKey, readonly string[]][] {
  const held = revisions.map((revision) => objects.get(revision)).filter((own) => own !== undefined);
  return held.flatMap((own) => [...keepersOf(rollouts, own)]).filter(([rollout]) => rollout !== cursor.rollout);
}

/** Names what other rollouts want on a cluster. One whose clusters are not known may want it anywhere. */
export function objectsKeptByOthers(cursor: Cursor, neighbourhood: Neighbourhood, cluster: string): string[] {
  const revisions = cursor.history.map(({ hash }) => hash);
  return otherKeepers(cursor, neighbourhood, revisions).flatMap(([rollout, keys]) => {
    const { selected, cursor: theirs } = neighbourhood.neighbours.get(rollout) ?? {};
    const entry = theirs?.ledger.get(cluster);
    return !selected || selected.has(cluster) || (entry && !hasLeft(entry)) ? keys : [];
  });
}

/** Tells whether another rollout on one of this one's Placements delivers or enforces this very object. */
export function isWantedElsewhere(owners: Owners, own: RolloutSpec, key: string): boolean {
  return Object.values(owners).some(
    ({ spec, objects }) =>
      rolloutKey(spec) !== rolloutKey(own) &&
      sharePlacement(own, spec) &&
      (!!objects?.[key] || enforcedIn(objects).includes(key)),
  );
}
