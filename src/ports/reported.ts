import type { Check, CheckHandle } from './github.ts';

/** One check as GitHub last took it. */
export interface PostedCheck {
  /** The run that it belongs to; missing for a gate's own check, which can outlive runs. */
  run?: number;
  /** These three are enough to conclude it once its subject is gone. */
  commit: string;
  name: string;
  externalId: string;
  /** Missing until a post is confirmed. One whose reply was lost may exist all the same. */
  handle?: CheckHandle;
  state: Check['state'];
  /** Digests of its phase, and of all that it shows. */
  phase: string;
  content: string;
  milestone: number;
  postedAt: number;
  /** When to post it once more, because a post that got no reply may yet land over the ones after it. */
  repeatAt?: number;
  /** How often its phase has changed, less what has been forgiven since. A flapping check is slowed by this. */
  changes: number;
}

/** This rollout's row in a pull request's comment, as it was last written. */
export interface PostedRow {
  phase: string;
  open: boolean;
  postedAt: number;
  changes: number;
}

export interface Backoff {
  failures: number;
  until: number;
  /** Since when every failure has been a permanent one. */
  refusedSince?: number;
}

/** What has been said about one rollout, and where. Plain JSON, saved with the cursor; losing it only repeats posts. */
export interface Reported {
  /** Only for runs and gates that are still in view. */
  checks: Record<string, PostedCheck>;
  /** By run: the progress updates spent, and the time of the last. */
  progress: Record<string, { count: number; at: number }>;
  /** By pull request, for those whose runs are still in view. */
  rows: Record<string, PostedRow>;
  /** The latest runs whose checks have concluded and stay as they ended. */
  concluded: number[];
  /** The id of the newest event seen, which is where a new notifier starts. */
  seen: number;
  /** The id of the last event that needs no further answer. */
  answered: number;
  /** By notifier: the id of the last event that it needs no further telling of. */
  told: Record<string, number>;
  /** The latest undone changes, each with its revert pull request unless there was nothing to restore. */
  reverts: { commit: string; pullRequest?: number }[];
  /** By job, or by service when all its jobs must wait. */
  backoffs: Record<string, Backoff>;
}

export function nothingReported(): Reported {
  return {
    checks: {},
    progress: {},
    rows: {},
    concluded: [],
    seen: 0,
    answered: 0,
    told: {},
    reverts: [],
    backoffs: {},
  };
}
