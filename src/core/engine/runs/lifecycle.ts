import { formatDuration } from '../../base/duration.ts';
import type { ClusterEntry } from '../../model/cluster-entry.ts';
import { hasLeft, revisionBetweenRuns, revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor, Requested } from '../../model/cursor.ts';
import type { Change } from '../../model/revision.ts';
import { isOpen, type Run } from '../../model/run.ts';
import { isNotable, runView, withClusters } from '../../view/run.ts';
import { approvalsAfter } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import { noteAdopted, noteOutcome, noteReplaced, noteRevision, noteStable, revisionName } from './history.ts';
import { type RunEvent, TRANSITIONS } from './transitions.ts';

/** This bounds the cursor through a long GitHub outage. Past it, the oldest run's checks are left as they are. */
const ENDED_RUNS_KEPT = 50;

/** Writes the fields that are read-only in every other file. */
function set<T extends Run | Cursor>(owner: T, changes: Partial<T>): void {
  Object.assign(owner, changes);
}

function createRun({ cursor, now }: Draft, run: Pick<Run, 'kind' | 'revision' | 'change'> & Partial<Run>): Run {
  const number = cursor.counters.run + 1;
  cursor.counters = { ...cursor.counters, run: number };
  return { number, phase: 'queued', createdAt: now, placements: [], groups: [], holds: [], approvals: [], ...run };
}

export function queueRun(draft: Draft, requested: Requested, how: Pick<Run, 'repeat'> = {}): Run {
  const { revision, change, proof } = requested;
  const kind = revision === null ? 'withdrawal' : 'rollout';
  const run = createRun(draft, { kind, revision, change, ...(proof && { proof }), ...how });
  set(draft.cursor, { queued: run, requested: { ...requested, abortedRun: undefined }, changedAt: draft.now });
  noteRevision(draft.cursor, run, requested);
  return run;
}

/** Git asks for no other revision, so the request and the history stay as they are. */
export function queuePinRun(draft: Draft, change: Change): Run {
  const run = createRun(draft, { kind: 'rollout', revision: draft.cursor.stable ?? null, change, forPins: true });
  set(draft.cursor, { queued: run, changedAt: draft.now });
  return run;
}

export function releaseHeldBack(queued: Run): void {
  set(queued, { heldBackBy: undefined });
}

/** Keeps the run's view as it stands, so that its checks can conclude whatever happens to the ledger next. */
function snapshotEndedRun({ cursor }: Draft, run: Run): void {
  const others = cursor.ended.filter(({ number }) => number !== run.number);
  cursor.ended = [...others, withClusters(runView(cursor, run), () => true)].slice(-ENDED_RUNS_KEPT);
}

function endEarly(draft: Draft, run: Run, type: 'superseded' | 'failed', reason: string): void {
  set(run, { endedAt: draft.now, reason });
  snapshotEndedRun(draft, run);
  draft.announce(run, type, reason);
  draft.decideAgain();
}

function isBehind(entry: ClusterEntry, stable: string | undefined): boolean {
  const wanted = revisionBetweenRuns(entry, stable);
  return wanted !== undefined && (revisionOf(entry) !== wanted || !!entry.assignment?.outdated);
}

function becomeCurrent(draft: Draft, run: Run): void {
  const { cursor } = draft;
  const previous = cursor.run;
  // The clusters that a run for pins has yet to move must not depend on the release that replaces it.
  const leavesPins = !!previous?.forPins && isOpen(previous) && !run.forPins;
  if (previous && isOpen(previous)) {
    const reason = `Superseded by run ${run.number}, for commit ${run.change.commit.slice(0, 7)}.`;
    transition(draft, previous, { type: 'supersede', reason });
  } else if (previous?.phase === 'completed') snapshotEndedRun(draft, previous);
  // A skip lasts through a rollback and a retry of the same merge, because that is when people need it.
  const sameMerge = previous?.change.commit === run.change.commit || run.forPins;
  for (const [name, entry] of cursor.ledger) {
    const skippedBy = sameMerge ? entry.skippedBy : undefined;
    // When its skip ends, a cluster must not get the revision that it was spared as stable, outside any wave.
    const spared = entry.skippedBy && !skippedBy && revisionOf(entry) !== null;
    draft.update(name, entry, {
      inRun: undefined,
      state: 'waiting',
      sameSpec: undefined,
      carriedOver: undefined,
      skippedBy,
      needsStable: (entry.needsStable || (leavesPins && isBehind(entry, cursor.stable))) && (!spared || !!entry.pin),
    });
  }
  set(cursor, { run, completed: undefined });
  noteReplaced(cursor, run);
  draft.decideAgain();
}

/** A cluster that an unfinished withdrawal emptied, and that no run will reach now, gets stable as a new cluster does. */
function refillWithdrawn(draft: Draft, restored: readonly string[] = []): void {
  const { ledger, stable } = draft.cursor;
  for (const [name, entry] of stable ? ledger : [])
    if (entry.assignment?.revision === null && !hasLeft(entry) && !restored.includes(name))
      draft.update(name, entry, { needsStable: true });
}

function adopt(draft: Draft, run: Run, inGit: string, asFound: string): void {
  const { cursor } = draft;
  noteAdopted(cursor, run, asFound);
  set(run, { revision: asFound });
  // Git's own revision has the safe defaults. It follows as a run of its own once the old set is gone.
  const requested = cursor.requested && { ...cursor.requested, revision: asFound, rebuiltFrom: undefined };
  set(cursor, {
    stable: asFound,
    requested,
    adopted: { inGit, asFound },
    adoption: 'writing',
    lastCandidate: undefined,
  });
  noteStable(cursor, run);
  draft.announce(run, 'adoption', `Adopted the ManifestWorkReplicaSet; ${revisionName(cursor, asFound)} is stable.`);
}

function finish(draft: Draft, run: Run): void {
  const { cursor, now } = draft;
  set(run, { endedAt: now });
  const view = runView(cursor, run);
  const { message } = view;
  set(cursor, { completed: withClusters(view, isNotable) });
  draft.decideAgain();
  if (run.kind === 'rollback') {
    const restored = `Rolled ${run.onlyWave ? `wave "${run.onlyWave.name}" ` : ''}back to ${revisionName(cursor, run.revision)}.`;
    draft.announce(run, 'rolledBack', `${restored} ${message}`, now - run.createdAt);
    return;
  }
  // Whoever approves the move of a pinned cluster has not been asked about the rest of its group.
  if (!run.forPins) set(cursor, { stable: run.revision ?? undefined, approvals: approvalsAfter(cursor, run) });
  noteStable(cursor, run);
  for (const [name, entry] of cursor.ledger)
    draft.update(name, entry, { needsStable: run.revision !== null && isBehind(entry, cursor.stable) });
  // A pin may end weeks after its merge, which says nothing of how long a change takes.
  const leadTime = run.forPins ? undefined : Math.max(0, now - run.change.at);
  const took = leadTime === undefined ? '' : ` Finished ${formatDuration(leadTime)} after the merge.`;
  draft.announce(run, 'finished', message + took, leadTime);
}

/** Moves a run as `TRANSITIONS` says. Nothing outside this file changes a phase, the current or queued run, or stable. */
export function transition(draft: Draft, run: Run, event: RunEvent): void {
  const { cursor } = draft;
  const phase = TRANSITIONS[run.phase][event.type];
  if (!phase) throw new Error(`Run ${run.number} is ${run.phase}, in which "${event.type}" cannot happen.`);
  const wasOpen = isOpen(run);
  set(run, { phase });
  noteOutcome(cursor, run);
  if (cursor.queued === run) set(cursor, { queued: undefined });
  switch (event.type) {
    case 'becomeCurrent':
      becomeCurrent(draft, run);
      break;
    case 'adopt':
      adopt(draft, run, event.inGit, event.asFound);
      break;
    case 'begin':
      if (event.announcement) draft.announce(run, 'started', event.announcement);
      break;
    case 'finish':
      finish(draft, run);
      break;
    case 'supersede':
      endEarly(draft, run, 'superseded', event.reason);
      break;
    case 'halt':
    case 'rollBack': {
      if (wasOpen) endEarly(draft, run, 'failed', `${event.cause} ${event.outcome}`);
      if (wasOpen && cursor.queued?.kind === 'rollout') set(cursor.queued, { heldBackBy: run.number });
      if (run.kind === 'rollout' && (event.type === 'halt' || event.wave))
        refillWithdrawn(draft, event.type === 'halt' ? [] : event.wave?.clusters);
      if (event.type === 'halt') break;
      draft.announce(run, 'rollingBack', event.outcome);
      const { stable: revision, cause: reason, deadlineMs, wave } = event;
      const rollback = {
        kind: 'rollback',
        revision,
        change: run.change,
        undoes: run.number,
        reason,
        deadlineMs,
        onlyWave: wave,
      } as const;
      transition(draft, createRun(draft, rollback), { type: 'becomeCurrent' });
      break;
    }
    case 'widen': {
      const { kind, revision, change, undoes, reason, deadlineMs } = run;
      if (wasOpen) set(run, { onlyWave: undefined });
      else
        transition(draft, createRun(draft, { kind, revision, change, undoes, reason, deadlineMs }), {
          type: 'becomeCurrent',
        });
      break;
    }
    default:
      event satisfies never;
  }
}
