import type { ClusterEntry } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import { targetOf } from '../../model/target.ts';
import { contestHold, otherGroups } from '../../ownership/claims.ts';
import type { Draft } from '../draft.ts';
import { type ClusterRule, targetsOf } from './cluster-rule.ts';

/** The run has started the cluster, but the hub has not been seen to take the move. */
function unwrittenMove({ run }: Cursor, { assignment }: ClusterEntry): string | undefined {
  const due = assignment && !assignment.confirmed && !assignment.givenUp && assignment.revision === run?.revision;
  return (due && assignment.revision) || undefined;
}

/** Keeps an upgrade group from moving a cluster that another group wants on another class. */
export const contestedClusterRule: ClusterRule = ({ cursor }, view, neighbourhood) => {
  const others = otherGroups(neighbourhood?.rollouts ?? {}, cursor);
  if (!neighbourhood || others.length === 0) return undefined;
  return ([cluster, entry]) => {
    const revision = unwrittenMove(cursor, entry) ?? targetsOf(cursor, entry)[0];
    const labels = view.clusters.get(cluster)?.labels;
    if (!revision || !labels) return undefined;
    return contestHold(neighbourhood.rollouts, others, { group: cursor.rollout, cluster, labels, revision });
  };
};

/** A move that is still being tried could land after the other group's, so a contested cluster goes back to waiting. */
export function takeBackContestedMoves(draft: Draft): void {
  const { cursor } = draft;
  for (const [name, entry] of targetOf(cursor.spec).exclusive ? cursor.ledger : []) {
    if (entry.hold?.cause !== 'conflict' || !unwrittenMove(cursor, entry)) continue;
    const inRun = entry.inRun && { group: entry.inRun.group };
    draft.update(name, entry, {
      assignment: undefined,
      evidence: undefined,
      inRun,
      state: 'waiting',
      needsStable: true,
    });
  }
}
