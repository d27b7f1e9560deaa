import { isJsonObject, type Json, type JsonObject, objectsAt, textAt, valueAt } from '../base/json.ts';
import { configsFor, type ManifestId } from './manifest.ts';

/** The keys of the annotations that Rollwave puts on a manifest. */
export const ANNOTATION = {
  /** Tells the object that this manifest makes from an earlier one. */
  hash: 'rollwave.dev/hash',
  /** On a workload that has an autoscaler: the count that it is created with. */
  replicas: 'rollwave.dev/initial-replicas',
  /** On a Job: the `ttlSecondsAfterFinished` that it gets once it has been seen to complete. */
  ttl: 'rollwave.dev/ttl-after-finished',
  /** On a Secret: the keys that Git has under `stringData`. */
  textKeys: 'rollwave.dev/text-keys',
  /** On a manifest that the agent only reads, with the reason: `completed` or `leaving`. It reaches no cluster. */
  unjudged: 'rollwave.dev/unjudged',
} as const;

/** Forced, or a field that someone has edited by hand would be a conflict for ever. */
export const APPLY: JsonObject = { type: 'ServerSideApply', serverSideApply: { force: true } };

export type Identity = Omit<ManifestId, 'kind'>;

export const manifestsOf = (spec: Json | undefined): JsonObject[] => objectsAt(spec, 'workload', 'manifests');

export const allManifests = (works: readonly { spec: JsonObject }[]): JsonObject[] =>
  works.flatMap(({ spec }) => manifestsOf(spec));

export const annotationOf = (manifest: Json | undefined, key: string): string =>
  textAt(manifest, 'metadata', 'annotations', key);

/** A copy with this value at the path. */
export function withValue(object: Json | undefined, [key, ...rest]: readonly string[], value: Json): JsonObject {
  const base = isJsonObject(object) ? object : {};
  if (key === undefined) return base;
  return { ...base, [key]: rest.length === 0 ? value : withValue(base[key], rest, value) };
}

/** A copy without the field, or the object itself if it has none. */
export function withoutValue(object: JsonObject, [key = '', ...rest]: readonly string[]): JsonObject {
  const { [key]: inner, ...others } = object;
  if (inner === undefined) return object;
  if (rest.length === 0) return others;
  const kept = isJsonObject(inner) ? withoutValue(inner, rest) : inner;
  return kept === inner ? object : { ...object, [key]: kept };
}

export const annotated = (manifest: JsonObject, key: string, value: string): JsonObject =>
  withValue(manifest, ['metadata', 'annotations', key], value);

export function keysAt(value: Json | undefined, ...path: string[]): string[] {
  const found = valueAt(value, ...path);
  return isJsonObject(found) ? Object.keys(found) : [];
}

export function identifierOf({ group, resource, namespace, name }: Identity): JsonObject {
  return { group, resource, ...(namespace ? { namespace } : {}), name };
}

/** Whether a `resourceIdentifier` or an orphaning rule names this object, without the help of a wildcard. */
export const namesExactly = (identifier: Json | undefined, id: Identity): boolean =>
  (['group', 'resource', 'namespace', 'name'] as const).every((key) => textAt(identifier, key) === id[key]);

/** Undefined where no entry sets one, and the agent makes a plain update. */
export function strategyOf(spec: JsonObject, id: Identity): JsonObject | undefined {
  return objectsAt(configsFor(spec, id).map(({ updateStrategy }) => updateStrategy ?? null))[0];
}

export const strategyType = (strategy: JsonObject | undefined): string => textAt(strategy, 'type') || 'Update';

/** Whether the agent applies the object as Rollwave's default has it: on the server, forced, under its usual name. */
export function isApply(strategy: JsonObject | undefined): boolean {
  const manager = textAt(strategy, 'serverSideApply', 'fieldManager') || 'work-agent';
  const forced = valueAt(strategy, 'serverSideApply', 'force') === true;
  return strategyType(strategy) === 'ServerSideApply' && forced && manager === 'work-agent';
}

/** The manifest as it is compared and shown: without the builder's hash, or the empty maps that the hub drops. */
export function withoutHash(manifest: JsonObject): JsonObject {
  return ['labels', 'annotations'].reduce(
    (result, map) => (keysAt(result, 'metadata', map).length > 0 ? result : withoutValue(result, ['metadata', map])),
    withoutValue(manifest, ['metadata', 'annotations', ANNOTATION.hash]),
  );
}
