import { z } from 'zod';
import { anyObject, labelSelector, namespaceName, objectName } from '../../config/kinds/fields.ts';
import { SERVER_METADATA } from '../../core/works/server-fields.ts';

const anything = (...keys: readonly string[]): Record<string, z.ZodOptional<z.ZodUnknown>> =>
  Object.fromEntries(keys.map((key) => [key, z.unknown().optional()]));

const labelValue = z
  .string()
  .regex(
    /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/,
    'A hub takes up to 63 letters and digits, with hyphens, underscores and dots between them, as in America.New_York.',
  );

const metadata = z.strictObject({
  name: objectName,
  namespace: namespaceName.default('default'),
  labels: z.record(z.string(), labelValue).default({}),
  annotations: z.record(z.string(), z.string()).optional(),
  ...anything(...SERVER_METADATA, 'deletionTimestamp', 'finalizers', 'generateName', 'ownerReferences'),
});

const envelope = { apiVersion: z.string().optional(), kind: z.string(), metadata, status: z.unknown().optional() };

const taint = z.strictObject({
  key: z.string().min(1),
  value: z.string().optional(),
  effect: z.enum(['NoSelect', 'PreferNoSelect', 'NoSelectIfNew']),
  timeAdded: z.iso.datetime({ offset: true, error: 'Write a time such as 2027-03-01T09:00:00Z.' }).optional(),
});

const failure = z.strictObject({
  rollout: z
    .string()
    .regex(/^[^/\s]+\/[^/\s]+$/, 'Write NAMESPACE/NAME, as in apps/storefront.')
    .optional(),
  image: z.string().min(1).optional(),
});

export const managedCluster = z.strictObject({
  ...envelope,
  spec: z
    .strictObject({
      hubAcceptsClient: z.boolean().default(true),
      taints: z.array(taint).default([]),
      ...anything('leaseDurationSeconds', 'managedClusterClientConfigs'),
    })
    .prefault({}),
  status: z
    .strictObject({
      clusterClaims: z.array(z.strictObject({ name: z.string().min(1), value: z.string() })).default([]),
      conditions: z
        .array(z.looseObject({ type: z.string(), status: z.enum(['True', 'False', 'Unknown']) }))
        .default([]),
      ...anything('allocatable', 'capacity', 'managedNamespaces', 'version'),
    })
    .prefault({}),
  simulate: z
    .strictObject({
      offline: z.boolean().optional(),
      fail: z.union([z.boolean(), failure], 'Write true, or a mapping with image or rollout.').default(false),
    })
    .prefault({}),
});

export const clusterSet = z.strictObject({
  ...envelope,
  spec: z
    .strictObject({
      clusterSelector: z
        .strictObject({
          selectorType: z.enum(['ExclusiveClusterSetLabel', 'LabelSelector']).optional(),
          labelSelector: labelSelector.optional(),
        })
        .refine(
          (it) => (it.selectorType === 'LabelSelector') === (it.labelSelector !== undefined),
          'Give both selectorType: LabelSelector and a labelSelector, or neither.',
        )
        .prefault({}),
      ...anything('managedNamespaces'),
    })
    .prefault({}),
});

export const clusterSetBinding = z.strictObject({
  ...envelope,
  metadata: metadata.extend({ namespace: namespaceName }),
  spec: z.strictObject({ clusterSet: objectName }),
});

const template = z.object({ kind: z.string() }).optional();

export const clusterClass = z.strictObject({
  ...envelope,
  spec: z.object({ infrastructure: z.object({ templateRef: template, ref: template }).prefault({}) }).prefault({}),
});

const optionalName = z.string().optional();

export const capiCluster = z.strictObject({
  ...envelope,
  spec: z
    .object({
      paused: z.boolean().default(false),
      topology: z
        .object({
          classRef: z.strictObject({ name: z.string(), namespace: optionalName }).optional(),
          class: optionalName,
          classNamespace: optionalName,
        })
        .refine((it) => it.classRef ?? it.class, 'Name its class in classRef.name.')
        .optional(),
    })
    .prefault({}),
});

export const simulatedStatus = z.strictObject({
  apiVersion: envelope.apiVersion,
  kind: envelope.kind,
  spec: z.strictObject({ kind: z.string(), name: optionalName, healthy: anyObject, failing: anyObject.optional() }),
});

const CAPI_METADATA = ['metadata.annotations', 'metadata.deletionTimestamp', 'status'];

/** Gives the fields that a kind may have and the simulated hub does not act on. `*` is any that the schema drops. */
export const NOT_HONOURED: Readonly<Record<string, readonly string[]>> = {
  ManagedCluster: ['metadata.deletionTimestamp', 'spec.leaseDurationSeconds', 'spec.managedClusterClientConfigs'],
  ManagedClusterSet: ['metadata.deletionTimestamp', 'spec.managedNamespaces'],
  ManagedClusterSetBinding: ['metadata.deletionTimestamp'],
  Cluster: [...CAPI_METADATA, 'spec.*', 'spec.topology.*'],
  ClusterClass: [...CAPI_METADATA, 'metadata.labels', 'spec.*'],
};
