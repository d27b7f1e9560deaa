import type { Cursor } from '../model/cursor.ts';
import type { OwnedObjects } from '../model/desired.ts';

/** Lists the revisions that Git has asked for since the one that a cluster holds, newest first, but for its next one. */
export function missedRevisions({ history }: Cursor, held: string | undefined, next: string | null): string[] {
  const age = Math.max(
    0,
    history.findIndex(({ hash }) => hash === held),
  );
  return history.slice(0, age).flatMap(({ hash }) => (hash === next ? [] : hash));
}

/**
 * People orphan an object in one merge and drop it in the next, and a cluster may never get the first. So the last
 * revision that has an object decides whether it stays. `missed` has the newest first.
 */
export function orphanedIn(missed: readonly OwnedObjects[]): Set<string> {
  const latest: OwnedObjects = Object.assign({}, ...missed.toReversed());
  return new Set(Object.keys(latest).filter((key) => latest[key]?.orphaned));
}
