import type { RevisionRecord, RolloutView, RunView } from '../view/types.ts';
import { type ClusterEntry, isStarted, isThrough, revisionOf } from './cluster-entry.ts';
import type { PolicyStanding } from './compliance.ts';
import type { Desired } from './desired.ts';
import type { AuditEvent } from './event.ts';
import type { Gate, HeldClusters, Hold, Notice } from './hold.ts';
import type { Proof } from './proof.ts';
import { isOpen, type Run } from './run.ts';
import type { Sequence } from './sequence.ts';
import { type RolloutKey, type RolloutSpec, rolloutKey } from './spec.ts';

/** A workload that Git has asked for, or with a null revision its removal. */
export interface Requested extends Pick<Desired, 'revision' | 'change' | 'files' | 'steps' | 'rebuiltFrom'> {
  /** The request's run, of this number, was aborted while it was queued. */
  abortedRun?: number;
  proof?: Proof;
  /** A recovery has taken the request from the branch head, which the rollout in `promoteFrom` may not have proven. */
  unproven?: true;
}

/**
 * The stored position of one rollout. Only the lease holder writes it. In the engine each `readonly` field, here and in
 * a run, has one writer: `runs/lifecycle.ts` for the runs and stable, and `conclude.ts` for holds, gates and notes.
 */
export interface Cursor {
  rollout: RolloutKey;
  /** The spec in force lags Git while a weakened gate waits for approval. The next two fields came with it. */
  spec: RolloutSpec;
  grouping?: string;
  weakenedBy?: Record<string, string>;
  /** The commit of the last `selectionChange` whose clusters have joined and left. */
  selectedAt?: string;
  /** When each of these clusters lost its work without an approval. They count towards a large change for a day. */
  losses?: Record<string, number>;
  /** The last request that became a run. It is not run again unless someone retries it. */
  requested?: Requested;
  /** The id of the newest candidate that has been promoted or passed over. No earlier one is ever run. */
  lastCandidate?: string;
  /** While a commit waits for its proof, this is the `progressMark` that the other rollout was last seen to have. */
  upstreamMark?: string;
  /** The hashes of the pins' selectors that have matched a cluster. Such a pin is not wrong once it matches none. */
  matchedSelectors?: string[];
  readonly stable?: string;
  readonly run?: Run;
  readonly queued?: Run;
  /** Earlier runs as they ended, which are kept until their checks have concluded. */
  ended: RunView[];
  /** The current run as it completed. Its own view goes on following the clusters that catch up. */
  readonly completed?: RunView;
  ledger: Map<string, ClusterEntry>;
  /** The highest sequence given out. A work with a higher one shows that this table is out of date. */
  sequence: Sequence;
  /** A recovery sets this when the hub's epochs are ahead of the table's. It is added to the lease's epoch. */
  epochOffset?: number;
  /** The revision in Git that an adopted ManifestWorkReplicaSet matched, and the one that became stable in its place. */
  adopted?: { inGit: string; asFound: string };
  adoption?: RolloutView['adoption'];
  history: RevisionRecord[];
  events: AuditEvent[];
  counters: { run: number; revision: number; event: number };
  paused?: RolloutView['paused'];
  readonly gates: Gate[];
  /**
   * The ids of approved gates that outlast a run. Each is kept until what it allows has happened, or
   * for as long as the revision that it allows is stable.
   */
  approvals: string[];
  handledCommands: string[];
  /** A Placement is `changing` from a change of its spec until its decisions have been steady. */
  placements: Record<string, { generation: number; fingerprint: string; steadySince: number; changing?: true }>;
  readonly notes: string[];
  readonly notices?: Notice[];
  /** Why clusters cannot join or leave just now. */
  readonly fleetHold?: Hold;
  /** Why late clusters do not get the stable revision just now. */
  readonly lateHolds?: Hold[];
  /** What holds single clusters, such as a window in their own time. It is only shown, and no rule reads it. */
  readonly heldClusters?: HeldClusters[];
  /** What keeps Rollwave from acting at all, whether or not a run is open. */
  readonly blocked?: Hold;
  /** This follows the hub for as long as any cluster has a policy of the rollout. */
  policies?: PolicyStanding[];
  /** When the hub was last seen. An outage is counted from here. */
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
    notes: [],
    changedAt: now,
  };
}

/** Drift is left alone during a pause, because that is when people mend things on the hub by hand. */
export function healsDrift({ spec, paused, requested }: Cursor): boolean {
  return spec.selfHeal && !paused && requested?.revision !== null;
}

/** Once a withdrawal is the current run, the rollout's Placements and dependencies no longer count. */
export function isWithdrawing({ run }: Cursor): boolean {
  return run?.kind === 'withdrawal';
}

/** A run is open or about to be, or an adoption is under way. */
export function isBusy({ run, queued, adoption }: Cursor): boolean {
  return (!!run && isOpen(run)) || (!!queued && !queued.heldBackBy) || !!adoption;
}

/** Lists the holds on the fleet, the runs and the waves, but not those on single clusters. */
export function holdsOf({ fleetHold, run, queued }: Cursor): Hold[] {
  return [fleetHold ?? [], ...[run, queued, ...(run?.groups ?? [])].map((each) => each?.holds ?? [])].flat();
}

/** Apart from any open run, the rollout has something left to do on this cluster, or to learn of it. */
export function isLate(cursor: Cursor, entry: ClusterEntry): boolean {
  const { run, stable } = cursor;
  const { assignment, presence } = entry;
  // A cluster that has only dropped out while offline is not late. After a withdrawal no cluster joins or leaves.
  const mayBeLeaving = presence.is === 'left' || (presence.is === 'offline' && presence.afterEdit === true);
  return (
    assignment?.catchingUpSince !== undefined ||
    assignment?.confirmed === false ||
    assignment?.carriedFrom !== undefined ||
    (assignment?.drift !== undefined && healsDrift(cursor)) ||
    (assignment?.steps !== undefined && [stable, entry.pin?.revision, null].includes(revisionOf(entry))) ||
    (mayBeLeaving && !isWithdrawing(cursor)) ||
    (entry.needsStable && stable !== undefined && !entry.skippedBy) ||
    (run?.phase === 'completed' &&
      (isStarted(entry) || !!entry.carriedOver) &&
      !isThrough(entry) &&
      entry.state !== 'ignored')
  );
}

export function isInRollback({ run }: Cursor, entry: ClusterEntry): boolean {
  return run?.kind === 'rollback' && isStarted(entry);
}

/** What Git asks of the rollout goes no further until someone acts. */
export function isStoppedShortOf({ run, queued, requested }: Cursor, desired: Desired): boolean {
  if (requested?.revision !== desired.revision) return false;
  if (queued) return queued.heldBackBy !== undefined;
  return requested.abortedRun !== undefined || run?.kind === 'rollback' || run?.phase === 'halted';
}

/** The ledger lists all of a rollout's clusters only once it has followed its Placements. */
export function knowsItsClusters({ run, fleetHold, blocked }: Cursor): boolean {
  return !!run && run.phase !== 'pending' && !fleetHold && !blocked;
}

/** Names the revisions, other than `except`, whose latest run did not make them stable. */
export function unprovenRevisions({ history, stable }: Cursor, except: string | null): Set<string> {
  const unproven = history.filter(({ hash, outcome }) => outcome !== 'completed' && hash !== stable && hash !== except);
  return new Set(unproven.map(({ hash }) => hash));
}

export function clustersWhere({ ledger }: Cursor, test: (entry: ClusterEntry, name: string) => unknown): string[] {
  const names: string[] = [];
  for (const [name, entry] of ledger) if (test(entry, name)) names.push(name);
  return names;
}
