import type { RolloutView, RunView } from '../../core/view/types.ts';

/** A rollout's latest saved state. */
export interface SavedView {
  view: RolloutView;
  /** Frozen views of the runs that ended or were replaced, until their checks have concluded. */
  ended: readonly RunView[];
  revertPullRequest: boolean;
}

/** Most important first. */
export const RANK = { run: 0, attention: 1, answer: 2, revert: 3, wave: 4, comment: 5, progress: 6 } as const;

/** One call that is owed to an outside service. Jobs are derived afresh from the state before every call. */
export interface Job {
  /** Its backoff is stored under this. */
  key: string;
  rank: number;
  notBefore?: number;
  /** The key of a job that must go first, unless that one is failing. */
  after?: string | undefined;
  /** Makes the call, and returns what records its success: a reply that comes too late must change nothing. */
  perform(): Promise<() => void>;
  /** Records it as done although it was refused for good, once that has gone on for `afterMs`. */
  giveUp?: { afterMs: number; record(): void } | undefined;
}
