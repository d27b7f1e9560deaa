import { z } from 'zod';
import { isJsonObject, type Json } from '../../core/base/json.ts';
import { type Column, EMPTY_FLEET, type FleetIndex, indexOf, mergeIndexes } from '../../core/fleet/fleet-index.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { RolloutSummary } from '../../core/view/types.ts';
import type { Store } from '../../ports/store.ts';
import type { Clock } from '../../ports/system.ts';

/** A change to the shape of a column needs a new name here, so that the index is made afresh. */
const FLEET_NOTE = 'fleet-1';
const fleetNote = z
  .object({ clusters: z.array(z.string()), columns: z.record(z.string(), z.custom<Column>(isJsonObject)) })
  .catch(EMPTY_FLEET);

export type FleetStore = Pick<Store, 'readNote' | 'listVersions' | 'readRollout'>;

export interface FreshIndex {
  index: FleetIndex;
  summaries: RolloutSummary[];
  /** These rollouts have been saved since their column was made, or have none yet. */
  stale: Set<RolloutKey>;
  /** The stored index differs from this one. */
  changed: boolean;
}

/** Reads the stored index, and then the cursors that are newer than it, for as long as `mayRead` allows. */
export async function freshIndex(
  store: FleetStore,
  clock: Clock,
  mayRead: (read: number) => boolean,
): Promise<FreshIndex> {
  const [note, versions] = await Promise.all([store.readNote(FLEET_NOTE), store.listVersions()]);
  const stored = fleetNote.parse(note);
  const readAt = ({ summary }: { summary: RolloutSummary }): number => stored.columns[summary.rollout]?.readAt ?? 0;
  const outdated = versions
    .filter(({ summary, version }) => stored.columns[summary.rollout]?.version !== version)
    .sort((a, b) => readAt(a) - readAt(b));
  const stale = new Set(outdated.map(({ summary }) => summary.rollout));
  const parts: FleetIndex[] = [];
  for (const [count, { summary, version }] of outdated.entries()) {
    if (!mayRead(count)) break;
    // A cursor that cannot be read is its own worker's to report, and must not hide the others.
    const state = await store.readRollout(summary.rollout).catch(() => undefined);
    if (!state) continue;
    parts.push(indexOf(state.cursor, { version, readAt: clock.now() }));
    stale.delete(summary.rollout);
  }
  const summaries = versions.map(({ summary }) => summary);
  const kept = new Set(summaries.map(({ rollout }) => rollout));
  const changed = parts.length > 0 || Object.keys(stored.columns).some((rollout) => !kept.has(rollout));
  return { index: changed ? mergeIndexes([stored, ...parts], kept) : stored, summaries, stale, changed };
}

export function writeFleetIndex(store: Store, index: FleetIndex): Promise<void> {
  return store.writeNote(FLEET_NOTE, index as unknown as Json);
}
