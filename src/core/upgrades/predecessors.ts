import { contentHash } from '../base/json.ts';
import type { Desired, Predecessor } from '../model/desired.ts';
import type { RolloutKey } from '../model/spec.ts';
import { mayShareClusters } from './overlap.ts';

type Rollouts = Readonly<Record<RolloutKey, Desired>>;

interface Groups {
  before: Rollouts;
  after: Rollouts;
  /** These groups have finished moving their clusters to the class that `before` asks for. */
  stable: ReadonlySet<RolloutKey>;
}

const targetsOf = (group: Desired | undefined): string =>
  JSON.stringify(group?.revision ? group.spec.upgrade?.targets : null);

/**
 * Git does not show which clusters a merge hands from one upgrade group to another. So when a merge adds, removes or
 * retargets either of two groups that may share a cluster, each remembers the other as it was. A group forgets them when
 * it gets its next class, if it has finished with this one.
 */
export function predecessorsAfter(key: RolloutKey, { before, after, stable }: Groups): Predecessor[] | undefined {
  const { spec, revision } = after[key] ?? {};
  const own = spec?.upgrade;
  if (!own || !revision) return undefined;
  const remembered = (group: RolloutKey): Predecessor[] =>
    (stable.has(group) && before[group]?.revision !== after[group]?.revision ? [] : before[group]?.predecessors) ?? [];
  const isRetargeted = (group: RolloutKey): boolean => targetsOf(before[group]) !== targetsOf(after[group]);
  const added = Object.entries(before).flatMap(([rollout, other]) =>
    other.revision && other.spec.upgrade && other.spec.namespace === spec.namespace && [key, rollout].some(isRetargeted)
      ? [{ rollout, spec: other.spec }, ...remembered(rollout)]
      : [],
  );
  const binding = [...remembered(key), ...added].filter(
    ({ rollout, spec: { upgrade } }) => rollout !== key && upgrade && mayShareClusters(own, upgrade),
  );
  return binding.length > 0 ? [...new Map(binding.map((one) => [contentHash(one), one])).values()] : undefined;
}
