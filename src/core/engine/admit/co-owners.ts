import { revisionOf } from '../../model/cluster-entry.ts';
import { isStoppedShortOf } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import { describeObjects, differOn } from '../../ownership/objects.ts';
import { type ClusterRule, targetsOf } from './cluster-rule.ts';
import { unreadHold } from './conflicts.ts';

/**
 * Two works that differ on an object overwrite each other at every resync. So a change of an object waits on a cluster
 * where another rollout has the old content and is not on its way to the new: it has been stopped, or has yet to let go.
 */
export const coOwnerRule: ClusterRule = ({ cursor }, view, others) => {
  if (!others?.coOwners.size) return undefined;
  const { rollouts, neighbours, objects, coOwners } = others;
  const stable = objects.get(cursor.stable ?? '');
  return ([name, entry]) => {
    const [target] = targetsOf(cursor, entry);
    const [held, next] = [revisionOf(entry), target].map((revision) => objects.get(revision ?? ''));
    const labels = view.clusters.get(name)?.labels ?? {};
    for (const [rollout, keys] of held && next ? coOwners : []) {
      const { cursor: other, selected } = neighbours.get(rollout) ?? {};
      const desired = rollouts[rollout];
      const changed = keys.filter((key) => differOn(held?.[key], next?.[key], labels));
      if (!desired || changed.length === 0) continue;
      const letsGo = changed.some((key) => !desired.objects?.[key]);
      if (other === undefined && (letsGo || !selected || selected.has(name))) return unreadHold(rollout);
      const theirs = other?.ledger.get(name);
      const theirObjects = objects.get((theirs && revisionOf(theirs)) ?? '');
      const differing = changed.filter((key) => differOn(theirObjects?.[key], next?.[key], labels));
      const hold = (why: string): Hold => ({
        cause: 'coOwner',
        rollout,
        reason: `${rollout} still has the old ${describeObjects(differing)} on it, and the two would overwrite each other. ${why}`,
      });
      if (theirs?.pin && differing.length > 0)
        return hold('It is pinned there, so pin the cluster here too, or end that pin.');
      // A giver lets go only once this rollout is stable with the object, so until then it must not be waited for.
      if (differing.some((key) => !desired.objects?.[key] && stable?.[key]))
        return hold('Approve or resume its run, so that it lets go.');
      if (other && differing.some((key) => desired.objects?.[key]) && isStoppedShortOf(other, desired))
        return hold('Its run was stopped, so retry or fix it.');
    }
    return undefined;
  };
};
