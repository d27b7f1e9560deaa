import { LRUCache } from 'lru-cache';
import type { Health } from '../../core/model/observation.ts';
import { type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import { rulesOf } from '../../core/waves/strategy.ts';
import { releaseOf } from '../../core/works/handover.ts';
import { isTemplate } from '../../core/works/policies/template.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import type { StepState } from '../../core/works/steps.ts';
import { leftoversOf } from '../../core/works/transition/leftovers.ts';
import { parseMemory } from '../../core/works/transition/memory.ts';
import { progressOf } from '../../core/works/transition/progress.ts';
import type { Clock } from '../../ports/system.ts';
import type { HubObject, Metadata } from '../kube/objects.ts';
import { completedJobsOf, heldWork, MARK, marksOf, ownerOf, rolloutLabel, SPEC_MARKS, stepNamed } from './marks.ts';

/** A record keeps only what the engine sees of a work, and what the next write must test. */
export interface WorkRecord extends StepState {
  uid: string;
  resourceVersion: string;
  generation: number;
  specHash: string | undefined;
  mutation: string | undefined;
  stableMutation: string | undefined;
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
  later?: { at: number } & Pick<StepState, 'health' | 'rollbackHealth' | 'ready'>;
}

/** An object may report nothing for this long, which outlasts the 19 s between polls of an agent before OCM 1.2. */
const SILENCE_MS = 30_000;
/** A finalizer may take this long. */
const REMOVAL_MS = 120_000;

/** Thousands of works have the same few hashes, and every decision compares them, which is faster with one copy of each. */
const hashes = new LRUCache<string, string>({ max: 1_000, memoMethod: (hash) => hash });

/** A record needs only metadata, because the reply to a write holds no more. */
export function workRecord(spec: RolloutSpec, metadata: Metadata, health: Health): WorkRecord {
  const { name, uid, resourceVersion, generation, labels, annotations } = metadata;
  const { step, revision, sequence, edited, deleting, graph, hooksFor, installing, release, phase, removing } = marksOf(
    metadata,
    stepNamed(spec, name) ?? '',
  );
  const memory = phase || release ? undefined : parseMemory(annotations?.[MARK.memory]);
  const leftovers = leftoversOf(memory);
  const specHash = annotations?.[MARK.spec];
  return {
    step,
    revision: hashes.memo(revision),
    sequence,
    health,
    // Without its label a work is out of the watch's sight, so it must be written again.
    edited: edited || labels?.[MARK.rollout] !== rolloutLabel(spec),
    deleting,
    graph,
    hooksFor,
    installing,
    release,
    phase,
    removing,
    leftovers: leftovers.length > 0 ? leftovers : undefined,
    leftObjects: Object.values(memory?.objects ?? {}).some(({ leaving }) => leaving) || undefined,
    isNew: annotations?.[MARK.createdFor] === revision,
    inputs: annotations?.[MARK.inputs],
    commit: annotations?.[MARK.commit] ?? '',
    shape: annotations?.[MARK.shape] || undefined,
    specMarks: SPEC_MARKS.filter((key) => annotations?.[key]),
    completedJobs: completedJobsOf(annotations),
    uid,
    resourceVersion,
    generation,
    specHash: specHash && hashes.memo(specHash),
    mutation: annotations?.[MARK.mutation],
    stableMutation: annotations?.[MARK.stableMutation],
    fence: annotations?.[MARK.sequence],
    hasLabels: !!labels,
    hasAnnotations: !!annotations,
  };
}

/** A reader gives undefined for a work of another rollout. */
export type WorkReader = (work: HubObject) => WorkRecord | undefined;

export function workReader(spec: RolloutSpec, clock: Clock): WorkReader {
  // The waits for a silent object and for a removal are cut short, so that neither makes a cluster time out.
  const maxWaitMs = Math.min(...spec.placements.map(({ strategy }) => rulesOf(strategy).deadlineMs)) / 3;
  const waits = { silenceMs: Math.min(SILENCE_MS, maxWaitMs), removalMs: Math.min(REMOVAL_MS, maxWaitMs) };
  return (work: HubObject): WorkRecord | undefined => {
    const { metadata } = work;
    if (ownerOf(metadata)?.rollout !== rolloutKey(spec)) return undefined;
    const held = heldWork(work);
    const writtenAt = Date.parse(metadata.annotations?.[MARK.writtenAt] ?? '') || undefined;
    const { health, rollbackHealth, compliance, ready, until } = progressOf(held, {
      ...waits,
      writtenAt,
      now: clock.now(),
    });
    const record = workRecord(spec, metadata, health);
    record.ready = ready;
    if (rollbackHealth) record.rollbackHealth = rollbackHealth;
    if (!record.deleting && manifestsOf(held.object.spec).some(isTemplate))
      record.policies = [{ policy: record.step, state: 'Pending', ...compliance }];
    if (until !== undefined) {
      const then = progressOf(held, { ...waits, writtenAt, now: Number.POSITIVE_INFINITY });
      record.later = { at: until, health: then.health, rollbackHealth: then.rollbackHealth, ready: then.ready };
    }
    const releasing = metadata.annotations?.[MARK.releasing];
    if (releasing) record.release = releaseOf(held.object, releasing.split(',').map(Number));
    return record;
  };
}
