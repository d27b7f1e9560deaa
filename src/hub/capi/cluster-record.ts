import { z } from 'zod';
import { type ClassState, classState, PAUSED_ANNOTATION } from '../../core/upgrades/classes.ts';
import type { ClusterReport } from '../../core/upgrades/health.ts';
import type { UpgradeCluster } from '../../core/upgrades/targets.ts';
import type { Collection } from '../kube/informer.ts';
import { conditionsSchema, type HubObject } from '../kube/objects.ts';
import type { GroupKind } from './discovery.ts';
import type { ApiVersion } from './versions.ts';

const optionalText = z.string().optional();
const count = z.number().optional();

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
  controlPlaneRef: z
    .object({ kind: z.string(), name: z.string(), apiGroup: optionalText, apiVersion: optionalText })
    .transform(({ kind, name, apiGroup, apiVersion }) => ({
      kind,
      name,
      group: apiGroup ?? apiVersion?.split('/')[0] ?? '',
    }))
    .optional(),
});

const totals = z
  .object({ desiredReplicas: count, replicas: count, readyReplicas: count, upToDateReplicas: count })
  .optional();

const statusSchema = z.object({
  observedGeneration: count,
  conditions: conditionsSchema,
  v1beta2: z.object({ conditions: conditionsSchema }).nullish(),
  failureReason: optionalText,
  failureMessage: optionalText,
  controlPlane: totals,
  workers: totals,
});

export interface ClusterRecord extends UpgradeCluster {
  uid: string;
  generation: number;
  controlPlane: (GroupKind & { name: string }) | undefined;
  report: ClusterReport;
}

function clusterRecord(version: ApiVersion, { metadata, spec, status }: HubObject): ClusterRecord {
  const { uid, generation } = metadata;
  const { topology, controlPlaneRef, paused: pausedInSpec } = clusterSpecSchema.safeParse(spec).data ?? {};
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
    controlPlane: controlPlaneRef,
    report: { version: version.name, generation, paused, status: statusSchema.safeParse(status).data ?? {} },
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

export function classRecord({ metadata, status }: HubObject): ClassState {
  const { namespace = '', name, generation, annotations, deletionTimestamp } = metadata;
  return classState({
    namespace,
    name,
    generation,
    paused: annotations?.[PAUSED_ANNOTATION] !== undefined,
    deleting: !!deletionTimestamp,
    status: statusSchema.safeParse(status).data ?? {},
  });
}

export function classesOf(version: ApiVersion, namespace: string): Collection<ClassState> {
  return { resource: version.classes, namespace, firstPageItems: 25, project: classRecord };
}
