import type { JsonObject } from '../core/base/json.ts';
import type { Failure } from './failures.ts';
import type { SimulatedClass, SimulatedCluster } from './hub/cluster-api.ts';
import type { ClusterSets } from './hub/cluster-sets.ts';
import type { SimulatedStatus } from './hub/object-status.ts';

export interface FleetMember {
  name: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  claims?: Record<string, string>;
  /** These two hold the rest of the ManagedCluster, such as its taints and its version. */
  spec?: JsonObject;
  status?: JsonObject;
  offline?: boolean;
  fail?: Failure;
}

export interface Fleet {
  managed: FleetMember[];
  sets?: ClusterSets;
  statuses?: SimulatedStatus[];
  classes: SimulatedClass[];
  clusters: SimulatedCluster[];
}

const numbered = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, at) => `${prefix}-${String(at + 1).padStart(2, '0')}`);

const inRegion = (prefix: string, count: number, region: string, platform: string): Fleet['managed'] =>
  numbered(prefix, count).map((name) => ({
    name,
    labels: { ring: prefix === 'canary' ? 'canary' : 'production', region },
    claims: { 'platform.open-cluster-management.io': platform },
  }));

const inEnvironment = (env: string, count: number): SimulatedCluster[] =>
  numbered(env, count).map((name) => ({
    namespace: 'clusters',
    name,
    labels: { env },
    classRef: { name: 'standard-v1' },
  }));

export const DEFAULT_FLEET: Fleet = {
  managed: [
    ...inRegion('canary', 2, 'europe', 'AWS'),
    ...inRegion('europe', 8, 'europe', 'AWS'),
    ...inRegion('asia', 8, 'asia', 'GCP'),
    ...inRegion('americas', 12, 'americas', 'Azure'),
  ],
  classes: [
    ...['standard-v1', 'standard-v2', 'standard-v3', 'standard-bad'].map((name) => ({ namespace: 'clusters', name })),
    { namespace: 'clusters', name: 'aws-v1', infrastructure: 'AWSClusterTemplate' },
  ],
  clusters: [
    ...inEnvironment('staging', 2),
    ...inEnvironment('production', 5),
    { namespace: 'clusters', name: 'legacy', labels: { env: 'production' } },
  ],
};
