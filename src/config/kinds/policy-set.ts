import { z } from 'zod';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';
import type { Located } from '../yaml/documents.ts';
import { check } from './check.ts';
import { controls, toControls } from './controls.ts';
import type { Declared } from './declaration.ts';
import { deliveryOptions } from './delivery-options.ts';
import { repeatFaults } from './fault.ts';
import { envelope, objectName } from './fields.ts';
import { placesInSpec } from './places.ts';
import { STRATEGY, successWhen } from './policy.ts';
import { ignoredBlocks, strategySchema } from './rollout-strategy.ts';

export const policySetSchema = z.strictObject({
  ...envelope,
  spec: z.strictObject({
    description: z.string().optional(),
    policies: z.array(objectName),
    orderPolicies: z.boolean().default(false),
    rolloutStrategy: strategySchema.optional(),
    successWhen,
    exclusions: z.array(z.unknown()).default([]),
    ...deliveryOptions.shape,
    ...controls.shape,
  }),
});

export function declarePolicySet(document: Located): Declared {
  const { data, problems } = check(document, policySetSchema, ({ spec }) => [
    ...ignoredBlocks(spec.rolloutStrategy, STRATEGY),
    ...repeatFaults(spec.policies, ['spec', 'policies'], (name) => `"${name}" is listed twice.`, 'Keep one entry.'),
  ]);
  if (!data) return { type: 'policySet', problems };
  const { policies, orderPolicies: ordered, rolloutStrategy: strategy, exclusions, overrides } = data.spec;
  const valid = {
    policies,
    ordered,
    strategy,
    controls: toControls(data.spec, data.metadata.namespace),
    ...placesInSpec(document, data.spec),
    hasExclusions: exclusions.length > 0,
    hasOverrides: overrides.length > 0,
  };
  return { type: 'policySet', problems, valid };
}

const SELECTIVE =
  "Selective enforcement is not supported. Set remediationAction in the Policy, and let the rolloutStrategy bring it to the fleet in waves. To enforce on some clusters only, patch the template's remediationAction in the set's overrides.";

const PLACEMENT_GROUPS = {
  Placement: 'cluster.open-cluster-management.io',
  PlacementRule: 'apps.open-cluster-management.io',
};

export const bindingSchema = z.strictObject({
  ...envelope,
  placementRef: z.strictObject({
    apiGroup: z.enum(Object.values(PLACEMENT_GROUPS)),
    kind: z.enum(['Placement', 'PlacementRule']),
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
  const { data, problems } = check(document, bindingSchema, ({ placementRef: { apiGroup, kind } }) => {
    const [cause, fix] = [`A ${kind} is not in ${apiGroup}.`, `Write "apiGroup: ${PLACEMENT_GROUPS[kind]}".`];
    return apiGroup === PLACEMENT_GROUPS[kind] ? [] : [{ path: ['placementRef', 'apiGroup'], cause, fix }];
  });
  const valid = data && {
    ...(data.placementRef.kind === 'Placement' && { placement: data.placementRef.name }),
    subjects: data.subjects.map(({ kind, name }) => ({ kind, key: `${data.metadata.namespace}/${name}` })),
  };
  return { type: 'binding', problems, valid };
}
