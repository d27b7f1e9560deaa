import { z } from 'zod';
import { parseDuration } from '../../core/base/duration.ts';
import type { JsonObject } from '../../core/base/json.ts';
import { SERVER_METADATA } from '../../core/works/server-fields.ts';
import { NAMESPACE_NAME } from '../namespace-name.ts';

export const API_VERSION = 'rollwave.dev/v1alpha1';

export const namespaceName = z.string().regex(NAMESPACE_NAME, 'Use up to 63 lower-case letters, digits and hyphens.');

export const objectName = z
  .string()
  .max(253, 'Use 253 characters at most.')
  .regex(
    /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
    'Use lower-case letters, digits, hyphens and dots.',
  );

export const registeredName = z
  .string()
  .regex(/^[A-Za-z0-9][-\w.]{0,62}$/, "Write the name that it has in the deployment's settings, not an address.");

export const anyObject = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;
export const texts = z.array(z.string());
const textMap = z.record(z.string(), z.string());

const DURATION = 'Write a duration such as 0s, 90s, 5m or 1h30m; the largest unit is h.';

export function duration(...words: string[]): z.ZodString {
  const fix = [DURATION, ...words.map((word) => `Or write ${word}.`)].join(' ');
  return z.string(fix).refine((text) => words.includes(text) || parseDuration(text) !== undefined, fix);
}

const AMOUNT = 'Write a whole number, or a percentage from 0% to 100%.';
export const amount = z.union(
  [z.int(AMOUNT).min(0, AMOUNT), z.string().regex(/^((100|\d{1,2})%|\d+)$/, AMOUNT)],
  AMOUNT,
);

export const matchExpressions = z.array(
  z
    .strictObject({
      key: z.string().min(1),
      operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
      values: texts.optional(),
    })
    .refine(
      ({ operator, values = [] }) => operator.endsWith('In') === values.length > 0,
      'In and NotIn need values; Exists and DoesNotExist take none.',
    ),
);

export const labelSelector = z.strictObject({
  matchLabels: textMap.optional(),
  matchExpressions: matchExpressions.optional(),
});

export function hasTerms({ matchLabels = {}, matchExpressions = [] }: z.output<typeof labelSelector>): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length > 0;
}

const NO_NAMESPACE =
  'Add it, or give a default for every document with --namespace, and with ROLLWAVE_NAMESPACE in the deployment.';

export const metadata = z.strictObject({
  name: objectName,
  // The default namespace is filled in before this check. An editor knows nothing of it, so the JSON Schema allows a gap.
  namespace: namespaceName.optional().pipe(z.string(NO_NAMESPACE)),
  labels: textMap.optional(),
  annotations: textMap.optional(),
  ...Object.fromEntries(
    [...SERVER_METADATA, 'finalizers', 'generateName', 'ownerReferences'].map((key) => [key, z.unknown().optional()]),
  ),
});

/** Every document has these fields. `status` is accepted and ignored, so that objects exported from a hub load. */
export const envelope = { apiVersion: z.string(), kind: z.string(), metadata, status: z.unknown().optional() };
