import { z } from 'zod';
import { objectName, texts } from './fields.ts';

const FINISHED = 'Remove it: a work that completes takes no further revision.';

/** The hub refuses a list in which two items share this field. */
function keyedBy<T extends z.ZodType<Record<string, unknown>>>(key: string, item: T, fallback?: string): z.ZodArray<T> {
  const distinct = (items: Record<string, unknown>[]): boolean =>
    new Set(items.map((one) => one[key] ?? fallback)).size === items.length;
  return z.array(item).refine(distinct, `Each item needs a different ${key}.`);
}

const resourceIdentifier = z.strictObject({
  group: z.string().optional(),
  resource: z.string().regex(/^[^A-Z]+$/, 'Use the lower-case plural, such as deployments.'),
  namespace: z.string().optional(),
  name: z.string(),
});

const conditionRule = z.strictObject({
  condition: z
    .string()
    .min(1)
    .refine((name) => name !== 'Complete', FINISHED),
  type: z.enum(['WellKnownConditions', 'CEL']),
  celExpressions: texts.optional(),
  message: z.string().optional(),
  messageExpression: z.string().optional(),
});

const feedbackRule = z.strictObject({
  type: z.enum(['WellKnownStatus', 'JSONPaths']),
  jsonPaths: keyedBy(
    'name',
    z.strictObject({ name: z.string(), path: z.string(), version: z.string().optional() }),
  ).optional(),
});

const ignoredFields = z
  .strictObject({
    condition: z.enum(['OnSpokePresent', 'OnSpokeChange']),
    jsonPaths: texts,
    jsonPointers: texts,
    jqPathExpressions: texts,
  })
  .partial();

const updateStrategy = z
  .strictObject({
    type: z.enum(['Update', 'CreateOnly', 'ServerSideApply', 'ReadOnly']),
    serverSideApply: z
      .strictObject({
        force: z.boolean(),
        fieldManager: z.string().regex(/^work-agent/, 'It must start with work-agent.'),
        ignoreFields: keyedBy('condition', ignoredFields, 'OnSpokePresent'),
      })
      .partial(),
  })
  .partial();

const manifestConfig = z.strictObject({
  resourceIdentifier,
  conditionRules: keyedBy('condition', conditionRule).optional(),
  feedbackRules: z.array(feedbackRule).optional(),
  feedbackScrapeType: z.enum(['Poll', 'Watch']).optional(),
  updateStrategy: updateStrategy.optional(),
});

const subject = z.strictObject({
  type: z.enum(['ServiceAccount']),
  serviceAccount: z.strictObject({ name: objectName, namespace: objectName }).optional(),
});

/** This is a ManifestWork's spec. It fills in no default, since the builder has to know what the author left out. */
export const workTemplate = z
  .strictObject({
    workload: z.strictObject({ manifests: z.array(z.unknown()) }).partial(),
    manifestConfigs: z.array(manifestConfig),
    deleteOption: z
      .strictObject({
        propagationPolicy: z.enum(['Foreground', 'Orphan', 'SelectivelyOrphan']),
        selectivelyOrphans: z.strictObject({ orphaningRules: z.array(resourceIdentifier) }).partial(),
        ttlSecondsAfterFinished: z.never(FINISHED),
      })
      .partial(),
    executor: z.strictObject({ subject }).partial(),
  })
  .partial();
