import type { Cursor } from '../../model/cursor.ts';
import { groupOfCluster, type Run } from '../../model/run.ts';
import { isMandatoryIn } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';

/** Returns the position of a placement's catch-up group, and adds the group if the run has none yet. */
export function ensureCatchUpGroup({ spec }: Cursor, run: Run, placement: string): number | undefined {
  if (!run.placements.some(({ name }) => name === placement)) {
    const added = spec.placements.find(({ name }) => name === placement);
    if (!added) return undefined;
    run.placements = [...run.placements, added];
  }
  const position = run.groups.findIndex((group) => group.catchUp && group.placement === placement);
  if (position >= 0) return position;
  return run.groups.push({ placement, index: 0, name: '', size: 0, catchUp: true, holds: [] }) - 1;
}

/**
 * A change that leaves some clusters as they are must not wait for one that it does not concern either, and that only has
 * yet to get stable. Such a cluster goes to the catch-up wave, unless it is a canary.
 */
export function setLateClustersAside(draft: Draft, run: Run): void {
  const { cursor, input } = draft;
  const { ledger, stable } = cursor;
  if (!stable || !run.revision || ![...ledger.values()].some(({ sameSpec }) => sameSpec)) return;
  for (const [name, entry] of ledger) {
    const own = entry.needsStable && !entry.sameSpec && !entry.pin ? groupOfCluster(run, entry) : undefined;
    if (!own || isMandatoryIn(run, own) || !input.isSameIn?.(name, stable, run.revision)) continue;
    const group = ensureCatchUpGroup(cursor, run, own.placement);
    if (group === undefined) continue;
    own.size -= 1;
    draft.update(name, entry, { inRun: { group } });
  }
}
