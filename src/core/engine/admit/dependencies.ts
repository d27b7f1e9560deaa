import { someNames } from '../../base/prose.ts';
import { hasPassed, isFailure, isStarted, type Member, revisionOf } from '../../model/cluster-entry.ts';
import { type Cursor, isWithdrawing } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import { isOpen, type Run } from '../../model/run.ts';
import type { RolloutKey } from '../../model/spec.ts';
import type { Draft } from '../draft.ts';
import type { Dependency } from '../input.ts';
import { revisionsAskedFor } from '../runs/rollwave-upgrade.ts';

const isRollingOut = (run: Run | undefined): run is Run => run?.kind === 'rollout' && isOpen(run);

/** The hub says whether the dependency is healthy on the cluster now, and its own ledger whether it has passed there. */
function hasPassedOn(
  cluster: string,
  { cursor, observation }: Dependency,
  revision: string | null | undefined,
): boolean {
  if (!observation.reachable || observation.clusters.get(cluster)?.offline) return false;
  const delivery = observation.deliveries.get(cluster);
  const entry = cursor.ledger.get(cluster);
  if (!delivery || !entry || delivery.revision !== revision || revisionOf(entry) !== revision) return false;
  if (delivery.health.state !== 'healthy' || delivery.edited || delivery.deleting) return false;
  // A cluster that is given stable outside a run is not judged, so it never passes.
  return hasPassed(entry) || (revision === cursor.stable && !isStarted(entry) && !isFailure(entry));
}

/** A step that the run drops may be moving to the dependency, whose run could still be rolled back and lose it. */
function isTooEarlyToDrop({ run, history, stable }: Cursor, dependency: Dependency): boolean {
  if (!isRollingOut(run)) return false;
  if (revisionsAskedFor(dependency.cursor, dependency.desired).includes(dependency.cursor.stable ?? '')) return false;
  const stepsOf = (revision: string | null | undefined): string[] =>
    history.find(({ hash }) => hash === revision)?.steps ?? [];
  const kept = stepsOf(run.revision);
  return stepsOf(stable).some((name) => !kept.includes(name));
}

/** In these cases a dependency holds every cluster of the run, however healthy it is. */
function reasonToHoldAll({ cursor, input }: Draft, key: RolloutKey): string | undefined {
  const { run } = cursor;
  const dependency = input.dependencies?.get(key);
  if (!dependency) return undefined;
  if (run && isOpen(run) && (dependency.desired.refusedAt ?? Infinity) <= run.change.at)
    return `Waiting until the files of ${key} pass the config check, since this change may need them.`;
  if (isTooEarlyToDrop(cursor, dependency))
    return `Waiting until ${key} has finished its run, since this change drops a step that it may be taking over.`;
  return undefined;
}

/** The dependency must be at the revision that Git asks for, so that two rollouts changed by one merge keep their order. */
function isMet(cluster: string, run: Run | undefined, dependency: Dependency | undefined): boolean {
  if (!dependency) return false;
  const asked = revisionsAskedFor(dependency.cursor, dependency.desired);
  if (asked.some((revision) => hasPassedOn(cluster, dependency, revision))) return true;
  // A cluster that is only catching up to stable does not wait for a revision that has been stopped.
  const { run: other, queued, stable } = dependency.cursor;
  const stopped = !queued && (other?.kind === 'rollback' || other?.phase === 'halted');
  return stopped && !isRollingOut(run) && hasPassedOn(cluster, dependency, stable);
}

/** Holds a cluster that has yet to be written, for the first rollout in `dependsOn` that it still waits for. */
export function dependencyRule(draft: Draft): ((member: Member) => Hold | undefined) | undefined {
  const { spec, run } = draft.cursor;
  const { dependsOn = [] } = spec;
  if (dependsOn.length === 0 || isWithdrawing(draft.cursor)) return undefined;
  const holdsAll = dependsOn.find((key) => reasonToHoldAll(draft, key));
  return ([name, entry]) => {
    if (!entry.needsStable && (isStarted(entry) || revisionOf(entry) === run?.revision)) return undefined;
    const rollout = holdsAll ?? dependsOn.find((key) => !isMet(name, run, draft.input.dependencies?.get(key)));
    return rollout ? { cause: 'dependency', reason: `Waiting until ${rollout} is healthy on it.`, rollout } : undefined;
  };
}

/** Sums up a group's waiting clusters for its check. The result is only shown, and holds no further cluster. */
export function dependencySummary(draft: Draft, members: readonly Member[]): Hold | undefined {
  const waiting = members.filter(([, { hold, state }]) => hold?.cause === 'dependency' && state === 'waiting');
  if (waiting.length === 0) return undefined;
  const rollouts = [...new Set(waiting.flatMap(([, { hold }]) => hold?.rollout ?? []))];
  const reason =
    rollouts.map((key) => reasonToHoldAll(draft, key)).find(Boolean) ??
    `Waiting until ${someNames(rollouts)} is healthy on ${someNames(waiting.map(([name]) => name))}.`;
  return { cause: 'dependency', reason };
}
