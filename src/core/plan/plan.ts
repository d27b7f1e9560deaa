import type { Problem } from '../model/desired.ts';
import type { RolloutKey } from '../model/spec.ts';

export type WarningCode =
  | 'WeakenedGate'
  | 'WeakenedStrategy'
  | 'ChangedFreeze'
  | 'ChangedPlacement'
  | 'NoDeadline'
  | 'ChangedJob'
  | 'ImmutableField'
  | 'AgentRights'
  | 'MovedObject'
  | 'EmptyGroup'
  | 'UnmetDependency'
  | 'UnboundByFreeze'
  | 'AutoscaledReplicas'
  | 'MissingValue'
  | 'OfflineClusters'
  | 'UnknownTimeZone'
  | 'LeavingClusters'
  | 'Supersedes'
  | 'LiveReplicaSet'
  | 'NotUndone'
  | 'NotShipped'
  | 'NotDeleted';

export interface Warning {
  code: WarningCode;
  message: string;
  at?: { file: string; line: number };
}

export interface PlannedWave {
  name: string;
  mandatory: boolean;
  clusters: string[];
  /** These say in words what the wave waits for besides health. */
  gates: string[];
  /** This counts only soaks and pacing, as if every cluster were healthy at once. */
  leastMs: number;
}

/** A variant is a set of clusters on which the same things change. */
export interface Variant {
  /** This is empty when the fleet is not known. */
  clusters: string[];
  resources: { resource: string; change: 'added' | 'removed' | 'changed'; patch: string }[];
}

export interface RolloutPlan {
  rollout: RolloutKey;
  /** `pins`, `settings` and `placement` leave the revision alone. `revert` asks for stable again. */
  change: 'new' | 'revision' | 'revert' | 'removed' | 'pins' | 'settings' | 'placement';
  /** How many of the selected clusters the merge changes. It is missing if the fleet is not known, or no run follows. */
  clusters?: { changed: number; unchanged: number; pinned: number };
  /** `variants` are compared with this. `deleted` and `orphaned` also count any other revision that a cluster has. */
  against: 'stable' | 'base' | 'nothing';
  strategy: string[];
  /** These are the waves that change a cluster. The list is empty when they are not known, and `notes` then says why. */
  waves: PlannedWave[];
  /** These would keep the whole run from starting if the merge happened now. */
  holds: string[];
  variants: Variant[];
  deleted: string[];
  /** These objects are no longer delivered, but stay on the clusters. */
  orphaned: string[];
  dryRunPassed: boolean;
  warnings: Warning[];
  notes: string[];
}

/** A plan says what merging a pull request will do. It holds no Secret's value. */
export interface Plan {
  /** With `validation`, only the files were read, so the plan tells nothing of the fleet or of stored state. */
  depth: 'full' | 'validation';
  errors: Problem[];
  /** The base branch has these problems already, in files that the pull request leaves alone. */
  inherited: Problem[];
  changed: RolloutKey[];
  /** Only the first rollouts in `changed` are planned in detail. */
  rollouts: RolloutPlan[];
  warnings: Warning[];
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
