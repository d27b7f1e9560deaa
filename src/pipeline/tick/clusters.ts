import { digestOf } from '../../core/base/digest.ts';
import { applyNews } from '../../core/fleet/cluster-news.ts';
import type { Ports } from '../../ports/index.ts';
import { type ClustersSeen, knownClusters, readLabelsNote, writeLabelsNote } from '../fleet/notes.ts';

/** A watch that says nothing looks like a quiet fleet, so the clusters are listed in full this often. */
const RELIST_MS = 3_600_000;
/** The tick's own note is written every minute, so it keeps only this many times of going offline or returning. */
const TIMES_IN_TICK_NOTE = 30;

const digestOfLabels = (clusters: Iterable<[string, { hash: string }]>): string =>
  String(digestOf(Array.from(clusters, ([name, { hash }]) => `${name} ${hash}`)));

export interface ClustersFollowed {
  seen: ClustersSeen;
  /** These clusters have gone offline, returned, come, gone, or changed their labels or claims. */
  changed: ReadonlySet<string>;
}

/** Follows the ManagedClusters from one tick to the next, once for all rollouts. */
export async function followClusters(
  { hub, store, clock }: Pick<Ports, 'hub' | 'store' | 'clock'>,
  last: ClustersSeen | undefined,
): Promise<ClustersFollowed> {
  const resumed = last && clock.now() - last.listedAt < RELIST_MS ? last : undefined;
  let news = await hub.clusterNews(resumed?.position);
  if (resumed && !news.complete && news.changes.length === 0)
    return { seen: { ...resumed, position: news.position }, changed: new Set() };

  const stored = await readLabelsNote(store);
  const trusted = digestOfLabels(Object.entries(stored)) === last?.labels;
  if (!trusted && !news.complete) news = await hub.clusterNews(undefined);
  const { clusters, changed } = applyNews(knownClusters(trusted ? stored : {}, last), news, clock.now());
  const labels = digestOfLabels(clusters);
  const times = [...clusters].flatMap(([name, { since }]) =>
    since && since !== stored[name]?.since ? [[name, since]] : [],
  );
  const rewrite = !trusted || labels !== last?.labels || times.length > TIMES_IN_TICK_NOTE;
  if (rewrite) await writeLabelsNote(store, clusters);
  const seen = {
    position: news.position,
    listedAt: news.complete ? clock.now() : (last?.listedAt ?? 0),
    count: clusters.size,
    offline: [...clusters].flatMap(([name, { offline }]) => (offline ? name : [])),
    since: rewrite ? {} : Object.fromEntries(times),
    labels,
  };
  return { seen, changed };
}
