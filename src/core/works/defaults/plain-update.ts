import type { GroupKind } from '../manifest.ts';
import { CRD, groupKind } from '../manifest.ts';

/**
 * The agent's plain update can do one of three things for a kind.
 * - `whole`: it sends the manifest as the whole object, so that even the record of who owns each field can be replaced.
 * - `content`: it replaces the content, and keeps the object's metadata, owners of fields included.
 * - `unusable`: it changes only metadata, wipes or recreates what is not Git's, or is refused for the cluster's fields.
 */
export type UpdateReach = 'whole' | 'content' | 'unusable';

const UNUSABLE = new Set([
  ...['ConfigMap', 'Namespace', 'PersistentVolume', 'PersistentVolumeClaim', 'Pod', 'Secret', 'ServiceAccount'].map(
    (kind) => `/${kind}`,
  ),
  'batch/Job',
  'project.openshift.io/Project',
  'storage.k8s.io/StorageClass',
]);

const CONTENT = new Set([
  CRD,
  '/Service',
  // An update replaces an APIService whole, but wipes its CA, so Rollwave makes one only when a field has to go.
  'apiregistration.k8s.io/APIService',
  ...['Alertmanager', 'Prometheus', 'PrometheusRule', 'ServiceMonitor'].map((kind) => `monitoring.coreos.com/${kind}`),
  'networking.k8s.io/NetworkPolicy',
  'policy/PodDisruptionBudget',
  'snapshot.storage.k8s.io/VolumeSnapshotClass',
  'storage.k8s.io/CSIDriver',
]);
const CONTENT_GROUPS = new Set(['admissionregistration.k8s.io', 'rbac.authorization.k8s.io']);

export function updateReach(id: GroupKind): UpdateReach {
  if (UNUSABLE.has(groupKind(id))) return 'unusable';
  return CONTENT.has(groupKind(id)) || CONTENT_GROUPS.has(id.group) ? 'content' : 'whole';
}
