import type { AuditBatch, AuditOutbox } from '../core/audit/records.ts';
import type { Json } from '../core/base/json.ts';
import type { Budget } from '../core/budget/budget.ts';
import type { Alert } from '../core/fleet/alerts.ts';
import type { Member } from '../core/model/cluster-entry.ts';
import type { Command } from '../core/model/command.ts';
import type { Cursor } from '../core/model/cursor.ts';
import type { RepoIndex } from '../core/model/desired.ts';
import type { ClusterMutations } from '../core/model/mutation.ts';
import type { Revision } from '../core/model/revision.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import type { Reported } from './reported.ts';
import type { Request } from './request.ts';

/** The state is plain JSON, except that `cursor.ledger` is a Map. */
export interface RolloutState {
  cursor: Cursor;
  reported: Reported;
  audit?: AuditOutbox;
}

/** JSON has no maps, so the ledger is stored as a list. */
export type StoredState = Omit<RolloutState, 'cursor'> & { cursor: Omit<Cursor, 'ledger'> & { ledger: Member[] } };

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/**
 * A lease is the right to write one cursor. Call its methods one at a time; they throw `LeaseLostError` once another
 * worker has taken over. The rollout is due at `expiresAt`, so that the tick replaces a dead worker.
 */
export interface Lease {
  /** The epoch is higher than that of every earlier lease on this rollout. */
  readonly epoch: number;
  readonly state: RolloutState | undefined;
  readonly summary: RolloutSummary | undefined;
  /** The expiry is counted from before the request that last extended the lease. */
  readonly expiresAt: number;
  /** It also renews the lease, unless that has nearly all of its time left. */
  save(state: RolloutState, summary: RolloutSummary): Promise<void>;
  renew(): Promise<void>;
  /** Gives the lease up, after deleting replaced chunks. Without `dueAt` the rollout is idle. */
  release(dueAt: number | undefined): Promise<void>;
}

/** Others leave signals and commands here for the lease holder. The rollout is due until they are acknowledged. */
export interface Inbox {
  /** The signal rises with every `wake`. */
  signal: number;
  /** The inbox is unread from a `wake` until that signal is acknowledged. */
  unread: boolean;
  /** The oldest command comes first. */
  commands: Command[];
}

export interface CursorStore {
  /** Returns undefined while another worker holds the lease. */
  acquire(rollout: RolloutKey, leaseMs: number): Promise<Lease | undefined>;
  readRollout(rollout: RolloutKey): Promise<RolloutState | undefined>;
  readSummary(rollout: RolloutKey): Promise<RolloutSummary | undefined>;
  listSummaries(): Promise<RolloutSummary[]>;
  /** A version changes whenever its rollout's cursor is saved. */
  listVersions(): Promise<{ summary: RolloutSummary; version: string }[]>;
  /** Makes the rollout due, and leaves the command unless one with its id is already there. */
  wake(rollout: RolloutKey, command?: Command): Promise<void>;
  readInbox(rollout: RolloutKey): Promise<Inbox>;
  /** Removes what `seen` held. Anything that came since stays, and stays due. */
  acknowledge(rollout: RolloutKey, seen: Inbox): Promise<void>;
}

export type KeepsMutations = (revision: string, cluster: string) => boolean;

export interface RevisionStore {
  /** A revision that is already stored keeps its content, and counts as newly stored. */
  putRevision(rollout: RolloutKey, revision: Revision): Promise<void>;
  getRevision(rollout: RolloutKey, hash: string): Promise<Revision | undefined>;
  /**
   * Deletes revisions not in `keep`, with their chunks and mutations, and the mutations that `keepsMutations` refuses.
   * It spares whatever was stored after `storedBefore`, which may be about to be asked for, and returns how many it spared.
   */
  pruneRevisions(
    rollout: RolloutKey,
    keep: ReadonlySet<string>,
    storedBefore: number,
    keepsMutations?: KeepsMutations,
  ): Promise<number>;
}

export interface MutationKey {
  rollout: RolloutKey;
  revision: string;
  cluster: string;
}

export interface MutationStore {
  /** The last write wins. If a write of more than one piece breaks off, the key reads as having nothing. */
  putMutations(key: MutationKey, mutations: ClusterMutations): Promise<void>;
  getMutations(key: MutationKey): Promise<ClusterMutations | undefined>;
  /** Gives the plugin of each cluster for which this revision has mutations. */
  listMutated(rollout: RolloutKey, revision: string): Promise<Map<string, string>>;
}

export const CONFIG_MEMO_NOTE = 'config-memo';

export interface IndexStore {
  /** Reads consistently, and fetches the content only if the version has changed. Version 0 means no index. */
  readIndex(): Promise<{ version: number; index?: RepoIndex }>;
  /** Stores the next version, or returns false if `version` is outdated. `revise` becomes due at `dueAt`. */
  commitIndex(version: number, index: RepoIndex, dueAt: number | undefined): Promise<boolean>;
  /** A note is only a cache or a hint: the last write wins, and losing one costs only time. */
  readNote(name: string): Promise<Json | undefined>;
  writeNote(name: string, value: Json): Promise<void>;
}

/** Each stored request keeps `revise` due until it is finished. */
export interface RequestStore {
  recordRequest(request: Request): Promise<void>;
  /** Lists the requests that are due, oldest first. */
  listRequests(): Promise<Request[]>;
  /** Hides the request for `ms`. It returns false if the request is finished, or another worker has it. */
  claimRequest(id: string, ms: number): Promise<boolean>;
  finishRequest(id: string): Promise<void>;
}

export interface ChartStore {
  /** Records the digest for good unless this version of a chart has one already, and gives the one on record. */
  recordChartDigest(chart: string, digest: string): Promise<string>;
}

export interface BudgetStore {
  /** Applies `change` to the latest budget until a write succeeds. If it returns undefined, nothing is written. */
  updateBudget(change: (budget: Budget) => Budget | undefined): Promise<void>;
}

export interface AlertStore {
  /** Applies `change` to the latest alerts until a write succeeds. It gives false if `change` returns undefined. */
  updateAlerts(change: (alerts: Alert[]) => Alert[] | undefined): Promise<boolean>;
}

export interface AuditRange {
  /** Without this, the batches of every rollout are read. */
  rollout?: RolloutKey;
  /** Both ends are batch ids, or the starts of ids, and are included. */
  oldest: string;
  newest: string;
  limit: number;
}

export interface AuditStore {
  /** A batch's id always comes with the same content, so a write can be repeated. */
  writeAudit(batch: AuditBatch): Promise<void>;
  /** Gives the newest batch first. With `more`, the range goes on after the last of them. */
  readAudit(range: AuditRange): Promise<{ batches: AuditBatch[]; more: boolean }>;
  /** Deletes some of the batches up to this id, and says whether others may be left. */
  pruneAudit(newest: string): Promise<boolean>;
}

/** A rollout is in at most one of these lists, and an idle one is in none. */
export interface Due {
  /** These need a worker now, the one that has waited longest first. */
  rollouts: { rollout: RolloutKey; since: number }[];
  /** These have a worker. */
  leased: RolloutKey[];
  /** These have a timer that lies ahead. */
  timed: RolloutKey[];
  /** Each process that holds a rollout's lease, in order. */
  holders: string[];
  revise: boolean;
}

/** Every method throws `ServiceError` when the table cannot be used. */
export interface Store
  extends CursorStore,
    RevisionStore,
    MutationStore,
    IndexStore,
    RequestStore,
    ChartStore,
    AuditStore,
    AlertStore,
    BudgetStore {
  /** Names this process among the `holders`. */
  readonly holder: string;
  /** Queries an index that may lag, so use it to find work and never to decide. */
  due(): Promise<Due>;
}
