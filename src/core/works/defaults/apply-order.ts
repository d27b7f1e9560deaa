import type { JsonObject } from '../../base/json.ts';
import { identifyManifest, isCustom } from '../manifest.ts';

/** Other objects need these kinds, so they come first. */
const FIRST = [
  ...['Namespace', 'Project', 'CustomResourceDefinition', 'PriorityClass', 'RuntimeClass', 'IngressClass'],
  ...['StorageClass', 'PersistentVolume', 'ServiceAccount', 'ClusterRole', 'Role', 'ClusterRoleBinding', 'RoleBinding'],
  ...['NetworkPolicy', 'ResourceQuota', 'LimitRange', 'Secret', 'ConfigMap', 'PersistentVolumeClaim', 'Service'],
];
/** These kinds make the API server call a workload or refuse objects, so they must not come before the workload. */
const LAST = [
  ...['APIService', 'ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'],
  ...['MutatingAdmissionPolicy', 'MutatingAdmissionPolicyBinding'],
  ...['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
];

function rankOf(manifest: JsonObject): number {
  const id = identifyManifest(manifest);
  if (isCustom(id) && id.group !== 'project.openshift.io') return FIRST.length + 1;
  if (FIRST.includes(id.kind)) return FIRST.indexOf(id.kind);
  return LAST.includes(id.kind) ? FIRST.length + 2 + LAST.indexOf(id.kind) : FIRST.length;
}

/** An agent before OCM 1.3 applies manifests as listed. Manifests of equal rank keep their order. */
export function inApplyOrder(manifests: readonly JsonObject[]): JsonObject[] {
  const ranked = manifests.map((manifest) => ({ manifest, rank: rankOf(manifest) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ manifest }) => manifest);
}
