// Each stage of `decide` hands one of these to the next. Each type extends the one before, which fixes their order.

import type { GroupPlace, Member } from '../model/cluster-entry.ts';
import type { Gate, Hold, Notice } from '../model/hold.ts';
import type { FleetView, Selection } from '../model/observation.ts';
import type { Group, Run, RunPlacement } from '../model/run.ts';

export interface GitTaken {
  /** Git asks for a change that weakens a gate, and none of that change has been taken. */
  weakenedGate: Gate | undefined;
  /** Git has changed a ClusterClass upgrade's class or targets since the hub was observed. */
  retargeted: boolean;
  /** These merges wait for the rollout in `promoteFrom`. */
  unproven: Notice[];
}

export type HubObserved = GitTaken &
  ({ trusted: true; view: FleetView } | { trusted: false; blocked: Hold | undefined });

export type RunChosen = HubObserved & { queue: { run: Run; hold: Hold } | undefined };

export type FleetObserved = (RunChosen & { trusted: true }) & {
  /** This is missing while clusters may not join or leave. `fleetHold` then says why, unless the run is a withdrawal. */
  selected: Selected | undefined;
  fleetHold: Hold | undefined;
  /** A pin is wrong, so no cluster may start. */
  pinHold: Hold | undefined;
  notes: string[];
};

export type RunAdvanced = FleetObserved & { holds: RunHolds | undefined; next: NextClusters | undefined };

/** `lateHolds` keep late clusters from catching up to stable. */
export type ClustersAdmitted = RunAdvanced & { lateHolds: Hold[] };

/** The stages get this only when all of the rollout's Placements can be trusted. */
export interface Selected {
  selections: ReadonlyMap<string, Selection>;
  /** A cluster that is in several Placements belongs to the last. */
  places: ReadonlyMap<string, GroupPlace>;
}

export interface GroupState {
  position: number;
  group: Group;
  members: Member[];
  /** Starting the group would write to a cluster. Windows and gates bind only such a group. */
  writes: boolean;
  holds: Hold[];
  needsApproval: boolean;
  /** No cluster in the group could show that the revision works, so the group must not pass. */
  noCountedClusters: boolean;
}

export interface RunHolds {
  readonly onAll: Hold[];
  readonly onGroups: Map<Group, Hold[]>;
  holdFor(member: Member): Hold | undefined;
}

export interface NextClusters {
  start: string[];
  /** This is missing for the catch-up wave. */
  wave?: { placement: RunPlacement; groups: GroupState[] };
}
