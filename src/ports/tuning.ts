import { LIMITS } from '../core/base/limits.ts';

/** The settings that the use cases read. */
export interface Tuning {
  /** The folder of the config repo that holds the rollouts. */
  root: string;
  workManifestBytes: number;
  featureGates: { ClusterUpgradeGroup: boolean };
  /** The names that the operator has registered, which a rollout may pick. */
  registered: { plugins: readonly string[]; prometheus: readonly string[] };
  /** Where `api` is served, for links from checks. */
  publicUrl?: string;
  /** How long a failing cluster counts as progressing. */
  graceMs: number;
  /** More than this is no faster on the hub's API server. */
  writeConcurrency: number;
  leaseMs: number;
  /** No write starts with less of the lease left: one hub request's timeout, plus room for clock skew. */
  leaseMarginMs: number;
  /** Intent and events are saved at once; other changes at most this often. */
  saveIntervalMs: number;
  /** How often a running `advance` looks for commands and new revisions. */
  inboxPollMs: number;
  /** `advance` stays while something changed this recently, or a timer is this near. */
  lingerMs: number;
  /** The longest that an open run goes without a look. */
  openRecheckMs: number;
  /** The same for an ended run with clusters that have yet to catch up. */
  idleRecheckMs: number;
  driftScanMs: number;
}

export const DEFAULT_TUNING: Tuning = {
  root: 'rollouts',
  workManifestBytes: LIMITS.workManifestBytes,
  featureGates: { ClusterUpgradeGroup: false },
  registered: { plugins: [], prometheus: [] },
  graceMs: 30_000,
  writeConcurrency: 32,
  leaseMs: 45_000,
  leaseMarginMs: 15_000,
  saveIntervalMs: 5_000,
  inboxPollMs: 500,
  lingerMs: 60_000,
  // Just under the schedule's minute, so that the next tick finds it due.
  openRecheckMs: 45_000,
  idleRecheckMs: 285_000,
  // A tick and a dispatch short of ten minutes, so that drift is repaired within ten.
  driftScanMs: 510_000,
};
