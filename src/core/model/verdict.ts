import type { Analysis } from './spec.ts';

/** What the plugin and the metric gates of a placement say of one healthy cluster, taken together. */
export interface Verdict {
  /** `pending`: asked, and not done yet. `unknown`: no data, or no answer. Neither ever passes a rollout. */
  result: 'passed' | 'failed' | 'pending' | 'unknown';
  /** For the check: who said what. */
  text: string;
  /** When the question was asked, epoch ms. An answer to one asked before the cluster was healthy is ignored. */
  askedAt: number;
}

/** A cluster that waits for a verdict. It is listed until it has passed or failed, so keep asking. */
export interface PendingValidation {
  cluster: string;
  plugin?: string;
  analysis: readonly Analysis[];
  /** The placement that it belongs to. */
  placement: string;
  /** It is being restored: only the plugin's abort hook applies. */
  rollback: boolean;
  /** A verdict asked for before this time does not count. It changes whenever earlier answers become void. */
  since: number;
  /** The end of its soak. With metric gates, only a pass asked for from then on lets it through. */
  soakEndsAt: number;
}
