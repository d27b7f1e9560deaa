import { contentHash } from '../base/json.ts';
import type { GroupPlace } from '../model/cluster-entry.ts';
import type { Actor } from '../model/command.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { Gate, Hold } from '../model/hold.ts';
import type { Group, Run } from '../model/run.ts';
import type { PlacementRef, RolloutKey, RolloutSpec } from '../model/spec.ts';
import { placementNames } from '../model/spec.ts';
import { isMandatory, rulesOf } from './strategy.ts';

export function isGated(placement: PlacementRef, group: { index: number; name: string }): boolean {
  const rules = rulesOf(placement.strategy);
  return (
    placement.requireApproval.includes(group.name) || (rules.type === 'ManualPerGroup' && !isMandatory(rules, group))
  );
}

/** Groups that share a name share a gate, so that one approval lets a whole region go. */
export function groupGateId(run: Run, group: Group): string {
  const first = run.groups.findIndex(
    (other) =>
      other === group || (group.name !== '' && other.name === group.name && other.placement === group.placement),
  );
  return `group-${first}`;
}

export function isApproved(run: Run, group: Group): boolean {
  return run.approvals.includes(groupGateId(run, group));
}

/** Names a rollout's group apart from any run. All the unnamed groups of a placement have one key. */
export function groupKey(rollout: RolloutKey, { placement, name }: GroupPlace): string {
  return contentHash([rollout, placement, name]).slice(0, 8);
}

/** Such a gate lets the late clusters of one group catch up to the stable revision. */
export const stableGateId = (key: string): string => `stable-${key}`;
export const isStableGate = (id: string): boolean => id.startsWith('stable-');
/** Such a gate binds single clusters in a run, for a group that is not one of the run's own. */
export const clusterGateId = (key: string): string => `clusters-${key}`;

/** The run's revision may go to any cluster of such a group, whenever that cluster comes. */
export function isLetThrough(run: Run, group: Group): boolean {
  return (
    !group.catchUp &&
    (isApproved(run, group) || (group.outcome === 'passed' && !!group.tried && group.startedAt !== undefined))
  );
}

/** Gives the approvals that stand once the run's revision is stable. */
export function approvalsAfter({ rollout, approvals, stable }: Cursor, run: Run): string[] {
  const keys = [
    ...run.groups.flatMap((group) => (isLetThrough(run, group) ? groupKey(rollout, group) : [])),
    ...run.approvals.flatMap((id) => /^clusters-(.*)/.exec(id)?.[1] ?? []),
  ];
  const kept = approvals.filter((id) => run.revision === stable || !isStableGate(id));
  return [...new Set([...kept, ...keys.map(stableGateId)])];
}

/** A hold that lasts until one of the rollout's approvers approves the gate. */
export function approvalHold(
  { spec }: Cursor,
  run: Run,
  gate: Pick<Gate, 'id' | 'kind' | 'reason'> & Partial<Gate>,
  reason: string = gate.reason,
): Hold {
  const { change = run.change, approvers = spec.approvers, ...rest } = gate;
  return { cause: 'approval', reason, gate: { ...rest, approvers, run: run.number, change } };
}

export function isBehindGate({ placements }: RolloutSpec, place: GroupPlace): boolean {
  return placements.some((placement) => placement.name === place.placement && isGated(placement, place));
}

export function isListed(approvers: readonly string[], actor: Actor): boolean {
  return approvers.includes(actor.login.toLowerCase()) || actor.teams.some((team) => approvers.includes(team));
}

export function hasGates({ placements }: RolloutSpec): boolean {
  return placements.some(
    ({ requireApproval, strategy }) => requireApproval.length > 0 || strategy.type === 'ManualPerGroup',
  );
}

function placementWeakening(before: PlacementRef, after: PlacementRef): string | undefined {
  const freed = before.requireApproval.find((name) => !keepsGate(after, name));
  if (freed !== undefined) return `lets group "${freed}" go without approval`;
  if (before.strategy.type !== 'ManualPerGroup') return undefined;
  if (after.strategy.type !== 'ManualPerGroup') return `takes placement "${before.name}" off ManualPerGroup`;
  const ungated = (placement: PlacementRef): (string | number)[] =>
    rulesOf(placement.strategy).mandatory.map((entry) => entry.groupName || (entry.groupIndex ?? 0));
  const added = ungated(after).find((group) => !ungated(before).includes(group));
  return added === undefined ? undefined : `makes group "${added}" mandatory, which needs no approval`;
}

function keepsGate(placement: PlacementRef, name: string): boolean {
  if (placement.requireApproval.includes(name)) return true;
  // A group that is mandatory by index could turn out to be this one.
  const { type, mandatory } = rulesOf(placement.strategy);
  return type === 'ManualPerGroup' && mandatory.every((entry) => entry.groupName && entry.groupName !== name);
}

/** Whether Git has changed the groups of a rollout that has gates. That can move a cluster out from behind a gate. */
export function isRegrouped({ spec, grouping }: Cursor, desired: Desired | undefined): boolean {
  return grouping !== undefined && grouping !== (desired?.grouping ?? grouping) && hasGates(spec);
}

/** How `after` lets someone approve whom `before` would not, if it does. */
export function widerApproval(before: RolloutSpec, after: RolloutSpec): string | undefined {
  if (before.approvers.length > 0) {
    if (after.approvers.length === 0) return 'removes the list of approvers';
    const added = after.approvers.find((approver) => !before.approvers.includes(approver));
    if (added) return `adds the approver ${added}`;
  }
  return before.preventSelfApproval && !after.preventSelfApproval
    ? 'lets authors approve their own changes'
    : undefined;
}

/** How `after` lets something through that `before` would have kept for an approver, if it does. */
export function weakening(before: RolloutSpec, after: RolloutSpec): string | undefined {
  const { promoteFrom } = before;
  if (promoteFrom && promoteFrom !== after.promoteFrom) return `no longer waits for commits to pass in ${promoteFrom}`;
  const wider = widerApproval(before, after);
  if (wider || !hasGates(before)) return wider;
  const names = (spec: RolloutSpec): string => placementNames(spec).join();
  // A cluster belongs to the last placement that selects it, so any change to the list can move it out of a gate.
  if (names(before) !== names(after)) return 'changes the placements of a rollout that has gates';
  return before.placements
    .map((placement, order) => placementWeakening(placement, after.placements[order] ?? placement))
    .find((found) => found !== undefined);
}
