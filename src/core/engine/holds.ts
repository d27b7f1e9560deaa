import { someNames } from '../base/prose.ts';
import type { Cursor, Group, Run } from '../model/cursor.ts';
import { troubleOf, wavesOf } from '../model/run.ts';
import type { Hold } from '../view/types.ts';
import { groupGateId } from '../waves/gates.ts';
import { closedBy } from '../waves/windows.ts';
import { isStalled } from './clusters.ts';
import type { Draft } from './step.ts';

/** The windows that bind the named group alone or, without a name, the whole rollout. */
export function windowHolds(step: Draft, groupName?: string): Hold[] {
  const windows = [...step.input.freeze, ...step.cursor.spec.windows].filter(({ groups }) =>
    groupName === undefined ? !groups : groups?.includes(groupName),
  );
  const closed = windows.length > 0 ? closedBy(windows, step.now) : undefined;
  if (!closed) return [];
  step.wake(closed.until);
  return [{ kind: 'window', ...closed }];
}

/** `windowHolds` for many clusters, worked out once for each group. */
export function windowsByGroup(step: Draft): (groupName: string) => Hold[] {
  const known = new Map<string, Hold[]>();
  return (groupName: string): Hold[] => {
    const holds = known.get(groupName) ?? windowHolds(step, groupName);
    known.set(groupName, holds);
    return holds;
  };
}

/** What keeps any cluster from being started, in a run or outside one. */
export function standingHolds({ cursor }: Draft): Hold[] {
  const { paused, fleetHold } = cursor;
  const pause = paused && `Paused by ${paused.by}${paused.reason ? ` (${paused.reason})` : ''}.`;
  return [...(pause ? [{ kind: 'pause', reason: pause } as const] : []), ...(fleetHold ? [fleetHold] : [])];
}

/** Holds a group, and raises its gate unless a group of the same name has. */
export function holdForApproval(step: Draft, run: Run, group: Group, reason: string): void {
  const id = groupGateId(run, group);
  group.holds = [{ kind: 'approval', reason }, ...group.holds];
  if (step.cursor.gates.some((gate) => gate.id === id)) return;
  const wave = wavesOf(run).find(({ groups }) => groups.includes(run.groups.indexOf(group)))?.id;
  step.raiseGate(run, { id, kind: 'group', reason, wave });
}

function regressionHolds(step: Draft): Hold[] {
  const names: string[] = [];
  for (const [name, entry] of step.cursor.ledger)
    if (entry.passed && entry.state === 'progressing' && entry.failingSince !== undefined) names.push(name);
  if (names.length === 0) return [];
  return [
    { kind: 'regression', reason: `Nothing starts while a cluster that had passed is failing: ${someNames(names)}.` },
  ];
}

/** More clusters would only queue up behind writes that are not getting through. */
function stallHolds({ cursor }: Draft): Hold[] {
  for (const entry of cursor.ledger.values()) {
    const waitedFor = entry.startedAt !== undefined && entry.state === 'progressing';
    if (waitedFor && isStalled(entry))
      return [{ kind: 'hub', reason: `Writes are being retried. ${troubleOf(entry)}` }];
  }
  return [];
}

function scheduleHolds(step: Draft, run: Run): Hold[] {
  if (run.expedited) return [];
  const until = step.cursor.spec.notBefore;
  const early = until !== undefined && !step.reached(until);
  return [
    ...(early
      ? [{ kind: 'window', reason: `It does not start before ${new Date(until).toISOString()}.`, until } as const]
      : []),
    ...windowHolds(step),
  ];
}

/** People merge `deleteOption: Orphan` and then the removal, and an agent goes by the work that it has. */
function outdatedWarning({ history, ledger }: Cursor): string {
  const names = [...ledger].flatMap(([name, { revision }]) =>
    revision && revision !== history[0]?.hash ? [name] : [],
  );
  if (names.length === 0) return '';
  return ` The last revision has not reached ${someNames(names)}, where an older deleteOption applies.`;
}

function withdrawalHolds(step: Draft, run: Run): Hold[] {
  const { cursor, input } = step;
  const id = 'withdrawal';
  if (run.kind !== 'withdrawal' || run.groups.length === 0) return [];
  if (input.desired?.revision && cursor.requested?.revision === null) {
    return [{ kind: 'approval', reason: 'Git has the rollout again, in a commit that waits for an approver.' }];
  }
  if (run.approvals.includes(id)) return [];
  const reason = `The rollout was removed in Git, and withdrawing it deletes its workload from every cluster.${outdatedWarning(cursor)}`;
  step.raiseGate(run, { id, kind: 'withdrawal', reason });
  return [{ kind: 'approval', reason: `${reason} That needs an approval.` }];
}

/** What keeps the whole run from starting clusters. A rollback has started all of its own at once, so nothing holds it. */
export function runHolds(step: Draft, run: Run): Hold[] {
  if (run.kind === 'rollback') return stallHolds(step);
  return [
    ...standingHolds(step),
    ...stallHolds(step),
    ...withdrawalHolds(step, run),
    ...regressionHolds(step),
    ...scheduleHolds(step, run),
  ];
}
