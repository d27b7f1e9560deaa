import type { z } from 'zod';
import { type JsonObject, textAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { ANNOTATION, annotated, manifestsOf, withValue } from '../../core/works/spec.ts';
import { check, problemAt } from '../kinds/check.ts';
import { policySchema, templateAt } from '../kinds/policy.ts';
import { policySetSchema } from '../kinds/policy-set.ts';
import { checkManifests } from '../workload/manifests.ts';
import { oversize, toRevision } from '../workload/revision.ts';
import { type Located, within } from '../yaml/documents.ts';

/** In this namespace, a cluster's policy controller evaluates templates that no hub Policy owns. */
const POLICY_NAMESPACE = 'open-cluster-management-policies';

/** Fills in a template as OCM's policy framework would. The framework never enforces an `informonly` template. */
function delivered(template: JsonObject, override: string | undefined): JsonObject {
  const informOnly = textAt(template, 'spec', 'remediationAction').toLowerCase() === 'informonly';
  const remediationAction = informOnly ? 'inform' : override?.toLowerCase();
  const placed = withValue(template, ['metadata', 'namespace'], POLICY_NAMESPACE);
  return remediationAction ? withValue(placed, ['spec', 'remediationAction'], remediationAction) : placed;
}

function specOf<Spec>(document: Located, schema: z.ZodType<{ spec: Spec }>): Spec {
  const { data } = check(document, schema);
  if (!data) throw new Error(`${document.file} changed while it was being read.`);
  return data.spec;
}

function templatesOf(policy: Located): Located[] {
  const { 'policy-templates': templates, remediationAction } = specOf(policy, policySchema);
  return templates.map(({ objectDefinition }, index) =>
    within(policy, [...templateAt(index), 'objectDefinition'], delivered(objectDefinition, remediationAction)),
  );
}

export function buildPolicyRevision(
  set: Located | undefined,
  policies: { name: string; dependsOn: string[]; document: Located }[],
  maxBytes: number,
): Revision | Problem[] {
  const setSuccessWhen = set && specOf(set, policySetSchema).successWhen;
  const sources = policies.map((policy) => ({ ...policy, templates: templatesOf(policy.document) }));
  const { manifests: remaining, problems } = checkManifests(sources.flatMap(({ templates }) => templates));
  if (problems.length > 0) return problems;
  const steps = sources.map(({ name, dependsOn, templates, document }) => {
    const evaluated = (setSuccessWhen ?? specOf(document, policySchema).successWhen) === 'Evaluated';
    const manifests = remaining
      .splice(0, templates.length)
      .map((template) => (evaluated ? annotated(template, ANNOTATION.successWhen, 'Evaluated') : template));
    return { name, dependsOn, spec: { workload: { manifests } } };
  });
  const revision = toRevision(steps);
  for (const { name, document } of sources) {
    const cause = oversize(manifestsOf(revision.content.parts.find((step) => step.name === name)?.spec), maxBytes);
    const fix = 'Split them over several policies.';
    if (cause) problems.push(problemAt(document, { path: ['spec', 'policy-templates'], cause, fix }));
  }
  return problems.length > 0 ? problems : revision;
}
