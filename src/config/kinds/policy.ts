import { z } from 'zod';
import { type JsonObject, textAt } from '../../core/base/json.ts';
import { groupOf } from '../../core/works/manifest.ts';
import { quote } from '../suggest.ts';
import { textsIn } from '../workload/per-cluster.ts';
import type { Located } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';
import { check } from './check.ts';
import type { Declared, DeclaredPolicy } from './declaration.ts';
import type { Fault } from './fault.ts';
import { anyObject, envelope, objectName } from './fields.ts';
import { ignoredBlocks, strategySchema } from './rollout-strategy.ts';

export const POLICY_GROUP = 'policy.open-cluster-management.io';
export const STRATEGY = ['spec', 'rolloutStrategy'];
/** Only these kinds report which generation their compliance is about. */
const TEMPLATE_KINDS = ['ConfigurationPolicy', 'OperatorPolicy'] as const;
const NO_HUB_TEMPLATES =
  "Only OCM's propagator resolves those, and this route bypasses it. Use a managed cluster template, or write the value out.";

/** Left out, it is `Compliant`. The schema gives no default, because a set without it leaves the choice to each policy. */
export const successWhen = z.enum(['Compliant', 'Evaluated']).optional();

const dependency = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.enum(['Policy', ...TEMPLATE_KINDS]),
  name: objectName,
  namespace: z.string().optional(),
  compliance: z.literal('Compliant', 'A rollout can wait only for Compliant.'),
});

const template = z.strictObject({
  objectDefinition: anyObject,
  extraDependencies: z.array(dependency).default([]),
  ignorePending: z.boolean().optional(),
});

export const policySchema = z.strictObject({
  ...envelope,
  spec: z.strictObject({
    disabled: z.boolean().default(false),
    remediationAction: z.enum(['inform', 'Inform', 'enforce', 'Enforce']).optional(),
    'policy-templates': z.array(template).min(1),
    dependencies: z.array(dependency).default([]),
    rolloutStrategy: strategySchema.optional(),
    successWhen,
    copyPolicyMetadata: z.boolean().optional(),
    hubTemplateOptions: z.never(`It is for hub templates. ${NO_HUB_TEMPLATES}`).optional(),
  }),
});

export const templateAt = (index: number): Path => ['spec', 'policy-templates', index];

function templateFaults(object: JsonObject, at: Path): Fault[] {
  const kind = textAt(object, 'kind');
  if (groupOf(textAt(object, 'apiVersion')) !== POLICY_GROUP || !TEMPLATE_KINDS.some((known) => known === kind)) {
    const cause = `Nothing would tell whether a template of kind ${quote(kind)} is Compliant at its current generation.`;
    const fix = `Use a ${TEMPLATE_KINDS.join(' or an ')} of ${POLICY_GROUP}, or deliver it in a ManifestWorkRollout with a rule of your own.`;
    return [{ path: [...at, 'kind'], cause, fix }];
  }
  if (textAt(object, 'metadata', 'annotations', `${POLICY_GROUP}/disable-templates`) === 'true') return [];
  const found = [...textsIn(object, at)].find(({ text }) => text.includes('{{hub'));
  return found
    ? [{ path: found.path, cause: 'The policy uses hub templates, {{hub … hub}}.', fix: NO_HUB_TEMPLATES }]
    : [];
}

export function declarePolicy(document: Located): Declared {
  const { data, problems } = check(document, policySchema, ({ spec }) => [
    ...(spec.disabled ? [] : spec['policy-templates']).flatMap((one, n) =>
      templateFaults(one.objectDefinition, [...templateAt(n), 'objectDefinition']),
    ),
    ...ignoredBlocks(spec.rolloutStrategy, STRATEGY),
  ]);
  if (!data) return { type: 'policy', problems };
  const { disabled, dependencies, rolloutStrategy: strategy, 'policy-templates': templates } = data.spec;
  const needs = (list: typeof dependencies, at: Path): DeclaredPolicy['needs'] =>
    list.map(({ kind, name, namespace }, n) => ({
      kind,
      name,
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
