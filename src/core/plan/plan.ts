import type { Problem } from '../model/desired.ts';
import type { RolloutKey } from '../model/spec.ts';

export type WarningCode =
  | 'WeakenedGate'
  | 'WeakenedStrategy'
  | 'ChangedFreeze'
  | 'ChangedPlacement'
  | 'NoToleration'
  | 'NoDeadline'
  | 'ChangedJob'
  | 'ImmutableField'
  | 'AgentRights'
  | 'SharedObject'
  | 'MovedObject'
  | 'TakenOver'
  | 'AutoscaledReplicas'
  | 'MissingValue'
  | 'OfflineClusters'
  | 'LeavingClusters'
  | 'JoiningClusters'
  | 'Supersedes'
  | 'LiveReplicaSet'
  | 'NotDeleted';

export interface Warning {
  code: WarningCode;
  message: string;
  /** Missing when the file is no longer there. */
  at?: { file: string; line: number };
}

export interface PlannedWave {
  name: string;
  mandatory: boolean;
  clusters: string[];
  /** Whatever it waits for besides health, in words. */
  gates: string[];
  /** Soaks and pacing alone, as if every cluster were healthy at once. */
  leastMs: number;
}

/** Clusters for which the same things change. */
export interface Variant {
  /** Empty when the fleet is not known. */
  clusters: string[];
  resources: { resource: string; change: 'added' | 'removed' | 'changed'; patch: string }[];
}

export interface RolloutPlan {
  rollout: RolloutKey;
  /** `settings` and `placement` leave the revision alone, and so start no run. `revert` asks for stable again. */
  change: 'new' | 'revision' | 'revert' | 'removed' | 'settings' | 'placement';
  /** What `variants` are measured from. `deleted` and `orphaned` also count any other revision that a cluster has. */
  against: 'stable' | 'base' | 'nothing';
  /** One line for each placement. */
  strategy: string[];
  /** Empty when they are not known; `notes` then says why. */
  waves: PlannedWave[];
  /** What would keep the whole run from starting, were it merged now. */
  holds: string[];
  variants: Variant[];
  deleted: string[];
  /** No longer delivered, but left on the clusters. */
  orphaned: string[];
  /** The hub took every dry run of its works. */
  dryRunPassed: boolean;
  warnings: Warning[];
  notes: string[];
}

/** What merging a change would do. It holds no Secret's value. */
export interface Plan {
  /** `validation`: only the files were read, so it tells nothing of the fleet or of stored state. */
  depth: 'full' | 'validation';
  /** These fail the check. */
  errors: Problem[];
  /** Already on the base branch, in files that the change leaves alone. */
  inherited: Problem[];
  /** Every rollout that the merge changes or removes. */
  changed: RolloutKey[];
  /** The first of `changed`, in detail. */
  rollouts: RolloutPlan[];
  /** Those that belong to no one rollout. */
  warnings: Warning[];
  /** What could not be checked, and why. */
  unchecked: string[];
}

export function emptyPlan(depth: Plan['depth']): Plan {
  return { depth, errors: [], inherited: [], changed: [], rollouts: [], warnings: [], unchecked: [] };
}

export function warningsOf(plan: Plan): Warning[] {
  return [...plan.warnings, ...plan.rollouts.flatMap(({ warnings }) => warnings)];
}

export function touchesNothing(plan: Plan): boolean {
  return plan.changed.length + plan.errors.length + plan.warnings.length === 0;
}

export function leastDuration({ waves }: Pick<RolloutPlan, 'waves'>): number {
  return waves.reduce((total, { leastMs }) => total + leastMs, 0);
}
