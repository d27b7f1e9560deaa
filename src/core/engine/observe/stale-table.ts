import { someNames } from '../../base/prose.ts';
import { hasLeft } from '../../model/cluster-entry.ts';
import { type Cursor, clustersWhere, isWithdrawing } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { isOpen } from '../../model/run.ts';
import { targetOf } from '../../model/target.ts';
import type { Draft } from '../draft.ts';
import type { IndexFreshness } from '../input.ts';
import { transition } from '../runs/lifecycle.ts';

function lostDeliveries(cursor: Cursor, { deliveries, observedRevisions }: FleetView): string[] {
  return clustersWhere(cursor, (entry, name) => {
    const { assignment } = entry;
    if (!assignment?.revision || !assignment.confirmed || assignment.drift === 'deleted' || hasLeft(entry))
      return false;
    const delivery = deliveries.get(name);
    return observedRevisions ? !delivery && observedRevisions.has(name) : !delivery || delivery.deleting;
  });
}

const hubHasNothing = ({ deliveries }: FleetView): boolean =>
  [...deliveries.values()].every(({ deleting }) => deleting);

/**
 * The table could be a restored one although no sequence shows it. A deleted work leaves no sequence behind,
 * and a Cluster API cluster never has one. Only the branch can then tell a restore from drift or from a first run.
 */
export function mayBeStale(cursor: Cursor, view: FleetView): boolean {
  const { run, spec } = cursor;
  if (!run || isWithdrawing(cursor)) return false;
  return !targetOf(spec).fenced || (isOpen(run) && hubHasNothing(view)) || lostDeliveries(cursor, view).length > 0;
}

/** Holds a table that `mayBeStale`. When the branch cannot be read, a few lost works count as drift. */
export function staleHold(cursor: Cursor, view: FleetView, freshness: IndexFreshness | undefined): Hold | undefined {
  if (freshness === undefined || freshness === 'current') return undefined;
  const lost = lostDeliveries(cursor, view);
  const { fenced, wording } = targetOf(cursor.spec);
  if (freshness === 'unknown' && !(lost.length > 0 && (!fenced || hubHasNothing(view)))) return undefined;
  const what = lost.length > 0 ? `${wording.lostOn} ${someNames(lost, 3)}. ` : '';
  const until =
    freshness === 'behind'
      ? 'the branch head has been read. If this lasts, run "rollwave doctor"'
      : 'GitHub answers and the branch head has no config error';
  const reason = `${what}The table may be older than Git, so nothing is written until ${until}.`;
  return { cause: 'unknownState', reason };
}

/** If Git has removed the rollout and the hub has nothing left of it, a restored table must not write it again. */
export function forgetWithdrawn(draft: Draft, view: FleetView): void {
  const { queued, ledger } = draft.cursor;
  if (draft.input.indexFreshness === undefined || queued?.kind !== 'withdrawal' || !hubHasNothing(view)) return;
  transition(draft, queued, { type: 'becomeCurrent' });
  for (const name of ledger.keys()) draft.put(name, undefined);
}
