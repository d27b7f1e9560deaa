import type { ClusterEntry, GroupPlace, Member } from './cluster-entry.ts';
import { isOnRevision, isStarted } from './cluster-entry.ts';
import type { Hold } from './hold.ts';
import type { Proof } from './proof.ts';
import type { Change } from './revision.ts';
import type { Amount, PlacementRef } from './spec.ts';

export type RunKind = 'rollout' | 'rollback' | 'withdrawal';

/** `engine/runs/transitions.ts` says how a run moves from one phase to the next. */
export type RunPhase =
  /** The run waits behind another. */
  | 'queued'
  /** The run is the current one, but its waves are not fixed yet. */
  | 'pending'
  | 'running'
  /** The run got through every wave, perhaps with tolerated failures. */
  | 'completed'
  /** A breach or an abort ended the run, and left the fleet as it was. */
  | 'halted'
  /** A breach or an abort ended the run, and a rollback follows it. */
  | 'rolledBack'
  /** A newer run replaced this one before it ended. */
  | 'superseded';

export interface Group extends GroupPlace {
  /** Percentages are of this number, which counts the clusters that belong to a later placement too. */
  size: number;
  /** The Placement declares this group, but it had no cluster when the run began. */
  empty?: true;
  /** This group gathers the late clusters of its placement. */
  catchUp?: true;
  startedAt?: number;
  endedAt?: number;
  outcome?: 'passed' | 'failed';
  /** The run has started a cluster of this group that it changes, which takes the group's approval if it has a gate. */
  tried?: true;
  /** The mandatory groups were carried over, so this group's wave takes their place and tolerates no failure. */
  standsIn?: true;
  readonly holds: Hold[];
}

export type RunPlacement = PlacementRef & { groupSize?: Amount };

export interface Run {
  readonly number: number;
  readonly kind: RunKind;
  readonly revision: string | null;
  readonly change: Change;
  readonly phase: RunPhase;
  readonly createdAt: number;
  readonly endedAt?: number;
  /** Why the run ended, unless it completed. For a rollback, why it began. */
  readonly reason?: string;
  readonly undoes?: number;
  /** A rollback has no placements, and so has a deadline of its own. */
  readonly deadlineMs?: number;
  /** A rollback restores only this wave. `clusters` are kept until it has begun. */
  onlyWave?: { name: string; clusters: string[] };
  /** The run brings clusters to the revision that their pin names, or back to stable. Its revision is stable. */
  readonly forPins?: true;
  /** The run tries again what an earlier one began, so the clusters that have its revision count as its own. */
  readonly repeat?: true;
  readonly proof?: Proof;
  /** These are in running order. A placement that leaves the spec keeps its last strategy here. */
  placements: RunPlacement[];
  groups: Group[];
  readonly holds: Hold[];
  /** The ids of the approved gates, in the order of their approval. */
  approvals: string[];
  expedited?: true;
  /** The run was in the queue when this other run was stopped. It may hold the same fault, so it waits for a `retry`. */
  readonly heldBackBy?: number;
  /** Rollwave began this run by itself, for new clusters, so it leaves alone the clusters that people have changed. */
  automatic?: true;
  lastStartAt?: number;
}

export function isOpen({ phase }: Run): boolean {
  return phase === 'queued' || phase === 'pending' || phase === 'running';
}

/** Gives what a cluster that takes part in the run gets from it. */
export function revisionInRun(run: Run, { pin }: ClusterEntry): string | null {
  return pin?.revision ?? run.revision;
}

export function needsWriteIn(run: Run, entry: ClusterEntry): boolean {
  return !entry.sameSpec && !isOnRevision(entry, revisionInRun(run, entry));
}

/** A pinned cluster takes part only in a run that brings it to the revision which its pin names. */
export function isKeptOutByPin(run: Run, entry: ClusterEntry): boolean {
  const { pin } = entry;
  if (!pin?.revision) return !!pin;
  return !isStarted(entry) && !(run.forPins && isOpen(run) && !isOnRevision(entry, pin.revision));
}

export function groupOfCluster(run: Run, { inRun }: ClusterEntry): Group | undefined {
  return inRun && run.groups[inRun.group];
}

/** Looks among the placements of a run, or of a rollout's spec. */
export function placementOfGroup<T extends PlacementRef>(
  owner: { placements: readonly T[] },
  group: GroupPlace | undefined,
): T | undefined {
  return owner.placements.find(({ name }) => name === group?.placement);
}

/** The clusters of each group, by the group's position. */
export function membersOf(run: Run, ledger: ReadonlyMap<string, ClusterEntry>): Member[][] {
  const members = run.groups.map((): Member[] => []);
  for (const member of ledger) if (member[1].inRun) members[member[1].inRun.group]?.push(member);
  return members;
}
