import { mentionsCluster, variableProblems } from '../../core/base/cluster-variables.ts';
import { isJsonObject, type Json, type JsonObject, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Override } from '../../core/model/revision.ts';
import type { Patch } from '../../core/works/cluster-render.ts';
import { isPatchTarget } from '../../core/works/cluster-render.ts';
import { describeManifest, identifyManifest } from '../../core/works/manifest.ts';
import { problemsOf } from '../kinds/check.ts';
import type { Fault } from '../kinds/fault.ts';
import { templateSchemaOf } from '../kinds/policy-template.ts';
import { closest, quote } from '../suggest.ts';
import type { Located } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';

/** These fields cannot vary, because health and orphaning rules name an object in the same way on every cluster. */
const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];
export const FAULTS_PER_MANIFEST = 20;

export function* textsIn(
  value: Json | undefined,
  path: Path = [],
): Generator<{ text: string; path: Path; key?: true }> {
  if (typeof value === 'string') yield { text: value, path };
  else if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* textsIn(item, [...path, index]);
  else if (isJsonObject(value)) {
    for (const [name, inner] of Object.entries(value)) {
      yield { text: name, path: [...path, name], key: true };
      yield* textsIn(inner, [...path, name]);
    }
  }
}

function variableFaults(object: Json): Fault[] {
  const faults = [...textsIn(object)].flatMap(({ text, path, key }): Fault[] => {
    if (!mentionsCluster(text)) return [];
    const identity = IDENTITY.find((field) => field.join() === path.join())?.join('.');
    if (key || identity) {
      const cause = `A variable cannot stand in ${key ? 'a key' : `a manifest's ${identity}`}.`;
      return [{ path, cause, fix: 'Keep it the same on every cluster, and put variables in other string values.' }];
    }
    return variableProblems(text).map((fix) => ({ path, cause: 'A variable in this value is malformed.', fix }));
  });
  return faults.slice(0, FAULTS_PER_MANIFEST);
}

export function patchesOf(overrides: Override[]): (Patch & { override: Override; at: Path })[] {
  return overrides.flatMap((override, index) =>
    override.patches.map((patch, n) => ({ ...patch, override, at: ['spec', 'overrides', index, 'patches', n] })),
  );
}

/** Without a word from the author, nothing tells a forgotten `substitute: true` from text that is meant as it is. */
function unsubstitutedFaults(object: Json): Fault[] {
  const found = [...textsIn(object)].find(({ text }) => mentionsCluster(text));
  const cause = 'This looks like a cluster variable, but the rollout does not set "substitute".';
  const fix = `Add "substitute: true" to the rollout's spec to fill it in, or "substitute: false" to deliver the text as it is.`;
  return found ? [{ path: found.path, cause, fix }] : [];
}

export function substitutionProblems(
  rollout: Located,
  { substitute, overrides }: { substitute?: boolean; overrides: Override[] },
  manifests: Located[],
): Problem[] {
  if (substitute === false) return [];
  const faultsIn = substitute ? variableFaults : unsubstitutedFaults;
  const inPatches = patchesOf(overrides).flatMap(({ patch, at }) =>
    faultsIn(patch).map((fault) => ({ ...fault, path: [...at, 'patch', ...fault.path] })),
  );
  return [...manifests.flatMap((one) => problemsOf(one, faultsIn(one.value))), ...problemsOf(rollout, inPatches)];
}

function changedIdentity(patch: JsonObject, manifest: JsonObject): string[] | undefined {
  if (patch.metadata !== undefined && !isJsonObject(patch.metadata)) return ['metadata'];
  return IDENTITY.find((field) => ![undefined, valueAt(manifest, ...field)].includes(valueAt(patch, ...field)));
}

export function overrideFaults(overrides: Override[], manifests: JsonObject[]): Fault[] {
  return patchesOf(overrides).flatMap(({ target, patch, at }): Fault[] => {
    const matched = manifests.filter((manifest) => isPatchTarget(target, manifest));
    if (matched.length === 0) {
      const wanted = describeManifest({ namespace: '', ...target });
      const others = manifests
        .map((manifest) => identifyManifest(manifest))
        .map((id) => describeManifest(target.namespace ? id : { ...id, namespace: '' }));
      const near = closest(
        wanted,
        others.filter((other) => other !== wanted),
      );
      const check = manifests.every(templateSchemaOf)
        ? 'Name a template of this rollout by its own kind and name, such as a ConfigurationPolicy. A patch cannot name a Policy, or an object inside a template.'
        : "Check the target's group, kind, namespace and name, or remove the patch.";
      const fix = near ? `Did you mean ${near}?` : check;
      return [{ path: [...at, 'target'], cause: `The patch's target, ${quote(wanted)}, matches no manifest.`, fix }];
    }
    const field = matched.map((manifest) => changedIdentity(patch, manifest)).find(Boolean);
    const cause = `A patch cannot change a manifest's ${field?.join('.')}.`;
    const fix = 'Remove it from the patch. For other objects on some clusters, use another rollout.';
    return field ? [{ path: [...at, 'patch', ...field], cause, fix }] : [];
  });
}
