import { someNames } from '../../base/prose.ts';
import { hasLeft, hasPassed, isFailure, isStarted, revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import { clustersWhere, isStoppedShortOf, knowsItsClusters } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { Delivery, FleetView } from '../../model/observation.ts';
import { isOpen, type Run } from '../../model/run.ts';
import type { RolloutKey } from '../../model/spec.ts';
import { withAllAwaited } from '../../ownership/moves.ts';
import type { Unpromoted } from '../../promotion/proof.ts';
import { asPromoted, unpromoted } from '../../promotion/proof.ts';
import type { Draft } from '../draft.ts';
import type { Dependency } from '../input.ts';
import { revisionsAskedFor } from '../runs/rollwave-upgrade.ts';
import { type ClusterRule, targetsOf } from './cluster-rule.ts';

const isRollingOut = (run: Run | undefined): run is Run => run?.kind === 'rollout' && isOpen(run);

/** The works of a cluster that a run does not change still bear an earlier revision's name. */
function revisionOn(
  cluster: string,
  { run, ledger }: Cursor,
  delivery: Delivery | undefined,
): string | null | undefined {
  const entry = ledger.get(cluster);
  if (!entry || !delivery) return undefined;
  if (entry.sameSpec) return run?.revision;
  return entry.assignment?.carriedFrom ? revisionOf(entry) : delivery.revision;
}

/** The hub says whether the dependency is healthy on the cluster now, and its own ledger whether it has passed there. */
function hasPassedOn(
  cluster: string,
  { cursor, observation }: Dependency,
  revision: string | null | undefined,
): boolean {
  if (!observation.reachable || observation.clusters.get(cluster)?.offline) return false;
  const delivery = observation.deliveries.get(cluster);
  const entry = cursor.ledger.get(cluster);
  if (!delivery || !entry || revisionOn(cluster, cursor, delivery) !== revision) return false;
  if (revisionOf(entry) !== revision && !entry.sameSpec) return false;
  if (delivery.health.state !== 'healthy' || delivery.edited || delivery.deleting) return false;
  // A cluster that is given stable outside a run is not judged, so it never passes.
  return hasPassed(entry) || (revision === cursor.stable && !isStarted(entry) && !isFailure(entry));
}

const isStopped = ({ cursor, desired }: Dependency): boolean => isStoppedShortOf(cursor, desired);

/** The dependency must be at the revision that Git asks for, so that two rollouts changed by one merge keep their order. */
function isMet({ cursor: { run } }: Draft, cluster: string, dependency: Dependency): boolean {
  const asked = revisionsAskedFor(dependency.cursor, dependency.desired);
  if (asked.some((revision) => hasPassedOn(cluster, dependency, revision))) return true;
  // A cluster that is only catching up to stable does not wait for a revision that has been stopped.
  return isStopped(dependency) && !isRollingOut(run) && hasPassedOn(cluster, dependency, dependency.cursor.stable);
}

function isHealthyOn(cluster: string, { observation }: Dependency): boolean {
  if (!observation.reachable || observation.clusters.get(cluster)?.offline) return false;
  return observation.deliveries.get(cluster)?.health.state === 'healthy';
}

/** Says why the dependency does not reach this cluster at all, if that is so. */
function absenceOn(cluster: string, view: FleetView, { cursor, desired }: Dependency): string | undefined {
  const entry = cursor.ledger.get(cluster);
  if (desired.revision === null) return 'it is removed in Git';
  if (knowsItsClusters(cursor) && (!entry || hasLeft(entry))) return 'it does not select the cluster';
  return view.clusters.get(cluster)?.offline ? 'the cluster is offline' : undefined;
}

/** Says why the dependency cannot pass on this cluster until something else changes, if that is so. */
function troubleOn(cluster: string, dependency: Dependency): string | undefined {
  const { cursor, desired, observation } = dependency;
  const entry = cursor.ledger.get(cluster);
  const delivery = observation.reachable ? observation.deliveries.get(cluster) : undefined;
  const asked = revisionsAskedFor(cursor, desired);
  const judged = entry && asked.includes(cursor.run?.revision ?? '');
  if (judged && entry.skippedBy) return 'it skips the cluster';
  const hasAsked = asked.includes(revisionOn(cluster, cursor, delivery) ?? '');
  if (entry?.pin && !hasAsked) return 'it is pinned there';
  const failing = delivery?.health.state === 'failed' && hasAsked;
  if (failing || (judged && isFailure(entry))) return 'it has failed there';
  // Nothing judges a cluster that has passed, or has got stable outside a run, so its trouble would never end in a timeout.
  const unjudged = entry && (hasPassed(entry) || !isStarted(entry)) && hasAsked;
  if (unjudged && !isHealthyOn(cluster, dependency)) return 'it is not healthy there';
  return isStopped(dependency) && !hasAsked ? 'its run was stopped' : undefined;
}

const mayHaveBrokenFiles = ({ cursor: { run } }: Draft, dependency: Dependency): boolean =>
  !!run && isOpen(run) && (dependency.desired.refusedAt ?? Infinity) <= run.change.at;

const waitingFor = (rollout: RolloutKey, where = 'it'): string => `Waiting until ${rollout} is healthy on ${where}.`;

/** What the dependency has yet to promote counts if it is a new workload, merged with this run's change or before it. */
function awaitsPromotion({ cursor, desired }: Dependency, run: Run): boolean {
  const isNew = (asked: Unpromoted): boolean =>
    !revisionsAskedFor(cursor, asked).includes(cursor.requested?.revision ?? null);
  return unpromoted(cursor, desired).some((asked) => asked.change.at <= run.change.at && isNew(asked));
}

function sharesNoCluster({ ledger }: Cursor, other: Cursor): boolean {
  return (
    knowsItsClusters(other) && clustersWhere(other, (entry, name) => !hasLeft(entry) && ledger.has(name)).length === 0
  );
}

function ruleFor(draft: Draft, view: FleetView, rollout: RolloutKey): (cluster: string) => Hold | undefined {
  const found = draft.input.dependencies?.get(rollout);
  const waiting: Hold = { cause: 'dependency', rollout, reason: waitingFor(rollout) };
  if (!found) return () => waiting;
  const { run } = draft.cursor;
  if (isRollingOut(run) && !run.forPins && awaitsPromotion(found, run))
    return () => ({
      cause: 'brokenDependency',
      rollout,
      reason: `Waiting until ${rollout} has been promoted, since this change may need that.`,
    });
  const dependency = { ...found, desired: asPromoted(found.cursor, found.desired) };
  if (mayHaveBrokenFiles(draft, dependency)) {
    const reason = `Waiting until the files of ${rollout} pass the config check, since this change may need them.`;
    return () => ({ cause: 'brokenDependency', rollout, reason });
  }
  // A dependency that waits for this rollout over some object cannot go first, so whatever it runs now will do.
  const awaited = new Set<RolloutKey>();
  for (const { hold } of dependency.cursor.ledger.values())
    if (hold?.rollout && (hold.cause === 'handover' || hold.cause === 'coOwner')) awaited.add(hold.rollout);
  const waitsForThis = withAllAwaited(draft.input.neighbourhood?.rollouts ?? {}, awaited).has(draft.cursor.rollout);
  const cannotBeMended = `it is not healthy there, and its release waits for this one. Abort ${rollout} to restore it, and retry it later`;
  if (sharesNoCluster(draft.cursor, dependency.cursor) && dependency.desired.revision !== null)
    return () => ({ ...waiting, stuck: true, ofRollout: true, reason: neverMet(rollout) });
  return (cluster) => {
    if (isMet(draft, cluster, dependency) || (waitsForThis && isHealthyOn(cluster, dependency))) return undefined;
    const obstacle =
      absenceOn(cluster, view, dependency) ?? (waitsForThis ? cannotBeMended : troubleOn(cluster, dependency));
    return obstacle
      ? { ...waiting, stuck: true, reason: `Its dependency ${rollout} cannot pass, because ${obstacle}.` }
      : waiting;
  };
}

/** Holds a cluster that has yet to be written, for a rollout in `dependsOn` that it still waits for. */
export const dependencyRule: ClusterRule = (draft: Draft, view: FleetView) => {
  const rules = (draft.cursor.spec.dependsOn ?? []).map((rollout) => ruleFor(draft, view, rollout));
  if (rules.length === 0) return undefined;
  return ([name, entry]) => {
    if (!targetsOf(draft.cursor, entry).some(Boolean)) return undefined;
    const holds = rules.flatMap((rule) => rule(name) ?? []);
    return holds.find(({ stuck }) => stuck) ?? holds[0];
  };
};

export function neverMet(dependency: RolloutKey): string {
  return `dependsOn can never be met here: it orders rollouts on one cluster, and ${dependency} has none of this rollout's clusters. To run a commit only once it has passed there, write promoteFrom: ${dependency} instead.`;
}

/** Words a dependency's hold on some clusters for a check, where there is a better way than to list them after it. */
export function dependencySummary(
  { cause, rollout, stuck, ofRollout, reason }: Hold,
  names: readonly string[],
): Hold | undefined {
  if (cause !== 'dependency' || !rollout) return undefined;
  if (!stuck) return { cause, rollout, reason: waitingFor(rollout, someNames(names)) };
  return ofRollout ? { cause, rollout, reason } : undefined;
}
