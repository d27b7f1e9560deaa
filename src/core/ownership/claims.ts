import { matchesSelector } from '../base/selector.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { Hold } from '../model/hold.ts';
import type { RolloutKey, Upgrade } from '../model/spec.ts';

type Rollouts = Readonly<Record<RolloutKey, Desired>>;
type Labels = Readonly<Record<string, string>>;

/** A cluster belongs to the first target that matches it, and to none if that one says `doNotDeploy`. */
export function targetIndex({ targets }: Upgrade, name: string, labels: Labels): number | undefined {
  const index = targets.findIndex(
    ({ clusterName, clusterSelector }) =>
      clusterName === name || (clusterSelector !== undefined && matchesSelector(clusterSelector, labels)),
  );
  return index < 0 || targets[index]?.doNotDeploy ? undefined : index;
}

export function isTargeted(upgrade: Upgrade, name: string, labels: Labels): boolean {
  return targetIndex(upgrade, name, labels) !== undefined;
}

/** Lists the other upgrade groups of a group's namespace, including removed ones that the index still has. */
export function otherGroups(rollouts: Rollouts, { rollout, spec }: Cursor): RolloutKey[] {
  const isNear = ({ spec: other }: Desired): boolean => !!other.upgrade && other.namespace === spec.namespace;
  return Object.entries(spec.upgrade ? rollouts : {})
    .flatMap(([key, desired]) => (key !== rollout && isNear(desired) ? key : []))
    .sort();
}

/** These groups want the same class as this one, so they may move a shared cluster before it does. */
export function groupsWithSameClass(rollouts: Rollouts, cursor: Cursor): RolloutKey[] {
  const revision = cursor.requested?.revision;
  return revision ? otherGroups(rollouts, cursor).filter((key) => rollouts[key]?.revision === revision) : [];
}

export interface Move {
  group: RolloutKey;
  cluster: string;
  labels: Labels;
  /** This is older than Git's while the next run is queued, or waits at a weakened gate. */
  revision: string;
}

/**
 * Among several groups, one may move a cluster only if Git gives it the cluster, and every other group that Git gives
 * the cluster wants the same class. Any two moves that pass this test are to one class, so no group has to know what
 * another is doing, and a cluster is handed over as soon as Git and its labels say so.
 */
export function contestHold(rollouts: Rollouts, others: readonly RolloutKey[], move: Move): Hold | undefined {
  const { group, cluster, labels, revision } = move;
  const classOf = (key: RolloutKey): string | undefined => rollouts[key]?.spec.upgrade?.className;
  const claims = (key: RolloutKey): boolean => {
    const { spec, revision: wanted } = rollouts[key] ?? {};
    return !!wanted && !!spec?.upgrade && isTargeted(spec.upgrade, cluster, labels);
  };
  const claimants = others.filter(claims);
  // A hold that names its own rollout lets a queued run replace the held one, which could never finish.
  const outdated = (reason: string): Hold => ({ cause: 'conflict', rollout: group, reason });
  if (!claims(group)) {
    const heir = claimants[0] ? `, but to ${claimants[0]}` : `, and ${others[0]} may be moving it`;
    return outdated(`Git no longer gives this cluster to ${group}${heir}.`);
  }
  const [first] = claimants;
  if (first && revision !== rollouts[group]?.revision)
    return outdated(`${first} also selects this cluster, and Git no longer asks for this run's class.`);
  const rival = claimants.find((key) => classOf(key) !== classOf(group));
  if (!rival) return undefined;
  const reason = `${rival} also selects this cluster, and wants the class ${classOf(rival)}, so neither group moves it. Change its labels, or leave it out of one group with doNotDeploy.`;
  return { cause: 'conflict', rollout: rival, reason };
}
