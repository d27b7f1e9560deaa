import { z } from 'zod';
import { judgePart, type Part, type PartRole } from '../../core/upgrades/parts.ts';
import type { Collection } from '../kube/informer.ts';
import { conditionsSchema, type HubObject, type Resource } from '../kube/objects.ts';

const SCALED_OUTSIDE_ANNOTATION = 'cluster.x-k8s.io/replicas-managed-by';

const [text, count] = [z.string().optional(), z.number().optional()];

const specSchema = z.object({ clusterName: text, replicas: count, version: text.catch(undefined) });

/** These are the fields of Cluster API's contracts, in either version. A provider reports only some of them. */
const statusSchema = z.object({
  observedGeneration: count,
  conditions: conditionsSchema,
  phase: text,
  ready: z.boolean().optional(),
  version: text,
  failureReason: text,
  failureMessage: text,
  replicas: count,
  readyReplicas: count,
  updatedReplicas: count,
  upToDateReplicas: count,
  deprecated: z
    .object({ v1beta1: z.object({ conditions: conditionsSchema, readyReplicas: count }).optional() })
    .optional(),
});

export interface PartRecord extends Part {
  /** A group of workers names its cluster, whereas a cluster names its control plane. */
  cluster: string | undefined;
}

export function partRecord(role: PartRole, kind: string, object: HubObject): PartRecord {
  const { name, generation, deletionTimestamp, annotations } = object.metadata;
  const spec = specSchema.safeParse(object.spec).data ?? {};
  const part = judgePart({
    role,
    title: `${kind} ${name}`,
    generation,
    deleting: !!deletionTimestamp,
    scaledOutside: role === 'machinePool' && (annotations?.[SCALED_OUTSIDE_ANNOTATION] ?? 'false') !== 'false',
    spec,
    status: statusSchema.safeParse(object.status).data,
  });
  return { ...part, cluster: spec.clusterName };
}

export function partsOf(role: PartRole, resource: Resource, namespace: string): Collection<PartRecord> {
  return { resource, namespace, firstPageItems: 100, project: (object) => partRecord(role, resource.kind, object) };
}
