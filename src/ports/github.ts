import type { Change } from '../core/model/revision.ts';
import type { ConfigSource } from './config-source.ts';
import { ServiceError } from './system.ts';

/** The config repo. Here and below, every method throws `ServiceError` for a fault of GitHub's. */
export interface Repo {
  /** The branch's commit, or undefined if there is no such branch. Repeated calls are conditional requests. */
  head(): Promise<string | undefined>;
  source(commit: string): ConfigSource;
  describe(commit: string): Promise<Change>;
  /** Its first parent, which on the branch is the commit that the branch had before. */
  parentOf(commit: string): Promise<string | undefined>;
  /** False after a force push, also when GitHub no longer has `ancestor`. */
  descendsFrom(commit: string, ancestor: string): Promise<boolean>;
  /** The newest commit that both descend from; undefined if they share no history. */
  mergeBase(one: string, other: string): Promise<string | undefined>;
}

/** Swallows a permanent error from GitHub, as for a commit that a force push removed. It rethrows an outage. */
export function ignoreRefusal(error: unknown): undefined {
  if (error instanceof ServiceError && error.service === 'github' && error.kind === 'permanent') return undefined;
  throw error;
}

type Conclusion = 'success' | 'failure' | 'neutral' | 'cancelled' | 'skipped' | 'action_required';

/** What one check should show. The adapter cuts text to GitHub's limits as a last resort. */
export interface Check {
  commit: string;
  name: string;
  /** Identifies the check on its commit, and comes back with a press of one of its buttons. */
  externalId: string;
  state: 'queued' | 'in_progress' | Conclusion;
  /** One plain line. It is all that a commit status shows. */
  title: string;
  /** Markdown. */
  summary: string;
  detailsUrl?: string;
  /** At most three. */
  buttons?: { identifier: string; label: string; description: string }[];
  /** Sent only when the check run is created, because GitHub appends them. */
  annotations?: { file: string; line: number; level: 'warning' | 'failure'; message: string }[];
}

export function isUnfinished(state: Check['state']): boolean {
  return state === 'queued' || state === 'in_progress';
}

/** A wave's `externalId` names its gate only while that waits, and it is the same check with or without. */
export function isSameCheck(oneId: string | null | undefined, otherId: string): boolean {
  const withoutGate = (id: string): string => id.replace(/(&wave=[^&]*)&gate=[^&]*$/, '$1');
  return withoutGate(oneId ?? '') === withoutGate(otherId);
}

/** What the adapter needs to update a check that it posted. Plain JSON. */
export interface CheckHandle {
  id: number;
  completed: boolean;
  createdAt: number;
}

/** GitHub marks a check run as stale after 14 days unfinished. */
export const RENEW_CHECK_AFTER_MS = 13 * 24 * 3_600_000;

export interface Checks {
  /**
   * Creates or updates a check run; with a plain token, a commit status. Without a handle it first looks for one with
   * this name and `externalId`, in case an earlier reply was lost. GitHub cannot reopen a completed run and lets an
   * unfinished one go stale, so in those cases it creates another of the same name.
   */
  post(check: Check, handle?: CheckHandle): Promise<CheckHandle>;
}

/** A pull request that is open, and would merge into the branch. */
export interface OpenPullRequest {
  number: number;
  head: string;
  /** Empty when GitHub cannot tell who it was. */
  author: string;
}

/** Given a comment's text, or undefined if there is no such comment, returns its new text, or undefined to leave it. */
export type CommentEdit = (body: string | undefined) => Promise<string | undefined>;

export interface PullRequests {
  /** As it is now. Undefined if it is closed, merged, missing or for another branch. */
  open(pullRequest: number): Promise<OpenPullRequest | undefined>;
  /** Those whose head is this commit. */
  openAt(commit: string): Promise<OpenPullRequest[]>;
  /** Creates the comment that `marker` identifies, or edits it. Only Rollwave's own comments are matched. */
  comment(pullRequest: number, marker: string, body: string): Promise<void>;
  /** The same, from what the comment says now. GitHub has no conditional edit, so the last write wins. */
  editComment(pullRequest: number, marker: string, edit: CommentEdit): Promise<void>;
  /**
   * Opens a pull request from `branch` that makes `files` what they were at commit `from`, deleting those that did not
   * exist there. If one from `branch` exists, open or closed, it returns that. Undefined if nothing would change.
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
  /** Their access to the config repo, and those of `teams` in which they are active. Fails closed. */
  access(login: string, teams: readonly string[]): Promise<{ canRead: boolean; canWrite: boolean; teams: string[] }>;
  /** The login that a user's own token belongs to, or undefined if GitHub rejects it. */
  identify(token: string): Promise<string | undefined>;
}

export interface GitHub {
  repo: Repo;
  checks: Checks;
  pullRequests: PullRequests;
  people: People;
}

/** GitHub's web flow. No webhook calls it, so it may load `createSignIn` on first use. */
export interface SignIn {
  authorizeUrl(state: string, redirectUri: string): Promise<string>;
  /** Undefined if the code is wrong, used or expired. The user's token stays behind this port. */
  loginFor(code: string, redirectUri: string): Promise<string | undefined>;
  /** The first signs new cookies and any is accepted, so that one can be rotated without signing people out. */
  sessionSecrets(): Promise<string[]>;
}
