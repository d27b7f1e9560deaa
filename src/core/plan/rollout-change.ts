import type { ClusterValues } from '../base/cluster-variables.ts';
import { contentHash, objectsAt, valueAt } from '../base/json.ts';
import { matchesSelector } from '../base/selector.ts';
import type { Desired, PlacementDocument } from '../model/desired.ts';
import type { ClusterFacts, FleetView } from '../model/observation.ts';
import type { Revision } from '../model/revision.ts';
import type { LabelSelector, RolloutKey, Window } from '../model/spec.ts';
import type { ClusterView, RolloutView } from '../view/types.ts';
import type { RolloutPlan, Warning } from './plan.ts';

/** This is all that is known about one rollout that a merge changes. Whatever is missing could not be found out. */
export interface RolloutChange {
  rollout: RolloutKey;
  /** This is the rollout on the base branch, and is missing for a new rollout. */
  before: Desired | undefined;
  after: Desired;
  at: Warning['at'];
  against: RolloutPlan['against'];
  from: Revision | undefined;
  /** Some clusters have these revisions instead of `from`, as after a halted run. */
  held: Revision[];
  to: Revision | undefined;
  /** These say what `to` leaves out of its sources. */
  notes?: string[];
  editedPlacements: string[];
  view: RolloutView | undefined;
  fleet: FleetView | undefined;
  /** For `to`, stable and each revision that a pin names, the clusters whose works have that revision's spec now. */
  withSpec: ReadonlyMap<string, ReadonlySet<string>>;
  /** The revisions that the pins name, as far as they are stored. */
  pinned: Revision[];
  /** The revision of the rollout in `promoteFrom` changes in this merge too. */
  upstreamChanges: boolean;
  liveReplicaSet: boolean;
  /** These rollouts take over objects that this one drops, which are given by `manifestKey`. */
  handovers: { to: RolloutKey; objects: string[] }[];
  /** Other rollouts on the same Placements want these keys and patterns, so this one's policies do not prune them. */
  keptElsewhere: string[];
  /** These rollouts in `dependsOn` will have none of this one's clusters. */
  unmetDependencies: RolloutKey[];
  freeze: readonly Window[];
  now: number;
}

export function changeOf({
  before,
  after,
  view,
}: Pick<RolloutChange, 'before' | 'after' | 'view'>): RolloutPlan['change'] {
  if (after.revision === null) return 'removed';
  if (!before?.revision) return 'new';
  if (before.revision !== after.revision) return after.revision === view?.stable ? 'revert' : 'revision';
  if (contentHash(before.spec.pins ?? []) !== contentHash(after.spec.pins ?? [])) return 'pins';
  return before.specChange === after.specChange ? 'placement' : 'settings';
}

/** Whether the merge starts a run of another revision, or a withdrawal. */
export function startsRun(change: RolloutPlan['change']): boolean {
  return change !== 'settings' && change !== 'placement' && change !== 'pins';
}

export function selectedClusters(fleet: FleetView | undefined): ClusterValues[] {
  const groups = [...(fleet?.placements.values() ?? [])].flatMap((view) => (view.ready ? view.groups : []));
  return [...new Set(groups.flatMap(({ clusters }) => clusters))].sort().map((name) => {
    const { labels = {}, claims = {} } = fleet?.clusters.get(name) ?? {};
    return { name, labels, claims };
  });
}

/** The hub has yet to schedule an edited Placement, but it can select no cluster that its label selectors rule out. */
export function mayBeSelected({ object }: PlacementDocument, { clusters }: FleetView): string[] {
  const selectors = objectsAt(object, 'spec', 'predicates').map(
    (predicate) => (valueAt(predicate, 'requiredClusterSelector', 'labelSelector') ?? {}) as LabelSelector,
  );
  const mayMatch = ({ labels }: ClusterFacts): boolean =>
    selectors.length === 0 || selectors.some((each) => matchesSelector(each, labels));
  return [...clusters].flatMap(([name, facts]) => (mayMatch(facts) ? name : []));
}

/** Names the clusters of the latest run. A rollback has only some of them, so the run that it undoes counts too. */
export function knownClusters(view: RolloutView | undefined): string[] {
  const waves = [view?.run, view?.undone].flatMap((run) => run?.waves ?? []);
  return [...new Set(waves.flatMap(({ clusters }) => clusters.map(({ name }) => name)))];
}

/** Gives the clusters that are not assigned stable. A rollback of one wave leaves the others as the run left them. */
export function offStable(view: RolloutView | undefined): ClusterView[] {
  const waves = [view?.run?.onlyWave ? view.undone : undefined, view?.run].flatMap((run) => run?.waves ?? []);
  const latest = new Map(waves.flatMap(({ clusters }) => clusters).map((cluster) => [cluster.name, cluster]));
  return [...latest.values()].filter(({ revision, pin }) => revision !== view?.stable && !pin);
}

/** Gives the hashes of the revisions besides stable that some cluster has, or is about to get from the open run. */
export function heldRevisions(view: RolloutView | undefined): string[] {
  const coming = view?.run?.phase === 'running' ? view.run.revision : null;
  const hashes = new Set([coming, ...offStable(view).map(({ revision }) => revision)]);
  return [...hashes].flatMap((hash) => (hash === null || hash === view?.stable ? [] : [hash]));
}
