import { type Cluster, copyOf } from '../fleet.ts';
import { partsOf } from '../repo.ts';
import { type Commit, imagesSince } from './facts.ts';

function holdsWorks(commit: Commit, cluster: Cluster, image: string) {
  const { works } = copyOf(cluster, commit.life.name);
  return partsOf(image).every((part) => works.get(part)?.tag === image);
}

/** Whether the hub holds the very works that a workload gives the cluster, however they fare there. */
export const hasSpec = (commit: Commit, cluster: Cluster, tag: string) =>
  imagesSince(commit, cluster, tag, commit.at).some((image) => holdsWorks(commit, cluster, image));

/**
 * Whether the hub holds the very works that a workload gives the cluster, and its agent has found them healthy. If its
 * labels have changed lately, that may be so under `some` of them, or under `every` one.
 */
export function hasPassedWithSpec(commit: Commit, cluster: Cluster, tag: string, labels: 'some' | 'every') {
  const { works, reports } = copyOf(cluster, commit.life.name);
  const holds = (image: string) =>
    reports.get(image)?.firstHealthyAt !== undefined &&
    holdsWorks(commit, cluster, image) &&
    // A worker may have yet to see an edit or a late create.
    (labels === 'some' || (works.size === partsOf(image).length && ![...works.values()].some((it) => it.altered)));
  return imagesSince(commit, cluster, tag, commit.at)[labels](holds);
}
