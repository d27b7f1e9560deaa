import { someNames } from '../base/prose.ts';
import type { ClusterEntry, Cursor, Run } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { Observation } from '../model/observation.ts';
import { isFailure, isOpen } from '../model/run.ts';
import type { RolloutKey } from '../model/spec.ts';
import type { Hold } from '../view/types.ts';
import type { Draft } from './step.ts';
import { revisionsAskedFor } from './upgrade-gate.ts';

/** Another rollout, as Git, its cursor and the hub show it. */
export interface Dependency {
  desired: Desired;
  /** As last saved, so it may lag the hub. */
  cursor: Cursor;
  observation: Observation;
}

/** The hub says whether it is healthy now, and its own ledger whether it has soaked and been validated. */
function isThrough(cluster: string, { cursor, observation }: Dependency, revision: string | null | undefined): boolean {
  if (!observation.reachable || observation.clusters.get(cluster)?.offline) return false;
  const delivery = observation.deliveries.get(cluster);
  const entry = cursor.ledger.get(cluster);
  if (!delivery || !entry || delivery.revision !== revision || entry.revision !== revision) return false;
  if (delivery.health.state !== 'healthy' || delivery.edited || delivery.deleting) return false;
  // Outside a run a cluster is given stable, and is not judged.
  return entry.passed === true || (revision === cursor.stable && entry.startedAt === undefined && !isFailure(entry));
}

/** Its files were refused no later than this run's change was merged, so that change may need what they hold. */
function isRefusedFor(run: Run, dependency: Dependency | undefined): boolean {
  return isOpen(run) && (dependency?.desired.refusedAt ?? Number.POSITIVE_INFINITY) <= run.change.at;
}

/** The run drops a step, which it may be handing to the dependency, and that could still be rolled back. */
function isTooEarlyToDrop({ run, history, stable }: Cursor, dependency: Dependency | undefined): boolean {
  if (run?.kind !== 'rollout' || !isOpen(run) || !dependency) return false;
  if (revisionsAskedFor(dependency.cursor, dependency.desired).includes(dependency.cursor.stable ?? '')) return false;
  const stepsOf = (revision: string | null | undefined): string[] =>
    history.find(({ hash }) => hash === revision)?.steps ?? [];
  const kept = stepsOf(run.revision);
  return stepsOf(stable).some((name) => !kept.includes(name));
}

/** Why no cluster of the run may start on account of this dependency, however healthy it is. */
function objection({ cursor, input }: Draft, key: RolloutKey): string | undefined {
  const dependency = input.dependencies?.get(key);
  if (cursor.run && isRefusedFor(cursor.run, dependency))
    return `Waiting until the files of ${key} pass the config check, since this change may need them.`;
  if (isTooEarlyToDrop(cursor, dependency))
    return `Waiting until ${key} has finished its run, since this change drops a step that it may be taking over.`;
  return undefined;
}

/** It takes the revision that Git asks for, so that two rollouts changed by one merge keep their order. */
function isMet(cluster: string, run: Run | undefined, dependency: Dependency | undefined): boolean {
  if (!dependency) return false;
  const asked = revisionsAskedFor(dependency.cursor, dependency.desired);
  if (asked.some((revision) => isThrough(cluster, dependency, revision))) return true;
  // A newcomer that is only getting stable does not wait for a revision that has been stopped.
  const { run: other, queued, stable } = dependency.cursor;
  const stopped = !queued && (other?.kind === 'rollback' || other?.phase === 'halted');
  return stopped && !(run?.kind === 'rollout' && isOpen(run)) && isThrough(cluster, dependency, stable);
}

/** Notes, for each cluster that is yet to be written, the first rollout that it still waits for. */
export function trackDependencies(step: Draft): void {
  const { spec, run, ledger } = step.cursor;
  const needed: readonly RolloutKey[] = run?.kind === 'withdrawal' ? [] : (spec.dependsOn ?? []);
  const objected = needed.find((key) => objection(step, key));
  for (const [name, entry] of ledger) {
    if (needed.length === 0 && !entry.waitsFor) continue;
    const unwritten = entry.behind || (entry.startedAt === undefined && entry.revision !== run?.revision);
    const waitsFor = unwritten
      ? (objected ?? needed.find((key) => !isMet(name, run, step.input.dependencies?.get(key))))
      : undefined;
    step.patch(name, entry, { waitsFor });
  }
}

/** For the check of a wave. It holds only the clusters that it names. */
export function dependencyHolds(step: Draft, members: readonly [string, ClusterEntry][]): Hold[] {
  const waiting = members.filter(([, { waitsFor, state }]) => waitsFor && state === 'waiting');
  if (waiting.length === 0) return [];
  const rollouts = [...new Set(waiting.map(([, { waitsFor = '' }]) => waitsFor))];
  const reason =
    rollouts.map((key) => objection(step, key)).find(Boolean) ??
    `Waiting until ${someNames(rollouts)} is healthy on ${someNames(waiting.map(([name]) => name))}.`;
  return [{ kind: 'dependency', reason }];
}
