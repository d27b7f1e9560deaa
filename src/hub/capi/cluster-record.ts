import { z } from 'zod';
import { upgradeHealth } from '../../core/upgrades/health.ts';
import type { UpgradeCluster } from '../../core/upgrades/targets.ts';
import type { Collection } from '../kube/informer.ts';
import { conditionsSchema, type HubObject } from '../kube/objects.ts';
import type { ApiVersion } from './versions.ts';

const PAUSED_ANNOTATION = 'cluster.x-k8s.io/paused';

const optionalText = z.string().optional();

/** This reads the spec of a Cluster in either API version. */
export const clusterSpecSchema = z.object({
  paused: z.boolean().default(false),
  topology: z
    .union([
      z.object({ classRef: z.object({ name: z.string(), namespace: optionalText }) }).transform((it) => it.classRef),
      z
        .object({ class: z.string(), classNamespace: optionalText })
        .transform((it) => ({ name: it.class, namespace: it.classNamespace })),
    ])
    .optional()
    .catch(undefined),
});

const statusSchema = z.object({
  observedGeneration: z.number().optional(),
  conditions: conditionsSchema,
  v1beta2: z.object({ conditions: conditionsSchema }).nullish(),
});

export interface ClusterRecord extends UpgradeCluster {
  uid: string;
  generation: number;
}

function clusterRecord(version: ApiVersion, { metadata, spec, status }: HubObject): ClusterRecord {
  const { uid, generation } = metadata;
  const { topology, paused: pausedInSpec } = clusterSpecSchema.safeParse(spec).data ?? {};
  const paused = pausedInSpec === true || metadata.annotations?.[PAUSED_ANNOTATION] !== undefined;
  const elsewhere = topology?.namespace && topology.namespace !== metadata.namespace ? topology.namespace : undefined;
  return {
    uid,
    generation,
    labels: metadata.labels ?? {},
    claims: {},
    offline: false,
    class: topology && { name: topology.name, namespace: elsewhere },
    paused,
    deleting: !!metadata.deletionTimestamp,
    health: upgradeHealth({
      version: version.name,
      generation,
      paused,
      status: statusSchema.safeParse(status).data ?? {},
    }),
  };
}

export function clustersOf(version: ApiVersion, namespace: string): Collection<ClusterRecord> {
  return {
    resource: version.clusters,
    namespace,
    firstPageItems: 250,
    project: (object) => clusterRecord(version, object),
  };
}

/** The value tells whether clusters can be moved to the class. */
export function classOf(version: ApiVersion, namespace: string, className: string): Collection<boolean> {
  return {
    resource: version.classes,
    namespace,
    query: { fieldSelector: `metadata.name=${className}` },
    project: isUsableClass,
  };
}

export function isUsableClass(clusterClass: HubObject | undefined): boolean {
  return clusterClass !== undefined && !clusterClass.metadata.deletionTimestamp;
}
