import type { JsonObject } from '../../core/base/json.ts';
import type { ClusterFacts } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { Sequence } from '../../core/model/sequence.ts';
import { compareSequences } from '../../core/model/sequence.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import { movesTo, releaseOf, releasingSpec } from '../../core/works/handover.ts';
import { allManifests, manifestsOf } from '../../core/works/spec.ts';
import {
  awaitsRelease,
  dueSteps,
  type Goal,
  type HeldSteps,
  isMidway,
  isWritten,
  latestGoal,
  withOtherPlansUndone,
} from '../../core/works/steps.ts';
import { memoryBeforeHandover } from '../../core/works/transition/gather.ts';
import { completedIn } from '../../core/works/transition/jobs.ts';
import { type HeldWork, isInterim } from '../../core/works/transition/memory.ts';
import { type NextWrite, nextWrite } from '../../core/works/transition/next-write.ts';
import type { RevisionWrite, Write, WriteOutcome } from '../../ports/hub.ts';
import { type Clock, ServiceError } from '../../ports/system.ts';
import { contended, Refusal, StaleWriteError } from '../kube/api.ts';
import type { Informer } from '../kube/informer.ts';
import { holdsSpecs, markWorks } from './carry-over.ts';
import { policyContext, stepsHad } from './failed-release.ts';
import { failedHook, heldWorkReader, recordsOf, stepsDue } from './hook-works.ts';
import { soleWork, type WorkIndex } from './index-by-cluster.ts';
import { heldWork, MARK, specMarks, workName, workObject } from './marks.ts';
import { type MutationHistory, Mutator, originalOf, secureMutations } from './mutator.ts';
import type { ReadOthers } from './other-rollouts.ts';
import type { WriteOutcomes } from './outcomes.ts';
import type { WorkRecord } from './record.ts';
import { type PreparedWork, prepare, type Stamp } from './requests.ts';
import { type RenderedWork, RevisionWorks } from './revision-works.ts';
import {
  forLastWrite,
  forNextWrite,
  isWrittenAsIs,
  needsOneWrite,
  type WriteOptions,
  withCompletedJobs,
} from './transitions.ts';
import { MAX_ROUNDS, type ReadWork, type Slot, WorkChangedError, type WorkWriter } from './writer.ts';

type Works = Map<string, ReadWork>;

/** The result is positive if a later write has reached any of the works, and zero if this write has. */
function compareLatest(held: HeldSteps, { sequence }: Write): number {
  const latest = latestGoal(held);
  return latest ? compareSequences(latest.sequence, sequence) : -1;
}

interface DelivererDeps {
  spec: RolloutSpec;
  index: WorkIndex;
  clusters: Informer<ClusterFacts>;
  writer: WorkWriter;
  readOthers: ReadOthers;
  outcomes: WriteOutcomes;
  clock: Clock;
}

type Marked<T extends Write> = T & Pick<Stamp, 'marks'>;

/** Without a `revision`, the task is to remove all the cluster's works. */
interface Task {
  write: Marked<Write>;
  revision?: Marked<RevisionWrite>;
  mutator?: Mutator;
  steps: RenderedWork[];
  goal: Goal;
  /** The hash of the labels and claims that the steps were rendered for. */
  inputs?: string;
  read(work: ReadWork): HeldWork;
}

/** The deliverer brings all the works of one cluster as far towards a revision as is safe now. */
export class Deliverer {
  readonly #deps: DelivererDeps;
  readonly #revisions = new WeakMap<Revision, RevisionWorks>();
  readonly #firstWrites = new WeakMap<JsonObject, NextWrite>();

  constructor(deps: DelivererDeps) {
    this.#deps = deps;
  }

  write(write: RevisionWrite): Promise<WriteOutcome> {
    return this.#deps.outcomes.of(write.cluster, () => {
      const revisionWorks = this.#worksOf(write.revision);
      if (write.carriedFrom) return this.#carryOver(write, write.carriedFrom, revisionWorks);
      return revisionWorks.limit(() => this.#write(write, revisionWorks));
    });
  }

  hasSpecOf(cluster: string, revision: Revision): boolean {
    const { index, clusters } = this.#deps;
    const held = index.held(cluster);
    return (
      held.size > 0 &&
      holdsSpecs(held, this.#worksOf(revision).specHashesFor(cluster, clusters.cache.values.get(cluster)))
    );
  }

  /** No step waits for another to be gone, or an offline cluster would keep the remaining works. */
  remove(write: Write): Promise<WriteOutcome> {
    // An empty cache proves nothing: a create may have landed late, or the work may have lost its label.
    const named = latestGoal(this.#deps.index.held(write.cluster))?.graph.map(({ name }) => name) ?? [''];
    const goal = { revision: '', sequence: write.sequence, graph: [], removing: true } as const;
    const read = ({ object }: ReadWork): HeldWork => heldWork(object);
    return this.#deps.outcomes.of(write.cluster, async () => {
      if (!write.allowed()) throw new StaleWriteError();
      const history = await this.#secureMutations(write);
      await this.#onFreshRead({ write: { ...write, marks: history?.marks }, steps: [], goal, read }, named);
    });
  }

  #worksOf(revision: Revision): RevisionWorks {
    const works = this.#revisions.get(revision) ?? new RevisionWorks(this.#deps.spec, revision);
    this.#revisions.set(revision, works);
    return works;
  }

  async #secureMutations({ cluster, mutations }: Write): Promise<MutationHistory | undefined> {
    if (!mutations) return undefined;
    const { index, writer, clusters } = this.#deps;
    return secureMutations(mutations, {
      held: new Map(index.held(cluster)),
      read: () => writer.list(cluster, index.held(cluster), []),
      originalsOf: async (hash) => {
        const revision = await mutations.revision(hash);
        try {
          const own = revision && this.#worksOf(revision).for(cluster, clusters.cache.values.get(cluster));
          return own ? own.works(own.steps).map(originalOf) : [];
        } catch (error) {
          if (error instanceof Refusal) return [];
          throw error;
        }
      },
    });
  }

  async #carryOver(write: RevisionWrite, carriedFrom: Sequence, revisionWorks: RevisionWorks): Promise<void> {
    const { index, clusters, writer } = this.#deps;
    const { cluster } = write;
    if (clusters.problem) throw new ServiceError('hub', 'retryable', clusters.problem);
    // What a plugin made of the works is stored under the new name too.
    const history = await this.#secureMutations(write);
    const stamp = { ...stampOf({ ...write, marks: history?.marks }), carriedFrom };
    await markWorks(writer, stamp, index.held(cluster), revisionWorks, clusters.cache.values.get(cluster));
  }

  async #write(asked: RevisionWrite, revisionWorks: RevisionWorks): Promise<void> {
    const { index, clusters, writer, readOthers } = this.#deps;
    const { cluster, revision, sequence } = asked;
    if (revisionWorks.varies && clusters.problem) throw new ServiceError('hub', 'retryable', clusters.problem);
    const facts = clusters.cache.values.get(cluster);
    const own = revisionWorks.for(cluster, facts);
    const inputs = revisionWorks.inputsFor(cluster, facts);
    const history = await this.#secureMutations(asked);
    const { release: hooksFor } = own;
    const works = hooksFor ? await writer.list(cluster, index.held(cluster), []) : undefined;
    const due = hooksFor && works ? await stepsDue(own, hooksFor, asked, works, readOthers) : undefined;
    const rendered = own.works(due?.steps ?? own.steps);
    const write = { ...asked, marks: { ...history?.marks, ...due?.marks } };
    const mutator = history && new Mutator(history, write, rendered);
    try {
      const steps = (await mutator?.begin()) ?? rendered;
      const goal = { revision: revision.hash, sequence, graph: steps, hooksFor };
      const task = { write, revision: write, mutator, steps, goal, inputs, read: heldWorkReader(own.steps, write) };
      await this.#writeSteps(task, write, works ?? (await history?.stored.onHub));
    } catch (error) {
      if (error instanceof Refusal) await mutator?.forgetUnwritten(index.held(cluster));
      throw error;
    }
  }

  async #writeSteps(task: Task, write: RevisionWrite, read: Works | undefined): Promise<void> {
    const { steps } = task;
    const cached = this.#deps.index.held(write.cluster);
    const [first] = steps;
    if (read || first?.name !== '' || steps.length > 1 || (cached.size > 0 && !soleWork(cached)))
      return this.#onFreshRead(task, [], read);
    try {
      await this.#put(task, write, first, cached.get(''));
    } catch (error) {
      if (!(error instanceof WorkChangedError)) throw error;
      await this.#onFreshRead(task, ['']);
    }
  }

  /** A patch can test only its own work, so a decision that spans works rests on a fresh read, not on the watch. */
  async #onFreshRead(task: Task, initial: readonly string[], justRead?: Works): Promise<void> {
    const { spec, index, writer } = this.#deps;
    const { cluster } = task.write;
    const sought = new Set(initial);
    for (let round = 0; round < MAX_ROUNDS; round++) {
      try {
        const works = (round === 0 && justRead) || (await writer.list(cluster, index.held(cluster), sought));
        return await this.#writeDue(task, works);
      } catch (error) {
        if (!(error instanceof WorkChangedError)) throw error;
        sought.add(error.step);
      }
    }
    throw contended(`ManifestWork ${cluster}/${workName(spec, [...sought].at(-1))}`);
  }

  async #writeDue(task: Task, works: Works): Promise<void> {
    const { write, revision, steps, goal } = task;
    const held = withOtherPlansUndone(recordsOf(works), goal, task.inputs);
    if (compareLatest(held, write) > 0) throw new StaleWriteError();
    if (revision && !revision.noFurtherStep) {
      const failed = failedHook(steps, revision, works);
      if (failed) {
        await this.#deps.writer.delete(write, failed);
        throw new WorkChangedError(failed.step);
      }
      await this.#release(task, revision, works, held);
    }

    const offline = this.#deps.clusters.cache.values.get(write.cluster)?.offline ?? false;
    const atOnce = revision?.atOnce ? stepsHad(revision, steps, works) : undefined;
    const mode = { atOnce, noFurtherStep: revision?.noFurtherStep, offline };
    // A step that the revision leaves alone stays healthy, which can make the next step due at once.
    let due = dueSteps(held, goal, mode);
    for (; revision && due.write.length > 0; due = dueSteps(held, goal, mode)) {
      for (const rendered of steps.filter(({ name }) => due.write.includes(name)))
        held.set(rendered.name, await this.#put(task, revision, rendered, held.get(rendered.name), works));
    }
    // Until some work carries this sequence, a deletion would leave no trace of why it was made.
    if (revision && compareLatest(held, write) < 0) throw new StaleWriteError();
    for (const step of due.remove) await this.#deleteWork(task, step, works);
  }

  #optionsOf({ revision }: Task, held?: WorkRecord): WriteOptions {
    const content = revision?.revision.content;
    const safeDefaults = content ? content.target === 'works' && !!content.safeDefaults : !!held?.shape;
    return { safeDefaults, rollback: !!revision?.atOnce, now: this.#deps.clock.now() };
  }

  #nextWrite(task: Task, step: string, works: Works, target: JsonObject | undefined, options: WriteOptions): NextWrite {
    const among = task.steps.flatMap((each) => manifestsOf(each.name === step ? target : each.spec));
    const resumes = isMidway(works.get(step)?.record, task.goal);
    const held = new Map([...works].map(([name, work]) => [name, task.read(work)]));
    const { orphans } = task.write;
    return nextWrite({
      ...options,
      policies: policyContext(task.write, step, works),
      orphans,
      step,
      workName: workName(this.#deps.spec, step),
      held,
      target,
      among,
      resumes,
    });
  }

  /** Without `works`, the cluster has only this work, which is read only if its marks do not show what to write. */
  #put(
    task: Task,
    write: RevisionWrite,
    rendered: RenderedWork,
    known?: WorkRecord,
    works?: Works,
  ): Promise<WorkRecord> {
    const { writer } = this.#deps;
    const step = rendered.name;
    const jobs = completedIn([...(works?.values() ?? [])].map(task.read));
    let wanted: PreparedWork | undefined;
    const compose = async (held: WorkRecord | undefined, prepared: PreparedWork): Promise<PreparedWork> => {
      wanted ??= (await task.mutator?.mutated(step, prepared, held)) ?? prepared;
      const options = this.#optionsOf(task);
      if (isWrittenAsIs(held, options) || (!works && held && needsOneWrite(held, wanted.work.spec, options)))
        return forLastWrite(wanted, options);
      if (!works && !held) return this.#firstWrite(task, wanted, options);
      const read = works ?? new Map(held && [[step, await writer.readUnchanged(write.cluster, held)]]);
      return forNextWrite(wanted, this.#nextWrite(task, step, read, wanted.work.spec, options), options);
    };
    const slot: Slot = {
      step,
      held: known,
      requireUnchanged: !!works,
      recompose: !!works && policyContext(task.write, step, works).notesLeftovers,
    };
    const forgets = !!works && !!known?.completedJobs.length;
    return writer.put(stampOf(write), slot, withCompletedJobs(rendered.prepare(), jobs, forgets), compose);
  }

  /** A cluster's first work depends on nothing but its spec, which thousands of clusters may share. */
  #firstWrite(task: Task, wanted: PreparedWork, options: WriteOptions): PreparedWork {
    const { spec } = wanted.work;
    const next = this.#firstWrites.get(spec) ?? this.#nextWrite(task, '', new Map(), spec, options);
    this.#firstWrites.set(spec, next);
    return forNextWrite(wanted, next, options);
  }

  /** Deletes a work, unless its webhooks or its data need an interim write first. */
  async #deleteWork(task: Task, step: string, works: Works): Promise<void> {
    const { spec, writer } = this.#deps;
    const { write, revision } = task;
    const held = works.get(step)?.record;
    if (!held) return;
    const options = this.#optionsOf(task, held);
    const asIs = revision && isWrittenAsIs(held, options);
    const next = asIs ? undefined : this.#nextWrite(task, step, works, undefined, options);
    if (!next?.phase) return writer.delete(write, held);
    const stamp = revision ? stampOf(revision) : { ...write, revision: held.revision, commit: held.commit };
    const graph = revision ? task.steps : (held.graph ?? []);
    const work = workObject({ spec, hash: stamp.revision, graph, step: { name: step, spec: next.spec } });
    const interim = forNextWrite(prepare(work, ''), next, options, !revision);
    await writer.put(stamp, { step, held, requireUnchanged: true }, interim);
  }

  /** Afterwards each work in `held` either awaits its release, or owns nothing that another step wants. */
  async #release(
    { steps, goal }: Task,
    write: RevisionWrite,
    works: Works,
    held: Map<string, WorkRecord>,
  ): Promise<void> {
    const { spec, writer } = this.#deps;
    const movesFrom = movesTo(steps);
    for (const [name, { record, object }] of works) {
      if (record.deleting || isWritten(record, goal) || isMidway(record, goal) || awaitsRelease(record, goal)) continue;
      const current = object as JsonObject;
      const moves = movesFrom({ name, spec: current.spec as JsonObject });
      const ordinals = moves.map(({ ordinal }) => ordinal);
      const interim = isInterim(heldWork(object));
      if (moves.length === 0 || (!record.phase && releaseOf(current, ordinals) === 'confirmed')) continue;
      const step = { name, spec: releasingSpec(current, moves, interim) };
      const work = workObject({ spec, hash: goal.revision, graph: steps, step });
      work.metadata.annotations[MARK.releasing] = ordinals.join();
      const memory = memoryBeforeHandover(
        heldWork(object),
        [...works.values()].map((each) => heldWork(each.object)),
        moves,
        allManifests(steps),
      );
      const releasing = { ...prepare(work, ''), specMarks: specMarks({ shape: record.shape, memory }) };
      held.set(name, await writer.put(stampOf(write), { step: name, held: record, requireUnchanged: true }, releasing));
    }
  }
}

function stampOf({ cluster, sequence, revision, commit, allowed, marks }: Marked<RevisionWrite>): Stamp {
  return { cluster, sequence, revision: revision.hash, commit, allowed, marks };
}
