import type { Priority } from '../../core/budget/budget.ts';
import type { RolloutView, RunView } from '../../core/view/types.ts';
import type { Ports } from '../../ports/index.ts';
import type { Reported } from '../../ports/reported.ts';
import type { Store } from '../../ports/store.ts';

export interface SavedView {
  view: RolloutView;
  /** Runs that ended or were replaced stay here until their checks have concluded. */
  ended: readonly RunView[];
  revertPullRequest: boolean;
}

export interface JobContext extends Pick<Ports, 'github' | 'clock' | 'tuning' | 'log'> {
  store: Pick<Store, 'listSummaries' | 'updateAlerts'>;
  reported: Reported;
  /** These checks first became due under this worker, which has had the reply to each post of them. */
  ownChecks: Set<string>;
  /** Asks the budget for a write that a job finds it needs. If it says no, the job is due again at its turn. */
  mayWrite(priority: Priority): Promise<boolean>;
  /** Anyone can read what is posted, so it must name no cluster. */
  inPublicRepo: boolean;
}

/** The lowest rank goes first. */
export const RANK = { run: 0, attention: 1, answer: 2, revert: 3, wave: 4, comment: 5, progress: 6 } as const;

/** What a call to GitHub takes from the budget. A call that is not known to write still waits while a write would. */
export interface Cost {
  priority: Priority;
  writes: number;
}

/** A job is one call to an outside service. Jobs are derived afresh from the state before every call. */
export interface Job {
  key: string;
  rank: number;
  cost?: Cost;
  notBefore?: number;
  /** The job with this key goes first, unless the service has refused it. */
  after?: string;
  /** Makes the call, and returns a function that records it, because a late reply must change nothing. */
  perform(): Promise<() => void>;
  /** A job that has been refused for `afterMs` is recorded as done. */
  giveUp?: { afterMs: number; record(): void };
}

export type GitHubJob = Job & { cost: Cost };
