import type { Input } from '../../core/engine/index.ts';
import type { ClusterFacts, Observation } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { worksOf } from '../../core/plan/objects.ts';
import { sameForCluster } from '../../core/works/same-for-cluster.ts';
import type { Revisions } from './revisions.ts';
import type { TargetSession } from './target-session.ts';

type Comparison = (cluster: string, facts: ClusterFacts) => boolean;

const hasVariables = (revision: Revision | undefined): boolean => !!worksOf(revision)?.substitute;

/** Tells the engine which clusters have the spec of a revision already, from memory. */
export class SpecComparison {
  readonly #target: TargetSession;
  readonly #revisions: Revisions;
  #loaded = new Map<string, Revision | undefined>();
  readonly #comparisons = new Map<Revision, Map<Revision, Comparison>>();

  constructor(target: TargetSession, revisions: Revisions) {
    this.#target = target;
    this.#revisions = revisions;
  }

  /** A revision with variables is compared with the ones that the clusters have, so those are loaded too. */
  async load(rollout: RolloutKey, hashes: readonly string[], observe: () => Observation): Promise<void> {
    const loaded = new Map<string, Revision | undefined>();
    for (const hash of hashes) loaded.set(hash, await this.#revisions.load(rollout, hash));
    const view = [...loaded.values()].some(hasVariables) ? observe() : undefined;
    const held = new Set(view?.reachable ? Array.from(view.deliveries.values(), ({ revision }) => revision) : []);
    for (const hash of held) loaded.set(hash, await this.#revisions.load(rollout, hash));
    this.#loaded = loaded;
  }

  current(view: Observation, outdated: ReadonlySet<string> | undefined): Pick<Input, 'hasSpecOf' | 'isSameIn'> {
    if (!view.reachable) return {};
    const isSameIn = (cluster: string, from: string, to: string): boolean => {
      const [before, after, facts] = [this.#loaded.get(from), this.#loaded.get(to), view.clusters.get(cluster)];
      return !!before && !!after && !!facts && this.#between(before, after)(cluster, facts);
    };
    const hasSpecOf = (cluster: string, hash: string): boolean => {
      const to = this.#loaded.get(hash);
      const delivery = hasVariables(to) && !outdated?.has(cluster) ? view.deliveries.get(cluster) : undefined;
      const isWhole = delivery && !delivery.unfinished && !delivery.edited && !delivery.deleting;
      if (isWhole && this.#loaded.get(delivery.revision)) return isSameIn(cluster, delivery.revision, hash);
      return !!to && this.#target.hasSpecOf(cluster, to);
    };
    return { hasSpecOf, isSameIn };
  }

  /** A cluster's facts are replaced when they change, so each answer is kept for as long as they are. */
  #between(from: Revision, to: Revision): Comparison {
    const fromThere = this.#comparisons.get(from) ?? new Map<Revision, Comparison>();
    const known = fromThere.get(to);
    if (known) return known;
    const [before, after] = [worksOf(from), worksOf(to)];
    const isSame = before && after && sameForCluster(before, after);
    const answers = new WeakMap<ClusterFacts, boolean>();
    const comparison: Comparison = (name, facts) => {
      if (!answers.has(facts)) answers.set(facts, !!isSame?.({ ...facts, name }));
      return !!answers.get(facts);
    };
    this.#comparisons.set(from, fromThere.set(to, comparison));
    return comparison;
  }
}
