import { LIMITS } from '../core/base/limits.ts';

export interface Tuning {
  /** The rollouts are in this folder of the config repo. */
  root: string;
  /** A config document that names no namespace is in this one. */
  namespace?: string;
  workManifestBytes: number;
  featureGates: { ClusterUpgradeGroup: boolean };
  /** A rollout may name only these extensions. */
  registered: { plugins: readonly string[]; prometheus: readonly string[] };
  /** Checks link to the `api` function at this URL. */
  publicUrl?: string;
  /** A failing cluster counts as progressing for this long. */
  graceMs: number;
  writeConcurrency: number;
  leaseMs: number;
  /** No write starts with less of the lease left. It covers one hub request's timeout, and clock skew. */
  leaseMarginMs: number;
  /** Assignments and events are saved at once, and other changes at most this often. */
  saveIntervalMs: number;
  inboxPollMs: number;
  /** `advance` stays while something changed this recently, or a timer is this near. */
  lingerMs: number;
  /** A worker looks at an open run this often, unless it rests. */
  openRecheckMs: number;
  /** After a run, a worker looks this often while late clusters that are online have yet to catch up. */
  idleRecheckMs: number;
  /** A rollout that rests is woken by the tick. In case that has missed something, a worker also looks this often. */
  restRecheckMs: number;
  driftScanMs: number;
  /** The tick wakes a rollout for a work that is merely unready, or for very many changed works, after this long. */
  healthRecheckMs: number;
}

export const DEFAULT_TUNING: Tuning = {
  root: 'rollouts',
  workManifestBytes: LIMITS.workManifestBytes,
  featureGates: { ClusterUpgradeGroup: false },
  registered: { plugins: [], prometheus: [] },
  graceMs: 30_000,
  // The hub's API server is no faster with more.
  writeConcurrency: 32,
  leaseMs: 45_000,
  leaseMarginMs: 15_000,
  saveIntervalMs: 5_000,
  inboxPollMs: 500,
  lingerMs: 60_000,
  // This is just under the schedule's minute, so that the next tick finds the rollout due.
  openRecheckMs: 45_000,
  idleRecheckMs: 285_000,
  restRecheckMs: 21_000_000,
  // This leaves time for a tick and a dispatch, so that drift is repaired within ten minutes.
  driftScanMs: 510_000,
  // This is two ticks. With the four minutes that an unready cluster then gets, it shows as failing within ten.
  healthRecheckMs: 110_000,
};
