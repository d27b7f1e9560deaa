import { awaitsWrite } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Run } from '../../model/run.ts';
import type { Draft } from '../draft.ts';
import type { HubObserved, RunChosen } from '../stages.ts';
import { transition } from './lifecycle.ts';

function reasonToWait(cursor: Cursor, queued: Run): string | undefined {
  const { run } = cursor;
  if (!run) return undefined;
  if (cursor.adoption && queued.revision !== cursor.stable)
    return 'Waiting until the old ManifestWorkReplicaSet is deleted.';
  if (run.kind === 'rollback' && (run.phase === 'pending' || [...cursor.ledger.values()].some(awaitsWrite)))
    return 'Waiting until the rollback has been written to every cluster.';
  // A return to stable repairs whatever the current run has broken.
  if (queued.revision === cursor.stable) return undefined;
  if (queued.heldBackBy !== undefined)
    return `Run ${queued.heldBackBy} was stopped, and this revision may hold the same fault. Merge a fix, or retry to run it as it is.`;
  // A withdrawal that nobody has approved has done nothing that is worth finishing, and pins are followed in any run.
  const worthFinishing =
    run.phase === 'running' && !run.forPins && (run.kind !== 'withdrawal' || run.approvals.length > 0);
  // A run that would drop what the queued one brings back can never finish.
  const waitsForQueue = [...cursor.ledger.values()].some(
    ({ hold }) => hold?.rollout === cursor.rollout && !hold.onlyCatchUp,
  );
  // Nor can a run whose Placements have changed under it, once its rollout is gone from Git and cannot be corrected.
  const stranded = queued.kind === 'withdrawal' && run.holds.some(({ cause }) => cause === 'placement');
  const queues = cursor.spec.onNewRevision === 'Queue' && !queued.expedited && !waitsForQueue && !stranded;
  return worthFinishing && queues ? `Queued behind run ${run.number}.` : undefined;
}

/** This stage follows the look at the hub, because a run waits until a rollback's writes have been seen there. */
export function takeFromQueue(draft: Draft, hub: HubObserved): RunChosen {
  const { queued: run } = draft.cursor;
  const reason = run && reasonToWait(draft.cursor, run);
  if (run && reason) return { ...hub, queue: { run, hold: { cause: 'queue', reason } } };
  if (run) transition(draft, run, { type: 'becomeCurrent' });
  return { ...hub, queue: undefined };
}
