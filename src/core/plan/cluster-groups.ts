import type { ClusterValues } from '../base/cluster-variables.ts';
import { groupBy } from '../base/group-by.ts';
import type { Revision } from '../model/revision.ts';
import { variantFor, variantIndex } from '../works/variants.ts';
import { hypotheticalClusters } from './hypothetical-clusters.ts';
import { worksOf } from './objects.ts';
import { type RolloutChange, selectedClusters } from './rollout-change.ts';

/**
 * Gives one cluster for each group that gets the same values and overlays from every one of these revisions. Without
 * `known` clusters, they are made up. There are none if no revision has variants.
 */
export function clustersOfVariants(
  revisions: readonly (Revision | undefined)[],
  known: readonly ClusterValues[],
): ClusterValues[] {
  const contents = revisions.flatMap((revision) => worksOf(revision) ?? []);
  const selectors = contents.flatMap(({ variants = [] }) => variants.map(({ clusterSelector }) => clusterSelector));
  if (selectors.length === 0) return [];
  const clusters = known.length > 0 ? known : hypotheticalClusters(selectors);
  const alike = groupBy(clusters, ({ labels }) => contents.map((content) => variantIndex(content, labels)).join());
  return [...alike.values()].map(([cluster]) => cluster);
}

export function revisionFor(revision: Revision, { labels }: ClusterValues): Revision {
  const works = worksOf(revision);
  return works ? { ...revision, content: variantFor(works, labels) } : revision;
}

/** Gives the change once for each group of clusters that have, and will get, the same values and overlays. */
export function changeByGroup(change: RolloutChange): RolloutChange[] {
  const { from, held, to, fleet } = change;
  const groups = clustersOfVariants([from, ...held, to], selectedClusters(fleet)).map((cluster) => {
    const own = (revision: Revision): Revision => revisionFor(revision, cluster);
    return { ...change, from: from && own(from), held: held.map(own), to: to && own(to) };
  });
  return groups.length > 0 ? groups : [change];
}
