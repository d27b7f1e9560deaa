import type { Json } from '../core/base/json.ts';
import type { Command } from '../core/model/command.ts';
import type { Cursor } from '../core/model/cursor.ts';
import type { RepoIndex } from '../core/model/desired.ts';
import type { Revision } from '../core/model/revision.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import type { Reported } from './reported.ts';
import type { Request } from './request.ts';

/** Plain JSON, but for `cursor.ledger`, which is a Map. */
export interface RolloutState {
  cursor: Cursor;
  reported: Reported;
}

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/**
 * The right to write one cursor. Its methods are called one at a time, and throw `LeaseLostError` once another worker
 * has taken over. While it is held the rollout is due at `expiresAt`, so that the tick replaces a dead worker.
 */
export interface Lease {
  /** Higher than that of every earlier lease on this rollout. */
  readonly epoch: number;
  /** As last saved; missing for a new rollout. */
  readonly state: RolloutState | undefined;
  /** Counted from before the request that last extended it. */
  readonly expiresAt: number;
  /** Commits the state and extends the lease. */
  save(state: RolloutState, summary: RolloutSummary): Promise<void>;
  renew(): Promise<void>;
  /** Gives the lease up, after deleting replaced chunks. Without `dueAt` the rollout is idle. */
  release(dueAt: number | undefined): Promise<void>;
}

/** What others have left for a rollout's lease holder. It keeps the rollout due until it is acknowledged. */
export interface Inbox {
  /** Rises with every `wake`. */
  signal: number;
  /** True from a `wake` until that signal is acknowledged. */
  unread: boolean;
  /** Oldest first. */
  commands: Command[];
}

export interface CursorStore {
  /** Undefined while another worker holds the lease. */
  acquire(rollout: RolloutKey, leaseMs: number): Promise<Lease | undefined>;
  readRollout(rollout: RolloutKey): Promise<RolloutState | undefined>;
  readSummary(rollout: RolloutKey): Promise<RolloutSummary | undefined>;
  listSummaries(): Promise<RolloutSummary[]>;
  /** Makes the rollout due, and leaves the command unless one with its id is already there. */
  wake(rollout: RolloutKey, command?: Command): Promise<void>;
  readInbox(rollout: RolloutKey): Promise<Inbox>;
  /** Removes what `seen` held. Anything that came since stays, and stays due. */
  acknowledge(rollout: RolloutKey, seen: Inbox): Promise<void>;
}

export interface RevisionStore {
  /** A revision that is already stored keeps its content, and counts as newly stored. */
  putRevision(rollout: RolloutKey, revision: Revision): Promise<void>;
  getRevision(rollout: RolloutKey, hash: string): Promise<Revision | undefined>;
  /**
   * Deletes revisions not in `keep`, with their chunks, but spares those stored after `storedBefore`, which a `revise`
   * may be about to ask for. Returns how many it spared.
   */
  pruneRevisions(rollout: RolloutKey, keep: ReadonlySet<string>, storedBefore: number): Promise<number>;
}

export const CONFIG_MEMO_NOTE = 'config-memo';

export interface IndexStore {
  /** A consistent read; the content is fetched again only when the version has changed. Version 0 means none yet. */
  readIndex(): Promise<{ version: number; index?: RepoIndex }>;
  /** False if the stored version is no longer `version`; else it becomes `version + 1`. `revise` is due at `dueAt`. */
  commitIndex(version: number, index: RepoIndex, dueAt: number | undefined): Promise<boolean>;
  /** Named values that are only caches or hints: the last write wins, and losing one costs only time. */
  readNote(name: string): Promise<Json | undefined>;
  writeNote(name: string, value: Json): Promise<void>;
}

/** Webhooks that were accepted and not yet acted on. Each keeps `revise` due until it is finished. */
export interface RequestStore {
  /** Does nothing if a request with this id is waiting. */
  recordRequest(request: Request): Promise<void>;
  /** Those that are due, oldest first. */
  listRequests(): Promise<Request[]>;
  /** Takes the request for `ms`, after which it is due again. False if it is finished, or another worker has it. */
  claimRequest(id: string, ms: number): Promise<boolean>;
  finishRequest(id: string): Promise<void>;
}

/** Every method throws `ServiceError` when the table cannot be used. */
export interface Store extends CursorStore, RevisionStore, IndexStore, RequestStore {
  /** One query of an index that may lag: use it to find work, never to decide. `since` is the oldest due time. */
  due(): Promise<{ rollouts: { rollout: RolloutKey; since: number }[]; revise: boolean }>;
}
