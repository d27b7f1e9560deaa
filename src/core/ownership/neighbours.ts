import { hasLeft, revisionOf } from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired, OwnedObjects } from '../model/desired.ts';
import type { RolloutKey } from '../model/spec.ts';
import { ownersOf } from './moves.ts';
import { deletedBetween, isSameEverywhere } from './objects.ts';

/** What is known of another rollout that has some of this one's objects. */
export interface Neighbour {
  /** This is missing until it has been read, and null if the rollout has yet to get a cursor. */
  cursor?: Cursor | null;
  /** The clusters in its Placements' decisions. This is missing while one of them is not ready. */
  selected?: ReadonlySet<string>;
}

export interface Neighbourhood {
  rollouts: Readonly<Record<RolloutKey, Desired>>;
  neighbours: ReadonlyMap<RolloutKey, Neighbour>;
  /** The objects of the `revisionsInUse` of this rollout and of its neighbours, by revision. */
  objects: ReadonlyMap<string, OwnedObjects>;
}

export interface Relations {
  /** Each of these gives these objects other content, on some clusters at least. */
  rivals: Map<RolloutKey, string[]>;
  /** These want an object that this rollout is about to delete somewhere. */
  takers: Set<RolloutKey>;
  /** Each of these has handed these objects over, and some cluster has yet to get them from this rollout. */
  givers: Map<RolloutKey, string[]>;
}

export function revisionsInUse({ ledger, stable, run, queued }: Cursor): string[] {
  const revisions = new Set([stable, run?.revision, queued?.revision]);
  for (const entry of ledger.values()) revisions.add(revisionOf(entry));
  return [...revisions].filter((revision) => typeof revision === 'string');
}

/** Finds the other rollouts that this one has to look at before it writes. Most rollouts have none. */
export function relationsOf(cursor: Cursor, { rollouts, objects }: Omit<Neighbourhood, 'neighbours'>): Relations {
  const { objects: wanted = {}, received = [] } = rollouts[cursor.rollout] ?? {};
  const others = (key: string): RolloutKey[] => ownersOf(rollouts, key).filter((other) => other !== cursor.rollout);
  const rivals: Relations['rivals'] = new Map();
  for (const [key, own] of Object.entries(wanted)) {
    for (const other of others(key)) {
      const theirs = rollouts[other]?.objects?.[key];
      if (theirs && !isSameEverywhere(own, theirs)) rivals.set(other, [...(rivals.get(other) ?? []), key]);
    }
  }

  const entries = [...cursor.ledger.values()];
  const inUse = revisionsInUse(cursor).map((revision) => objects.get(revision) ?? {});
  const removes = cursor.requested?.revision === null || entries.some(hasLeft);
  const targets = removes ? [{}] : [wanted, ...inUse];
  const deleted = new Set(inUse.flatMap((from) => targets.flatMap((to) => deletedBetween(from, to))));

  const givers: Relations['givers'] = new Map();
  const bare = entries.length === 0 || entries.some((entry) => revisionOf(entry) === null);
  for (const { from, objects: keys } of received)
    if (bare || inUse.some((held) => keys.some((key) => !held[key])))
      givers.set(from, [...(givers.get(from) ?? []), ...keys]);
  return { rivals, takers: new Set([...deleted].flatMap(others)), givers };
}
