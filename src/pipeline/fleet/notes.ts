import { z } from 'zod';
import type { KnownClusters } from '../../core/fleet/cluster-news.ts';
import type { Store } from '../../ports/store.ts';

const TICK_NOTE = 'tick';
/** The clusters' labels are large and seldom change, so they have a note of their own. */
const LABELS_NOTE = 'cluster-labels';

const clustersSeen = z.object({
  position: z.string(),
  listedAt: z.number(),
  count: z.number(),
  offline: z.array(z.string()),
  /** When these clusters went offline or returned, where the note of the labels has an earlier time. */
  since: z.record(z.string(), z.number()),
  /** The digest of the note that has the clusters' labels. If the two differ, one of them was lost. */
  labels: z.string(),
});
export type ClustersSeen = z.infer<typeof clustersSeen>;

const suspect = z.object({ cluster: z.string(), name: z.string(), since: z.number() });
const fleetSeen = z.object({
  index: z.number(),
  placements: z.record(z.string(), z.object({ specVersion: z.string(), decisionsVersion: z.string() })),
  clusters: clustersSeen,
  works: z.string(),
  /** The hub could not tell of every change to the works at this time. */
  missedAt: z.number().optional(),
  suspects: z.record(z.string(), z.union([z.array(suspect), z.number()])),
  /** These had a worker when something changed, which may have left just before it saw that. They are woken afterwards. */
  postponed: z.array(z.string()),
});
export type FleetSeen = z.infer<typeof fleetSeen>;

const indexed = z.object({
  at: z.number(),
  /** Some rollout may have been saved since, so the next tick looks again. */
  busy: z.boolean(),
  /** How many clusters are failing, in all and in each rollout that has any. */
  failing: z.number(),
  failingIn: z.record(z.string(), z.number()),
});
export type Indexed = z.infer<typeof indexed>;

/** Each tick leaves this note for the next. If it is lost, every rollout is woken once. */
const tickNote = z
  .object({
    at: z.number(),
    hubSeenAt: z.number().optional(),
    fleet: fleetSeen.optional().catch(undefined),
    indexed: indexed.optional().catch(undefined),
    auditPrunedAt: z.number().optional(),
  })
  .catch({ at: 0 });
export type TickNote = z.infer<typeof tickNote>;

const labelsNote = z
  .record(
    z.string(),
    z.object({ labels: z.record(z.string(), z.string()), hash: z.string(), since: z.number().optional() }),
  )
  .catch({});
export type LabelsNote = z.infer<typeof labelsNote>;

export async function readTickNote(store: Pick<Store, 'readNote'>): Promise<TickNote> {
  return tickNote.parse(await store.readNote(TICK_NOTE));
}

export function writeTickNote(store: Store, note: TickNote): Promise<void> {
  return store.writeNote(TICK_NOTE, note);
}

export async function readLabelsNote(store: Pick<Store, 'readNote'>): Promise<LabelsNote> {
  return labelsNote.parse(await store.readNote(LABELS_NOTE));
}

export function writeLabelsNote(store: Store, clusters: KnownClusters): Promise<void> {
  const entries = [...clusters].map(([name, { labels, hash, since }]) => [name, { labels, hash, since }]);
  return store.writeNote(LABELS_NOTE, Object.fromEntries(entries));
}

export function knownClusters(stored: LabelsNote, seen: ClustersSeen | undefined): KnownClusters {
  const [offline, since] = [new Set(seen?.offline), new Map(Object.entries(seen?.since ?? {}))];
  return new Map(
    Object.entries(stored).map(([name, cluster]) => [
      name,
      { ...cluster, offline: offline.has(name), since: since.get(name) ?? cluster.since },
    ]),
  );
}

export async function clusterCount(store: Store): Promise<number | undefined> {
  return (await readTickNote(store)).fleet?.clusters.count;
}
