import { contentHash, type Json, type JsonObject, objectsAt, stringifyJson } from '../../core/base/json.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { embedsSecret, mapSecretValues } from '../../core/base/secrets.ts';
import { formatSequence } from '../../core/model/sequence.ts';
import type { Write } from '../../ports/hub.ts';
import { MARK, type WorkObject } from './marks.ts';
import { parseMutationMark } from './mutation-marks.ts';
import type { WorkRecord } from './record.ts';

/** The spec is serialised once for all the clusters that get the same one. */
export interface PreparedWork {
  work: WorkObject;
  specText: string;
  /** This hashes the spec that the revision has for the cluster. It is empty for an interim or releasing spec. */
  specHash: string;
  /** These annotations are written only together with the spec. */
  specMarks?: Record<string, string>;
  /** The work on the hub has another mutation than this one is to get, so an equal `specHash` proves nothing. */
  otherMutation?: boolean;
}

export interface Stamp extends Write {
  revision: string;
  commit: string;
  /** Every work that is written gets these annotations, unless it has its own value for one. */
  marks?: Record<string, string>;
}

export function prepare(work: WorkObject, specHash?: string): PreparedWork {
  const specText = stringifyJson(work.spec);
  return { work, specText, specHash: specHash ?? contentHash(specText) };
}

export function withAnnotation(prepared: PreparedWork, key: string, value: string): PreparedWork {
  const { work } = prepared;
  const annotations = { ...work.metadata.annotations, [key]: value };
  return { ...prepared, work: { ...work, metadata: { ...work.metadata, annotations } } };
}

function annotationsFor({ metadata }: WorkObject, stamp: Stamp, generation: number): Record<string, string> {
  return {
    ...stamp.marks,
    ...metadata.annotations,
    [MARK.revision]: stamp.revision,
    [MARK.sequence]: formatSequence(stamp.sequence),
    [MARK.commit]: stamp.commit,
    [MARK.generation]: String(generation),
  };
}

export function createBody({ work, specText, specHash, specMarks }: PreparedWork, stamp: Stamp): string {
  const created = work.metadata.annotations[MARK.step] && { [MARK.createdFor]: stamp.revision };
  const annotations = { ...annotationsFor(work, stamp, 1), ...created, ...specMarks, [MARK.spec]: specHash };
  const metadata = { ...work.metadata, namespace: stamp.cluster, annotations };
  return `{"apiVersion":"${work.apiVersion}","kind":"${work.kind}","metadata":${JSON.stringify(metadata)},"spec":${specText}}`;
}

type Operation = { op: 'test' | 'add' | 'remove'; path: string; value?: unknown };

/**
 * This clears the server's record of who wrote each field, which only a server-side apply needs. Keeping that record is
 * much of what each write and each status report costs the hub.
 */
const NO_FIELD_OWNERS: Operation = { op: 'add', path: '/metadata/managedFields', value: [{}] };

const pointer = (map: string, key: string): string =>
  `/metadata/${map}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** A patch tests these fields. The agent's status updates change none of them, and so cause no conflict. */
export function fenceOf(held: WorkRecord): Operation[] {
  const exact = held.fence !== undefined && held.hasLabels;
  return [
    { op: 'test', path: '/metadata/uid', value: held.uid },
    { op: 'test', path: '/metadata/generation', value: held.generation },
    exact
      ? { op: 'test', path: pointer('annotations', MARK.sequence), value: held.fence }
      : { op: 'test', path: '/metadata/resourceVersion', value: held.resourceVersion },
  ];
}

/** Takes off the labels and annotations of a mutation that is replaced. Each is set first, in case it is already gone. */
function withoutOldMutation({ metadata }: WorkObject, held: WorkRecord): Operation[] {
  const old = MARK.mutation in metadata.annotations ? parseMutationMark(held.mutation) : undefined;
  return (['labels', 'annotations'] as const).flatMap((map) =>
    (old?.[map] ?? [])
      .filter((key) => !Object.hasOwn(metadata[map], key))
      .flatMap((key): Operation[] => [
        { op: 'add', path: pointer(map, key), value: '' },
        { op: 'remove', path: pointer(map, key) },
      ]),
  );
}

/** The patch sets Rollwave's marks key by key, so that other people's labels and annotations stay. */
export function patchBody(
  { work, specText, specHash, specMarks }: PreparedWork,
  stamp: Stamp,
  held: WorkRecord,
  withSpec: boolean,
): string {
  const set = (map: string, exists: boolean, values: Record<string, string>): Operation[] =>
    exists
      ? Object.entries(values).map(([key, value]) => ({ op: 'add', path: pointer(map, key), value }))
      : [{ op: 'add', path: `/metadata/${map}`, value: values }];
  // Old marks are emptied, since removing a key that someone has just removed would fail the patch.
  const annotations = {
    ...(held.graph && { [MARK.steps]: '' }),
    ...(held.hooksFor && { [MARK.hooksFor]: '' }),
    ...(held.installing && { [MARK.installing]: '' }),
    ...(held.release && { [MARK.releasing]: '' }),
    ...annotationsFor(work, stamp, held.generation + (withSpec ? 1 : 0)),
    ...(withSpec && {
      ...Object.fromEntries(held.specMarks.map((key) => [key, ''])),
      ...specMarks,
      [MARK.spec]: specHash,
    }),
  };
  const marks = JSON.stringify([
    ...fenceOf(held),
    ...set('labels', held.hasLabels, work.metadata.labels),
    ...set('annotations', held.hasAnnotations, annotations),
    ...withoutOldMutation(work, held),
    ...(withSpec ? [NO_FIELD_OWNERS] : []),
  ]);
  return withSpec ? `${marks.slice(0, -1)},{"op":"add","path":"/spec","value":${specText}}]` : marks;
}

/** This patch renames a work's revision, and leaves all that describes its spec as it is. */
export function markingBody(
  { revision, sequence, commit, marks }: Stamp,
  held: WorkRecord,
  inputs: string | undefined,
): string {
  const annotations = {
    ...marks,
    [MARK.revision]: revision,
    [MARK.sequence]: formatSequence(sequence),
    [MARK.commit]: commit,
    ...((inputs || held.inputs) && { [MARK.inputs]: inputs ?? '' }),
  };
  return JSON.stringify([
    ...fenceOf(held),
    { op: 'add', path: pointer('labels', MARK.revision), value: revision },
    ...Object.entries(annotations).map(([key, value]) => ({ op: 'add', path: pointer('annotations', key), value })),
  ]);
}

/** Lists the ways in which a message may quote a value. In a string that embeds a Secret, any word may be one. */
function spellings(value: Json | undefined): string[] {
  if (typeof value === 'object') return Object.values(value ?? {}).flatMap(spellings);
  const text = String(value);
  const words = embedsSecret(text) ? text.split(/[\s"',]+/).filter((word) => word.length > 5) : [];
  const forms = [text, Buffer.from(text, 'base64').toString()];
  return [...words, ...forms, ...forms.map((form) => JSON.stringify(form).slice(1, -1))];
}

/** An admission webhook may quote whatever it dislikes. Values are hidden before the cut, which could halve one. */
export function safeReason(reason: string, work?: WorkObject): string {
  const values: string[] = [];
  mapSecretValues(work?.spec ?? null, (value, path) => {
    // Most annotations are ordinary words, and hiding those wherever they occur would garble the message.
    const isAnnotation = path.at(-3) === 'metadata' && path.at(-2) === 'annotations';
    if (!isAnnotation || embedsSecret(value)) values.push(...spellings(value));
    return value;
  });
  const longestFirst = values.filter(({ length }) => length > 2).sort((a, b) => b.length - a.length);
  return longestFirst.reduce((text, value) => text.replaceAll(value, '[hidden]'), reason).slice(0, LIMITS.reasonChars);
}

/** A hub before OCM 1.2 refuses a work that has `feedbackScrapeType`, which only makes the agent report sooner. */
export const refusesScrapeType = (answer: string): boolean =>
  /unknown field \\?"[^"]*\.feedbackScrapeType/.test(answer);

export function withoutScrapeType(spec: JsonObject): JsonObject {
  const manifestConfigs = objectsAt(spec, 'manifestConfigs').map(({ feedbackScrapeType, ...config }) => config);
  return manifestConfigs.length > 0 ? { ...spec, manifestConfigs } : spec;
}
