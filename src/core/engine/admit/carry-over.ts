import type { Member } from '../../model/cluster-entry.ts';
import { hasLeft, revisionBetweenRuns } from '../../model/cluster-entry.ts';
import type { Run } from '../../model/run.ts';
import { groupOfCluster, membersOf } from '../../model/run.ts';
import { isMandatoryIn } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import { hasSpecOf } from '../observe/carry-over.ts';

/**
 * Gives the stable revision's name to the works that have its spec already, so that the hub tells which revision each
 * cluster runs. Nothing on the cluster changes, so no gate or window applies.
 */
export function markCarriedOver(draft: Draft): void {
  const { ledger, stable, paused } = draft.cursor;
  for (const [name, entry] of paused ? [] : ledger) {
    const revision = entry.needsStable ? revisionBetweenRuns(entry, stable) : undefined;
    if (revision && !hasLeft(entry) && hasSpecOf(draft, name, entry, revision)) draft.carry(name, entry, revision);
  }
}

/** Call this before the clusters start. If no mandatory group tries the change, the first wave that does stands in. */
export function noteStandIn({ cursor }: Draft, run: Run, starting: readonly Member[]): void {
  for (const [, entry] of starting) {
    const group = groupOfCluster(run, entry);
    if (!group || group.tried || group.catchUp || entry.sameSpec) continue;
    const isFirst = !run.groups.some(({ tried }) => tried);
    group.tried = true;
    if (!isFirst || run.kind !== 'rollout' || isMandatoryIn(run, group)) continue;
    const members = membersOf(run, cursor.ledger);
    const canaries = run.groups.flatMap((each, position) => (isMandatoryIn(run, each) && members[position]) || []);
    const willTry = ([, { state, sameSpec }]: Member): boolean => state === 'waiting' && !sameSpec;
    if (canaries.length > 0 && !canaries.some(willTry)) group.standsIn = true;
  }
}
