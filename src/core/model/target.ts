import type { ClusterEntry } from './cluster-entry.ts';
import type { Delivery } from './observation.ts';
import type { RolloutSpec } from './spec.ts';

type Applied = Pick<ClusterEntry, 'running' | 'partly'>;

export interface TargetTraits {
  /** A cluster can be given stable, in a rollback or to catch up. Otherwise only a run moves it, and only forward. */
  canRollBack: boolean;
  /** A withdrawal takes the workload away. Otherwise it only forgets the clusters. */
  canDelete: boolean;
  /** Each write leaves its sequence on the hub, which stops older writes and shows a lost table. */
  fenced: boolean;
  /** A cluster has one revision of this target in all, so two rollouts that select it must want the same one. */
  exclusive: boolean;
  /** With these health codes, the cluster has the revision's objects, although they are not healthy. */
  appliedCodes: readonly string[];
  /** A cluster that had passed counts as failing once it has not been ready for this long. */
  unreadyMs: number;
  /** The operator has to switch this on, and until then the rollout is held for this reason. */
  featureGate?: { name: string; reason: string };
  wording: {
    /** The reason on a cluster that no longer has its revision. */
    lost: { code: string; reason: string };
    /** These two are followed by the names of clusters. */
    drifted: string;
    lostOn: string;
    left: string;
    noClusters(placement: string, namespace: string): string;
  };
}

const MANIFEST_WORKS: TargetTraits = {
  canRollBack: true,
  canDelete: true,
  fenced: true,
  exclusive: false,
  appliedCodes: [
    'Progressing',
    'Degraded',
    'NoStatus',
    'ConditionNotMet',
    'ConditionMissing',
    'RuleError',
    'RuleMatchesNothing',
  ],
  // Kubernetes never calls a finished Deployment degraded, even when all its pods crash. Scaling or a drain takes less.
  unreadyMs: 240_000,
  wording: {
    lost: { code: 'Deleted', reason: 'Its work was deleted on the hub.' },
    drifted: 'The work was edited or deleted on the hub for',
    lostOn: 'The work is gone on',
    left: 'Left the Placement, to lose the workload',
    noClusters: (placement, namespace) =>
      `Placement ${placement} selects no cluster. Check its predicates, and that the clusters' ManagedClusterSet has a ManagedClusterSetBinding in ${namespace}.`,
  },
};

const CLUSTER_API: TargetTraits = {
  canRollBack: false,
  canDelete: false,
  fenced: false,
  exclusive: true,
  appliedCodes: [],
  // Replacing one machine can take a quarter of an hour.
  unreadyMs: 1_800_000,
  featureGate: {
    name: 'ClusterUpgradeGroup',
    reason: 'Upgrades are switched off. Set ROLLWAVE_FEATURE_GATES to ClusterUpgradeGroup=true, or remove it from Git.',
  },
  wording: {
    lost: { code: 'Edited', reason: 'Its class was changed on the hub.' },
    drifted: 'The class was changed on the hub for',
    lostOn: 'The class has changed on',
    left: 'No longer targeted',
    noClusters: () => 'The targets match no cluster that has a topology. Check their names and selectors.',
  },
};

export function targetOf({ upgrade }: RolloutSpec): TargetTraits {
  return upgrade ? CLUSTER_API : MANIFEST_WORKS;
}

/** Gives what a cluster has, from what the hub says now and what it had before. It need not be healthy with it. */
export function appliedOn(
  spec: RolloutSpec,
  delivery: Pick<Delivery, 'revision' | 'health' | 'unfinished' | 'someStepHealthy'> | undefined,
  { running, partly }: Applied = {},
): Applied {
  if (!delivery) return { running: undefined, partly: undefined };
  const { revision, health, unfinished, someStepHealthy } = delivery;
  const hasObjects = health.state === 'healthy' || targetOf(spec).appliedCodes.includes(health.code);
  if (health.state === 'healthy' || (hasObjects && !unfinished)) return { running: revision, partly: undefined };
  // An agent applies all the manifests that it can, whichever it refuses.
  const hasBegun = hasObjects || someStepHealthy || (health.state === 'failed' && health.code !== 'WorkComplete');
  return { running, partly: hasBegun && revision !== running ? revision : partly };
}
