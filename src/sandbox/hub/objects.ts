import { type JsonObject, stringifyJson } from '../../core/base/json.ts';
import { V1BETA2 } from '../../hub/capi/versions.ts';
import type { Resource } from '../../hub/kube/objects.ts';
import { CLUSTERS, DECISIONS, PLACEMENTS, WORKS } from '../../hub/works/resources.ts';

export const RESOURCES = {
  Namespace: { group: '', version: 'v1', plural: 'namespaces', kind: 'Namespace' },
  ManagedCluster: CLUSTERS,
  ManifestWork: WORKS,
  Placement: PLACEMENTS,
  PlacementDecision: DECISIONS,
  ManifestWorkReplicaSet: {
    ...WORKS,
    version: 'v1alpha1',
    plural: 'manifestworkreplicasets',
    kind: 'ManifestWorkReplicaSet',
  },
  Cluster: V1BETA2.clusters,
  ClusterClass: V1BETA2.classes,
  MachinePool: V1BETA2.machinePools,
  MachineDeployment: V1BETA2.machineDeployments,
  AWSManagedControlPlane: {
    group: 'controlplane.cluster.x-k8s.io',
    version: 'v1beta2',
    plural: 'awsmanagedcontrolplanes',
    kind: 'AWSManagedControlPlane',
  },
} as const;

export type Kind = keyof typeof RESOURCES;

export type NewObject = {
  apiVersion?: string;
  kind: Kind;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
  };
  spec?: JsonObject;
  status?: JsonObject;
};

/** Never change a stored object in place: its versions, and the works of one revision, share their contents. */
export type StoredObject = NewObject & {
  metadata: {
    uid: string;
    resourceVersion: string;
    generation: number;
    creationTimestamp: string;
    deletionTimestamp?: string;
  };
};

export const apiVersionOf = ({ group, version }: Resource): string => (group ? `${group}/${version}` : version);
export const timestamp = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`;

/** The native serialiser is several times faster, and throws on the rare object with a big integer. */
export function encode(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return stringifyJson(value);
  }
}

const CODES = {
  BadRequest: 400,
  Forbidden: 403,
  NotFound: 404,
  MethodNotAllowed: 405,
  AlreadyExists: 409,
  Conflict: 409,
  Expired: 410,
  UnsupportedMediaType: 415,
  Invalid: 422,
  InternalError: 500,
};

export class ApiFault extends Error {
  /** The API server answers with this Status object. */
  readonly status: JsonObject & { code: number };

  constructor(reason: keyof typeof CODES, message: string, details?: { kind: string; name: string }) {
    super(message);
    const code = CODES[reason];
    this.status = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, details, code };
  }
}

export function faultOf(attempt: () => void): string | undefined {
  try {
    attempt();
    return undefined;
  } catch (error) {
    if (error instanceof ApiFault) return error.message;
    throw error;
  }
}
