import { groupBy } from '../base/group-by.ts';
import { contentHash } from '../base/json.ts';
import { someNames } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import type { ClusterFacts, ClusterGroup, PlacementView, Selection } from '../model/observation.ts';
import type { Amount, LabelSelector } from '../model/spec.ts';

export interface PlacementFacts {
  generation: number;
  appliedHash?: string;
  declaredGroups: { name: string; selector: LabelSelector }[];
  groupSize?: Amount;
  /** The hub gave this message when it called the Placement misconfigured. */
  misconfigured?: string;
  /** This is set if the hub finds no ManagedClusterSetBinding. It lists the sets that the spec names, if any. */
  unbound?: { clusterSets: string[] };
  /** This is unset until the hub has scheduled the Placement. `groups` is empty when the status counts none. */
  status?: { count: number; groups: { index: number; name: string; count: number }[] };
}

/** A group may span several PlacementDecisions. */
export interface DecisionFacts extends ClusterGroup {
  placement: string;
}

function joinGroups(decisions: readonly DecisionFacts[]): ClusterGroup[] {
  const byIndex = groupBy(
    decisions.filter(({ clusters }) => clusters.length > 0),
    ({ index }) => index,
  );
  return [...byIndex]
    .sort(([a], [b]) => a - b)
    .map(([index, all]) => ({
      index,
      name: all[0].name,
      clusters: all.flatMap(({ clusters }) => clusters).sort(),
    }));
}

/** The hub updates decisions one by one, so at any moment they may be half of one schedule and half of the next. */
function disagreement(
  status: NonNullable<PlacementFacts['status']>,
  groups: readonly ClusterGroup[],
  decisions: readonly DecisionFacts[],
): string | undefined {
  const seen = new Set<string>();
  for (const cluster of groups.flatMap(({ clusters }) => clusters)) {
    if (seen.has(cluster)) return `they list ${cluster} twice`;
    seen.add(cluster);
  }
  if (seen.size !== status.count) return `they list ${seen.size} clusters and its status counts ${status.count}`;
  const names = new Map(groups.map(({ index, name }) => [index, name]));
  const renamed = decisions.find(({ index, name, clusters }) => clusters.length > 0 && names.get(index) !== name);
  if (renamed) return `they give group ${renamed.index} two names`;
  if (status.groups.length === 0) return undefined;
  const listed = new Map(status.groups.map((group) => [group.index, group]));
  const odd = groups.find(
    ({ index, name, clusters }) => listed.get(index)?.count !== clusters.length || listed.get(index)?.name !== name,
  );
  return odd && `group ${odd.index} differs from its status`;
}

/** The hub says the same of a binding whose ManagedClusterSet does not exist. */
function missingBinding(key: string, sets: readonly string[]): string {
  const [namespace] = key.split('/');
  const wanted = sets.length === 0 ? 'any ManagedClusterSet' : `its clusterSets (${someNames(sets)})`;
  const command = `clusteradm clusterset bind ${sets.length === 1 ? sets[0] : 'SET'} --namespace ${namespace}`;
  return (
    `selects no cluster, because namespace ${namespace} has no ManagedClusterSetBinding for ${wanted}. ` +
    `Check that the set exists on the hub, and bind it with ${command}.`
  );
}

export interface SelectionInput {
  key: string;
  placement: PlacementFacts | undefined;
  decisions: readonly DecisionFacts[];
  wantedHash: string | undefined;
}

/** The view is ready only once status and decisions agree. `withOffline` fills in the declared groups. */
export function selectClusters({ key, placement, decisions, wantedHash }: SelectionInput): PlacementView {
  const notReady = (reason: string): PlacementView => ({ ready: false, reason: `Placement ${key} ${reason}` });
  if (wantedHash !== undefined && placement?.appliedHash !== wantedHash) {
    return notReady('has yet to be applied to the hub as it is in Git. If this lasts, see the config check.');
  }
  if (!placement) return notReady('is not on the hub. Add it to the config repo, or create it on the hub.');
  if (placement.misconfigured !== undefined) return notReady(`is misconfigured: ${placement.misconfigured}`);
  // If a deleted binding counted as an empty selection, every cluster would seem to have left and lose the workload.
  if (placement.unbound) return notReady(missingBinding(key, placement.unbound.clusterSets));
  if (!placement.status) return notReady("has no status yet. If this lasts, check the hub's placement controller.");
  const groups = joinGroups(decisions);
  const problem = disagreement(placement.status, groups, decisions);
  if (problem)
    return notReady(`has unsettled decisions: ${problem}. If this lasts, check the hub's placement controller.`);
  return {
    ready: true,
    groups,
    fingerprint: contentHash(groups),
    generation: placement.generation,
    managed: placement.appliedHash !== undefined,
    declaredGroups: [],
    groupSize: placement.groupSize,
  };
}

/** This is apart from `selectClusters` because clusters change far more often than decisions do. */
export function withOffline(
  selection: Selection,
  placement: PlacementFacts,
  clusters: ReadonlyMap<string, ClusterFacts>,
): Selection {
  if (placement.declaredGroups.length === 0) return selection;
  const offline = [...clusters].filter(([, facts]) => facts.offline);
  const declaredGroups = placement.declaredGroups.map(({ name, selector }) => ({
    name,
    offline: offline.flatMap(([cluster, { labels }]) => (matchesSelector(selector, labels) ? cluster : [])).sort(),
  }));
  return { ...selection, declaredGroups };
}
