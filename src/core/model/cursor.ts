import type {
  ClusterState,
  Gate,
  Hold,
  RevisionRecord,
  RolloutView,
  RunKind,
  RunPhase,
  RunView,
} from '../view/types.ts';
import type { Desired } from './desired.ts';
import type { AuditEvent } from './event.ts';
import type { Health } from './observation.ts';
import type { Change } from './revision.ts';
import type { Sequence } from './sequence.ts';
import type { Amount, PlacementRef, RolloutKey } from './spec.ts';
import { type RolloutSpec, rolloutKey } from './spec.ts';
import type { Verdict } from './verdict.ts';

/** One cluster's line in the ledger. Entries are replaced, never changed. */
export interface ClusterEntry {
  /** Its position in the current run's `groups`; missing while it is in none. */
  readonly group?: number;
  /** Where the decisions last had it. */
  readonly placement: string;
  readonly groupIndex: number;
  readonly groupName: string;

  /** The revision assigned to it. Null with a sequence means that its work is to be deleted. */
  readonly revision: string | null;
  /** Of the saved intent; missing until there is one. */
  readonly sequence?: Sequence;
  /** The hub has been seen to hold that intent. */
  readonly confirmed?: true;
  readonly drift?: 'edited' | 'deleted';
  /** Some steps of the assigned revision are yet to be written. `mixed`: it still has some of another revision. */
  readonly steps?: 'unfinished' | 'mixed';
  /** It is to get stable as soon as nothing holds it. */
  readonly behind?: true;

  /** When the current run started it, moved on by outages. Its deadline runs from here. */
  readonly startedAt?: number;
  readonly healthySince?: number;
  readonly failingSince?: number;
  /** It was healthy on the assigned revision for a whole soak. */
  readonly passed?: true;
  readonly health?: Health;
  /** What the agent could not remove from it, with the commands that do. It fails the run, but not the cluster. */
  readonly leftovers?: string;
  /** `final`: this pass is the one that lets it through. */
  readonly validation?: Pick<Verdict, 'result' | 'text'> & { final: boolean };
  /** It has used up the attempts of its placement's `pace`, and is not written again. */
  readonly givenUp?: true;
  /** A rollout that has to be healthy on it before it is written. */
  readonly waitsFor?: RolloutKey;
  readonly state: ClusterState;
  readonly skippedBy?: string;

  /** Not in the decisions: because it is offline, or since this time for no such reason. */
  readonly absent?: 'offline' | number;
}

/** A decision group as it was when the run started. */
export interface Group {
  placement: string;
  index: number;
  name: string;
  /** How many clusters it had, those that belong to a later placement included. Percentages are of this. */
  size: number;
  /** It gathers the clusters of its placement that came too late for their own group. */
  catchUp?: true;
  startedAt?: number;
  endedAt?: number;
  outcome?: 'passed' | 'failed';
  holds: Hold[];
}

export type RunPlacement = PlacementRef & { groupSize?: Amount };

export interface Run {
  number: number;
  kind: RunKind;
  revision: string | null;
  change: Change;
  undoes?: number;
  phase: RunPhase;
  createdAt: number;
  endedAt?: number;
  /** Why it ended, unless it completed. For a rollback, why it began. */
  reason?: string;
  /** In running order. One that leaves the spec keeps its last strategy here. */
  placements: RunPlacement[];
  groups: Group[];
  holds: Hold[];
  /** The ids of the gates approved, in that order. */
  approvals: string[];
  expedited?: true;
  /** Rollwave began it for the newcomers of a one-way rollout, so it leaves alone what people changed. */
  automatic?: true;
  /** For a placement with a `pace`. */
  lastStartAt?: number;
}

/** The stored position of one rollout. Only the lease holder writes it. */
export interface Cursor {
  rollout: RolloutKey;
  /** The spec in force, which lags Git while a weakened gate waits for approval. */
  spec: RolloutSpec;
  /** The `grouping` that came with `spec`. */
  grouping?: string;
  /** The `weakenedBy` that came with `spec`. */
  weakenedBy?: Record<string, string>;
  /** The commit of the last `selectionChange` whose clusters have come and gone. */
  selectedAt?: string;
  /** The last thing Git asked for that became a run. It is not run again unless someone retries it. */
  requested?: Pick<Desired, 'revision' | 'change' | 'files' | 'steps' | 'rebuiltFrom'>;
  /** The revision in Git that an adopted ManifestWorkReplicaSet matched, and the one that was made stable in its place. */
  adopted?: { inGit: string; asFound: string };
  stable?: string;
  run?: Run;
  queued?: Run;
  /** Runs that halted, were rolled back or were replaced, as they ended. Kept until their checks have concluded. */
  ended: RunView[];
  ledger: Map<string, ClusterEntry>;
  /** The highest sequence given out. A work beyond it was written from a table that this one is older than. */
  sequence: Sequence;
  /** Added to the lease's epoch in a sequence, after a recovery found the hub's epochs ahead of the table's. */
  epochOffset?: number;
  /** From adopting a ManifestWorkReplicaSet until it is gone. `answered`: it is safe to delete. */
  adoption?: RolloutView['adoption'];
  history: RevisionRecord[];
  events: AuditEvent[];
  counters: { run: number; revision: number; event: number };
  paused?: RolloutView['paused'];
  gates: Gate[];
  /** Ids of approved gates that belong to no run's group, until what they allow has happened. */
  approvals: string[];
  handledCommands: string[];
  /** By Placement name. `changing` is set from a change of its spec until its decisions have been steady. */
  placements: Record<string, { generation: number; fingerprint: string; steadySince: number; changing?: true }>;
  /** What the placements have to tell people. */
  notes?: string[];
  /** Why clusters cannot join or leave just now. */
  fleetHold?: Hold;
  /** What keeps Rollwave from acting at all, whether or not a run is open. */
  blocked?: Hold;
  /** When the hub was last seen, which is where an outage is counted from. */
  observedAt?: number;
  changedAt: number;
}

export function emptyCursor(spec: RolloutSpec, now: number): Cursor {
  return {
    rollout: rolloutKey(spec),
    spec,
    ended: [],
    ledger: new Map(),
    sequence: [0, 0],
    history: [],
    events: [],
    counters: { run: 0, revision: 0, event: 0 },
    gates: [],
    approvals: [],
    handledCommands: [],
    placements: {},
    changedAt: now,
  };
}

/** Whether drift is undone. A pause is when people mend things on the hub by hand. */
export function healsDrift({ spec, paused, requested }: Cursor): boolean {
  return spec.selfHeal && !paused && requested?.revision !== null;
}
