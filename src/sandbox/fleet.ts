import { readFile } from 'node:fs/promises';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { clusterSpecSchema } from '../hub/capi/cluster-record.ts';
import { messageOf } from '../ports/system.ts';
import type { SimulatedClass, SimulatedCluster } from './hub/cluster-api.ts';

export interface Fleet {
  managed: { name: string; labels: Record<string, string>; claims?: Record<string, string> }[];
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

const metadata = z.object({
  name: z.string(),
  namespace: z.string().default('default'),
  labels: z.record(z.string(), z.string()).default({}),
});
const template = z.object({ kind: z.string() }).optional();
const objectSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('ManagedCluster'),
    metadata,
    status: z.object({ clusterClaims: z.array(z.object({ name: z.string(), value: z.string() })).nullish() }).nullish(),
  }),
  z.object({ kind: z.literal('Cluster'), metadata, spec: clusterSpecSchema.prefault({}) }),
  z.object({
    kind: z.literal('ClusterClass'),
    metadata,
    spec: z.object({ infrastructure: z.object({ templateRef: template, ref: template }).prefault({}) }).prefault({}),
  }),
]);
const list = z.object({ items: z.array(z.unknown()) });

function fleetOf(objects: readonly z.infer<typeof objectSchema>[]): Fleet {
  return {
    managed: objects
      .filter((object) => object.kind === 'ManagedCluster')
      .map(({ metadata: { name, labels }, status }) => ({
        name,
        labels,
        claims: Object.fromEntries((status?.clusterClaims ?? []).map(({ name, value }) => [name, value])),
      })),
    classes: objects
      .filter((object) => object.kind === 'ClusterClass')
      .map(({ metadata: { namespace, name }, spec: { infrastructure } }) => ({
        namespace,
        name,
        infrastructure: (infrastructure.templateRef ?? infrastructure.ref)?.kind,
      })),
    clusters: objects
      .filter((object) => object.kind === 'Cluster')
      .map(({ metadata, spec }) => ({ ...metadata, classRef: spec.topology, paused: spec.paused })),
  };
}

/** Reads ManagedClusters, Clusters and ClusterClasses, as `kubectl get -o yaml` prints them or as separate documents. */
export async function readFleet(file: string): Promise<Fleet> {
  try {
    const documents = parseAllDocuments(await readFile(file, 'utf8')).map((document): unknown => {
      if (document.errors[0]) throw document.errors[0];
      return document.toJS();
    });
    const objects = documents.flatMap((document) => list.safeParse(document).data?.items ?? [document ?? []].flat());
    const parsed = z.array(objectSchema).min(1).safeParse(objects);
    if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
    return fleetOf(parsed.data);
  } catch (error) {
    const fix =
      'Give a file of ManagedClusters, as "kubectl get managedclusters -o yaml" prints them. It may also hold Clusters and ClusterClasses.';
    throw new Error(`Cannot read the fleet in ${file}: ${messageOf(error)}\n${fix}`);
  }
}
