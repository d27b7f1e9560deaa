import { type HubApi, succeeded } from '../kube/api.ts';
import { probeCall } from '../kube/list.ts';
import type { Resource } from '../kube/objects.ts';

export const RBAC_FILE = 'infra/hub-rbac-cluster-api.yaml';

export interface ApiVersion {
  name: 'v1beta1' | 'v1beta2';
  clusters: Resource;
  classes: Resource;
  machinePools: Resource;
  machineDeployments: Resource;
  /** The paths are JSON Pointers into a Cluster. */
  classPath: string;
  classNamespacePath: string;
}

function kindsOf(version: ApiVersion['name']): Omit<ApiVersion, 'classPath' | 'classNamespacePath'> {
  const origin = { product: 'Cluster API', rbacFile: RBAC_FILE };
  const common = { group: 'cluster.x-k8s.io', version, origin };
  return {
    name: version,
    clusters: { ...common, plural: 'clusters', kind: 'Cluster' },
    classes: { ...common, plural: 'clusterclasses', kind: 'ClusterClass' },
    machinePools: { ...common, plural: 'machinepools', kind: 'MachinePool' },
    machineDeployments: { ...common, plural: 'machinedeployments', kind: 'MachineDeployment' },
  };
}

export const V1BETA1: ApiVersion = {
  ...kindsOf('v1beta1'),
  classPath: '/spec/topology/class',
  classNamespacePath: '/spec/topology/classNamespace',
};

export const V1BETA2: ApiVersion = {
  ...kindsOf('v1beta2'),
  classPath: '/spec/topology/classRef/name',
  classNamespacePath: '/spec/topology/classRef/namespace',
};

/** Prefers the newest version, but keeps the one `inUse` while the hub serves it, which takes only one request. */
export async function servedVersion(api: HubApi, namespace: string, inUse = V1BETA2): Promise<ApiVersion> {
  if (succeeded(await api.sendOrThrow(probeCall(inUse.clusters, namespace), ({ status }) => status === 404)))
    return inUse;
  const other = inUse === V1BETA2 ? V1BETA1 : V1BETA2;
  await api.sendOrThrow(probeCall(other.clusters, namespace));
  return other;
}
