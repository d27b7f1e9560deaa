import { someNames } from '../../base/prose.ts';
import { isSelected, isUnderway, type Member } from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import { isOpen, needsWriteIn, type Run } from '../../model/run.ts';
import { targetOf } from '../../model/target.ts';
import { runRules } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import { failuresIn } from '../judge/breach.ts';
import { queueRun } from '../runs/lifecycle.ts';
import type { ClustersAdmitted, GroupState, NextClusters, RunAdvanced, RunHolds, Selected } from '../stages.ts';
import { markCarriedOver, noteStandIn } from './carry-over.ts';
import { Holds } from './holds.ts';
import { noteCatchingUp, noteCaughtUp, paceLateClusters } from './late-pace.ts';

/** Of the clusters whose turn it is, picks those that start now. */
function chooseForRun(draft: Draft, run: Run, { start, wave }: NextClusters, holds: RunHolds): Member[] {
  const isFree = (member: Member): boolean => !holds.holdFor(member);
  const unchanged = (wave?.groups ?? [])
    .flatMap(({ members }) => members.filter(([, entry]) => entry.state === 'waiting' && !needsWriteIn(run, entry)))
    .filter(isFree);
  // Clusters that need no write start together. They may count towards `maxConcurrency`, so the rest are planned anew.
  if (unchanged.length > 0) return unchanged;
  const changed = start
    .flatMap((name): Member[] => {
      const entry = draft.cursor.ledger.get(name);
      return entry ? [[name, entry]] : [];
    })
    .filter(isFree);
  const delayMs = wave?.placement.pace?.delayMs;
  if (!delayMs || changed.length === 0) return changed;
  if (run.lastStartAt !== undefined && !draft.isDueElseWakeAt(run.lastStartAt + delayMs)) return [];
  run.lastStartAt = draft.now;
  return changed.slice(0, 1);
}

/** Explains a wave that stands still: failed clusters keep their share of `maxConcurrency` until their deadline. */
function concurrencyHolds(run: Run, { start, wave }: NextClusters): Hold[] {
  if (!wave || start.length > 0 || runRules(run, wave.placement).type !== 'Progressive') return [];
  const failed = failuresIn(wave.groups).flatMap(([name, { state }]) => (state === 'failed' ? name : []));
  const held = wave.groups.some(({ needsApproval, holds }) => needsApproval || holds.length > 0);
  const isBusy = ({ members }: GroupState): boolean => members.some(([, entry]) => entry.hold || isUnderway(entry));
  if (failed.length === 0 || held || wave.groups.some(isBusy)) return [];
  const reason = `Failed clusters take up all of maxConcurrency until their deadline: ${someNames(failed)}. Mend or skip them.`;
  return [{ cause: 'concurrencyUsedUp', reason }];
}

/** Gives the stable revision to the late clusters that no wave is going to start. Returns what holds the others. */
function catchUpToStable(draft: Draft, progress: RunAdvanced, selected: Selected): Hold[] {
  const { ledger, spec, stable, run, queued, requested } = draft.cursor;
  if (stable === undefined) return [];
  const late: Member[] = [];
  for (const member of ledger) {
    const { needsStable, skippedBy, sameSpec } = member[1];
    // A cluster that has the spec of an open run is not taken back to stable on its way there.
    if (needsStable && isSelected(member[1]) && !skippedBy && !(sameSpec && run && isOpen(run))) late.push(member);
  }
  if (late.length === 0) return [];
  const holds = new Holds(draft, progress, 'stable');
  const finished = run?.phase === 'completed' ? run : undefined;
  // An open run shows the same holds and asks for the same clusters, and two gates for one group would only confuse.
  const runShowsHolds = run?.kind === 'rollout' && isOpen(run);
  if (holds.onAll.length > 0) return runShowsHolds ? [] : holds.onAll;
  if (!targetOf(spec).canRollBack) {
    if (!finished || !requested || requested.abortedRun || queued) return [];
    // Only a run may move the clusters of this target, so they get a run of their own.
    queueRun(draft, requested).automatic = true;
    draft.decideAgain();
    return [];
  }
  const reasons = holds.sumUp(runShowsHolds ? late.filter(([, { pin }]) => pin) : late);
  const free = late.filter((member) => !holds.holdFor(member));
  for (const ref of spec.placements) {
    const placement = { ...ref, groupSize: selected.selections.get(ref.name)?.groupSize };
    const due = free.filter(([, { place }]) => place.placement === ref.name);
    const { start, stopped } = paceLateClusters(draft, progress.view, { placement, revision: stable }, due);
    if (stopped) reasons.push(stopped);
    for (const [name, entry] of start) {
      // After a finished rollout, that run's checks follow the cluster until it is healthy.
      if (finished?.kind === 'rollout' && !entry.pin) draft.start(name, entry, finished);
      else draft.assign(name, entry, entry.pin?.revision ?? stable);
      noteCatchingUp(draft, name);
    }
  }
  return reasons;
}

/** Every cluster starts here, except in a rollback, which nothing may hold and which starts its clusters as it begins. */
export function admit(draft: Draft, progress: RunAdvanced): ClustersAdmitted {
  const { run } = draft.cursor;
  const { next, holds, selected } = progress;
  noteCaughtUp(draft, progress.view);
  if (run && next && holds) {
    const starting = chooseForRun(draft, run, next, holds);
    noteStandIn(draft, run, starting);
    for (const [name, entry] of starting) {
      draft.start(name, entry, run);
      if (!next.wave) noteCatchingUp(draft, name);
    }
    holds.onAll.push(...concurrencyHolds(run, next));
  }
  markCarriedOver(draft);
  return { ...progress, lateHolds: selected ? catchUpToStable(draft, progress, selected) : [] };
}
