import { contentHash } from '../base/json.ts';
import { someNames } from '../base/prose.ts';
import type { ClusterFacts, PlacementView } from '../model/observation.ts';
import type { Upgrade } from '../model/spec.ts';
import { targetIndex } from '../ownership/claims.ts';
import { missingClass } from './classes.ts';

export const UPGRADE_PLACEMENT = 'targets';

export function upgradeHash(className: string): string {
  return contentHash({ target: 'clusterClass', className });
}

export interface UpgradeCluster extends ClusterFacts {
  /** A cluster without a topology has no class. `namespace` is set only when it is not the cluster's own. */
  class?: { name: string; namespace?: string };
  paused: boolean;
  deleting: boolean;
}

/** A class of the same name in another namespace is another class. */
export function localClass(cluster: UpgradeCluster): string | undefined {
  return cluster.class?.namespace === undefined ? cluster.class?.name : undefined;
}

export interface UpgradeInput {
  namespace: string;
  upgrade: Upgrade;
  classExists: boolean;
  clusters: ReadonlyMap<string, UpgradeCluster>;
}

/** Turns the targets into groups, with notes on the clusters that they name but cannot include. */
export function selectTargets({ namespace, upgrade, classExists, clusters }: UpgradeInput): PlacementView {
  const { className, targets } = upgrade;
  if (!classExists) return { ready: false, reason: missingClass(namespace, className) };
  const all = targets.map(({ name }, index) => ({ index, name, clusters: [] as string[] }));
  const classless: string[] = [];
  const paused: string[] = [];
  for (const [name, cluster] of clusters) {
    const index = targetIndex(upgrade, name, cluster.labels);
    if (index === undefined || cluster.deleting) continue;
    if (!cluster.class) classless.push(name);
    // A cluster that is paused halfway stays, or pausing a troubled cluster would let the next wave start.
    else if (cluster.paused && localClass(cluster) !== className) paused.push(name);
    else all[index]?.clusters.push(name);
  }
  const groups = all.filter((group) => group.clusters.sort().length > 0);
  const leftOut = (names: string[], why: string): string[] =>
    names.length > 0 ? [`Left out ${why}: ${someNames(names, 20)}.`] : [];
  const notes = [
    ...leftOut(classless, 'for having no spec.topology, and so no class to change'),
    ...leftOut(paused, 'until unpaused'),
    ...targets.flatMap(({ name, clusterName }) =>
      clusterName === undefined || clusters.has(clusterName)
        ? []
        : `Target ${name} names the cluster ${clusterName}, which is not in namespace ${namespace}. Check its clusterName.`,
    ),
  ];
  return {
    ready: true,
    groups,
    fingerprint: contentHash(groups),
    generation: 1,
    managed: false,
    declaredGroups: targets.map(({ name }) => ({ name, offline: [] })),
    notes,
  };
}
