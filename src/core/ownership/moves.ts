import { groupBy } from '../base/group-by.ts';
import type { Handover, OwnedObjects } from '../model/desired.ts';
import type { RolloutKey, RolloutSpec } from '../model/spec.ts';

/** What Git asks of one rollout, as far as ownership goes. A removed rollout has no objects. */
export interface Owner {
  spec: RolloutSpec;
  objects?: OwnedObjects;
  received?: Handover[];
}

export type Owners = Readonly<Record<RolloutKey, Owner>>;

export interface Move extends Handover {
  to: RolloutKey;
}

const indexes = new WeakMap<Owners, Map<string, RolloutKey[]>>();

/** Lists the rollouts that have an object. One repo index serves many decisions, so its lookup is built once. */
export function ownersOf(owners: Owners, object: string): readonly RolloutKey[] {
  let index = indexes.get(owners);
  if (!index) {
    index = new Map();
    for (const [rollout, { objects = {} }] of Object.entries(owners))
      for (const key of Object.keys(objects)) index.get(key)?.push(rollout) ?? index.set(key, [rollout]);
    indexes.set(owners, index);
  }
  return index.get(object) ?? [];
}

/** Finds the objects that one rollout loses and another gains, as in a move, a split or a rename. */
export function movesBetween(before: Owners, after: Owners): Move[] {
  return Object.entries(before).flatMap(([from, { objects = {} }]) => {
    const lost = Object.keys(objects).filter((key) => !after[from]?.objects?.[key]);
    const gains = lost.flatMap((key) =>
      ownersOf(after, key).flatMap((to) => (before[to]?.objects?.[key] ? [] : { to, key })),
    );
    return [...groupBy(gains, ({ to }) => to)].map(([to, gained]) => ({
      from,
      to,
      objects: gained.map(({ key }) => key),
    }));
  });
}

/**
 * Gives every handover that still matters after a merge: the merge's own, and the earlier ones whose objects have stayed
 * with the receiver. `stable` names the rollouts that had reached the revision which Git asked for before the merge.
 */
export function handoversAfter(before: Owners, after: Owners, stable: ReadonlySet<RolloutKey>): Move[] {
  const earlier = Object.entries(before).flatMap(([to, { received = [] }]) =>
    received.flatMap((handover): Move[] => {
      const giver = after[handover.from];
      const objects = handover.objects.filter((key) => after[to]?.objects?.[key] && giver && !giver.objects?.[key]);
      return objects.length > 0 ? [{ ...handover, to, objects, ...(stable.has(to) && { stable: true }) }] : [];
    }),
  );
  return [...earlier, ...movesBetween(before, after)];
}
