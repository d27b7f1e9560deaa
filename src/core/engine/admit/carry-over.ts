import type { Member } from '../../model/cluster-entry.ts';
import { hasLeft, restingRevision, revisionOf } from '../../model/cluster-entry.ts';
import type { Group, Run } from '../../model/run.ts';
import { groupOfCluster, membersOf, placementOfGroup, revisionInRun } from '../../model/run.ts';
import { isMandatory, rulesOf } from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';
import { hasPassedWithSpecOf } from '../observe/carry-over.ts';

/**
 * Gives the stable revision's name to the works that have its spec already, so that the hub tells which revision each
 * cluster runs. Nothing on the cluster changes, so no gate or window applies.
 */
export function markCarriedOver(draft: Draft): void {
  const { ledger, stable, paused } = draft.cursor;
  for (const [name, entry] of paused ? [] : ledger) {
    const revision = entry.needsStable ? restingRevision(entry, stable) : undefined;
    if (revision && !hasLeft(entry) && hasPassedWithSpecOf(draft, name, entry, revision))
      draft.carry(name, entry, revision);
  }
}

function isMandatoryIn(run: Run, group: Group): boolean {
  const placement = placementOfGroup(run, group);
  return !!placement && !group.catchUp && isMandatory(rulesOf(placement.strategy), group);
}

/** Call this before the clusters start. If no mandatory group tries the change, the first wave that does stands in. */
export function noteWhoTriesChange(draft: Draft, run: Run, starting: readonly Member[]): void {
  const changes = ([name, entry]: Member): boolean => {
    const revision = revisionInRun(run, entry);
    return !revision || (!!run.repeat && revisionOf(entry) === revision) || !draft.input.hasSpecOf?.(name, revision);
  };
  for (const member of starting) {
    const group = groupOfCluster(run, member[1]);
    if (!group || group.tried || group.catchUp || !changes(member)) continue;
    // A cluster that is only behind may get nothing but what is stable already.
    if (member[1].needsStable && !isMandatoryIn(run, group)) continue;
    const isFirst = !run.groups.some(({ tried }) => tried);
    group.tried = true;
    if (!isFirst || isMandatoryIn(run, group)) continue;
    const members = membersOf(run, draft.cursor.ledger);
    const canaries = run.groups.flatMap((each, position) => (isMandatoryIn(run, each) && members[position]) || []);
    const willTry = (each: Member): boolean => each[1].state === 'waiting' && changes(each);
    if (canaries.length > 0 && !canaries.some(willTry)) group.standsIn = true;
  }
}
