import type { Analysis } from './spec.ts';

/** What the plugin and the metric gates of a placement say of one healthy cluster, taken together. */
export interface Verdict {
  /** `pending` means that a validator is still at work, and `unknown` that it has no data or did not answer. */
  result: 'passed' | 'failed' | 'pending' | 'unknown';
  text: string;
  /** An answer is ignored if its question was asked before the cluster was healthy. */
  askedAt: number;
}

/** A cluster that waits for a verdict. It is listed until it has passed or failed, so keep asking. */
export interface PendingValidation {
  cluster: string;
  plugin?: string;
  analysis: readonly Analysis[];
  placement: string;
  /** In a rollback only the plugin's abort hook applies. */
  rollback: boolean;
  /** A verdict asked for before this time does not count. It changes whenever earlier answers become void. */
  since: number;
  /** With metric gates, only a pass that was asked for from this time on lets the cluster through. */
  soakEndsAt: number;
}
