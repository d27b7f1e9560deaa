import type { GroupPlace } from '../model/cluster-entry.ts';
import type { Actor } from '../model/command.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { Gate, Hold } from '../model/hold.ts';
import type { Group, Run } from '../model/run.ts';
import type { PlacementRef, RolloutSpec } from '../model/spec.ts';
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

/** A hold that lasts until one of the rollout's approvers approves the gate. */
export function approvalHold(
  { spec }: Cursor,
  run: Run,
  gate: Pick<Gate, 'id' | 'kind' | 'reason' | 'wave'> & Partial<Pick<Gate, 'change'>>,
  reason: string = gate.reason,
): Hold {
  const { change = run.change, ...rest } = gate;
  return { cause: 'approval', reason, gate: { ...rest, approvers: spec.approvers, run: run.number, change } };
}

export function isBehindGate({ placements }: RolloutSpec, place: GroupPlace): boolean {
  return placements.some((placement) => placement.name === place.placement && isGated(placement, place));
}

export function isListed(approvers: readonly string[], actor: Actor): boolean {
  return approvers.includes(actor.login.toLowerCase()) || actor.teams.some((team) => approvers.includes(team));
}

function hasGates(placement: PlacementRef): boolean {
  return placement.requireApproval.length > 0 || placement.strategy.type === 'ManualPerGroup';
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
  return grouping !== undefined && grouping !== (desired?.grouping ?? grouping) && spec.placements.some(hasGates);
}

/** How `after` lets something through that `before` would have kept for an approver, if it does. */
export function weakening(before: RolloutSpec, after: RolloutSpec): string | undefined {
  if (before.approvers.length > 0) {
    if (after.approvers.length === 0) return 'removes the list of approvers';
    const added = after.approvers.find((approver) => !before.approvers.includes(approver));
    if (added) return `adds the approver ${added}`;
  }
  if (before.preventSelfApproval && !after.preventSelfApproval) return 'lets authors approve their own changes';
  if (!before.placements.some(hasGates)) return undefined;
  const names = (spec: RolloutSpec): string => spec.placements.map(({ name }) => name).join();
  // A cluster belongs to the last placement that selects it, so any change to the list can move it out of a gate.
  if (names(before) !== names(after)) return 'changes the placements of a rollout that has gates';
  return before.placements
    .map((placement, order) => placementWeakening(placement, after.placements[order] ?? placement))
    .find((found) => found !== undefined);
}
