import type { Resource } from '../kube/objects.ts';

const CLUSTER_GROUP = 'cluster.open-cluster-management.io';
const WORK_GROUP = 'work.open-cluster-management.io';
const origin = { product: 'Open Cluster Management', rbacFile: 'infra/hub-rbac.yaml' };

function ocmResource(group: string, version: string, kind: string): Resource {
  return { group, version, kind, plural: `${kind.toLowerCase()}s`, origin };
}

export const WORKS = ocmResource(WORK_GROUP, 'v1', 'ManifestWork');
export const REPLICA_SETS = ocmResource(WORK_GROUP, 'v1alpha1', 'ManifestWorkReplicaSet');
export const CLUSTERS = ocmResource(CLUSTER_GROUP, 'v1', 'ManagedCluster');
export const PLACEMENTS = ocmResource(CLUSTER_GROUP, 'v1beta1', 'Placement');
export const DECISIONS = ocmResource(CLUSTER_GROUP, 'v1beta1', 'PlacementDecision');

export const DECISION_LABEL = {
  placement: `${CLUSTER_GROUP}/placement`,
  groupIndex: `${CLUSTER_GROUP}/decision-group-index`,
  groupName: `${CLUSTER_GROUP}/decision-group-name`,
} as const;

export const OFFLINE_TAINT = {
  unreachable: `${CLUSTER_GROUP}/unreachable`,
  unavailable: `${CLUSTER_GROUP}/unavailable`,
} as const;
