import { contentHash } from '../base/json.ts';
import type { ClusterFacts } from '../model/observation.ts';

/** `since` is when the cluster went offline or came online, if the hub says so. */
export type ClusterReport = ClusterFacts & { since?: number };

/** What has happened to the ManagedClusters since the last look. */
export interface ClusterNews {
  /** The oldest change comes first. A deleted cluster has no facts. */
  changes: readonly (readonly [name: string, facts: ClusterReport | undefined])[];
  /** The changes are a list of every cluster, so any other has been deleted. */
  complete: boolean;
}

export interface KnownCluster extends Omit<ClusterReport, 'claims'> {
  /** A short hash of the cluster's labels and claims. */
  hash: string;
}

export type KnownClusters = ReadonlyMap<string, KnownCluster>;

/** Most news is of a cluster's capacity or versions, which concerns no rollout and is not among the `changed`. */
export function applyNews(
  known: KnownClusters,
  news: ClusterNews,
  now: number,
): { clusters: KnownClusters; changed: Set<string> } {
  const [clusters, changed] = [new Map(known), new Set<string>()];
  const listed = new Set(news.changes.map(([name]) => name));
  const deleted = news.complete ? [...known.keys()].filter((name) => !listed.has(name)) : [];
  for (const [name, facts] of [...news.changes, ...deleted.map((each) => [each, undefined] as const)]) {
    const old = clusters.get(name);
    const hash = facts && contentHash([facts.labels, facts.claims]).slice(0, 8);
    if (hash !== old?.hash || facts?.offline !== old?.offline) changed.add(name);
    if (!facts || !hash) {
      clusters.delete(name);
      continue;
    }
    const { offline, labels } = facts;
    // The hub's time moves when an unreachable cluster turns out to be unavailable, although it has stayed offline.
    const kept = old?.offline && offline ? old.since : undefined;
    const since = kept ?? facts.since ?? (old && old.offline !== offline ? now : old?.since);
    clusters.set(name, { offline, labels, hash, since });
  }
  return { clusters, changed };
}
