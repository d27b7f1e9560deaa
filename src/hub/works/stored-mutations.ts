import type { ClusterMutations, Mutation } from '../../core/model/mutation.ts';
import type { HeldSteps } from '../../core/works/steps.ts';
import type { Mutations } from '../../ports/hub.ts';
import { StaleWriteError } from '../kube/api.ts';
import { mutationFromHub, type Original, unmutated } from './mutation.ts';
import { isFinished, isUnmarked, parseMutationMark, stableMarkOf } from './mutation-marks.ts';
import type { WorkRecord } from './record.ts';
import type { ReadWork } from './writer.ts';

export interface ClusterWorks {
  held: HeldSteps<WorkRecord>;
  read(): Promise<Map<string, ReadWork>>;
  /** Gives a revision's works for this cluster, or none if the revision is gone or needs a label that it lacks. */
  originalsOf(revision: string): Promise<Original[]>;
}

const markOf = ({ mutation }: WorkRecord): string | undefined => (parseMutationMark(mutation) ? mutation : undefined);

/** Tells whether the work has this mutation. For an unmarked work, the mutation was read from the work itself. */
export const carries = (held: WorkRecord, mutation: Mutation): boolean =>
  isUnmarked(held) || markOf(held) === mutation.mark;

/** For the length of one write, this reads and stores one cluster's mutations, and takes missing ones from the hub. */
export class StoredMutations {
  readonly #port: Mutations;
  readonly #works: ClusterWorks;
  readonly #records = new Map<string, ClusterMutations | undefined>();
  #onHub: Promise<Map<string, ReadWork>> | undefined;

  constructor(port: Mutations, works: ClusterWorks) {
    this.#port = port;
    this.#works = works;
  }

  /** These are the cluster's works, if they had to be read. The write can then do without a read of its own. */
  get onHub(): Promise<Map<string, ReadWork>> | undefined {
    return this.#onHub;
  }

  async record(revision: string): Promise<ClusterMutations | undefined> {
    if (!this.#records.has(revision)) this.#records.set(revision, await this.#port.read(revision));
    return this.#records.get(revision);
  }

  async findStep(revision: string, step: string): Promise<Mutation | undefined> {
    return (await this.record(revision))?.steps.find((each) => each.step === step);
  }

  async find(revision: string, { step, specHash }: Pick<Mutation, 'step' | 'specHash'>): Promise<Mutation | undefined> {
    const mutation = await this.findStep(revision, step);
    return mutation?.specHash === specHash ? mutation : undefined;
  }

  async save(revision: string, plugin: string, mutations: readonly Mutation[]): Promise<void> {
    if (mutations.length === 0) return;
    const earlier = (await this.record(revision))?.steps ?? [];
    const kept = earlier.filter(({ step }) => !mutations.some((each) => each.step === step));
    await this.#put(revision, { plugin, steps: [...kept, ...mutations] });
  }

  /** Without a `mutation`, the step is left with none stored. */
  async replace(revision: string, step: string, mutation: Mutation | undefined): Promise<void> {
    const record = await this.record(revision);
    if (!record) return;
    const steps = record.steps.flatMap((each) => (each.step === step ? (mutation ?? []) : each));
    await this.#put(revision, { ...record, steps });
  }

  async #put(revision: string, record: ClusterMutations): Promise<void> {
    await this.#port.save(revision, record);
    this.#records.set(revision, record);
  }

  /** Gives the mutation in a work that holds the finished spec for `original`. */
  async heldIn(held: WorkRecord, original: Original): Promise<Mutation> {
    if (!markOf(held) && !isUnmarked(held)) return unmutated(original);
    const stored = await this.find(held.revision, original);
    if (stored && carries(held, stored)) return stored;
    this.#onHub ??= this.#works.read();
    const fresh = (await this.#onHub).get(held.step);
    // The next attempt starts from what this read has found.
    if (fresh?.record.uid !== held.uid || fresh.record.generation !== held.generation) throw new StaleWriteError();
    return mutationFromHub(original, fresh.object, this.#port.plugin);
  }

  /**
   * Makes sure that the table has all that the hub can still tell about the cluster's stable works. Returns the plugin
   * that may have mutated them, or undefined if none did. Where no work has a plugin's marks, this makes no request.
   */
  async secureStable(stable: string): Promise<string | undefined> {
    const works = [...this.#works.held.values()];
    const marked = works
      .map((work) => (stableMarkOf(work, stable) ?? parseMutationMark(work.mutation))?.plugin)
      .find((plugin) => plugin !== undefined);
    const unmarked = works.filter((work) => isUnmarked(work) && !stableMarkOf(work, stable));
    if (marked === undefined && unmarked.length === 0) return undefined;

    const found = await this.#unstored(stable, works.filter(isFinished));
    const isUnseen = ({ step }: WorkRecord): boolean => !found.some((mutation) => mutation.step === step);
    const plugin =
      marked ??
      found.map(({ mark }) => parseMutationMark(mark)).find((mark) => mark)?.plugin ??
      (await this.record(stable))?.plugin ??
      (unmarked.some(isUnseen) ? this.#port.plugin : undefined);
    if (plugin !== undefined) await this.save(stable, plugin, found);
    return plugin;
  }

  async #unstored(stable: string, works: readonly WorkRecord[]): Promise<Mutation[]> {
    const found: Mutation[] = [];
    let originals: Original[] | undefined;
    for (const work of works) {
      const { step, specHash = '' } = work;
      const stored = await this.find(stable, { step, specHash });
      // A later revision may have the same spec as stable with another mutation, which must not replace stable's.
      if (stored && (work.revision !== stable || carries(work, stored))) continue;
      originals ??= await this.#works.originalsOf(stable);
      const original = originals.find((each) => each.step === step && each.specHash === specHash);
      if (original) found.push(await this.heldIn(work, original));
    }
    return found;
  }
}
