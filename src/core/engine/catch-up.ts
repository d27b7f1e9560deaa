import { someNames } from '../base/prose.ts';
import type { ClusterEntry, Cursor, Group, Run } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import { isFailure, isOnRevision, runRules } from '../model/run.ts';
import { isOneWay } from '../model/spec.ts';
import type { Hold } from '../view/types.ts';
import { groupGateId, isBehindGate, placeOf } from '../waves/gates.ts';
import { planByRules } from '../waves/plan-wave.ts';
import { isMandatory, resolveAmount } from '../waves/strategy.ts';
import { holdForApproval, standingHolds, windowHolds, windowsByGroup } from './holds.ts';
import { enqueue } from './queue.ts';
import type { Draft } from './step.ts';
import { plannerStatus } from './turns.ts';

/** The latecomers whose own group needs an approval, and was not let through in this run. */
function unapproved(
  { spec, stable }: Cursor,
  run: Run,
  late: Group,
  members: readonly [string, ClusterEntry][],
): string[] {
  const isApproved = (group: Group): boolean => run.approvals.includes(groupGateId(run, group));
  if (run.revision === stable || isApproved(late)) return [];
  const through = run.groups.filter(
    (group) => !group.catchUp && isBehindGate(spec, group) && (isApproved(group) || group.startedAt !== undefined),
  );
  return members
    .filter(([, entry]) => entry.startedAt === undefined && !entry.skippedBy && !isOnRevision(entry, run.revision))
    .filter(([, entry]) => isBehindGate(spec, placeOf(entry)))
    .filter(
      ([, entry]) => !through.some(({ placement, name }) => placement === entry.placement && name === entry.groupName),
    )
    .map(([name]) => name);
}

/**
 * Moves the last wave on, and returns whether it is through. It never breaches, and does not wait for a cluster that
 * is offline or outside its window: that one gets the revision later, as stable.
 */
export function runCatchUp(
  step: Draft,
  run: Run,
  members: readonly [string, ClusterEntry][][],
  windows: (groupName: string) => Hold[],
): boolean {
  return run.groups.every((group, position) => {
    const placement = run.placements.find(({ name }) => name === group.placement);
    // The latecomers of a paced placement get a run of their own.
    if (!group.catchUp || !placement || placement.pace) return true;
    const gated = unapproved(step.cursor, run, group, members[position] ?? []);
    if (gated.length > 0) {
      holdForApproval(step, run, group, `Latecomers to a gated group wait for approval: ${someNames(gated)}.`);
      return false;
    }
    const own = runRules(run, placement);
    const others = run.groups.filter((each) => each.placement === placement.name && !isMandatory(own, each));
    const size = others.reduce((total, each) => total + each.size, 0);
    const limit =
      own.type === 'Progressive' && own.maxConcurrency ? resolveAmount(own.maxConcurrency, size) : undefined;
    const due = (members[position] ?? []).filter(
      ([, entry]) =>
        entry.state !== 'waiting' ||
        (entry.absent === undefined && !entry.waitsFor && windows(entry.groupName).length === 0),
    );
    const plan = planByRules(
      { ...own, type: 'Progressive', mandatory: [], maxFailures: '100%', maxConcurrency: limit },
      {
        groups: [{ index: 0, name: '', clusters: due.map(([name]) => name) }],
        statuses: due.map(([name, entry]) => plannerStatus(name, entry, isFailure(entry))),
        now: step.now,
      },
    );
    for (const name of run.holds.length > 0 ? [] : plan.start) {
      const entry = step.cursor.ledger.get(name);
      if (entry) step.start(name, entry, run);
    }
    return plan.passed.length > 0;
  });
}

/** Only a run moves the clusters of a one-way rollout, so newcomers get one. */
function runAgain(step: Draft): void {
  const { run, queued, requested } = step.cursor;
  if (run?.phase !== 'completed' || queued || !requested) return;
  enqueue(step, requested).automatic = true;
  step.again();
}

/** Gives stable to newcomers and stragglers, as far as the holds allow. */
export function catchUpToStable(step: Draft, fleet: FleetView): void {
  const { cursor } = step;
  const { stable, run } = cursor;
  if (stable === undefined) return;
  const behind: [string, ClusterEntry][] = [];
  for (const member of cursor.ledger) {
    if (member[1].behind && member[1].absent === undefined && !member[1].skippedBy) behind.push(member);
  }
  if (behind.length === 0 || standingHolds(step).length > 0 || windowHolds(step).length > 0) return;
  if (isOneWay(cursor.spec)) {
    runAgain(step);
    return;
  }
  const windows = windowsByGroup(step);
  for (const [name, entry] of behind) {
    const defers = cursor.spec.placements.some((each) => each.name === entry.placement && each.offline === 'Defer');
    if (entry.waitsFor || windows(entry.groupName).length > 0 || (defers && fleet.clusters.get(name)?.offline))
      continue;
    // After a finished run it is followed to health in that run's checks.
    if (run?.kind === 'rollout' && run.phase === 'completed') step.start(name, entry, run);
    else step.assign(name, entry, stable);
  }
}
