import { isJsonObject, type JsonObject, textAt, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import {
  describeManifest,
  groupKind,
  groupOf,
  identifyManifest,
  manifestKey,
  scopeOf,
} from '../../core/works/manifest.ts';
import { withoutServerFields } from '../../core/works/server-fields.ts';
import { withoutValue, withValue } from '../../core/works/spec.ts';
import { problemAt } from '../kinds/check.ts';
import type { Fault } from '../kinds/fault.ts';
import { namespaceName, objectName } from '../kinds/fields.ts';
import { GENERATOR_NOT_RUN, isPolicyGenerator } from '../kinds/policy-generator.ts';
import { quote } from '../suggest.ts';
import { type Located, NAME_AS_SOURCE } from '../yaml/documents.ts';
import { PROBLEMS_PER_ROLLOUT } from './first-problems.ts';
import { hookFault, runnable } from './hooks.ts';
import { sopsFault } from './sops.ts';

// No message here shows a value: any manifest may be a Secret.

const notText = (path: string[], what: string): Fault => ({
  path,
  cause: `${what} is not text.`,
  fix: 'Put it in quotes.',
});

function missingIdentity(manifest: JsonObject, otherwise: string): Fault | undefined {
  const path = [['apiVersion'], ['kind'], ['metadata', 'name']].find((field) => textAt(manifest, ...field) === '');
  if (!path) return undefined;
  if ((valueAt(manifest, ...path) ?? '') !== '') return notText(path, `The manifest's ${path.join('.')}`);
  const generated = path.length > 1 && textAt(manifest, 'metadata', 'generateName') !== '';
  const fix = generated ? 'Give it a name: a ManifestWork cannot use generateName.' : `Add it, or ${otherwise}.`;
  return { path, cause: `The manifest has no ${path.join('.')}.`, fix };
}

function malformedMetadata({ metadata }: JsonObject): Fault | undefined {
  if (typeof (valueAt(metadata, 'namespace') ?? '') !== 'string')
    return notText(['metadata', 'namespace'], "The manifest's namespace");
  for (const field of ['labels', 'annotations']) {
    const [path, entries] = [['metadata', field], valueAt(metadata, field) ?? {}];
    if (!isJsonObject(entries))
      return { path, cause: `metadata.${field} is not a mapping.`, fix: 'Write one "key: value" a line.' };
    const key = Object.keys(entries).find((name) => typeof (entries[name] ?? '') !== 'string');
    if (key !== undefined) return notText([...path, key], `The value of ${quote(key)} in metadata.${field}`);
  }
  return undefined;
}

function invalidName(manifest: JsonObject): Fault | undefined {
  const id = identifyManifest(manifest);
  // Roles may be named almost anything, and so may a kind that is not known here.
  const strict = scopeOf(id) === 'Namespaced' && id.group !== 'rbac.authorization.k8s.io';
  const names = groupKind(id) === '/Namespace' ? namespaceName : strict ? objectName : undefined;
  const nameError = names?.safeParse(id.name).error;
  const error = nameError ?? (id.namespace === '' ? undefined : namespaceName.safeParse(id.namespace).error);
  const [field, fix] = [nameError ? 'name' : 'namespace', error?.issues[0]?.message];
  const cause = `No cluster would accept the manifest's ${field}.`;
  return fix ? { path: ['metadata', field], cause, fix } : undefined;
}

function manifestFault({ value, origin }: Located): Fault | undefined {
  const otherwise = origin ? 'check the values that it is rendered with' : 'keep this file out of "manifests"';
  if (!isJsonObject(value)) {
    const fix = `Give each object its own document, or ${otherwise}.`;
    return { path: [], cause: 'The document is not a Kubernetes object.', fix };
  }
  if (groupOf(textAt(value, 'apiVersion')) === 'kustomize.config.k8s.io')
    return { path: [], cause: 'This is Kustomize source, not a manifest.', fix: NAME_AS_SOURCE };
  if (isPolicyGenerator(value)) return { path: [], ...GENERATOR_NOT_RUN };
  const named = runnable(value);
  return (
    sopsFault(value) ??
    missingIdentity(named, otherwise) ??
    malformedMetadata(value) ??
    hookFault(value) ??
    invalidName(named)
  );
}

/** Gives the manifests of one rollout in the order of `documents`. If there is a problem, some may be missing. */
export function checkManifests(
  documents: Located[],
  targetNamespace: string | undefined,
  mayRepeat: (first: Located, again: Located) => boolean,
): { manifests: JsonObject[]; problems: Problem[] } {
  const definitions = documents
    .map(({ value }) => value)
    .filter(isJsonObject)
    .filter(({ kind }) => kind === 'CustomResourceDefinition');
  const seen = new Map<string, Located>();
  const manifests: JsonObject[] = [];
  const problems: Problem[] = [];
  for (const document of documents) {
    if (problems.length > PROBLEMS_PER_ROLLOUT) break;
    const fault = manifestFault(document);
    if (fault) problems.push(problemAt(document, fault));
    if (fault || !isJsonObject(document.value)) continue;
    let manifest = runnable(withoutServerFields(document.value));
    const written = identifyManifest(manifest, definitions);
    const scope = scopeOf(written, definitions);
    // The agent would put the namespace into its request's path, and the cluster would answer 404.
    if (scope === 'Cluster') manifest = withoutValue(manifest, ['metadata', 'namespace']);
    else if (written.namespace === '' && targetNamespace)
      manifest = withValue(manifest, ['metadata', 'namespace'], targetNamespace);
    const id = identifyManifest(manifest, definitions);
    const first = seen.get(manifestKey(id));
    if (id.namespace === '' && scope === 'Namespaced') {
      const cause = `${describeManifest(id)} has no namespace, so no cluster would apply it.`;
      const fix = 'Add metadata.namespace, or set spec.targetNamespace in the rollout.';
      problems.push(problemAt(document, { path: ['metadata'], cause, fix }));
    } else if (first && !mayRepeat(first, document)) {
      const elsewhere = first.origin ? `also in what ${first.file} renders` : `also in ${first.file}:${first.line}`;
      const where = first === document ? 'in two steps, which both name this file' : elsewhere;
      const cause = `${describeManifest(id)} is ${where}.`;
      const fix = `Keep one of the two.${first.origin && document.origin ? ' Two releases of one chart need different releaseNames.' : ''}`;
      problems.push(problemAt(document, { path: [], cause, fix }));
    }
    seen.set(manifestKey(id), first ?? document);
    manifests.push(manifest);
  }
  return { manifests, problems };
}
