import { contentHash } from '../base/json.ts';
import { describeKey, partsOf } from '../base/object-keys.ts';
import { someNames } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import type { OwnedObject, OwnedObjects } from '../model/desired.ts';

/** Tells whether two rollouts give every cluster the same content. */
export function isSameEverywhere(a: OwnedObject, b: OwnedObject): boolean {
  return (
    a.hash === b.hash && (a.patches === b.patches || contentHash(a.patches ?? []) === contentHash(b.patches ?? []))
  );
}

/** Two results are equal if a cluster with these labels gets the same content. */
export function contentOn(
  object: OwnedObject | undefined,
  labels: Readonly<Record<string, string>>,
): string | undefined {
  const patches = object?.patches?.filter(({ clusterSelector }) => matchesSelector(clusterSelector, labels)) ?? [];
  return object && [object, ...patches].map(({ hash }) => hash).join();
}

/** Lists the objects that a cluster deletes when it goes from one revision to another. */
export function deletedBetween(from: OwnedObjects = {}, to: OwnedObjects = {}): string[] {
  return Object.keys(from).filter((key) => !to[key] && !from[key]?.orphaned);
}

export function kindAndName(key: string): string {
  const { kind, name } = partsOf(key);
  return `${kind}/${name}`;
}

export function describeObjects(keys: readonly string[]): string {
  return someNames(keys.map(describeKey), 3);
}
