import { z } from 'zod';
import type { Located } from '../yaml/documents.ts';
import { check } from './check.ts';
import { controls, toControls } from './controls.ts';
import type { Declared } from './declaration.ts';
import { repeatFaults } from './fault.ts';
import { envelope, objectName } from './fields.ts';
import { POLICY_GROUP, STRATEGY, successWhen } from './policy.ts';
import { ignoredBlocks, strategySchema } from './rollout-strategy.ts';
import { STEPS_PER_ROLLOUT } from './workload.ts';

export const policySetSchema = z.strictObject({
  ...envelope,
  spec: z.strictObject({
    description: z.string().optional(),
    policies: z.array(objectName).max(STEPS_PER_ROLLOUT),
    orderPolicies: z.boolean().default(false),
    rolloutStrategy: strategySchema.optional(),
    successWhen,
    exclusions: z
      .array(z.unknown())
      .max(0, 'Every cluster gets the whole set. Move the policy to a set whose Placement leaves those clusters out.')
      .optional(),
    ...controls.shape,
  }),
});

export function declarePolicySet(document: Located): Declared {
  const { data, problems } = check(document, policySetSchema, ({ spec }) => [
    ...ignoredBlocks(spec.rolloutStrategy, STRATEGY),
    ...repeatFaults(spec.policies, ['spec', 'policies'], (name) => `"${name}" is listed twice.`, 'Keep one entry.'),
  ]);
  if (!data) return { type: 'policySet', problems };
  const { policies, orderPolicies: ordered, rolloutStrategy: strategy } = data.spec;
  const valid = { policies, ordered, strategy, controls: toControls(data.spec, data.metadata.namespace) };
  return { type: 'policySet', problems, valid };
}

const SELECTIVE =
  'Selective enforcement is not supported. Set remediationAction in the Policy, and let the rolloutStrategy bring it to the fleet in waves.';

export const bindingSchema = z.strictObject({
  ...envelope,
  placementRef: z.strictObject({
    apiGroup: z.literal('cluster.open-cluster-management.io'),
    kind: z.literal('Placement', 'Use a Placement: a PlacementRule has no decision groups.'),
    name: objectName,
  }),
  subjects: z
    .array(
      z.strictObject({ apiGroup: z.literal(POLICY_GROUP), kind: z.enum(['Policy', 'PolicySet']), name: objectName }),
    )
    .min(1),
  // A binding that was exported from a hub has this field, empty.
  bindingOverrides: z.strictObject({ remediationAction: z.never(SELECTIVE).optional() }).optional(),
  subFilter: z.never(SELECTIVE).optional(),
});

export function declareBinding(document: Located): Declared {
  const { data, problems } = check(document, bindingSchema);
  const valid = data && {
    placement: data.placementRef.name,
    subjects: data.subjects.map(({ kind, name }) => ({ kind, key: `${data.metadata.namespace}/${name}` })),
  };
  return { type: 'binding', problems, valid };
}
