import { someNames } from '../../base/prose.ts';
import { isSelected } from '../../model/cluster-entry.ts';
import { type Cursor, clustersWhere } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { isOpen } from '../../model/run.ts';
import { groupsWithSameClass } from '../../ownership/claims.ts';
import { approvalHold } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import { transition } from '../runs/lifecycle.ts';
import { ADOPTION_GATE } from './adoption.ts';

const TAKING_NOTE: Hold = { cause: 'placement', reason: 'Taking note of the clusters that already have the class.' };
const NEIGHBOUR_WAIT_MS = 1_000;

/** Picks the clusters that are on `revision` although the ledger never sent them there. */
export function clustersAlreadyOnRevision(
  { ledger, stable }: Cursor,
  { observedRevisions }: FleetView,
  clusters: readonly string[],
  revision: string | null,
): string[] {
  if (revision === null || revision === stable) return [];
  return clusters.filter(
    (name) => observedRevisions?.get(name) === revision && ledger.get(name)?.assignment?.revision !== revision,
  );
}

/**
 * Cluster API clusters carry no sequence, so a half-done upgrade looks the same whether people began it by hand or a
 * lost table began it and was stopped. A person says whether it goes on, before the ledger records those clusters.
 */
export function takeOverUnrecorded(draft: Draft, view: FleetView): Hold | undefined {
  const { cursor } = draft;
  const { ledger, queued } = cursor;
  const { observedRevisions } = view;
  if (!observedRevisions) return undefined;
  const revision = cursor.requested?.revision ?? null;
  const selected = clustersWhere(cursor, isSelected);
  const ahead = clustersAlreadyOnRevision(cursor, view, selected, revision);
  const drifted = clustersWhere(cursor, (entry) => isSelected(entry) && entry.assignment?.drift && !entry.skippedBy);
  // The fleet may have moved on without this table, and then finishing the older run would move clusters back.
  if (queued && !queued.heldBackBy && ahead.length + drifted.length > 0)
    transition(draft, queued, { type: 'becomeCurrent' });
  const { run } = cursor;
  if (!run || ahead.length === 0) return undefined;

  // A cluster that is new to a running run was created on the class, which says nothing about the table.
  const unexplained = ahead.filter((name) => run.phase !== 'running' || ledger.get(name)?.inRun);
  // Nor does a move that the table has on record for another group with the same class.
  const { rollouts = {}, neighbours } = draft.input.neighbourhood ?? {};
  const peers = groupsWithSameClass(rollouts, cursor).map((key) => neighbours?.get(key)?.cursor);
  if (peers.includes(undefined)) {
    draft.wakeAt(draft.now + NEIGHBOUR_WAIT_MS);
    return TAKING_NOTE;
  }
  const moved = unexplained.filter(
    (name) => !peers.some((peer) => peer?.ledger.get(name)?.assignment?.revision === revision),
  );
  const rest = selected.filter((name) => observedRevisions.get(name) !== revision);
  // Nobody is asked when Git wants the class that the fleet began on, and only the table's own moves are left to undo.
  const returning =
    moved.every((name) => !ledger.get(name)?.assignment) && rest.every((name) => view.deliveries.has(name));
  if (moved.length > 0 && rest.length > 0 && !returning && isOpen(run) && !run.approvals.includes(ADOPTION_GATE)) {
    const reason =
      `The class is already on ${someNames(moved)}, and the table has no record of that. If the table was lost or ` +
      'restored, this upgrade may have been stopped. Approve to move the other clusters, or abort.';
    return approvalHold(cursor, run, { id: ADOPTION_GATE, kind: 'adoption', reason });
  }
  run.approvals = run.approvals.filter((id) => id !== ADOPTION_GATE);
  for (const name of ahead) {
    const entry = ledger.get(name);
    if (entry) draft.updateAssignment(name, draft.assign(name, entry, revision), { confirmed: true });
  }
  // The target reports these clusters' health only once it has seen their assignments.
  draft.decideAgain();
  return TAKING_NOTE;
}
