import type { Resource } from '../kube/objects.ts';

const CLUSTER_GROUP = 'cluster.open-cluster-management.io';

export const WORKS: Resource = {
  group: 'work.open-cluster-management.io',
  version: 'v1',
  plural: 'manifestworks',
  kind: 'ManifestWork',
};
export const CLUSTERS: Resource = {
  group: CLUSTER_GROUP,
  version: 'v1',
  plural: 'managedclusters',
  kind: 'ManagedCluster',
};
export const PLACEMENTS: Resource = {
  group: CLUSTER_GROUP,
  version: 'v1beta1',
  plural: 'placements',
  kind: 'Placement',
};
export const DECISIONS: Resource = {
  group: CLUSTER_GROUP,
  version: 'v1beta1',
  plural: 'placementdecisions',
  kind: 'PlacementDecision',
};

export const DECISION_LABEL = {
  placement: `${CLUSTER_GROUP}/placement`,
  groupIndex: `${CLUSTER_GROUP}/decision-group-index`,
  groupName: `${CLUSTER_GROUP}/decision-group-name`,
} as const;

export const OFFLINE_TAINT = {
  unreachable: `${CLUSTER_GROUP}/unreachable`,
  unavailable: `${CLUSTER_GROUP}/unavailable`,
} as const;
