import { type ClusterValues, fillVariables, mentionsCluster } from '../base/cluster-variables.ts';
import { isJsonObject, type Json, type JsonObject, mapValues } from '../base/json.ts';
import { matchesSelector } from '../base/selector.ts';
import type { Override, WorkStep, WorksContent } from '../model/revision.ts';
import { finishForCluster } from './defaults/finish.ts';
import { ORPHANING_RULES } from './defaults/orphaning.ts';
import { type ClusterSteps, withHookNames } from './hooks/naming.ts';
import { describeManifest, identifyManifest } from './manifest.ts';
import { applyPatch } from './patches/merge.ts';
import { allManifests, manifestsOf } from './spec.ts';
import { variantFor } from './variants.ts';

export type Rendered = { spec: JsonObject } | { problem: string };

export type Patch = Override['patches'][number];

/** A group or namespace that the target leaves out matches any. */
export function isPatchTarget(target: Patch['target'], manifest: JsonObject): boolean {
  const { group, kind, name, namespace } = identifyManifest(manifest);
  return (
    target.kind === kind &&
    target.name === name &&
    (target.group ?? group) === group &&
    (target.namespace ?? namespace) === namespace
  );
}

export function patchesFor(overrides: readonly Override[], manifest: JsonObject): Patch[] {
  return overrides.flatMap(({ patches }) => patches.filter(({ target }) => isPatchTarget(target, manifest)));
}

function patched(manifest: JsonObject, patches: readonly Patch[]): JsonObject {
  return patches.reduce((result, { patch }) => applyPatch(result, patch).merged, manifest);
}

/** Gives the manifest as each override alone changes it, and as all of them together do. */
export function variantsOf(overrides: readonly Override[], manifest: JsonObject): JsonObject[] {
  const alone = overrides.map((override) => patchesFor([override], manifest)).filter(({ length }) => length > 0);
  return (alone.length > 1 ? [...alone, alone.flat()] : alone).map((patches) => patched(manifest, patches));
}

/** `*` stands for every item of a list. */
function mapAt(value: Json, [first, ...rest]: readonly string[], change: (found: Json) => Json): Json {
  if (first === undefined) return change(value);
  return mapValues(value, (inner, key) => (first === '*' || first === key ? mapAt(inner, rest, change) : inner));
}

function fillStrings(value: Json, cluster: ClusterValues, onMissing: (variables: string[]) => void): Json {
  if (typeof value !== 'string') return mapValues(value, (inner) => fillStrings(inner, cluster, onMissing));
  if (!mentionsCluster(value)) return value;
  const filled = fillVariables(value, cluster);
  if ('text' in filled) return filled.text;
  onMissing(filled.missing);
  return value;
}

function missingValue(cluster: string, variable: string, resource: string): string {
  const source = variable.startsWith('cluster.claims.') ? 'ClusterClaim to the cluster' : 'label to its ManagedCluster';
  return `Cluster ${cluster} has no value for \${${variable}}, which ${resource} uses. Add the ${source}, or give a default: \${${variable}:-text}.`;
}

const MANIFESTS = ['workload', 'manifests', '*'];
/** These fields name manifests. If they kept their variables, a health or orphaning rule would match nothing. */
const REFERENCES = [['manifestConfigs', '*', 'resourceIdentifier'], ORPHANING_RULES];

/** Applies overrides and then variables. The result is `step.spec` itself when neither changes anything. */
export function renderForCluster(content: WorksContent, step: WorkStep, cluster: ClusterValues): Rendered {
  if (!content.overrides?.length && !content.substitute) return { spec: step.spec };
  const met = (content.overrides ?? []).filter(({ clusterSelector }) =>
    matchesSelector(clusterSelector, cluster.labels),
  );

  let problem: string | undefined;
  const render = (manifest: Json): Json => {
    if (!isJsonObject(manifest)) return manifest;
    const own = patched(manifest, patchesFor(met, manifest));
    if (!content.substitute) return own;
    return fillStrings(own, cluster, ([variable = '']) => {
      const id = identifyManifest(manifest, manifestsOf(step.spec));
      problem ??= missingValue(cluster.name, variable, describeManifest(id));
    });
  };
  const spec = (content.substitute ? REFERENCES : []).reduce(
    (result, path) => mapAt(result, path, (reference) => fillStrings(reference, cluster, () => {})),
    mapAt(step.spec, MANIFESTS, render),
  ) as JsonObject;
  if (problem !== undefined) return { problem };
  const among = allManifests(content.parts);
  return { spec: content.safeDefaults ? finishForCluster(step.spec, spec, among) : spec };
}

/** Gives all the works of a cluster, so that a value which a late step lacks is refused before the first is written. */
export function stepsForCluster(content: WorksContent, cluster: ClusterValues): ClusterSteps | { problem: string } {
  const own = variantFor(content, cluster.labels);
  const steps: WorkStep[] = [];
  for (const step of own.parts) {
    const rendered = renderForCluster(own, step, cluster);
    if ('problem' in rendered) return rendered;
    steps.push({ ...step, spec: rendered.spec });
  }
  return withHookNames(steps);
}
