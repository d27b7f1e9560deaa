import { z } from 'zod';
import type { Store } from '../../ports/store.ts';

const TICK_NOTE = 'tick';

const clustersSeen = z.object({
  position: z.string(),
  listedAt: z.number(),
  count: z.number(),
  offline: z.array(z.string()),
  /** The digest of the note that has the hashes of the clusters' labels. If the two differ, one of them was lost. */
  labels: z.string(),
});
export type ClustersSeen = z.infer<typeof clustersSeen>;

const fleetSeen = z.object({
  index: z.number(),
  placements: z.record(z.string(), z.object({ specVersion: z.string(), decisionsVersion: z.string() })),
  clusters: clustersSeen,
  works: z.string().optional(),
  /** These had a worker when something changed, which may have left just before it saw that. They are woken afterwards. */
  postponed: z.array(z.string()),
});
export type FleetSeen = z.infer<typeof fleetSeen>;

/** Each tick leaves this note for the next. If it is lost, every rollout is woken once. */
const tickNote = z.object({ at: z.number(), fleet: fleetSeen.optional().catch(undefined) }).catch({ at: 0 });
export type TickNote = z.infer<typeof tickNote>;

export async function readTickNote(store: Store): Promise<TickNote> {
  return tickNote.parse(await store.readNote(TICK_NOTE));
}

export function writeTickNote(store: Store, note: TickNote): Promise<void> {
  return store.writeNote(TICK_NOTE, note);
}

export async function clusterCount(store: Store): Promise<number | undefined> {
  return (await readTickNote(store)).fleet?.clusters.count;
}
