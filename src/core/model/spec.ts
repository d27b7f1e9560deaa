/** `<namespace>/<name>`. It identifies a rollout of any kind. */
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
  /** `Progressive` only. */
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
  /** An IANA name. */
  timeZone: string;
  /** The decision groups it binds; left out, the whole rollout. */
  groups?: string[];
  reason?: string;
} & (
  | { schedule: string; durationMs: number }
  /** Epoch ms; `to` is exclusive. A missing end is open. */
  | { from?: number; to?: number }
);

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

/** Slows the clusters of each group down. */
export interface Pace {
  maxConcurrency: number;
  /** Between one start and the next. */
  delayMs: number;
  /** A cluster is given up on after this many refused writes, or grace periods of failing. */
  attempts: number;
}

export interface PlacementRef {
  name: string;
  strategy: RolloutStrategy;
  failureStrategy: 'Halt' | 'AbortAll';
  /** Names of the decision groups that wait for an approval. */
  requireApproval: string[];
  /** Clusters that are written but not waited for. */
  ignoreClusterRolloutStatus?: LabelSelector;
  offline: 'Wait' | 'Defer';
  /** With `Defer`, how much of a wave must be online. */
  minOnline: Amount;
  /** The name under which the operator registered it. */
  plugin?: string;
  analysis?: Analysis[];
  pace?: Pace;
}

/** Which Cluster API clusters of the rollout's namespace move to which class. */
export interface Upgrade {
  className: string;
  /** Each is a group, in order. A cluster belongs to the first that matches it by name or selector. */
  targets: { name: string; clusterName?: string; clusterSelector?: LabelSelector; doNotDeploy: boolean }[];
}

/** How a rollout is delivered: everything about it but the workload. Defaults are filled in. */
export interface RolloutSpec {
  /** The kind of the document that declared it. */
  kind: string;
  namespace: string;
  name: string;
  placements: PlacementRef[];
  revisionHistoryLimit: number;
  onNewRevision: 'Supersede' | 'Queue';
  selfHeal: boolean;
  revertPullRequest: boolean;
  /** Lower-case GitHub logins and `org/team` slugs. Empty means anyone with write access. */
  approvers: string[];
  preventSelfApproval: boolean;
  windows: Window[];
  /** Epoch ms. */
  notBefore?: number;
  /** A cluster is held until each of these is healthy on it, at the revision that Git asks for. */
  dependsOn?: RolloutKey[];
  /** Present for a ClusterClass upgrade, whose one placement stands for these targets. */
  upgrade?: Upgrade;
}

export function rolloutKey({ namespace, name }: { namespace: string; name: string }): RolloutKey {
  return `${namespace}/${name}`;
}

/** The keys of the Placements that a rollout uses. */
export function placementKeys({ namespace, placements }: RolloutSpec): string[] {
  return placements.map(({ name }) => rolloutKey({ namespace, name }));
}
