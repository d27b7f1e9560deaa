import type { ClusterEntry } from '../../../src/core/model/cluster-entry.ts';
import { revisionOf } from '../../../src/core/model/cluster-entry.ts';
import type { Cluster } from '../fleet.ts';
import { failedStandIn, notePassedOver } from './carry-over.ts';
import { finding } from './checks.ts';
import { accepts, type Commit, reportOf } from './facts.ts';
import { denies, pastHold } from './holds.ts';
import { hastyCatchUp, tooFewOnline } from './late.ts';
import { sweepingLoss, unjustLoss, unjustWithdrawal } from './losses.ts';
import { againstPin, pinsOn } from './pins.ts';
import { unprovenRun } from './promotion.ts';
import { partialRollback, unfinishedRollback } from './rollbacks.ts';
import { misplaced, prematureStart, unpassed } from './waves.ts';
import { lostGate } from './weakening.ts';

/** For a cluster that is assigned something else than before. */
export function unjustIntent(commit: Commit, name: string, entry: ClusterEntry) {
  const { cursor, run, life, fleet, edition, at } = commit;
  const cluster = fleet.clusters.get(name) as Cluster;
  const revision = revisionOf(entry);
  const group = run.groups[entry.inRun?.group ?? -1];
  life.late.delete(name);
  const pinned = pinsOn(commit, cluster).some((pin) => pin?.revision === revision);
  if (pinned) commit.stage.note('pinned revision assigned', name, life.name);
  const resting = pinned || revision === cursor.stable;
  const restoring = run.kind === 'rollback' && resting && entry.inRun !== undefined;
  if (cursor.paused && !restoring) return `Invariant 3: ${name} got new intent during a pause.`;
  const pin = againstPin(commit, cluster, revision, restoring);
  if (pin || restoring) return pin;
  if (revision === null) {
    if (run.kind !== 'withdrawal') return unjustLoss(commit, cluster);
    return unjustWithdrawal(commit, name) ?? pastHold(commit, { cluster, revision, wave: group, outsideRun: false });
  }
  if (resting && (run.phase !== 'running' || entry.inRun?.startedAt === undefined)) {
    commit.stage.note('catch-up', name, life.name);
    if (denies(edition.deny, at, entry.place.name)) return `Invariant 1: ${name} caught up in a Deny window.`;
    return pastHold(commit, { cluster, revision, outsideRun: true }) ?? hastyCatchUp(commit, cluster, revision);
  }
  if (revision !== run.revision && !pinned)
    return `Invariant 4: ${name} was assigned neither stable nor the run's revision.`;
  if (run.phase !== 'running') return `Invariant 3: ${name} got the revision of a run that is ${run.phase}.`;
  const wave = group?.catchUp ? undefined : group;
  return (
    prematureStart(commit, name) ??
    pastHold(commit, { cluster, revision, wave, outsideRun: false }) ??
    (wave ? undefined : hastyCatchUp(commit, cluster, revision))
  );
}

function unearnedStable(commit: Commit) {
  const { before, cursor, run, fleet, tag } = commit;
  if (cursor.stable === before?.stable || cursor.stable === undefined) return undefined;
  if (cursor.stable !== run.revision || run.phase !== 'completed') return 'Invariant 1: no run made this one stable.';
  if (![...fleet.clusters.values()].some((cluster) => reportOf(commit, cluster, tag).firstHealthyAt !== undefined))
    return `Invariant 1: ${tag} became stable, and was healthy nowhere.`;
  for (const [position, { catchUp }] of run.groups.entries()) {
    const why = !catchUp && unpassed(commit, position);
    if (why) return `Invariant 1: ${tag} became stable although ${why}.`;
  }
  return tooFewOnline(commit);
}

/** A cursor only moves forward, and takes nothing back that people have not. */
function goesBack({ before, cursor, run, authors, commands, life }: Commit) {
  const [old, { release }] = [before?.run, life];
  // A run for pins is shown on the commit of the pin, and brings no revision that is not stable.
  const forPins = run.forPins && run.revision === cursor.stable && [...life.editions].some(({ pins }) => pins);
  if (!forPins) life.release = run;
  if (!old) return undefined;
  const has = (action: string) => commands.some((each) => each.action === action);
  if (!forPins && release && authors.orderOf(run.change.commit) < authors.orderOf(release.change.commit))
    return `Invariant 4: run ${run.number} replaced the newer run ${release.number}.`;
  if (run.number === old.number && old.endedAt !== undefined && run.endedAt === undefined)
    return `Invariant 3: run ${run.number} had ended, and goes on.`;
  const again = run.number !== old.number && run.kind !== 'rollback' && run.change.commit === release?.change.commit;
  if (again && !forPins && !has('retry')) return 'Invariant 3: a revision is tried again, and nobody asked for that.';
  // Commands cross on their way, so a resume may be a little older than the pause that it ends.
  if (before.paused && !cursor.paused && !has('resume')) return 'Invariant 3: a pause ended, and nobody resumed.';
  return undefined;
}

/** A return to stable never queues, a withdrawal has its own gate, and `expedite` skips the queue. */
function leavesQueue(commit: Commit) {
  const { before, cursor, run, life, stage } = commit;
  const { run: old, queued } = before ?? {};
  const stopped = [run, ...cursor.ended].some(
    ({ number, phase }) => number === old?.number && (phase === 'halted' || phase === 'rolledBack'),
  );
  if (stopped && old?.endedAt === undefined && queued?.kind === 'rollout' && queued.revision !== cursor.stable) {
    stage.note('run stopped with one queued', `${queued.number}`, life.name);
    life.stranded = queued.number;
  }
  if (accepts(commit, 'retry') || accepts(commit, 'expedite') || queued?.expedited) life.stranded = undefined;
  if (run.number !== life.stranded) return undefined;
  life.stranded = undefined;
  return finding(
    'queue-waits-after-stop',
    `run ${run.number} was queued behind one that was stopped, and nobody retried.`,
  );
}

/** What must hold of a cursor as a whole. */
export function unjustCursor(commit: Commit) {
  const { run, before } = commit;
  const begins = run.kind === 'rollout' && run.phase === 'running' && before?.run?.phase !== 'running';
  notePassedOver(commit);
  const rules = [
    unprovenRun,
    goesBack,
    lostGate,
    leavesQueue,
    unearnedStable,
    failedStandIn,
    unfinishedRollback,
    partialRollback,
    sweepingLoss,
  ];
  return [...rules, ...(begins ? [misplaced] : [])].map((rule) => rule(commit));
}
