import { z } from 'zod';
import { textAt } from '../../core/base/json.ts';
import type { Located } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';
import { check } from './check.ts';
import type { Declared, DeclaredPolicy } from './declaration.ts';
import { deliveryOptions } from './delivery-options.ts';
import { anyObject, envelope, objectName } from './fields.ts';
import { ignoredBlocks, strategySchema } from './rollout-strategy.ts';

export const STRATEGY = ['spec', 'rolloutStrategy'];

/** Left out, it is `Compliant`. The schema gives no default, because a set without it leaves the choice to each policy. */
export const successWhen = z.enum(['Compliant', 'Evaluated']).optional();

const dependency = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.string().min(1),
  name: objectName,
  namespace: z.string().optional(),
  compliance: z.enum(['Compliant', 'NonCompliant', 'Pending']),
});

const template = z.strictObject({
  objectDefinition: anyObject,
  extraDependencies: z.array(dependency).default([]),
  ignorePending: z.boolean().optional(),
});

/** This takes all that OCM's CRD takes. What cannot be delivered is refused only once the policy is bound. */
export const policySchema = z.strictObject({
  ...envelope,
  spec: z.strictObject({
    disabled: z.boolean().default(false),
    remediationAction: z.enum(['inform', 'Inform', 'enforce', 'Enforce']).optional(),
    'policy-templates': z.array(template),
    dependencies: z.array(dependency).default([]),
    rolloutStrategy: strategySchema.optional(),
    successWhen,
    copyPolicyMetadata: z.boolean().optional(),
    hubTemplateOptions: z.strictObject({ serviceAccountName: z.string().optional() }).optional(),
    ...deliveryOptions.shape,
  }),
});

export const templateAt = (index: number): Path => ['spec', 'policy-templates', index];

export function declarePolicy(document: Located): Declared {
  const { data, problems } = check(document, policySchema, ({ spec }) => ignoredBlocks(spec.rolloutStrategy, STRATEGY));
  if (!data) return { type: 'policy', problems };
  const { disabled, dependencies, rolloutStrategy: strategy, 'policy-templates': templates } = data.spec;
  const needs = (list: typeof dependencies, at: Path): DeclaredPolicy['needs'] =>
    list.map(({ kind, name, namespace, compliance }, n) => ({
      kind,
      name,
      compliance,
      namespace: (kind === 'Policy' && namespace) || data.metadata.namespace,
      path: [...at, n],
    }));
  const valid = {
    disabled,
    templates: templates.map(
      ({ objectDefinition: one }) => `${textAt(one, 'kind')}/${textAt(one, 'metadata', 'name')}`,
    ),
    needs: [
      ...needs(dependencies, ['spec', 'dependencies']),
      ...templates.flatMap((one, n) => needs(one.extraDependencies, [...templateAt(n), 'extraDependencies'])),
    ],
    strategy,
  };
  return { type: 'policy', problems, valid };
}
