import { type Json, type JsonObject, textAt, valueAt } from '../../core/base/json.ts';
import { clip } from '../../core/base/prose.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';
import type { Fault } from '../kinds/fault.ts';
import { FAULTS_PER_MANIFEST, textsIn } from '../workload/per-cluster.ts';
import type { Path } from '../yaml/to-json.ts';

const OPENING = '{{hub';
/** A label is a field of the map, or is read with `index` where its key has dots or a slash. */
const LABEL = /\.ManagedClusterLabels\.(\w+)|index \.ManagedClusterLabels "([\w./-]+)"/g;
const ONE_VARIABLE = /^\(?"\$\{([^}]+)\}"\)?(?: \| default "([^"}$]*)")?$/;

function expressionsIn(text: string): string[] {
  const opened = text.split(OPENING).slice(1);
  return opened.map((rest) => (rest.split('hub}}')[0] ?? '').replace(/^-|-$/g, '').replace(/\s+/g, ' ').trim());
}

/** Rewrites an expression that reads only the cluster's name and labels. Variables are filled in before it runs. */
function withVariables(expression: string): string | undefined {
  const rewritten = expression
    .replace(LABEL, (_, field?: string, key?: string) => `"\${cluster.labels.${field ?? key}}"`)
    .replaceAll('.ManagedClusterName', () => `"\${cluster.name}"`);
  if (rewritten === expression || /\.(ManagedCluster|PolicyMetadata)/.test(rewritten)) return undefined;
  const [, variable, fallback] = ONE_VARIABLE.exec(rewritten) ?? [];
  return variable ? `\${${variable}${fallback === undefined ? '' : `:-${fallback}`}}` : `{{ ${rewritten} }}`;
}

function overrideFor(template: JsonObject): string {
  const target = `{ kind: ${textAt(template, 'kind')}, name: ${textAt(template, 'metadata', 'name')} }`;
  const field = ['object-templates', 'object-templates-raw'].find((one) => valueAt(template, 'spec', one));
  const patch = `{ spec: { ${field ?? 'subscription'}: … } }`;
  return `overrides: [{ clusterSelector: { matchLabels: { region: europe } }, patches: [{ target: ${target}, patch: ${patch} }] }]`;
}

function equivalent(expression: string, template: JsonObject, owner: string): string | undefined {
  if (/\b(fromSecret|copySecretData|protect)\b|\blookup "v1" "Secret"/.test(expression))
    return 'Keep the value out of Git: deliver it to each cluster as an ExternalSecret or a SealedSecret, and read it there with {{ fromSecret "NAMESPACE" "NAME" "KEY" }}.';
  if (/\b(fromConfigMap|copyConfigMapData|lookup)\b/.test(expression))
    return `Write the usual value here. For clusters that differ, add to the ${owner}'s spec: ${overrideFor(template)}`;
  const variables = withVariables(expression);
  return variables && `Write ${variables} in its place, and add "substitute: true" to the ${owner}'s spec.`;
}

/**
 * Finds the hub templates in `value`, which is `template` or a patch for it, and gives one fault for each different fix.
 * `owner` is the kind of the document that takes `substitute` and `overrides`.
 */
export function hubTemplateFaults(value: Json, at: Path, template: JsonObject, owner: string): Fault[] {
  if (textAt(template, 'metadata', 'annotations', `${POLICY_GROUP}/disable-templates`) === 'true') return [];
  const found = [...textsIn(value, at)].flatMap(({ text, path }) =>
    expressionsIn(text).map((expression) => ({
      path,
      cause: `The policy uses the hub template {{hub ${clip(expression, 120)} hub}}, which only OCM's propagator resolves.`,
      fix: equivalent(expression, template, owner),
    })),
  );
  const byFix = new Map<string, Fault>();
  for (const { path, cause, fix } of found) if (fix && !byFix.has(fix)) byFix.set(fix, { path, cause, fix });
  // Expressions such as `end` only continue another, so they are reported only when nothing else is.
  const fix = `Write the value out, or use a managed cluster template, {{ … }}. For values that differ, the ${owner} takes "substitute" and "overrides".`;
  const faults = byFix.size > 0 ? [...byFix.values()] : found.slice(0, 1).map((one) => ({ ...one, fix }));
  return faults.slice(0, FAULTS_PER_MANIFEST);
}
