/** `<namespace>/<name>` identifies a rollout of any kind. */
export type RolloutKey = string;

/** A count, or a percentage such as `"10%"`. */
export type Amount = number | string;

export interface MandatoryGroup {
  groupName?: string;
  groupIndex?: number;
}

/** Durations are in Go's notation (`90s`, `1h30m`); `progressDeadline` may be `None`. */
export interface StrategyConfig {
  minSuccessTime?: string;
  progressDeadline?: string;
  maxFailures?: Amount;
  mandatoryDecisionGroups?: MandatoryGroup[];
  /** Only `Progressive` has this. */
  maxConcurrency?: Amount;
}

export type StrategyType = 'All' | 'Progressive' | 'ProgressivePerGroup' | 'ManualPerGroup';

/** OCM's `rolloutStrategy`. Only the block that `type` names applies. */
export interface RolloutStrategy {
  type?: StrategyType;
  all?: StrategyConfig;
  progressive?: StrategyConfig;
  progressivePerGroup?: StrategyConfig;
  manualPerGroup?: StrategyConfig;
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist'; values?: string[] }[];
}

/** A span of time in which clusters may (`Allow`) or may not (`Deny`) be started. */
export type Window = {
  kind: 'Allow' | 'Deny';
  /** With a cluster variable in it, the window is in each cluster's own time. */
  timeZone: string;
  /** The window binds only these groups. */
  groups?: string[];
  /** The window binds only the clusters that match. */
  clusterSelector?: LabelSelector;
  reason?: string;
} & (
  | { schedule: string; durationMs: number }
  /** `to` is exclusive, and a missing end is open. The ends in `local` are readings of each cluster's own clock. */
  | { from?: number; to?: number; local?: ('from' | 'to')[] }
);

/** Keeps some clusters out of releases and rollbacks. It has either `clusters` or `clusterSelector`. */
export interface Pin {
  clusters?: string[];
  clusterSelector?: LabelSelector;
  reason: string;
  until?: number;
  /** The start of the hash of a revision that has been stable. Without it, the clusters keep what they have. */
  revision?: string;
}

/** A metric gate. Every sample that the query returns must be within the bounds, of which there is at least one. */
export interface Analysis {
  name: string;
  /** The name under which the operator registered the server. */
  prometheus: string;
  /** PromQL, in which `${cluster.name}` and the other cluster variables are filled in. */
  query: string;
  min?: number;
  max?: number;
  /** How long a cluster is healthy before the query is first asked, so that its range covers this revision alone. */
  initialDelayMs?: number;
}

export interface Pace {
  maxConcurrency: number;
  delayMs: number;
  /** A cluster is given up on after this many refused writes, or grace periods of failing. */
  attempts: number;
}

export interface PlacementRef {
  name: string;
  strategy: RolloutStrategy;
  /** The author chose no type, so a run is `Progressive` if the Placement gives it only one group. */
  typeLeftOut?: true;
  failureStrategy: 'Halt' | 'AbortWave' | 'AbortAll';
  requireApproval: string[];
  /** The clusters that match get the revision, but the run does not wait for them. */
  ignoreClusterRolloutStatus?: LabelSelector;
  offline: 'Wait' | 'Defer';
  /** With `Defer`, how much of a wave must be online. */
  minOnline: Amount;
  plugin?: string;
  analysis?: Analysis[];
  pace?: Pace;
}

/** Which Cluster API clusters of the rollout's namespace move to which class. */
export interface Upgrade {
  className: string;
  /** Each target is a group. A cluster belongs to the first that matches it by name or selector. */
  targets: { name: string; clusterName?: string; clusterSelector?: LabelSelector; doNotDeploy: boolean }[];
}

/** How a rollout is delivered: everything about it but the workload. Defaults are filled in. */
export interface RolloutSpec {
  kind: string;
  namespace: string;
  name: string;
  placements: PlacementRef[];
  revisionHistoryLimit: number;
  onNewRevision: 'Supersede' | 'Queue';
  selfHeal: boolean;
  revertPullRequest: boolean;
  /** These are lower-case logins and `org/team` slugs. An empty list means anyone with write access. */
  approvers: string[];
  preventSelfApproval: boolean;
  windows: Window[];
  notBefore?: number;
  /** A cluster is held until each of these rollouts is healthy on it, at the revision that Git asks for. */
  dependsOn?: RolloutKey[];
  /** Only a commit that has become stable in this other rollout is run. */
  promoteFrom?: RolloutKey;
  /** The first pin that matches a cluster and has not ended applies to it. */
  pins?: Pin[];
  /** A ClusterClass upgrade has this, and one placement that stands for its targets. */
  upgrade?: Upgrade;
}

export function rolloutKey({ namespace, name }: { namespace: string; name: string }): RolloutKey {
  return `${namespace}/${name}`;
}

export function placementNames({ placements }: Pick<RolloutSpec, 'placements'>): string[] {
  return placements.map(({ name }) => name);
}

export function placementKeys({ namespace, placements }: RolloutSpec): string[] {
  return placements.map(({ name }) => rolloutKey({ namespace, name }));
}

export function sharePlacement(a: RolloutSpec, b: RolloutSpec): boolean {
  const placements = placementKeys(a);
  return placementKeys(b).some((key) => placements.includes(key));
}
