import { isFailure, isStarted, isUnderway, type Member } from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import type { Run, RunPlacement } from '../../model/run.ts';
import { needsWriteIn } from '../../model/run.ts';
import { whollyPinned } from '../../pins/pins.ts';
import { groupGateId, isApproved, isGated } from '../../waves/gates.ts';
import { planByRules, type WavePlan } from '../../waves/plan-wave.ts';
import { groupLabel, runRules } from '../../waves/run-waves.ts';
import { isMandatory, type Rules } from '../../waves/strategy.ts';
import type { ClusterStatus, PlannedGroup } from '../../waves/wave-input.ts';
import type { Holds } from '../admit/holds.ts';
import { KINDS } from '../runs/kinds.ts';
import type { GroupState } from '../stages.ts';
import { isIgnored } from './ignored.ts';

export interface WaveFacts {
  view: FleetView;
  stable: string | undefined;
  holds: Holds;
  minOnlineHolds: ReadonlyMap<number, Hold>;
}

function emptyGroupHold({ group, members }: GroupState, mandatory: boolean): Hold | undefined {
  const label = groupLabel(group);
  if (members.some(([, entry]) => entry.state === 'deferred'))
    return { cause: 'offline', reason: `Group "${label}" cannot pass while its clusters are offline.` };
  if (mandatory && members.some(([, entry]) => entry.state === 'pinned'))
    return { cause: 'pin', reason: whollyPinned(label) };
  const reason = `The mandatory group "${label}" has no cluster left that counts. Give it one, then abort and retry.`;
  return mandatory ? { cause: 'placement', reason } : undefined;
}

/** Keeps a group open that would otherwise pass only because none of its clusters counts. */
function holdEmptyGroups(run: Run, placement: RunPlacement, states: readonly GroupState[], view: FleetView): void {
  const rules = runRules(run, placement);
  const counts = ([name, { state }]: Member): boolean =>
    state !== 'skipped' && state !== 'deferred' && state !== 'pinned' && !isIgnored(placement, view, name);
  for (const state of states) {
    const { group, members } = state;
    if (group.outcome || members.some(counts)) continue;
    const mandatory = isMandatory(rules, group);
    if (group.name === '' && !mandatory) continue;
    // OCM splits a large named group into several, and one cluster that counts in any of them is enough.
    if (group.name !== '' && states.some((other) => other.group.name === group.name && other.members.some(counts)))
      continue;
    const hold = emptyGroupHold(state, mandatory);
    if (hold) Object.assign(state, { noCountedClusters: true, holds: [...state.holds, hold] });
  }
}

function isWhollyPinned(members: readonly Member[]): boolean {
  const isOut = ([, { state }]: Member): boolean => state === 'pinned' || state === 'skipped' || state === 'deferred';
  return members.every(isOut) && members.some(([, { state }]) => state === 'pinned');
}

export function groupStates(
  run: Run,
  placement: RunPlacement,
  all: readonly Member[][],
  facts: WaveFacts,
): GroupState[] {
  const { provesRevision } = KINDS[run.kind];
  const states = run.groups.flatMap((group, position): GroupState[] => {
    if (group.placement !== placement.name || group.catchUp) return [];
    const members = all[position] ?? [];
    const writes = members.some(([, entry]) => entry.state === 'waiting' && needsWriteIn(run, entry));
    // A group may be empty because of a typo, or have only pinned clusters. Neither must remove its gate.
    const hasNobody = !group.outcome && (group.empty === true || isWhollyPinned(members));
    const asks = writes || (hasNobody && run.revision !== facts.stable);
    const needsApproval = asks && provesRevision && isGated(placement, group) && !isApproved(run, group);
    const holds = writes
      ? [facts.holds.windowOf(group.name) ?? [], facts.minOnlineHolds.get(position) ?? []].flat()
      : [];
    return [{ position, group, members, writes, holds, needsApproval, noCountedClusters: false }];
  });
  if (provesRevision) holdEmptyGroups(run, placement, states, facts.view);
  return states;
}

function plannerStatus([cluster, entry]: Member, inPassedGroup: boolean): ClusterStatus {
  if (isFailure(entry)) {
    const final = inPassedGroup || entry.assignment?.givenUp || entry.state === 'timedOut' || !isStarted(entry);
    return final ? { cluster, status: 'TimeOut' } : { cluster, status: 'Failed', since: entry.inRun?.startedAt };
  }
  if (inPassedGroup || entry.state === 'succeeded')
    return { cluster, status: 'Succeeded', since: Number.NEGATIVE_INFINITY };
  if (entry.state === 'waiting') return { cluster, status: 'ToApply' };
  // The planner gets no `since`, because the soak and the deadline are judged here, where outages and verdicts are known.
  return { cluster, status: isUnderway(entry) ? 'Progressing' : 'Skip' };
}

/** Under `ManualPerGroup` the groups that have begun come first, and then the free ones in the order of their approval. */
function approvalOrder(run: Run, states: readonly GroupState[]): number[] {
  const begun = ({ group }: GroupState): boolean => group.startedAt !== undefined || group.outcome !== undefined;
  const approvedAt = ({ group }: GroupState): number => run.approvals.indexOf(groupGateId(run, group));
  const free = states.filter((state) => !begun(state) && !state.needsApproval && state.holds.length === 0);
  return [
    ...states.filter((state) => state.group.outcome),
    ...states.filter((state) => begun(state) && !state.group.outcome),
    ...free.sort((a, b) => approvedAt(a) - approvedAt(b)),
  ].map(({ position }) => position);
}

/** Asks the wave planner about one placement. In its answer, a group's index is the group's position in the run. */
export function planPlacement(run: Run, rules: Rules, states: readonly GroupState[], now: number): WavePlan {
  const groups: PlannedGroup[] = [];
  const statuses: ClusterStatus[] = [];
  for (const { position, group, members, noCountedClusters, needsApproval } of states) {
    let unchanged = 0;
    for (const member of members) {
      const { state, sameSpec, carriedOver } = member[1];
      const status = plannerStatus(member, group.outcome === 'passed');
      // A cluster that begins to fail after it was carried over may be failing because of the change.
      const isOnlyJudged = sameSpec && !carriedOver;
      statuses.push(isOnlyJudged ? { ...status, unchanged: true } : status);
      // A pin on a wave that has passed must not take back what that wave tolerated.
      if (isOnlyJudged || state === 'unchanged' || (state === 'pinned' && !group.outcome)) unchanged += 1;
    }
    const clusters = members.map(([name]) => name);
    groups.push({
      index: position,
      name: group.name,
      clusters,
      size: group.size,
      unchanged,
      toleratesNone: group.standsIn,
      keepOpen: noCountedClusters || needsApproval,
    });
  }
  const mandatory = states
    .filter(({ group }) => isMandatory(rules, group))
    .map(({ position }) => ({ groupIndex: position }));
  const approved = rules.type === 'ManualPerGroup' ? approvalOrder(run, states) : undefined;
  return planByRules({ ...rules, mandatory }, { groups, statuses, now, approved });
}
