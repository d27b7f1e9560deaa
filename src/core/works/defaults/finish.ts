import { contentHash, type JsonObject, parseJson, stringifyJson, textAt, valueAt } from '../../base/json.ts';
import { groupKind, identifyAll, identifyManifest } from '../manifest.ts';
import {
  ANNOTATION,
  annotated,
  annotationOf,
  isApply,
  keysAt,
  manifestsOf,
  strategyOf,
  withoutValue,
  withValue,
} from '../spec.ts';
import { withoutFilledIn, withPlainData } from './filled-in.ts';

export function withHash(manifest: JsonObject): JsonObject {
  const hash = contentHash(annotated(manifest, ANNOTATION.hash, '')).slice(0, 12);
  return hash === annotationOf(manifest, ANNOTATION.hash) ? manifest : annotated(manifest, ANNOTATION.hash, hash);
}

/** A value that is no number stays where it is, for the cluster to refuse. */
function movedToAnnotation(manifest: JsonObject, field: string, key: string): JsonObject {
  const value = valueAt(manifest, 'spec', field);
  if (typeof value !== 'number' && value !== null) return manifest;
  const without = withoutValue(manifest, ['spec', field]);
  return value === null ? without : annotated(without, key, String(value));
}

/** Kubernetes would delete the Job, perhaps before anyone saw it complete, and the agent would then run it again. */
export function withoutTtl(manifest: JsonObject): JsonObject {
  const isJob = groupKind(identifyManifest(manifest)) === 'batch/Job';
  return isJob ? movedToAnnotation(manifest, 'ttlSecondsAfterFinished', ANNOTATION.ttl) : manifest;
}

/** Puts the manifest in the form in which a forced apply removes what left Git, and nothing else. */
export function forApply(manifest: JsonObject, among: readonly JsonObject[]): JsonObject {
  const own = withoutFilledIn(withPlainData(manifest), among);
  return annotationOf(own, ANNOTATION.replicas) ? movedToAnnotation(own, 'replicas', ANNOTATION.replicas) : own;
}

/** Decodes the Secrets' `stringData` again, because a plugin expects to find it as text. */
export function withSecretText(spec: JsonObject): JsonObject {
  const manifests = manifestsOf(spec).map((manifest) => {
    const keys = annotationOf(manifest, ANNOTATION.textKeys).split(',');
    const held = keysAt(manifest, 'data').filter((key) => keys.includes(key));
    return held.reduce((secret, key) => {
      const bytes = Buffer.from(textAt(secret, 'data', key), 'base64');
      // An override may have given the key bytes that are no text.
      if (!Buffer.from(bytes.toString()).equals(bytes)) return secret;
      return withValue(withoutValue(secret, ['data', key]), ['stringData', key], bytes.toString());
    }, manifest);
  });
  return { ...spec, workload: { manifests } };
}

/**
 * Brings the manifests that a cluster's overrides or variables have changed back into the form that the builder
 * gave the others. `built` is the spec before those changes.
 */
export function finishForCluster(built: JsonObject, changed: JsonObject, among: readonly JsonObject[]): JsonObject {
  const before = new Map(identifyAll(manifestsOf(built), among).map(({ key, manifest }) => [key, manifest]));
  const hashes = new Map<string, string>();
  const given = identifyAll(manifestsOf(changed), among);
  const manifests = given.map(({ manifest, id, key }) => {
    if (!before.has(key) || (manifest === before.get(key) && !manifest.stringData)) return manifest;
    const marked = [ANNOTATION.replicas, ANNOTATION.ttl].reduce((result, mark) => {
      const value = annotationOf(before.get(key), mark);
      return value ? annotated(result, mark, value) : result;
    }, manifest);
    const own = withoutTtl(isApply(strategyOf(changed, id)) ? forApply(marked, among) : marked);
    const old = annotationOf(before.get(key), ANNOTATION.hash);
    if (!old) return own;
    const finished = withHash(own);
    hashes.set(`'${old}'`, `'${annotationOf(finished, ANNOTATION.hash)}'`);
    return finished;
  });
  if (manifests.every((manifest, ordinal) => manifest === given[ordinal]?.manifest)) return changed;
  const configs = stringifyJson(changed.manifestConfigs).replace(/'[0-9a-f]{12}'/g, (old) => hashes.get(old) ?? old);
  return { ...changed, workload: { manifests }, manifestConfigs: parseJson(configs) ?? undefined };
}
