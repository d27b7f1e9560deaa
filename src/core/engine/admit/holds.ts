import { someNames } from '../../base/prose.ts';
import {
  isOnRevision,
  isSelected,
  lacksTimeZone,
  type Member,
  revisionBetweenRuns,
} from '../../model/cluster-entry.ts';
import type { HeldClusters, Hold } from '../../model/hold.ts';
import type { ClusterFacts } from '../../model/observation.ts';
import { type Group, needsWriteIn, placementOfGroup, type Run } from '../../model/run.ts';
import { pinsByLabel } from '../../pins/pins.ts';
import { approvalHold, groupGateId } from '../../waves/gates.ts';
import { groupLabel, waveOf } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import type { FleetObserved, GroupState, RunHolds } from '../stages.ts';
import { ClusterGates } from './cluster-gates.ts';
import { dependencySummary } from './dependencies.ts';
import { holdsOnAll, isExpedited, type Scope, windowsIn } from './hold-rules.ts';
import { inheritedHolds } from './inherited.ts';
import type { WavePace } from './next-opening.ts';
import { nextOpening, paceOf } from './next-opening.ts';
import { RenamedGroups } from './renamed-groups.ts';
import type { WindowHolds } from './window-holds.ts';

// These are never shown, because a cluster's state or its group's gate already says as much.
const UNAPPROVED: Hold = { cause: 'approval', reason: 'Its group waits for approval.' };
const UNSELECTED: Hold = { cause: 'placement', reason: 'The decisions do not list it.' };
const UNLABELLED: Hold = { cause: 'placement', reason: 'Its labels have not been read yet, and a pin may select it.' };
const DEFERRED: Hold = { cause: 'offline', reason: 'It is offline.' };

type HeldByReason = Map<string, HeldClusters>;

/** Says whether a cluster may start. Every start, in a wave or outside a run, gets past `holdFor`. */
export class Holds implements RunHolds {
  readonly onAll: Hold[];
  readonly onGroups = new Map<Group, Hold[]>();
  readonly #draft: Draft;
  readonly #fleet: FleetObserved;
  readonly #scope: Scope;
  readonly #groups = new Map<number | undefined, GroupState>();
  readonly #windows: WindowHolds;
  readonly #gates: ClusterGates;
  readonly #pinsByLabel: boolean;
  readonly #renamed: RenamedGroups;
  readonly #inherited: ((member: Member) => Hold | undefined)[];

  constructor(draft: Draft, fleet: FleetObserved, scope: Scope) {
    this.#draft = draft;
    this.#fleet = fleet;
    this.#scope = scope;
    this.#windows = windowsIn(draft, scope);
    this.#gates = new ClusterGates(draft, scope === 'stable');
    this.#pinsByLabel = scope !== 'withdrawal' && pinsByLabel(draft.cursor.spec);
    this.#renamed = new RenamedGroups(draft, draft.cursor.spec);
    this.#inherited =
      scope === 'withdrawal'
        ? []
        : inheritedHolds(draft, fleet.view, {
            gates: this.#gates,
            forStable: scope === 'stable',
            expedited: isExpedited(draft, scope),
          });
    this.onAll = holdsOnAll(draft, fleet, scope);
  }

  /** From now on this group's holds and gate bind its clusters. */
  addGroup(state: GroupState): void {
    this.#groups.set(state.position, state);
    if (!state.group.outcome) this.showOn(state.group, ...state.holds);
  }

  holdFor(member: Member): Hold | undefined {
    const { run } = this.#draft.cursor;
    const group = this.#groups.get(member[1].inRun?.group);
    if (!group || !run || needsWriteIn(run, member[1])) return this.onAll[0] ?? this.ownHoldOf(member);
    // This cluster needs no write. It starts with its group, or at once if no cluster of the group needs a write.
    if (group.writes) return this.onAll[0] ?? groupHold(group);
    return this.onAll.find(({ cause }) => cause === 'regression');
  }

  /** A cluster that this holds gives its turn to the next one, which a hold on every cluster does not do. */
  ownHoldOf(member: Member): Hold | undefined {
    return this.#holdOnTurn(member) ?? this.#holdInEntry(member);
  }

  /** A cluster would start now, were it not for the hold in its own entry. */
  hasTurn(member: Member): boolean {
    return this.onAll.length === 0 && !this.#holdOnTurn(member);
  }

  windowOf(groupName: string): Hold | undefined {
    return this.#windows.onGroup(groupName);
  }

  showOn(group: Group, ...holds: Hold[]): void {
    // An approval is shown first, since it is the one hold that a person can end.
    const all = [...(this.onGroups.get(group) ?? []), ...holds];
    this.onGroups.set(group, [...all.filter(({ gate }) => gate), ...all.filter(({ gate }) => !gate)]);
  }

  askAtGate(run: Run, group: Group): void {
    const label = groupLabel(group);
    const empty = group.empty ? ' It has no cluster, so nothing has tried this revision there.' : '';
    const reason = `Group "${label}" waits for approval.${empty}`;
    const gate = { id: groupGateId(run, group), kind: 'group', reason, group: label } as const;
    this.showOn(group, onWave(run, group, approvalHold(this.#draft.cursor, run, gate)));
  }

  /**
   * Shows on a wave what holds single clusters of it, and so asks at the gates that bind them. Returns the waiting
   * clusters that have no hold of their own or of their group.
   */
  showClusterHolds(run: Run, group: Group, members: readonly Member[]): Member[] {
    const held: HeldByReason = new Map();
    const free = members.filter((member) => {
      const waits = member[1].state === 'waiting';
      const isDue = (waits || lacksTimeZone(member[1])) && needsWriteIn(run, member[1]);
      return !(isDue && this.#addIfHeld(held, member)) && waits && !this.ownHoldOf(member);
    });
    this.showOn(group, ...this.#describe(held, paceOf(run, group, members)).map((hold) => onWave(run, group, hold)));
    return free;
  }

  /** Gives one hold for each reason why some of these clusters wait. */
  sumUp(waiting: readonly Member[]): Hold[] {
    const held: HeldByReason = new Map();
    for (const member of waiting) this.#addIfHeld(held, member);
    return this.#describe(held);
  }

  /** Leaves out what holds the cluster's whole wave. */
  #addIfHeld(held: HeldByReason, member: Member): boolean {
    const [name, entry] = member;
    const group = this.#groups.get(entry.inRun?.group);
    const facts = this.#fleet.view.clusters.get(name);
    const own = group?.needsApproval || !isSelected(entry) ? undefined : this.#followingHold(member, group, facts);
    const hold = own && !group?.holds.includes(own) ? own : this.#holdInEntry(member);
    if (hold) held.get(hold.reason)?.names.push(name) ?? held.set(hold.reason, { hold, names: [name] });
    return !!hold;
  }

  #describe(held: HeldByReason, pace?: WavePace): Hold[] {
    const sets = [...held.values()];
    this.#draft.heldClusters.push(...sets);
    const others = sets
      .filter(({ hold }) => !this.#windows.localOpening(hold))
      .map(
        ({ hold, names }) =>
          dependencySummary(hold, names) ?? {
            ...hold,
            reason: `${hold.reason} That holds ${someNames(names)}.`,
          },
      );
    const closed = sets.flatMap((set) => {
      const opening = this.#windows.localOpening(set.hold);
      return opening ? { ...set, opening } : [];
    });
    return [...nextOpening(closed, pace), ...others].map((hold) => ({ ...hold, ofSome: true }));
  }

  #holdInEntry([, { hold }]: Member): Hold | undefined {
    return hold?.onlyCatchUp && this.#scope !== 'stable' ? undefined : hold;
  }

  #holdOnTurn(member: Member): Hold | undefined {
    const [name, entry] = member;
    // A withdrawal has to reach the clusters that its Placements no longer list.
    if (!isSelected(entry) && this.#scope !== 'withdrawal') return UNSELECTED;
    const facts = this.#fleet.view.clusters.get(name);
    if (this.#pinsByLabel && !facts) return UNLABELLED;
    const group = this.#groups.get(entry.inRun?.group);
    const hold = (group && groupHold(group)) ?? this.#followingHold(member, group, facts);
    if (hold || this.#scope !== 'stable' || !facts?.offline) return hold;
    return placementOfGroup(this.#draft.cursor.spec, entry.place)?.offline === 'Defer' ? DEFERRED : undefined;
  }

  /** Gates and windows follow a cluster, whichever wave it is in and whatever its group is called now. */
  #followingHold(member: Member, state: GroupState | undefined, facts: ClusterFacts | undefined): Hold | undefined {
    const entry = member[1];
    const { cursor } = this.#draft;
    const { run, stable } = cursor;
    const writes =
      this.#scope === 'stable' || !run
        ? !isOnRevision(entry, revisionBetweenRuns(entry, stable) ?? null)
        : needsWriteIn(run, entry);
    if (!writes) return undefined;
    const { place, formerPlace } = entry;
    const wave = state?.group;
    const moved = wave?.placement !== place.placement || wave.name !== place.name;
    let hold: Hold | undefined;
    // A late cluster has no wave that would keep the gate of the group which it was in.
    if (moved && this.#scope !== 'withdrawal')
      for (const each of [place, (!wave && formerPlace) || [], this.#renamed.ofFormer(entry, wave)].flat())
        hold ??= this.#gates.holdOn(cursor, each, entry.pin);
    for (const rule of this.#inherited) hold ??= rule(member);
    return hold ?? this.#windows.onCluster(entry, facts, wave);
  }
}

function onWave(run: Run, group: Group, hold: Hold): Hold {
  return hold.gate ? { ...hold, gate: { ...hold.gate, wave: waveOf(run, run.groups.indexOf(group))?.id } } : hold;
}

function groupHold({ needsApproval, holds }: GroupState): Hold | undefined {
  return needsApproval ? UNAPPROVED : holds[0];
}
