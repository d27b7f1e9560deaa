import type { ClusterEntry, Group, Run, RunPlacement } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import { groupLabel, isFailure, isOnRevision, isUnderway } from '../model/run.ts';
import type { Hold } from '../view/types.ts';
import { groupGateId, isGated } from '../waves/gates.ts';
import { planByRules, type WavePlan } from '../waves/plan-wave.ts';
import { isMandatory, type Rules } from '../waves/strategy.ts';
import type { ClusterStatus, PlannedGroup } from '../waves/wave-input.ts';
import { isIgnored } from './states.ts';

/** A frozen group with all that decides whether its clusters may start. */
export interface Turn {
  position: number;
  group: Group;
  members: [string, ClusterEntry][];
  /** Its windows, and a shortage of clusters. Approval is apart. */
  holds: Hold[];
  /** The id of the gate that it has yet to get through. */
  gate?: string;
  /** Starting it would write to a cluster. Holds and gates bind only a group for which this is so. */
  writes: boolean;
  /** No cluster in it could show that the revision works, so it must not pass. */
  hollow: boolean;
}

/** The hold on a group that would otherwise pass as empty. Groups that share a name stand in for each other. */
function hollowHold(
  turn: Turn,
  peers: Turn[],
  mandatory: boolean,
  counts: (member: [string, ClusterEntry]) => boolean,
): Hold[] {
  if (peers.some(({ members }) => members.some(counts))) return [];
  const label = groupLabel(turn.group);
  if (turn.members.some(([, entry]) => entry.state === 'deferred')) {
    return [{ kind: 'offline', reason: `Group "${label}" cannot pass while its clusters are offline.` }];
  }
  const reason = `The mandatory group "${label}" has no cluster left that counts. Give it one, then abort and retry.`;
  return mandatory ? [{ kind: 'placement', reason }] : [];
}

export interface TurnFacts {
  fleet: FleetView;
  members: [string, ClusterEntry][][];
  holdsOf(position: number, group: Group): Hold[];
}

export function turnsOf(run: Run, placement: RunPlacement, rules: Rules, facts: TurnFacts): Turn[] {
  const turns = run.groups.flatMap((group, position): Turn[] => {
    if (group.placement !== placement.name || group.catchUp) return [];
    const members = facts.members[position] ?? [];
    const writes = members.some(([, entry]) => entry.state === 'waiting' && !isOnRevision(entry, run.revision));
    const gate = writes && run.kind === 'rollout' && isGated(placement, group) ? groupGateId(run, group) : undefined;
    const holds = writes ? facts.holdsOf(position, group) : [];
    return [
      {
        position,
        group,
        members,
        holds,
        writes,
        hollow: false,
        gate: gate && !run.approvals.includes(gate) ? gate : undefined,
      },
    ];
  });
  if (run.kind !== 'rollout') return turns;
  const counts = ([name, entry]: [string, ClusterEntry]): boolean =>
    entry.state !== 'skipped' && entry.state !== 'deferred' && !isIgnored(placement, facts.fleet, name);
  for (const turn of turns) {
    if (turn.group.outcome || turn.members.some(counts)) continue;
    const mandatory = isMandatory(rules, turn.group);
    // Offline clusters get the revision later, as stable, so their group must not pass a gate for being empty.
    const unapproved = isGated(placement, turn.group) && !run.approvals.includes(groupGateId(run, turn.group));
    if (!mandatory && !unapproved && turn.group.name === '') continue;
    const peers = turns.filter(({ group }) => group.name !== '' && group.name === turn.group.name);
    const holds = hollowHold(turn, peers, mandatory, counts);
    turn.hollow = holds.length > 0;
    turn.holds = [...turn.holds, ...holds];
  }
  return turns;
}

export function plannerStatus(cluster: string, entry: ClusterEntry, passedGroup: boolean): ClusterStatus {
  if (isFailure(entry)) {
    const settled = passedGroup || entry.givenUp || entry.state === 'timedOut';
    return settled ? { cluster, status: 'TimeOut' } : { cluster, status: 'Failed', since: entry.startedAt };
  }
  if (passedGroup || entry.state === 'succeeded')
    return { cluster, status: 'Succeeded', since: Number.NEGATIVE_INFINITY };
  if (entry.state === 'waiting') return { cluster, status: 'ToApply' };
  // Without `since`: its soak and its deadline have been judged already, with outages and validation taken into account.
  return { cluster, status: isUnderway(entry) ? 'Progressing' : 'Skip' };
}

/** Under `ManualPerGroup`: what has begun, then what is free to, in the order of approval. A held group lets others by. */
function approvalOrder(run: Run, turns: readonly Turn[]): number[] {
  const begun = (turn: Turn): boolean => turn.group.startedAt !== undefined || turn.group.outcome !== undefined;
  const approvedAt = (turn: Turn): number => run.approvals.indexOf(groupGateId(run, turn.group));
  const free = turns.filter((turn) => !begun(turn) && !turn.gate && turn.holds.length === 0);
  return [
    ...turns.filter((turn) => turn.group.outcome),
    ...turns.filter((turn) => begun(turn) && !turn.group.outcome),
    ...free.sort((a, b) => approvedAt(a) - approvedAt(b)),
  ].map(({ position }) => position);
}

/** Asks the planner about one placement. In its answer a group's index is the group's position in the run. */
export function planTurns(run: Run, rules: Rules, turns: readonly Turn[], now: number): WavePlan {
  const groups: PlannedGroup[] = [];
  const statuses: ClusterStatus[] = [];
  const held = new Set<string>();
  for (const { position, group, members, holds, gate, hollow } of turns) {
    const clusters: string[] = [];
    for (const [name, entry] of members) {
      clusters.push(name);
      statuses.push(plannerStatus(name, entry, group.outcome === 'passed'));
      if (gate || holds.length > 0 || entry.waitsFor || (run.kind === 'rollout' && entry.absent !== undefined))
        held.add(name);
    }
    groups.push({ index: position, name: group.name, clusters, size: group.size, keepOpen: hollow });
  }
  const mandatory = turns
    .filter(({ group }) => isMandatory(rules, group))
    .map(({ position }) => ({ groupIndex: position }));
  const approved = rules.type === 'ManualPerGroup' ? approvalOrder(run, turns) : undefined;
  return planByRules({ ...rules, mandatory }, { groups, statuses, now, held, approved });
}
