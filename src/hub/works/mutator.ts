import { isDeepStrictEqual } from 'node:util';
import type { Mutation } from '../../core/model/mutation.ts';
import { allManifests } from '../../core/works/spec.ts';
import { type HeldSteps, isMidway } from '../../core/works/steps.ts';
import type { Mutations, RevisionWrite } from '../../ports/hub.ts';
import { messageOf, ServiceError } from '../../ports/system.ts';
import { Refusal } from '../kube/api.ts';
import { MARK } from './marks.ts';
import { forPlugin, mutationFromPlugin, type Original, unmutated, withMutation } from './mutation.ts';
import { isFinished, parseMutationMark, stableMark, UNMUTATED } from './mutation-marks.ts';
import type { WorkRecord } from './record.ts';
import { type PreparedWork, safeReason } from './requests.ts';
import type { RenderedWork } from './revision-works.ts';
import { withPatch } from './spec-patch.ts';
import { type ClusterWorks, carries, StoredMutations } from './stored-mutations.ts';

export const originalOf = (rendered: RenderedWork): Original => ({ ...rendered.prepare(), step: rendered.name });

const holds = (held: WorkRecord, { specHash }: Original): boolean => isFinished(held) && held.specHash === specHash;

function cannotRestore(plugin: string, cause?: string): string {
  const fix = plugin ? `Make plugin ${plugin} answer` : 'Name the plugin in the rollout again';
  const advice = `${fix}, or merge a change to the workload. Rollwave keeps trying.`;
  const problem = "The cluster keeps what it has, because a plugin's changes to its stable works are not stored.";
  return [problem, advice, ...(cause ? [cause] : [])].join(' ');
}

/** What is known of the cluster's mutations before a write or a removal changes its works. */
export interface MutationHistory {
  port: Mutations;
  works: ClusterWorks;
  stored: StoredMutations;
  /** This plugin may have mutated the cluster's stable works. */
  stablePlugin: string | undefined;
  /** Every work that is written gets these, so that `stablePlugin` outlasts both the stable works and the table. */
  marks: Record<string, string>;
}

/** A cluster without works has no marks to go by. */
async function pluginWithoutWorks(
  port: Mutations,
  stored: StoredMutations,
  stable: string,
): Promise<string | undefined> {
  const own = port.purpose === 'rollout' ? undefined : await stored.record(stable);
  // While Git asks for stable, a plugin that it does not name was taken out on purpose, and not by a failed release.
  const known = own?.plugin ?? (port.stableIsRequested ? undefined : await port.stablePluginOfPlacement());
  return known ?? (port.purpose === 'rollback' ? port.plugin : undefined);
}

/** Call this before any of the cluster's works is overwritten or deleted. */
export async function secureMutations(port: Mutations, works: ClusterWorks): Promise<MutationHistory> {
  const stored = new StoredMutations(port, works);
  const { stable } = port;
  if (!stable) return { port, works, stored, stablePlugin: undefined, marks: {} };
  const plugin = await (works.held.size > 0 ? stored.secureStable(stable) : pluginWithoutWorks(port, stored, stable));
  const needsMark = plugin !== undefined || [...works.held.values()].some((work) => work.stableMutation);
  return {
    port,
    works,
    stored,
    stablePlugin: plugin,
    marks: needsMark ? stableMark({ revision: stable, plugin }) : {},
  };
}

/** Chooses the mutation for each work of one write, and stores it before the work is written. */
export class Mutator {
  readonly #history: MutationHistory;
  readonly #write: RevisionWrite;
  readonly #steps: readonly RenderedWork[];
  readonly #toStable: boolean;
  /** This is the plugin that the rollout names, unless it came with a later release than the one to be written. */
  readonly #plugin: string | undefined;
  readonly #restored = new Map<string, Mutation>();
  /** These are the answers that this write has asked for, each with what the table had for its step before. */
  readonly #asked: { answer: Mutation; earlier: Mutation | undefined }[] = [];

  constructor(history: MutationHistory, write: RevisionWrite, steps: readonly RenderedWork[]) {
    this.#history = history;
    this.#write = write;
    this.#steps = steps;
    const { port, stablePlugin } = history;
    this.#toStable = write.revision.hash === port.stable;
    const isLater = this.#toStable && !port.stableIsRequested && !!stablePlugin && stablePlugin !== port.plugin;
    this.#plugin = isLater ? undefined : port.plugin;
  }

  /**
   * Call this first. It gives the steps with the mutations that a return to stable restores. A rollback settles all of
   * them here, so that it writes no step unless it can write every one.
   */
  async begin(): Promise<RenderedWork[]> {
    const { port, works, stablePlugin } = this.#history;
    const restores =
      this.#toStable && port.purpose !== 'repair' && (works.held.size > 0 || port.purpose === 'rollback');
    const steps: RenderedWork[] = [];
    for (const rendered of this.#steps) {
      const held = works.held.get(rendered.name);
      const mayBeMutated = stablePlugin !== undefined || held?.mutation;
      const mutation = restores && mayBeMutated ? await this.#restore(originalOf(rendered)) : undefined;
      if (mutation) this.#restored.set(rendered.name, mutation);
      else if (held && parseMutationMark(held.mutation)) await this.#carryOver(held, originalOf(rendered));
      steps.push(mutation ? restoring(rendered, mutation, held) : rendered);
    }
    return steps;
  }

  /** Gives the work that is to replace `held`. */
  async mutated(step: string, prepared: PreparedWork, held: WorkRecord | undefined): Promise<PreparedWork> {
    const { port, works, stablePlugin } = this.#history;
    const mutation = this.#restored.get(step) ?? (await this.#choose({ ...prepared, step }, held));
    if (!mutation.mark) {
      const isImplied = !held?.mutation && this.#hasSafeDefaults();
      return isImplied ? prepared : withMutation(prepared, mutation, { [MARK.mutation]: UNMUTATED });
    }
    // Without the second mark, this mutation would later be taken as a sign that stable had one too.
    const plugin = this.#toStable ? parseMutationMark(mutation.mark)?.plugin : stablePlugin;
    const ofStable = port.stable && works.held.size > 0 && stableMark({ revision: port.stable, plugin });
    return withMutation(prepared, mutation, { [MARK.mutation]: mutation.mark, ...ofStable });
  }

  /** An answer that the hub has refused must not count as what the cluster had, or correcting the plugin would not help. */
  async forgetUnwritten(held: HeldSteps<WorkRecord>): Promise<void> {
    for (const { answer, earlier } of this.#asked)
      if (held.get(answer.step)?.mutation !== answer.mark)
        await this.#history.stored.replace(this.#write.revision.hash, answer.step, earlier);
  }

  async #restore(original: Original): Promise<Mutation | undefined> {
    const { port, stored, stablePlugin } = this.#history;
    const known = stablePlugin === undefined ? undefined : await stored.find(this.#write.revision.hash, original);
    if (known) return known;
    const plugin = await this.#stablePluginOf(original.step);
    if (port.purpose !== 'rollback') return plugin === undefined && !this.#plugin ? unmutated(original) : undefined;
    return plugin === undefined ? unmutated(original) : this.#ask(plugin || port.plugin || '', original);
  }

  /** A step that was unmutated under the cluster's earlier labels needs no plugin under its new ones. */
  async #stablePluginOf(step: string): Promise<string | undefined> {
    const { stored, stablePlugin } = this.#history;
    if (!this.#toStable || stablePlugin === undefined) return undefined;
    const earlier = await stored.findStep(this.#write.revision.hash, step);
    return earlier && !earlier.mark ? undefined : stablePlugin;
  }

  /** A step that the revision leaves alone keeps its mutation, which is then this revision's too. */
  async #carryOver(held: WorkRecord, original: Original): Promise<void> {
    const { stored } = this.#history;
    if (!holds(held, original)) return;
    const known = await stored.find(this.#write.revision.hash, original);
    if (!known || !carries(held, known)) await this.#save(await stored.heldIn(held, original));
  }

  async #choose(original: Original, held: WorkRecord | undefined): Promise<Mutation> {
    const { port, stored } = this.#history;
    const { revision, sequence } = this.#write;
    if (held && holds(held, original)) return this.#save(await stored.heldIn(held, original));
    // All the writes of one assignment have the same mutation, or none.
    const resumes = isMidway(held, { revision: revision.hash, sequence, graph: [] });
    const heldMark = parseMutationMark(held?.mutation);
    if (resumes ? !heldMark : port.purpose === 'rollback' && this.#toStable) return unmutated(original);
    const repairsAlone = port.purpose === 'repair' && !this.#plugin && (!held || !!heldMark);
    const known = resumes || repairsAlone ? await stored.find(revision.hash, original) : undefined;
    if (known) return known;
    const former = resumes || repairsAlone ? heldMark?.plugin : undefined;
    const plugin = this.#plugin ?? former ?? (await this.#stablePluginOf(original.step));
    return plugin === undefined ? this.#save(unmutated(original)) : this.#ask(plugin, original);
  }

  async #ask(plugin: string, original: Original): Promise<Mutation> {
    const { port, stored } = this.#history;
    if (!plugin) throw new Refusal(cannotRestore(plugin));
    const sent = forPlugin(original, this.#write.cluster);
    const others = allManifests(this.#steps.filter(({ name }) => name !== original.step));
    const mutation = await port
      .mutate(plugin, sent)
      .then((work) =>
        work === sent
          ? unmutated(original)
          : mutationFromPlugin(original, { plugin, work, others, safeDefaults: this.#hasSafeDefaults() }),
      )
      .catch((error: unknown) => {
        const cause = safeReason(messageOf(error), original.work);
        // A refusal fails the cluster and so lets the rollback end. Until it has ended, no fix could roll out.
        if (port.purpose === 'rollback') throw new Refusal(cannotRestore(plugin, cause));
        throw new ServiceError('hub', 'retryable', plugin === this.#plugin ? cause : cannotRestore(plugin, cause));
      });
    if (mutation.mark) {
      const earlier = await stored.findStep(this.#write.revision.hash, original.step);
      this.#asked.push({ answer: mutation, earlier });
    }
    return this.#save(mutation);
  }

  async #save(mutation: Mutation): Promise<Mutation> {
    const { stored } = this.#history;
    const { hash } = this.#write.revision;
    const plugin = parseMutationMark(mutation.mark)?.plugin ?? (await this.#pluginOfOtherSteps());
    if (plugin !== undefined && !isDeepStrictEqual(await stored.find(hash, mutation), mutation))
      await stored.save(hash, plugin, [mutation]);
    return mutation;
  }

  /** That a work is unmutated is stored only beside mutated ones, where a later write would otherwise have to ask. */
  async #pluginOfOtherSteps(): Promise<string | undefined> {
    const { works, stored, stablePlugin } = this.#history;
    if (this.#toStable) return stablePlugin;
    const isMixed = [...works.held.values()].some(({ mutation }) => parseMutationMark(mutation));
    return isMixed ? (await stored.record(this.#write.revision.hash))?.plugin : undefined;
  }

  #hasSafeDefaults(): boolean {
    const { content } = this.#write.revision;
    return content.target === 'works' && !!content.safeDefaults;
  }
}

function restoring(rendered: RenderedWork, mutation: Mutation, held: WorkRecord | undefined): RenderedWork {
  const otherMutation = !!held && !carries(held, mutation);
  return {
    ...rendered,
    spec: withPatch(rendered.spec, mutation.patch),
    prepare: () => ({ ...rendered.prepare(), otherMutation }),
  };
}
