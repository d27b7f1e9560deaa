import type { ClusterEntry } from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import { type Group, groupOfCluster, type Run } from '../model/run.ts';
import { isMandatory, rulesOf } from './strategy.ts';

type Place = ClusterEntry['place'] & Pick<Group, 'catchUp'>;

/** A skip during a rollback takes effect in the retry, so the rollback's own group says nothing about it. */
export function groupForSkip(run: Run, entry: ClusterEntry): Group | undefined {
  return run.kind === 'rollback' ? undefined : groupOfCluster(run, entry);
}

/** A mandatory group must keep one cluster that can prove the revision. */
export function isLastCanary({ spec, ledger }: Cursor, run: Run, entry: ClusterEntry): boolean {
  const placeIn = (each: ClusterEntry): Place => groupForSkip(run, each) ?? each.place;
  const own = placeIn(entry);
  const placement = [...run.placements, ...spec.placements].find(({ name }) => name === own.placement);
  if (!placement || own.catchUp || !isMandatory(rulesOf(placement.strategy), own)) return false;
  const isPeer = ({ placement, name, index, catchUp }: Place): boolean =>
    !catchUp && placement === own.placement && name === own.name && (name !== '' || index === own.index);
  return ![...ledger.values()].some(
    (other) => other !== entry && !other.skippedBy && !other.pin && isPeer(placeIn(other)),
  );
}
