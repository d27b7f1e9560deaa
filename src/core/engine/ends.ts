import { formatDuration } from '../base/duration.ts';
import { LIMITS } from '../base/limits.ts';
import type { ClusterEntry, Cursor, Run } from '../model/cursor.ts';
import { isOpen } from '../model/run.ts';
import { isOneWay } from '../model/spec.ts';
import { runView } from '../view/run.ts';
import type { RunKind, RunPhase } from '../view/types.ts';
import { rulesOf } from '../waves/strategy.ts';
import { writeIsSettled } from './clusters.ts';
import { revisionName, setPhase } from './history.ts';
import type { Draft } from './step.ts';

/** Bounds the cursor through a long GitHub outage. Past it, the oldest run's checks are left as they are. */
const ENDED_RUNS_KEPT = 50;
/** A rollback must end, so that its check concludes and a queue moves on, even if the rollout sets no deadline. */
const ROLLBACK_DEADLINE_MS = 600_000;

export function createRun(step: Draft, kind: RunKind, what: Pick<Run, 'revision' | 'change'>): Run {
  const { cursor } = step;
  cursor.counters = { ...cursor.counters, run: cursor.counters.run + 1 };
  return {
    number: cursor.counters.run,
    kind,
    revision: what.revision,
    change: what.change,
    phase: 'queued',
    createdAt: step.now,
    placements: [],
    groups: [],
    holds: [],
    approvals: [],
  };
}

/** Keeps the run's view as it stands, so that its checks can conclude whatever happens to the ledger next. */
function freezeView(step: Draft, run: Run): void {
  const view = runView(step.cursor, run);
  const waves = view.waves.map((wave) => ({ ...wave, clusters: wave.clusters.slice(0, LIMITS.clustersPerEndedWave) }));
  const others = step.cursor.ended.filter(({ number }) => number !== run.number);
  step.cursor.ended = [...others, { ...view, waves }].slice(-ENDED_RUNS_KEPT);
}

function end(step: Draft, run: Run, phase: RunPhase, reason: string): void {
  setPhase(step.cursor, run, phase);
  run.endedAt ??= step.now;
  run.reason = reason;
  freezeView(step, run);
  step.again();
}

export function supersede(step: Draft, run: Run, reason: string): void {
  end(step, run, 'superseded', reason);
  step.announce(run, 'superseded', reason);
}

/** Makes `next` the current run, taking it from the queue if it is there. Every cluster keeps its revision, and waits for a wave. */
export function makeCurrent(step: Draft, next: Run): void {
  const { cursor } = step;
  if (cursor.queued === next) cursor.queued = undefined;
  const previous = cursor.run;
  if (previous && isOpen(previous)) {
    supersede(step, previous, `Superseded by run ${next.number}, for commit ${next.change.commit.slice(0, 7)}.`);
  } else if (previous?.phase === 'completed') freezeView(step, previous);
  // A skip outlives a rollback and a retry of the same merge, which is when it is wanted.
  const sameMerge = previous?.change.commit === next.change.commit;
  for (const [name, entry] of cursor.ledger) {
    const skippedBy = sameMerge ? entry.skippedBy : undefined;
    // Otherwise it would get, as stable and outside any wave, the very revision that it was spared.
    const behind = entry.skippedBy && !skippedBy && entry.revision !== null ? undefined : entry.behind;
    step.patch(name, entry, { group: undefined, startedAt: undefined, state: 'waiting', skippedBy, behind });
  }
  cursor.run = next;
  next.holds = [];
  setPhase(cursor, next, 'pending');
  step.again();
}

/** The current run has a write that has yet to land. One for a skipped cluster is still tried, but not waited for. */
export function isWriting({ ledger }: Cursor): boolean {
  return [...ledger.values()].some(
    (entry) => entry.startedAt !== undefined && !entry.skippedBy && !writeIsSettled(entry),
  );
}

/** Whether a rollback has to write to this cluster. One that never had the workload is a newcomer, and can wait. */
export function needsRestoring(entry: ClusterEntry, stable: string): boolean {
  if (entry.revision !== null) return entry.revision !== stable || entry.steps === 'mixed';
  return entry.sequence !== undefined && typeof entry.absent !== 'number' && !entry.behind;
}

function rollbackOf(step: Draft, run: Run, stable: string, reason: string): Run {
  const deadlines = step.cursor.spec.placements.map(({ strategy }) => rulesOf(strategy).deadlineMs);
  const longest = Math.max(...deadlines.map((ms) => (Number.isFinite(ms) ? ms : ROLLBACK_DEADLINE_MS)));
  return {
    ...createRun(step, 'rollback', { revision: stable, change: run.change }),
    undoes: run.number,
    reason,
    placements: [
      {
        name: '',
        strategy: { type: 'All', all: { progressDeadline: `${longest}ms` } },
        failureStrategy: 'Halt',
        requireApproval: [],
        offline: 'Wait',
        minOnline: 0,
      },
    ],
  };
}

/** Ends a run for a breach or an abort, and returns what that comes to. */
export function stop(step: Draft, run: Run, cause: string, rollBack: boolean): string {
  const { cursor } = step;
  const oneWay = isOneWay(cursor.spec);
  const stable = oneWay ? undefined : cursor.stable;
  const wasOpen = isOpen(run);
  const restoring = rollBack && stable && [...cursor.ledger.values()].some((entry) => needsRestoring(entry, stable));
  const why = stable ? 'no cluster needs restoring' : 'there is no stable revision to return to';
  const outcome = restoring
    ? `Rolling back to ${revisionName(cursor, stable)}.`
    : `Halted${rollBack && !oneWay ? `, as ${why}` : ''}; every cluster keeps what it has.`;
  if (wasOpen) end(step, run, restoring ? 'rolledBack' : 'halted', `${cause} ${outcome}`);
  else if (restoring) setPhase(cursor, run, 'rolledBack');
  if (wasOpen) step.announce(run, 'failed', `${cause} ${outcome}`);
  if (restoring) {
    step.announce(run, 'rollingBack', outcome);
    makeCurrent(step, rollbackOf(step, run, stable, cause));
  }
  return outcome;
}

export function complete(step: Draft, run: Run): void {
  const { cursor, now } = step;
  setPhase(cursor, run, 'completed');
  run.endedAt = now;
  run.holds = [];
  const { message } = runView(cursor, run);
  step.again();
  if (run.kind === 'rollback') {
    step.announce(
      run,
      'rolledBack',
      `Rolled back to ${revisionName(cursor, run.revision)}. ${message}`,
      now - run.createdAt,
    );
    return;
  }
  cursor.stable = run.revision ?? undefined;
  for (const [name, entry] of cursor.ledger) {
    const behind = run.revision !== null && entry.revision !== run.revision;
    step.patch(name, entry, { behind: behind || undefined });
  }
  const leadTime = Math.max(0, now - run.change.at);
  step.announce(run, 'finished', `${message} Finished ${formatDuration(leadTime)} after the merge.`, leadTime);
}
