import type { Change } from './revision.ts';
import type { RolloutKey } from './spec.ts';

/** Each cause of a hold, with the `kind` that checks and the API show for it. Rules go by the cause alone. */
export const HOLD_KINDS = {
  approval: 'approval',
  window: 'window',
  timeZone: 'window',
  pin: 'pin',
  promotion: 'promotion',
  pause: 'pause',
  featureGate: 'pause',
  placement: 'placement',
  hub: 'hub',
  stalledWrites: 'hub',
  regression: 'regression',
  concurrencyUsedUp: 'regression',
  lateFailures: 'regression',
  offline: 'offline',
  dependency: 'dependency',
  brokenDependency: 'dependency',
  handover: 'ownership',
  conflict: 'ownership',
  coOwner: 'ownership',
  unreadNeighbour: 'ownership',
  adoption: 'adoption',
  queue: 'queue',
  unknownState: 'unknownState',
} as const;

/** A reason not to start clusters. */
export interface Hold {
  cause: keyof typeof HOLD_KINDS;
  reason: string;
  until?: number;
  rollout?: RolloutKey;
  /** For `window`, this is the `windowId` of the window that stays closed longest. */
  window?: string;
  /** The hold cannot end by itself, so it costs the cluster its deadline. */
  stuck?: true;
  /** The reason is about the whole rollout, so a check does not name the clusters that it holds. */
  ofRollout?: true;
  /** The hold sums up what holds some clusters of a wave, or some late ones. The cursor's `heldClusters` has each one's own. */
  ofSome?: true;
  /** The hold keeps the cluster from catching up to stable, but not from getting the run's revision. */
  onlyCatchUp?: true;
  /** For `approval`, the gate whose approval ends the hold. It is stored among the cursor's gates, and not here. */
  gate?: Gate;
}

export interface HeldClusters {
  hold: Hold;
  names: string[];
}

/** An approval that is being waited for. `approve` takes its id. */
export interface Gate {
  id: string;
  /** An `upgrade` gate holds a run that no merge asked for, because Rollwave now builds the same files differently. */
  kind: 'group' | 'fleetChange' | 'weakenedGate' | 'withdrawal' | 'adoption' | 'upgrade';
  reason: string;
  /** An empty list means anyone with write access. */
  approvers: string[];
  /** The gate came with another rollout's objects. This setting and `approvers` are that rollout's. */
  inherited?: { preventSelfApproval: boolean };
  /** The run that an `approve` must name. */
  run: number;
  /** The merge on whose commit the gate's check goes. */
  change: Change;
  /** For `weakenedGate`, the logins of everyone whose commits wait behind it. */
  authors?: string[];
  wave?: string;
  /** `approve` takes the group's name in place of the id. */
  group?: string;
}

/** Says why a merge has started no run. It gets a check of its own, on that merge's commit. */
export interface Notice {
  /** The merge waits for another rollout to prove it, or has a pin that must be corrected. */
  kind: 'promotion' | 'pins';
  change: Change;
  reason: string;
  /** The other rollout will not prove the commit unless someone acts. */
  stuck?: true;
}
