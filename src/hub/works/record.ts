import { z } from 'zod';
import { type JsonObject, parseJson } from '../../core/base/json.ts';
import type { Health } from '../../core/model/observation.ts';
import { parseSequence } from '../../core/model/sequence.ts';
import { type RolloutKey, type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import { rulesOf } from '../../core/waves/strategy.ts';
import { releaseOf } from '../../core/works/handover.ts';
import type { PartGraph, PartMarks, PartState } from '../../core/works/steps.ts';
import { leftoversOf } from '../../core/works/transition/leftovers.ts';
import { type HeldWork, PHASE_ORDER, type Phase, parseMemory } from '../../core/works/transition/memory.ts';
import { progressOf } from '../../core/works/transition/progress.ts';
import type { Clock } from '../../ports/system.ts';
import type { HubObject, Metadata } from '../kube/objects.ts';
import { MARK, rolloutLabel, SPEC_MARKS, workName } from './marks.ts';

/** A record keeps only what the engine sees of a work, and what the next write must test. */
export interface WorkRecord extends PartState {
  uid: string;
  resourceVersion: string;
  generation: number;
  specHash: string | undefined;
  /** This is the raw sequence annotation, which may be missing or garbled. */
  fence: string | undefined;
  hasLabels: boolean;
  hasAnnotations: boolean;
  commit: string;
  shape: string | undefined;
  /** These are the keys in `SPEC_MARKS` that the work has. */
  specMarks: readonly string[];
  completedJobs: readonly string[];
  /** The record takes these values at the time `at`, unless the work changes first. */
  later?: { at: number } & Pick<PartState, 'health' | 'ready'>;
}

/** An object may report nothing for this long, which outlasts the 19 s between polls of an agent before OCM 1.2. */
const SILENCE_MS = 30_000;
/** A finalizer may take this long. */
const REMOVAL_MS = 120_000;

/**
 * Either mark is enough, so that a work stays Rollwave's when someone strips its labels or its annotations. The name
 * alone cannot tell part `db` of rollout `web` from rollout `web.db`.
 */
export function ownerOf({ name, labels, annotations }: Metadata): { rollout: RolloutKey; part: string } | undefined {
  const [namespace = '', ...words] = name.split('.');
  const annotated = annotations?.[MARK.rollout];
  for (let length = words.length; length > 0; length--) {
    const rollout = { namespace, name: words.slice(0, length).join('.') };
    const part = words.slice(length).join('.');
    const owned =
      annotated === undefined
        ? labels?.[MARK.rollout] === rolloutLabel(rollout)
        : annotated === rolloutKey(rollout) && (annotations?.[MARK.part] ?? '') === part;
    if (owned) return { rollout: rolloutKey(rollout), part };
  }
  return undefined;
}

export function partNamed(spec: RolloutSpec, name: string): string | undefined {
  const whole = workName(spec);
  if (name === whole) return '';
  return name.startsWith(`${whole}.`) ? name.slice(whole.length + 1) : undefined;
}

const graphSchema = z.array(z.tuple([z.string()], z.string())).min(1);
/** Thousands of works in a row carry the same text, so they share one parsed graph. */
let lastGraph: { text: string; graph: PartGraph | undefined } = { text: '', graph: undefined };

function parseGraph(text: string): PartGraph | undefined {
  try {
    return graphSchema.parse(parseJson(text)).map(([name, ...dependsOn]) => ({ name, dependsOn }));
  } catch {
    return undefined;
  }
}

function graphOf(text: string | undefined): PartGraph | undefined {
  if (!text) return undefined;
  if (text !== lastGraph.text) lastGraph = { text, graph: parseGraph(text) };
  return lastGraph.graph;
}

const phaseOf = (annotations: Metadata['annotations']): Phase | undefined =>
  PHASE_ORDER.find((phase) => phase === annotations?.[MARK.phase]);

const completedJobsOf = (annotations: Metadata['annotations']): string[] =>
  annotations?.[MARK.completedJobs]?.split(',') ?? [];

export function marksOf({ labels, annotations, generation, deletionTimestamp }: Metadata, part: string): PartMarks {
  const sequence = parseSequence(annotations?.[MARK.sequence]);
  const revision = annotations?.[MARK.revision] ?? labels?.[MARK.revision] ?? '';
  const deleting = !!deletionTimestamp;
  const graph = graphOf(annotations?.[MARK.parts]);
  const release = annotations?.[MARK.releasing] ? 'pending' : undefined;
  const phase = phaseOf(annotations);
  const removing = annotations?.[MARK.removing] ? true : undefined;
  // The server counts the start of a deletion as a generation.
  const written = String(deleting ? generation - 1 : generation);
  const intact =
    sequence &&
    annotations?.[MARK.generation] === written &&
    labels?.[MARK.revision] === revision &&
    (part === '' || graph || release || phase);
  return { part, revision, sequence: sequence ?? [0, 0], edited: !intact, deleting, graph, release, phase, removing };
}

/** A record needs only metadata, because the reply to a write holds no more. */
export function workRecord(spec: RolloutSpec, metadata: Metadata, health: Health): WorkRecord {
  const { name, uid, resourceVersion, generation, labels, annotations } = metadata;
  const { part, revision, sequence, edited, deleting, graph, release, phase, removing } = marksOf(
    metadata,
    partNamed(spec, name) ?? '',
  );
  const memory = phase || release ? undefined : parseMemory(annotations?.[MARK.memory]);
  const leftovers = leftoversOf(memory);
  return {
    part,
    revision,
    sequence,
    health,
    // Without its label a work is out of the watch's sight, so it must be written again.
    edited: edited || labels?.[MARK.rollout] !== rolloutLabel(spec),
    deleting,
    graph,
    release,
    phase,
    removing,
    leftovers: leftovers.length > 0 ? leftovers : undefined,
    leftObjects: Object.values(memory?.objects ?? {}).some(({ leaving }) => leaving) || undefined,
    commit: annotations?.[MARK.commit] ?? '',
    shape: annotations?.[MARK.shape] || undefined,
    specMarks: SPEC_MARKS.filter((key) => annotations?.[key]),
    completedJobs: completedJobsOf(annotations),
    uid,
    resourceVersion,
    generation,
    specHash: annotations?.[MARK.spec],
    fence: annotations?.[MARK.sequence],
    hasLabels: !!labels,
    hasAnnotations: !!annotations,
  };
}

export function heldWork(work: HubObject): HeldWork {
  const { annotations } = work.metadata;
  return {
    object: work as JsonObject,
    memory: parseMemory(annotations?.[MARK.memory]),
    phase: phaseOf(annotations),
    releasing: !!annotations?.[MARK.releasing],
    safeDefaults: !!annotations?.[MARK.shape],
    completedJobs: completedJobsOf(annotations),
  };
}

/** A reader gives undefined for a work of another rollout. */
export type WorkReader = (work: HubObject) => WorkRecord | undefined;

export function workReader(spec: RolloutSpec, clock: Clock): WorkReader {
  // Neither wait may be what makes a cluster miss its deadline.
  const patience = Math.min(...spec.placements.map(({ strategy }) => rulesOf(strategy).deadlineMs)) / 3;
  const waits = { silenceMs: Math.min(SILENCE_MS, patience), removalMs: Math.min(REMOVAL_MS, patience) };
  return (work: HubObject): WorkRecord | undefined => {
    const { metadata } = work;
    if (ownerOf(metadata)?.rollout !== rolloutKey(spec)) return undefined;
    const held = heldWork(work);
    const writtenAt = Date.parse(metadata.annotations?.[MARK.writtenAt] ?? '') || undefined;
    const { health, ready, until } = progressOf(held, { ...waits, writtenAt, now: clock.now() });
    const record = workRecord(spec, metadata, health);
    record.ready = ready;
    if (until !== undefined) {
      const then = progressOf(held, { ...waits, writtenAt, now: Number.POSITIVE_INFINITY });
      record.later = { at: until, health: then.health, ready: then.ready };
    }
    const releasing = metadata.annotations?.[MARK.releasing];
    if (releasing) record.release = releaseOf(held.object, releasing.split(',').map(Number));
    return record;
  };
}
