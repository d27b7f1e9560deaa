import { someNames } from '../../base/prose.ts';
import {
  failingSince,
  hasPassed,
  isOnRevision,
  isSelected,
  isStalled,
  isStarted,
  type Member,
  troubleOf,
} from '../../model/cluster-entry.ts';
import { clustersWhere } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import { type Group, placementOfGroup, type Run, type RunKind } from '../../model/run.ts';
import { approvalHold, groupGateId } from '../../waves/gates.ts';
import { waveOf } from '../../waves/run-waves.ts';
import { closedBy } from '../../waves/windows.ts';
import type { Draft } from '../draft.ts';
import { withdrawalHold } from '../runs/withdrawal.ts';
import type { FleetObserved, GroupState, RunHolds } from '../stages.ts';
import { dependencyRule } from './dependencies.ts';

/** A hold can bind a running run of some kind, a run that has yet to begin, or catching up to stable outside a run. */
type Scope = RunKind | 'pending' | 'stable';
type RolloutRule = (draft: Draft, fleet: FleetObserved, scope: Scope) => Hold | undefined;
/** Returns nothing if the rule can hold no cluster of this rollout, which spares a call for each cluster. */
type ClusterRule = (draft: Draft) => ((member: Member) => Hold | undefined) | undefined;

/**
 * These rules hold every cluster of a rollout in the given scopes, and are shown in this order. A rollback has
 * started all its clusters at once, so its hold only explains a delay.
 */
const ROLLOUT_RULES: [RolloutRule, Scope[]][] = [
  [pauseHold, ['pending', 'rollout', 'withdrawal', 'stable']],
  [(_draft, fleet) => fleet.fleetHold, ['pending', 'rollout', 'withdrawal', 'stable']],
  [stalledWritesHold, ['rollout', 'withdrawal', 'rollback']],
  [withdrawalHold, ['withdrawal']],
  [regressionHold, ['rollout', 'withdrawal']],
  [notBeforeHold, ['rollout', 'withdrawal']],
  [(draft, _fleet, scope) => windowHold(draft, scope), ['rollout', 'withdrawal', 'stable']],
];

/** These rules hold single clusters. The first hold that applies is stored in the cluster's entry, and shown as its reason. */
const CLUSTER_RULES: ClusterRule[] = [dependencyRule];

// These three are never shown, because a cluster's state or its group's gate already says as much.
const UNAPPROVED: Hold = { cause: 'approval', reason: 'Its group waits for approval.' };
const UNSELECTED: Hold = { cause: 'placement', reason: 'The decisions do not list it.' };
const DEFERRED: Hold = { cause: 'offline', reason: 'It is offline.' };

function pauseHold({ cursor: { paused } }: Draft): Hold | undefined {
  return paused && { cause: 'pause', reason: `Paused by ${paused.by}${paused.reason ? ` (${paused.reason})` : ''}.` };
}

/** More clusters would only queue up behind writes that are not getting through. */
function stalledWritesHold({ cursor }: Draft): Hold | undefined {
  for (const entry of cursor.ledger.values()) {
    if (entry.state === 'progressing' && isStarted(entry) && isStalled(entry))
      return { cause: 'stalledWrites', reason: `Writes are being retried. ${troubleOf(entry)}` };
  }
  return undefined;
}

function regressionHold({ cursor }: Draft): Hold | undefined {
  const names = clustersWhere(
    cursor,
    (entry) => entry.state === 'progressing' && hasPassed(entry) && failingSince(entry) !== undefined,
  );
  if (names.length === 0) return undefined;
  return {
    cause: 'regression',
    reason: `Nothing starts while a cluster that had passed is failing: ${someNames(names)}.`,
  };
}

function notBeforeHold(draft: Draft): Hold | undefined {
  const { run, spec } = draft.cursor;
  const until = spec.notBefore;
  if (run?.expedited || until === undefined || draft.isDueElseWakeAt(until)) return undefined;
  return { cause: 'window', reason: `It does not start before ${new Date(until).toISOString()}.`, until };
}

/** Goes by the windows that name this group or, without a group, by those that bind the whole rollout. */
function windowHold(draft: Draft, scope: Scope, groupName?: string): Hold | undefined {
  if (scope !== 'stable' && draft.cursor.run?.expedited) return undefined;
  const windows = [...draft.input.freeze, ...draft.cursor.spec.windows].filter(({ groups }) =>
    groupName === undefined ? !groups : groups?.includes(groupName),
  );
  const closed = windows.length > 0 ? closedBy(windows, draft.now) : undefined;
  draft.wakeAt(closed?.until);
  return closed && { cause: 'window', ...closed };
}

export function noteClusterHolds(draft: Draft): void {
  const rules = CLUSTER_RULES.flatMap((rule) => rule(draft) ?? []);
  for (const member of draft.cursor.ledger) {
    const [name, entry] = member;
    let hold: Hold | undefined;
    for (const rule of rules) hold ??= rule(member);
    if (hold?.reason !== entry.hold?.reason) draft.update(name, entry, { hold });
  }
}

/** Says whether a cluster may start. Waves, the catch-up wave and catching up outside a run all ask `holdFor`. */
export class Holds implements RunHolds {
  readonly onAll: Hold[] = [];
  readonly onGroups = new Map<Group, Hold[]>();
  readonly #draft: Draft;
  readonly #fleet: FleetObserved;
  readonly #scope: Scope;
  readonly #groups = new Map<number | undefined, GroupState>();
  /** Thousands of clusters share a few groups, so each group's windows are worked out once. */
  readonly #windows = new Map<string, Hold | undefined>();

  constructor(draft: Draft, fleet: FleetObserved, scope: Scope) {
    this.#draft = draft;
    this.#fleet = fleet;
    this.#scope = scope;
    for (const [rule, scopes] of ROLLOUT_RULES) {
      const hold = scopes.includes(scope) ? rule(draft, fleet, scope) : undefined;
      if (hold) this.onAll.push(hold);
      // No check shows the holds outside a run, so the first is enough, and a later one need not set a timer.
      if (hold && scope === 'stable') break;
    }
  }

  /** From now on this group's holds and gate bind its clusters. */
  addGroup(state: GroupState): void {
    this.#groups.set(state.position, state);
    if (!state.group.outcome) this.showOn(state.group, ...state.holds);
  }

  holdFor(member: Member): Hold | undefined {
    const { run } = this.#draft.cursor;
    const group = this.#groups.get(member[1].inRun?.group);
    if (!group || !run || !isOnRevision(member[1], run.revision)) return this.onAll[0] ?? this.ownHoldOf(member);
    // This cluster needs no write. It starts with its group, or at once if no cluster of the group needs a write.
    if (group.writes) return this.onAll[0] ?? groupHold(group);
    return this.onAll.find(({ cause }) => cause === 'regression');
  }

  /** The wave planner needs the holds on a cluster or its group apart from those on every cluster. */
  ownHoldOf([name, entry]: Member): Hold | undefined {
    // A withdrawal has to reach the clusters that its Placements no longer list.
    if (!isSelected(entry) && this.#scope !== 'withdrawal') return UNSELECTED;
    const group = this.#groups.get(entry.inRun?.group);
    if (group) return entry.hold ?? groupHold(group);
    // A cluster that catches up goes by the windows of the group that the decisions have it in now.
    const hold = entry.hold ?? this.windowOf(entry.place.name);
    if (hold || this.#scope !== 'stable' || !this.#fleet.view.clusters.get(name)?.offline) return hold;
    return placementOfGroup(this.#draft.cursor.spec, entry.place)?.offline === 'Defer' ? DEFERRED : undefined;
  }

  windowOf(groupName: string): Hold | undefined {
    if (!this.#windows.has(groupName)) this.#windows.set(groupName, windowHold(this.#draft, this.#scope, groupName));
    return this.#windows.get(groupName);
  }

  showOn(group: Group, ...holds: (Hold | undefined)[]): void {
    this.onGroups.set(group, [...(this.onGroups.get(group) ?? []), ...holds.filter((hold) => hold !== undefined)]);
  }

  /** The approval is shown first, since it is the one hold that a person can end. */
  askAtGate(run: Run, group: Group, reason: string): void {
    const gate = {
      id: groupGateId(run, group),
      kind: 'group',
      reason,
      wave: waveOf(run, run.groups.indexOf(group))?.id,
    } as const;
    this.onGroups.set(group, [approvalHold(this.#draft.cursor, run, gate), ...(this.onGroups.get(group) ?? [])]);
  }
}

function groupHold({ needsApproval, holds }: GroupState): Hold | undefined {
  return needsApproval ? UNAPPROVED : holds[0];
}
