import { contentHash, isJsonObject, type Json, type JsonObject, valueAt } from '../../core/base/json.ts';
import type { Mutation } from '../../core/model/mutation.ts';
import { withSecretText } from '../../core/works/defaults/finish.ts';
import { withDefaultsAfterMutation } from '../../core/works/mutation/defaults.ts';
import { faultInSpec } from '../../core/works/mutation/faults.ts';
import { isAsSent } from '../../core/works/mutation/settings.ts';
import type { HubObject } from '../kube/objects.ts';
import { MARK } from './marks.ts';
import { type MutationMark, parseMutationMark } from './mutation-marks.ts';
import { type PreparedWork, prepare } from './requests.ts';
import { patchBetween, withPatch } from './spec-patch.ts';

/** One step's work as its revision has it for a cluster, before any mutation. */
export interface Original extends PreparedWork {
  step: string;
}

export function unmutated({ step, specHash }: Original): Mutation {
  return { step, specHash, patch: [], labels: {}, annotations: {} };
}

function foreignMarks(marks: Json | undefined, only?: readonly string[]): Record<string, string> {
  const entries = Object.entries(isJsonObject(marks) ? marks : {});
  return Object.fromEntries(
    entries.flatMap(([key, value]) =>
      typeof value === 'string' && !key.startsWith('rollwave.dev/') && (only?.includes(key) ?? true)
        ? [[key, value]]
        : [],
    ),
  );
}

/** With `owned`, only the labels and annotations that it lists are the plugin's. */
function changesTo(original: Original, work: JsonObject, owned?: MutationMark): Mutation {
  const marks = (map: 'labels' | 'annotations'): Record<string, string> =>
    foreignMarks(valueAt(work, 'metadata', map), owned && (owned[map] ?? []));
  const patch = patchBetween(original.work.spec, work.spec as JsonObject);
  return { ...unmutated(original), patch, labels: marks('labels'), annotations: marks('annotations') };
}

/** A plugin gets a copy of the work, because other clusters share the original. */
export function forPlugin({ work }: Original, cluster: string): JsonObject {
  const metadata = { ...work.metadata, namespace: cluster };
  return structuredClone({ ...work, metadata, spec: withSecretText(work.spec) });
}

interface Answer {
  plugin: string;
  work: JsonObject;
  safeDefaults: boolean;
  /** These are the manifests of the cluster's other works. */
  others: readonly JsonObject[];
}

/** Throws if the plugin's work is invalid. */
export function mutationFromPlugin(original: Original, { plugin, work, safeDefaults, others }: Answer): Mutation {
  const fault = faultInSpec(work.spec, others);
  const { name } = original.work.metadata;
  if (fault)
    throw new Error(`Plugin ${plugin} returned an invalid ManifestWork ${name}: ${fault}. Correct the plugin.`);
  const returned = work.spec as JsonObject;
  const spec = safeDefaults ? withDefaultsAfterMutation(original.work.spec, returned, others) : returned;
  const changes = changesTo(original, { ...work, spec });
  const keysOf = (marks: object): string[] | undefined =>
    Object.keys(marks).length > 0 ? Object.keys(marks) : undefined;
  const owned = { labels: keysOf(changes.labels), annotations: keysOf(changes.annotations) };
  const mark: MutationMark = { plugin, id: contentHash(changes), ...owned };
  return { ...changes, mark: JSON.stringify(mark) };
}

/** `plugin` is the one that the rollout names, which is the best guess for a work that does not say who mutated it. */
export function mutationFromHub(original: Original, object: HubObject, plugin: string | undefined): Mutation {
  const work = object as JsonObject;
  const mark = object.metadata.annotations?.[MARK.mutation];
  const owned = parseMutationMark(mark);
  const changes = changesTo(original, work, owned);
  if (owned) return { ...changes, mark };
  const isLabelled = plugin !== undefined && Object.keys({ ...changes.labels, ...changes.annotations }).length > 0;
  if (!isLabelled && isAsSent(work.spec as JsonObject, original.work.spec)) return unmutated(original);
  // The mark claims no label or annotation, since people may have added some of them.
  return { ...changes, mark: JSON.stringify({ plugin: plugin ?? '', id: contentHash(changes) }) };
}

export function withMutation(prepared: PreparedWork, mutation: Mutation, marks: Record<string, string>): PreparedWork {
  const { work, specHash } = prepared;
  const metadata = {
    ...work.metadata,
    labels: { ...mutation.labels, ...work.metadata.labels },
    annotations: { ...mutation.annotations, ...work.metadata.annotations, ...marks },
  };
  if (mutation.patch.length === 0) return { ...prepared, work: { ...work, metadata } };
  return prepare({ ...work, metadata, spec: withPatch(work.spec, mutation.patch) }, specHash);
}
