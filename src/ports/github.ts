import type { RequestsLeft } from '../core/budget/budget.ts';
import type { Change } from '../core/model/revision.ts';
import type { ConfigSource } from './config-source.ts';
import { ServiceError } from './system.ts';

/** Every method in this file throws `ServiceError` when GitHub fails. */
export interface Repo {
  /** Returns undefined if there is no such branch. Repeated calls are conditional requests. */
  head(): Promise<string | undefined>;
  /** Says whether anyone on the internet can read the repo, and so its checks and comments. */
  isPublic(): Promise<boolean>;
  /** A repo that is renamed or transferred keeps its id. The name is its current one, as `owner/name`. */
  identity(): Promise<{ id: number; name: string }>;
  source(commit: string): ConfigSource;
  describe(commit: string): Promise<Change>;
  /** Returns the first parent, which is the commit that the branch had before. */
  parentOf(commit: string): Promise<string | undefined>;
  /** Returns false after a force push, also when GitHub no longer has `ancestor`. */
  descendsFrom(commit: string, ancestor: string): Promise<boolean>;
  /** Returns undefined if the commits share no history. */
  mergeBase(one: string, other: string): Promise<string | undefined>;
}

/** Swallows a permanent error from GitHub, as for a commit that a force push removed. It rethrows an outage. */
export function ignoreRefusal(error: unknown): undefined {
  if (error instanceof ServiceError && error.service === 'github' && error.kind === 'permanent') return undefined;
  throw error;
}

type Conclusion = 'success' | 'failure' | 'neutral' | 'cancelled' | 'skipped' | 'action_required';

/** The adapter cuts a check's text to GitHub's limits as a last resort. */
export interface Check {
  commit: string;
  name: string;
  /** Identifies the check on its commit, and comes back with a press of one of its buttons. */
  externalId: string;
  state: 'queued' | 'in_progress' | Conclusion;
  /** The title is one plain line, and is all that a commit status shows. */
  title: string;
  summary: string;
  detailsUrl?: string;
  /** GitHub shows at most three buttons. */
  buttons?: { identifier: string; label: string; description: string }[];
  /** Annotations are sent only when the check run is created, because GitHub appends them. */
  annotations?: { file: string; line: number; level: 'warning' | 'failure'; message: string }[];
}

export function isUnfinished(state: Check['state']): boolean {
  return state === 'queued' || state === 'in_progress';
}

export function isWaiting(state: Check['state']): boolean {
  return isUnfinished(state) || state === 'action_required';
}

/** A wave's `externalId` names its gate only while the gate waits, so the gate is ignored here. */
export function isSameCheck(oneId: string | null | undefined, otherId: string): boolean {
  const withoutGate = (id: string): string => id.replace(/(&wave=[^&]*)&gate=[^&]*$/, '$1');
  return withoutGate(oneId ?? '') === withoutGate(otherId);
}

/** The adapter needs this to update a check that it posted. It is stored as JSON. */
export interface CheckHandle {
  id: number;
  completed: boolean;
  createdAt: number;
}

/** GitHub marks a check run as stale after 14 days unfinished. */
export const RENEW_CHECK_AFTER_MS = 13 * 24 * 3_600_000;

export interface Checks {
  /**
   * Creates or updates a check run, or with a plain token a commit status. Without a handle it first looks for the
   * check, in case an earlier reply was lost. GitHub cannot reopen a completed check run and lets an unfinished one go
   * stale, so in those cases this creates another of the same name. If the caller is `certain` that it has seen the
   * reply to every post of this check, if there was any, nothing is looked for.
   */
  post(check: Check, handle?: CheckHandle, certain?: boolean): Promise<CheckHandle>;
}

export interface OpenPullRequest {
  number: number;
  head: string;
  /** The author is empty when GitHub cannot tell who it was. */
  author: string;
}

/** Each of Rollwave's own comments starts with this. */
export const COMMENT_TAG = '<!-- rollwave:';

/** Takes a comment's text, if the comment exists, and returns its new text, or undefined to leave it. */
export type CommentEdit = (body: string | undefined) => Promise<string | undefined>;

export interface PullRequests {
  /** Returns undefined if the pull request is closed, merged, missing or for another branch. */
  open(pullRequest: number): Promise<OpenPullRequest | undefined>;
  openAt(commit: string): Promise<OpenPullRequest[]>;
  /** Creates the comment that `marker` identifies, or edits it. Only Rollwave's own comments are matched. */
  comment(pullRequest: number, marker: string, body: string): Promise<void>;
  /** GitHub has no conditional edit, so the last write wins. */
  editComment(pullRequest: number, marker: string, edit: CommentEdit): Promise<void>;
  /**
   * Opens a pull request that restores `files` to commit `from`, deleting those that did not exist there. If `branch`
   * already has a pull request, open or closed, it returns that. It returns undefined if nothing would change.
   */
  openRestore(request: {
    branch: string;
    from: string;
    files: string[];
    title: string;
    body: string;
  }): Promise<number | undefined>;
}

export interface People {
  /**
   * Returns a person's access to the config repo, and which of `teams` they are active in. It fails closed. The read
   * access that everyone has to a public repo does not count.
   */
  access(login: string, teams: readonly string[]): Promise<{ canRead: boolean; canWrite: boolean; teams: string[] }>;
  /** Returns the login that owns a user's token, or undefined if GitHub rejects the token. */
  identify(token: string): Promise<string | undefined>;
}

export interface Quota {
  /** Returns what GitHub's latest reply to this process said, without making a request. */
  requestsLeft(): RequestsLeft | undefined;
}

export interface GitHub {
  /** The address of the repo's page. The sandbox's GitHub has none. */
  repoUrl?: string;
  repo: Repo;
  checks: Checks;
  pullRequests: PullRequests;
  people: People;
  /** A stand-in without rate limits has no quota, and posts to it need no budget. */
  quota: Quota | undefined;
}

export interface SignIn {
  authorizeUrl(state: string, redirectUri: string): Promise<string>;
  /** Returns undefined if the code is wrong, used or expired. The user's token stays behind this port. */
  loginFor(code: string, redirectUri: string): Promise<string | undefined>;
  /** The first secret signs new cookies and all are accepted, so that a rotation signs nobody out. */
  sessionSecrets(): Promise<string[]>;
}
