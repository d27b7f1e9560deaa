import { z } from 'zod';
import { LIMITS } from '../../core/base/limits.ts';
import { ApiFault, apiVersionOf, encode, type Kind, type NewObject, RESOURCES } from './objects.ts';

const anything = z.unknown().optional();
const open = <K extends string>(...keys: K[]): Record<K, typeof anything> =>
  Object.fromEntries(keys.map((key) => [key, anything])) as Record<K, typeof anything>;

const metadataSchema = z.strictObject({
  name: z
    .string()
    .max(253)
    .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/),
  labels: z
    .record(
      z.string(),
      z
        .string()
        .max(63)
        .regex(/^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/),
    )
    .optional(),
  annotations: z.record(z.string(), z.string()).optional(),
  finalizers: z.array(z.string()).optional(),
  ...open(
    'namespace',
    'uid',
    'resourceVersion',
    'generation',
    'creationTimestamp',
    'deletionTimestamp',
    'ownerReferences',
  ),
});

const manifestSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string().optional(), namespace: z.string().optional() }).optional(),
});

const workSpecSchema = z.strictObject({
  workload: z.strictObject({ manifests: z.array(manifestSchema).optional() }).optional(),
  manifestConfigs: z
    .array(
      z.strictObject({
        resourceIdentifier: z.strictObject({ resource: z.string(), name: z.string(), ...open('group', 'namespace') }),
        ...open('conditionRules', 'feedbackRules', 'feedbackScrapeType', 'updateStrategy'),
      }),
    )
    .optional(),
  ...open('deleteOption', 'executor'),
});

const SPECS: Record<string, z.ZodType> = {
  ManifestWork: workSpecSchema,
  PlacementDecision: z.undefined().optional(),
  Placement: z.strictObject(
    open(
      'clusterSets',
      'numberOfClusters',
      'predicates',
      'prioritizerPolicy',
      'spreadPolicy',
      'sortBy',
      'scoreRateLimit',
      'tolerations',
      'decisionStrategy',
    ),
  ),
};

const SCHEMAS = {} as Record<Kind, z.ZodType>;
for (const [kind, resource] of Object.entries(RESOURCES)) {
  SCHEMAS[kind as Kind] = z.strictObject({
    apiVersion: z.literal(apiVersionOf(resource)),
    kind: z.literal(kind),
    metadata: metadataSchema,
    spec: SPECS[kind] ?? anything,
    status: anything,
  });
}

function webhookDenial({ spec }: NewObject): string | undefined {
  const manifests = (spec as z.infer<typeof workSpecSchema>).workload?.manifests ?? [];
  if (manifests.length === 0) return 'Workload manifests should not be empty';
  const bytes = Buffer.byteLength(encode(manifests)) - manifests.length - 1;
  if (bytes > LIMITS.workManifestBytes)
    return `the size of manifests is ${bytes} bytes which exceeds the ${LIMITS.workManifestBytes} limit`;
  if (manifests.some(({ metadata }) => !metadata?.name)) return 'name must be set in manifest';
  const identities = new Set(
    manifests.map(({ apiVersion, kind, metadata }) => `${apiVersion} ${kind} ${metadata?.namespace} ${metadata?.name}`),
  );
  return identities.size < manifests.length ? 'duplicate manifest' : undefined;
}

/** Validates as the server does under `fieldValidation=Strict`, down to the envelope, and then as the webhook does. */
export function admit(kind: Kind, object: unknown, verb: 'create' | 'patch'): NewObject {
  const [issue] = SCHEMAS[kind].safeParse(object).error?.issues ?? [];
  if (issue?.code === 'unrecognized_keys') {
    const message = `strict decoding error: unknown field "${[...issue.path, issue.keys[0]].join('.')}"`;
    if (verb === 'create') throw new ApiFault('BadRequest', `${kind} cannot be handled: ${message}`);
    throw new ApiFault(
      'Invalid',
      ` "" is invalid: patch: Invalid value: ${JSON.stringify(encode(object))}: ${message}`,
    );
  }
  if (issue) throw new ApiFault('Invalid', `${kind} is invalid: ${issue.path.join('.')}: ${issue.message}`);
  const denial = kind === 'ManifestWork' && webhookDenial(object as NewObject);
  if (denial) throw new ApiFault('BadRequest', `admission webhook denied the request: ${denial}`);
  return object as NewObject;
}
