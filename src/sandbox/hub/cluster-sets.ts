import { matchesSelector } from '../../core/base/selector.ts';
import type { LabelSelector } from '../../core/model/spec.ts';

const SET_LABEL = 'cluster.open-cluster-management.io/clusterset';

export interface ClusterSets {
  /** These sets choose by a selector. Any other has the clusters whose label names it. */
  selectors: ReadonlyMap<string, LabelSelector>;
  /** Without any binding, every set counts as bound to every namespace. */
  bindings: readonly { namespace: string; set: string }[];
}

export const NO_CLUSTER_SETS: ClusterSets = { selectors: new Map(), bindings: [] };

/** OCM makes the set `global` for all clusters, and puts a cluster that names no set into `default`. */
function isMember({ selectors }: ClusterSets, set: string, labels: Record<string, string>): boolean {
  const selector = selectors.get(set);
  return selector ? matchesSelector(selector, labels) : set === 'global' || set === (labels[SET_LABEL] ?? 'default');
}

/** Says which clusters a Placement may choose from. `unbound` is OCM's reason why there can be none. */
export function eligibility(
  sets: ClusterSets,
  namespace: string | undefined,
  wanted: readonly string[],
): { includes(labels: Record<string, string>): boolean; unbound?: string } {
  if (sets.bindings.length === 0 && wanted.length === 0) return { includes: () => true };
  const own = sets.bindings.filter((binding) => binding.namespace === namespace).map(({ set }) => set);
  const bound = sets.bindings.length === 0 ? wanted : own;
  const eligible = bound.filter((set) => wanted.length === 0 || wanted.includes(set));
  return {
    includes: (labels) => eligible.some((set) => isMember(sets, set, labels)),
    ...(eligible.length === 0 && { unbound: bound.length === 0 ? 'NoManagedClusterSetBindings' : 'NoIntersection' }),
  };
}
