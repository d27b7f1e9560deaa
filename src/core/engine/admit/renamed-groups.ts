import type { ClusterEntry, GroupPlace } from '../../model/cluster-entry.ts';
import { type RolloutSpec, rolloutKey } from '../../model/spec.ts';
import { declaredGroups } from '../../waves/declared-groups.ts';
import type { Draft } from '../draft.ts';

/** Git says only which groups there are now, and not which was renamed to what. So a name that is gone may be any of several. */
export class RenamedGroups {
  /** The groups that Git declares for each placement. */
  readonly #declared = new Map<string, string[]>();
  /** The groups that Git has declared since the latest run began. */
  readonly #added = new Map<string, string[]>();

  /** `spec` is of the rollout whose Placements have the groups. */
  constructor({ cursor: { run }, input }: Draft, { namespace, placements }: RolloutSpec) {
    for (const { name: placement } of placements) {
      const document = input.placementsInGit?.[rolloutKey({ namespace, name: placement })];
      if (!document) continue;
      const declared = declaredGroups(document);
      const known = run?.groups.flatMap((group) => (group.placement === placement ? group.name : [])) ?? [];
      this.#declared.set(placement, declared);
      this.#added.set(
        placement,
        declared.filter((name) => !known.includes(name)),
      );
    }
  }

  /** Gives what the cluster's present group may be called in Git, while the decisions still have its old name. */
  ofPresent({ place }: ClusterEntry): string[] {
    return this.#isGone(place) ? (this.#declared.get(place.placement) ?? []) : [];
  }

  /** Gives what the cluster's wave or former group may be called now, if the cluster has also moved to another. */
  ofFormer({ place, formerPlace }: ClusterEntry, wave?: GroupPlace): GroupPlace[] {
    const former = [wave, formerPlace].find((each) => each && this.#isGone(each));
    const added = (former && this.#added.get(former.placement)) ?? [];
    if (!former || (former.placement === place.placement && added.includes(place.name))) return [];
    return added.map((name) => ({ placement: former.placement, index: former.index, name }));
  }

  #isGone({ placement, name }: GroupPlace): boolean {
    return name !== '' && this.#declared.get(placement)?.includes(name) === false;
  }
}
