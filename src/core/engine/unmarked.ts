import { someNames } from '../base/prose.ts';
import type { Cursor } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import { isOpen } from '../model/run.ts';
import type { Hold } from '../view/types.ts';
import { makeCurrent } from './ends.ts';
import type { Draft } from './step.ts';

const GATE = 'adoption';

/** Those of `clusters` that are on `revision`, though the ledger never sent them there. */
export function unexplained(
  { ledger, stable }: Cursor,
  fleet: FleetView,
  clusters: Iterable<string>,
  revision: string | null,
): string[] {
  if (revision === null || revision === stable) return [];
  return [...clusters].filter(
    (name) => fleet.unmarked?.get(name) === revision && ledger.get(name)?.revision !== revision,
  );
}

/**
 * Clusters carry no mark, so an upgrade that is partly done looks the same whether people began it by hand or a lost
 * table began it and was stopped. A person says whether it goes on.
 */
export function unmarkedHold(step: Draft, fleet: FleetView): Hold | undefined {
  const { cursor } = step;
  const revision = cursor.requested?.revision ?? null;
  if (!fleet.unmarked) return undefined;
  const present = [...cursor.ledger].filter(([, { absent }]) => absent === undefined);
  const names = present.map(([name]) => name);
  const ahead = unexplained(cursor, fleet, names, revision);
  const { queued } = cursor;
  // The fleet may have moved on without this table, and then finishing the older run would move clusters back.
  if (queued && (ahead.length > 0 || present.some(([, { drift, skippedBy }]) => drift && !skippedBy)))
    makeCurrent(step, queued);
  const { run } = cursor;
  if (!run || ahead.length === 0) return undefined;

  // A newcomer to a running run was created on the class, which says nothing of the table.
  const moved = ahead.filter((name) => run.phase !== 'running' || cursor.ledger.get(name)?.group !== undefined);
  const rest = present.filter(([name]) => fleet.unmarked?.get(name) !== revision);
  // Git asks for the class that the fleet began on, and only the table's own moves are left to undo.
  const returning =
    moved.every((name) => !cursor.ledger.get(name)?.sequence) && rest.every(([name]) => fleet.deliveries.has(name));
  if (moved.length > 0 && rest.length > 0 && !returning && isOpen(run) && !run.approvals.includes(GATE)) {
    const reason =
      `The class is already on ${someNames(moved)}, and the table has no record of that. If the table was lost or ` +
      'restored, this upgrade may have been stopped. Approve to move the other clusters, or abort.';
    step.raiseGate(run, { id: GATE, kind: GATE, reason });
    return { kind: 'approval', reason };
  }
  run.approvals = run.approvals.filter((id) => id !== GATE);
  for (const name of ahead) {
    const entry = cursor.ledger.get(name);
    if (entry) step.assign(name, entry, revision, { confirmed: true });
  }
  // The target reports their health only once it has seen these assignments.
  step.again();
  return { kind: 'placement', reason: 'Taking note of the clusters that already have the class.' };
}
