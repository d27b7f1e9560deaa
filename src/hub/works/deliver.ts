import type { JsonObject } from '../../core/base/json.ts';
import type { ClusterFacts } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import { compareSequences } from '../../core/model/sequence.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import { movesTo, releaseOf, releasingSpec } from '../../core/works/handover.ts';
import { allManifests, manifestsOf } from '../../core/works/spec.ts';
import {
  awaitsRelease,
  dueParts,
  type Goal,
  type HeldParts,
  isMidway,
  isWritten,
  latestGoal,
} from '../../core/works/steps.ts';
import { memoryBeforeHandover } from '../../core/works/transition/gather.ts';
import { completedIn } from '../../core/works/transition/jobs.ts';
import { isInterim } from '../../core/works/transition/memory.ts';
import { type NextWrite, nextWrite } from '../../core/works/transition/next-write.ts';
import type { RevisionWrite, Write, WriteOutcome } from '../../ports/hub.ts';
import { type Clock, ServiceError } from '../../ports/system.ts';
import { contended, Refusal, StaleWriteError } from '../kube/api.ts';
import type { Informer } from '../kube/informer.ts';
import { soleWork, type WorkIndex } from './index-by-cluster.ts';
import { heldWork, MARK, specMarks, workName, workObject } from './marks.ts';
import type { WorkRecord } from './record.ts';
import { type PreparedWork, prepare, type Stamp, safeReason } from './requests.ts';
import { mutated, type RenderedWork, RevisionWorks } from './revision-works.ts';
import { asLast, asNext, isOrdinary, isWrittenAsIs, type Terms, withCompletedJobs } from './transitions.ts';
import { MAX_ROUNDS, type ReadWork, type Slot, WorkChangedError, type WorkWriter } from './writer.ts';

async function outcomeOf(attempt: () => Promise<unknown>): Promise<WriteOutcome> {
  try {
    await attempt();
    return { kind: 'done' };
  } catch (error) {
    if (error instanceof StaleWriteError) return { kind: 'stale' };
    if (!(error instanceof ServiceError)) throw error;
    return { kind: error instanceof Refusal ? 'refused' : 'unavailable', reason: safeReason(error.message) };
  }
}

type Works = Map<string, ReadWork>;

const recordsOf = (works: Works): Map<string, WorkRecord> =>
  new Map([...works].map(([part, { record }]) => [part, record]));

/** The result is positive if a later write has reached any of the works, and zero if this write has. */
function leadOver(held: HeldParts, { sequence }: Write): number {
  const latest = latestGoal(held);
  return latest ? compareSequences(latest.sequence, sequence) : -1;
}

interface DelivererDeps {
  spec: RolloutSpec;
  index: WorkIndex;
  clusters: Informer<ClusterFacts>;
  writer: WorkWriter;
  clock: Clock;
}

/** Without a `revision`, the assignment is to remove all the cluster's works. */
interface Errand {
  write: Write;
  revision?: RevisionWrite;
  parts: RenderedWork[];
  goal: Goal;
}

/** The deliverer brings all the works of one cluster as far towards a revision as is safe now. */
export class Deliverer {
  readonly #means: DelivererDeps;
  readonly #drafts = new WeakMap<Revision, RevisionWorks>();
  readonly #firstWrites = new WeakMap<JsonObject, NextWrite>();

  constructor(means: DelivererDeps) {
    this.#means = means;
  }

  write(write: RevisionWrite): Promise<WriteOutcome> {
    return outcomeOf(() => {
      const drafts = this.#drafts.get(write.revision) ?? new RevisionWorks(this.#means.spec, write.revision);
      this.#drafts.set(write.revision, drafts);
      return drafts.inTurn(() => this.#write(write, drafts));
    });
  }

  /** No step waits for another to be gone, or an offline cluster would keep the remaining works. */
  remove(write: Write): Promise<WriteOutcome> {
    // An empty cache proves nothing: a create may have landed late, or the work may have lost its label.
    const named = latestGoal(this.#means.index.held(write.cluster))?.graph.map(({ name }) => name) ?? [''];
    const goal = { revision: '', sequence: write.sequence, graph: [], removing: true } as const;
    return outcomeOf(async () => {
      if (!write.allowed()) throw new StaleWriteError();
      await this.#onFreshRead({ write, parts: [], goal }, named);
    });
  }

  async #write(write: RevisionWrite, drafts: RevisionWorks): Promise<void> {
    const { index, clusters } = this.#means;
    const { cluster, revision, sequence } = write;
    if (drafts.vary && clusters.problem) throw new ServiceError('hub', 'retryable', clusters.problem);
    const parts = drafts.for(cluster, clusters.cache.values.get(cluster));
    const errand = { write, revision: write, parts, goal: { revision: revision.hash, sequence, graph: parts } };
    const cached = index.held(cluster);
    const [first] = parts;
    if (first?.name !== '' || parts.length > 1 || (cached.size > 0 && !soleWork(cached)))
      return this.#onFreshRead(errand, []);
    try {
      await this.#put(errand, write, first, cached.get(''));
    } catch (error) {
      if (!(error instanceof WorkChangedError)) throw error;
      await this.#onFreshRead(errand, ['']);
    }
  }

  /** A patch can test only its own work, so a decision that spans works rests on a fresh read, not on the watch. */
  async #onFreshRead(errand: Errand, sought: readonly string[]): Promise<void> {
    const { spec, index, writer } = this.#means;
    const { cluster } = errand.write;
    const doubted = new Set(sought);
    for (let round = 0; round < MAX_ROUNDS; round++) {
      try {
        return await this.#advance(errand, await writer.list(cluster, index.held(cluster), doubted));
      } catch (error) {
        if (!(error instanceof WorkChangedError)) throw error;
        doubted.add(error.part);
      }
    }
    throw contended(`ManifestWork ${cluster}/${workName(spec, [...doubted].at(-1))}`);
  }

  async #advance(errand: Errand, works: Works): Promise<void> {
    const { write, revision, parts, goal } = errand;
    const held = recordsOf(works);
    if (leadOver(held, write) > 0) throw new StaleWriteError();
    if (revision && !revision.noFurtherStep) await this.#release(errand, revision, works, held);

    const offline = this.#means.clusters.cache.values.get(write.cluster)?.offline ?? false;
    const mode = { atOnce: revision?.atOnce, noFurtherStep: revision?.noFurtherStep, offline };
    // A step that the revision leaves alone stays healthy, which can make the next step due at once.
    let due = dueParts(held, goal, mode);
    for (; revision && due.write.length > 0; due = dueParts(held, goal, mode)) {
      for (const draft of parts.filter(({ name }) => due.write.includes(name)))
        held.set(draft.name, await this.#put(errand, revision, draft, held.get(draft.name), works));
    }
    // Until some work carries this sequence, a deletion would leave no trace of why it was made.
    if (revision && leadOver(held, write) < 0) throw new StaleWriteError();
    for (const part of due.remove) await this.#retire(errand, part, works);
  }

  #termsOf({ revision }: Errand, held?: WorkRecord): Terms {
    const content = revision?.revision.content;
    const safeDefaults = content ? content.target === 'works' && !!content.safeDefaults : !!held?.shape;
    return { safeDefaults, rollback: !!revision?.atOnce, now: this.#means.clock.now() };
  }

  #plan(errand: Errand, part: string, works: Works, target: JsonObject | undefined, terms: Terms): NextWrite {
    const among = errand.parts.flatMap((each) => manifestsOf(each.name === part ? target : each.spec));
    const resumes = isMidway(works.get(part)?.record, errand.goal);
    const held = new Map([...works].map(([name, { object }]) => [name, heldWork(object)]));
    return nextWrite({ ...terms, part, workName: workName(this.#means.spec, part), held, target, among, resumes });
  }

  /** Without `works`, the cluster has only this work, which is read only if its marks do not show what to write. */
  #put(
    errand: Errand,
    write: RevisionWrite,
    draft: RenderedWork,
    believed?: WorkRecord,
    works?: Works,
  ): Promise<WorkRecord> {
    const { writer } = this.#means;
    const part = draft.name;
    const jobs = completedIn([...(works?.values() ?? [])].map(({ object }) => heldWork(object)));
    let wanted: PreparedWork | undefined;
    const compose = async (held: WorkRecord | undefined, prepared: PreparedWork): Promise<PreparedWork> => {
      wanted ??= await mutated(prepared, write);
      const terms = this.#termsOf(errand);
      if (isWrittenAsIs(held, terms) || (!works && held && isOrdinary(held, wanted, terms)))
        return asLast(wanted, terms);
      if (!works && !held) return this.#first(errand, wanted, terms);
      const read = works ?? new Map(held && [[part, await writer.readUnchanged(write.cluster, held)]]);
      return asNext(wanted, this.#plan(errand, part, read, wanted.work.spec, terms), terms);
    };
    const slot: Slot = { part, held: believed, requireUnchanged: !!works };
    return writer.put(stampOf(write), slot, withCompletedJobs(draft.prepare(), jobs), compose);
  }

  /** A cluster's first work depends on nothing but its spec, which thousands of clusters may share. */
  #first(errand: Errand, wanted: PreparedWork, terms: Terms): PreparedWork {
    const { spec } = wanted.work;
    const next = this.#firstWrites.get(spec) ?? this.#plan(errand, '', new Map(), spec, terms);
    this.#firstWrites.set(spec, next);
    return asNext(wanted, next, terms);
  }

  /** Deletes a work, unless its webhooks or its data need an interim write first. */
  async #retire(errand: Errand, part: string, works: Works): Promise<void> {
    const { spec, writer } = this.#means;
    const { write, revision } = errand;
    const held = works.get(part)?.record;
    if (!held) return;
    const terms = this.#termsOf(errand, held);
    const asIs = revision && isWrittenAsIs(held, terms);
    const next = asIs ? undefined : this.#plan(errand, part, works, undefined, terms);
    if (!next?.phase) return writer.delete(write, held);
    const stamp = revision ? stampOf(revision) : { ...write, revision: held.revision, commit: held.commit };
    const graph = revision ? errand.parts : (held.graph ?? []);
    const work = workObject({ spec, hash: stamp.revision, graph, part: { name: part, spec: next.spec } });
    const interim = asNext(prepare(work, ''), next, terms, !revision);
    await writer.put(stamp, { part, held, requireUnchanged: true }, interim);
  }

  /** Afterwards each work in `held` either awaits its release, or owns nothing that another step wants. */
  async #release(
    { parts, goal }: Errand,
    write: RevisionWrite,
    works: Works,
    held: Map<string, WorkRecord>,
  ): Promise<void> {
    const { spec, writer } = this.#means;
    const movesFrom = movesTo(parts);
    for (const [name, { record, object }] of works) {
      if (record.deleting || isWritten(record, goal) || isMidway(record, goal) || awaitsRelease(record, goal)) continue;
      const current = object as JsonObject;
      const moves = movesFrom({ name, spec: current.spec as JsonObject });
      const ordinals = moves.map(({ ordinal }) => ordinal);
      const interim = isInterim(heldWork(object));
      if (moves.length === 0 || (!record.phase && releaseOf(current, ordinals) === 'confirmed')) continue;
      const part = { name, spec: releasingSpec(current, moves, interim) };
      const work = workObject({ spec, hash: goal.revision, graph: parts, part });
      work.metadata.annotations[MARK.releasing] = ordinals.join();
      const memory = memoryBeforeHandover(
        heldWork(object),
        [...works.values()].map((each) => heldWork(each.object)),
        moves,
        allManifests(parts),
      );
      const releasing = { ...prepare(work, ''), specMarks: specMarks({ shape: record.shape, memory }) };
      held.set(name, await writer.put(stampOf(write), { part: name, held: record, requireUnchanged: true }, releasing));
    }
  }
}

function stampOf({ cluster, sequence, revision, commit, allowed }: RevisionWrite): Stamp {
  return { cluster, sequence, revision: revision.hash, commit, allowed };
}
