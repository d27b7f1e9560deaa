/** The objects that both the set-up and the tests name. */

const CLUSTER_GROUP = 'cluster.open-cluster-management.io';
const WORK_GROUP = 'work.open-cluster-management.io';
export const POLICY_GROUP = 'policy.open-cluster-management.io';

/** Where a managed cluster's policy controller evaluates the templates that a work delivers. */
export const POLICY_NAMESPACE = 'open-cluster-management-policies';

/** The ManagedClusterSet that holds both clusters. */
export const CLUSTER_SET = 'fleet';

export const ref = (apiVersion: string, kind: string, name: string, namespace?: string) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
});

export const namespace = (name: string) => ref('v1', 'Namespace', name);
export const managedCluster = (name: string) => ref(`${CLUSTER_GROUP}/v1`, 'ManagedCluster', name);
export const clusterSet = () => ({ ...ref(`${CLUSTER_GROUP}/v1beta2`, 'ManagedClusterSet', CLUSTER_SET), spec: {} });

export const clusterSetBinding = (namespace: string) => ({
  ...ref(`${CLUSTER_GROUP}/v1beta2`, 'ManagedClusterSetBinding', CLUSTER_SET, namespace),
  spec: { clusterSet: CLUSTER_SET },
});

export const WORK = { apiVersion: `${WORK_GROUP}/v1`, kind: 'ManifestWork' };
export const APPLIED_WORK = { apiVersion: `${WORK_GROUP}/v1`, kind: 'AppliedManifestWork' };
export const REPLICA_SET = { apiVersion: `${WORK_GROUP}/v1alpha1`, kind: 'ManifestWorkReplicaSet' };

export const work = (cluster: string, name: string, manifests: object[], spec: object = {}) => ({
  ...ref(WORK.apiVersion, WORK.kind, name, cluster),
  spec: { workload: { manifests }, ...spec },
});

/** A template which says that a cluster must have this object. */
export const configurationPolicy = (
  name: string,
  remediationAction: 'inform' | 'enforce',
  objectDefinition: object,
) => ({
  ...ref(`${POLICY_GROUP}/v1`, 'ConfigurationPolicy', name, POLICY_NAMESPACE),
  spec: { remediationAction, 'object-templates': [{ complianceType: 'musthave', objectDefinition }] },
});
