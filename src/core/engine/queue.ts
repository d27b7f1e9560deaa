import { contentHash } from '../base/json.ts';
import type { Cursor, Run } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import { isOpen } from '../model/run.ts';
import type { Gate } from '../view/types.ts';
import { isRegrouped, weakening } from '../waves/gates.ts';
import { createRun, isWriting, makeCurrent, supersede } from './ends.ts';
import { noteRevision, noteSource } from './history.ts';
import type { Draft } from './step.ts';
import { awaitsUpgrade, revisionsAskedFor } from './upgrade-gate.ts';

export function requestOf({ revision, change, files, steps, rebuiltFrom }: Desired): NonNullable<Cursor['requested']> {
  return { revision, change, files, ...(steps && { steps }), ...(rebuiltFrom && { rebuiltFrom }) };
}

/** Queues a run of what Git last asked for. */
export function enqueue(step: Draft, requested: NonNullable<Cursor['requested']>): Run {
  const run = createRun(step, requested.revision === null ? 'withdrawal' : 'rollout', requested);
  step.cursor.queued = run;
  noteRevision(step.cursor, run, requested);
  step.cursor.changedAt = step.now;
  return run;
}

function adoptSpec(step: Draft, spec: Cursor['spec']): void {
  const { cursor } = step;
  cursor.spec = spec;
  if (!cursor.run || cursor.run.kind === 'rollback') return;
  cursor.run.placements = cursor.run.placements.map((old) => {
    const edited = spec.placements.find(({ name }) => name === old.name);
    return edited ? { ...edited, groupSize: old.groupSize } : old;
  });
}

/** Nothing of it is left on any cluster, so its gates guard nothing. */
function isWithdrawn({ run, ledger }: Cursor): boolean {
  if (run?.kind !== 'withdrawal' || run.phase !== 'completed') return false;
  return [...ledger.values()].every(({ revision }) => revision === null);
}

/** Takes up what Git asks for, unless that weakens a gate: then nothing of it is taken, and the gate is returned. */
export function takeDesired(step: Draft): Gate | undefined {
  const { cursor, input } = step;
  const { desired } = input;
  if (!desired) return undefined;
  if (desired.spec !== cursor.spec || desired.grouping !== cursor.grouping) {
    const regrouped = isRegrouped(cursor, desired) ? 'changes the groups of a rollout that has gates' : undefined;
    const weakened =
      cursor.run && !isWithdrawn(cursor) ? (weakening(cursor.spec, desired.spec) ?? regrouped) : undefined;
    const id = weakened && `gates-${contentHash([desired.spec, desired.specChange.commit]).slice(0, 8)}`;
    if (cursor.run && id && !cursor.approvals.includes(id)) {
      const reason = `Commit ${desired.specChange.commit.slice(0, 7)} ${weakened}, so it waits for one of the previous approvers.`;
      const { approvers } = cursor.spec;
      const authors = Object.entries(desired.weakenedBy ?? {}).flatMap(([login, commit]) =>
        cursor.weakenedBy?.[login] === commit ? [] : [login],
      );
      return {
        id,
        kind: 'weakenedGate',
        reason,
        approvers,
        authors,
        run: cursor.run.number,
        change: desired.specChange,
      };
    }
    cursor.approvals = cursor.approvals.filter((approved) => approved !== id);
    adoptSpec(step, desired.spec);
    cursor.grouping = desired.grouping;
    cursor.weakenedBy = desired.weakenedBy;
  }
  if (cursor.requested && cursor.requested.revision === desired.revision) return undefined;
  // A revision that no merge has asked for is no reason to cut a run or an adoption short.
  const unasked = cursor.requested && revisionsAskedFor(cursor, desired).includes(cursor.requested.revision);
  const open = cursor.run && isOpen(cursor.run) && !awaitsUpgrade(cursor, cursor.run);
  if (unasked && (open || cursor.queued || cursor.adoption)) return undefined;
  if (desired.replaced) noteSource(cursor, desired.replaced);
  cursor.requested = requestOf(desired);
  if (cursor.queued) supersede(step, cursor.queued, `Superseded by commit ${desired.change.commit.slice(0, 7)}.`);
  cursor.queued = undefined;
  const { run } = cursor;
  const underWay = run && isOpen(run) && run.kind !== 'rollback' && run.revision === desired.revision;
  if (!underWay) enqueue(step, cursor.requested);
  return undefined;
}

function reasonToWait(cursor: Cursor, queued: Run): string | undefined {
  const { run } = cursor;
  if (!run) return undefined;
  if (cursor.adoption && queued.revision !== cursor.stable)
    return 'Waiting until the old ManifestWorkReplicaSet is deleted.';
  if (run.kind === 'rollback') {
    if (run.phase === 'pending' || isWriting(cursor))
      return 'Waiting until the rollback has been written to every cluster.';
  }
  // A withdrawal that nobody has approved has done nothing that is worth finishing.
  const worthFinishing = run.phase === 'running' && (run.kind !== 'withdrawal' || run.approvals.length > 0);
  const queues = cursor.spec.onNewRevision === 'Queue' && !queued.expedited;
  return worthFinishing && queues ? `Queued behind run ${run.number}.` : undefined;
}

export function promoteQueued(step: Draft): void {
  const { queued } = step.cursor;
  if (!queued) return;
  const reason = reasonToWait(step.cursor, queued);
  if (reason) {
    queued.holds = [{ kind: 'queue', reason }];
    return;
  }
  makeCurrent(step, queued);
}
