import { someNames } from '../base/prose.ts';
import type { Cursor } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import { isOpen } from '../model/run.ts';
import { isOneWay } from '../model/spec.ts';
import type { Hold } from '../view/types.ts';
import { makeCurrent } from './ends.ts';
import type { Draft } from './step.ts';

/**
 * What the branch says of the index's entry for a rollout. `unknown`: GitHub does not answer, or the entry is only kept
 * because the head has a broken file or came by a force push.
 */
export type IndexFreshness = 'current' | 'behind' | 'unknown';

/** The clusters that have lost what the ledger last saw them hold. */
function lostDeliveries({ ledger }: Cursor, fleet: FleetView): string[] {
  const lost: string[] = [];
  for (const [name, { revision, confirmed, drift, absent }] of ledger) {
    if (revision === null || !confirmed || drift === 'deleted' || typeof absent === 'number') continue;
    const delivery = fleet.deliveries.get(name);
    if (fleet.unmarked ? !delivery && fleet.unmarked.has(name) : !delivery || delivery.deleting) lost.push(name);
  }
  return lost;
}

const holdsNothing = ({ deliveries }: FleetView): boolean => [...deliveries.values()].every(({ deleting }) => deleting);

/**
 * A deleted work leaves no sequence to show that a later table deleted it, and a Cluster never has one. Only the branch
 * can then tell a restored table from drift or from a first run.
 */
export function mayBeStale(cursor: Cursor, fleet: FleetView): boolean {
  const { run, spec } = cursor;
  if (!run || run.kind === 'withdrawal') return false;
  return isOneWay(spec) || (isOpen(run) && holdsNothing(fleet)) || lostDeliveries(cursor, fleet).length > 0;
}

/** The hold for a table that `mayBeStale`. Without word from the branch, a few lost works count as drift. */
export function staleHold(cursor: Cursor, fleet: FleetView, standing: IndexFreshness | undefined): Hold | undefined {
  if (standing === undefined || standing === 'current') return undefined;
  const lost = lostDeliveries(cursor, fleet);
  const oneWay = isOneWay(cursor.spec);
  if (standing === 'unknown' && !(lost.length > 0 && (oneWay || holdsNothing(fleet)))) return undefined;
  const what = `The ${oneWay ? 'class has changed' : 'work is gone'} on ${someNames(lost, 3)}. `;
  const until =
    standing === 'behind'
      ? 'the branch head has been read. If this lasts, run "rollwave doctor"'
      : 'GitHub answers and the branch head has no config error';
  const reason = `${lost.length > 0 ? what : ''}The table may be older than Git, so nothing is written until ${until}.`;
  return { kind: 'unknownState', reason };
}

/** Git has removed the rollout and the hub has nothing left of it, so what the table still meant to write is void. */
export function forgetWithdrawn(step: Draft, fleet: FleetView): void {
  const { cursor, input } = step;
  if (input.standing === undefined || cursor.queued?.kind !== 'withdrawal' || !holdsNothing(fleet)) return;
  makeCurrent(step, cursor.queued);
  for (const name of cursor.ledger.keys()) step.put(name, undefined);
}
