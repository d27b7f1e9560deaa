import {
  awaitsWrite,
  type ClusterEntry,
  hasLeft,
  hasPassed,
  isStarted,
  isUnderway,
  NO_PLACE,
} from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import { clustersWhere } from '../../model/cursor.ts';
import { HOLD_KINDS } from '../../model/hold.ts';
import { type Group, placementOfGroup, type Run } from '../../model/run.ts';
import { targetOf } from '../../model/target.ts';
import { rulesOf } from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';
import { revisionName } from './history.ts';
import type { KindRules, Outcome } from './kind-rules.ts';
import type { RunEvent } from './transitions.ts';

/** A rollback must end even if the rollout sets no deadline, so that its check concludes and the queue moves on. */
const DEFAULT_DEADLINE_MS = 600_000;

/** A cluster that never had the workload, or that a dependency keeps from stable, is not restored. It catches up later. */
function needsRestoring({ stable, history }: Cursor, entry: ClusterEntry): boolean {
  const { assignment, needsStable, hold, pin } = entry;
  if (!assignment || (needsStable && hold && HOLD_KINDS[hold.cause] === 'dependency')) return false;
  if (assignment.revision === null) return !hasLeft(entry) && !needsStable && !pin;
  // From one proven revision to another, a pinned cluster goes only as its gates and windows allow.
  if (pin)
    return !!pin.revision && !history.some(({ hash, madeStableBy }) => madeStableBy && hash === assignment.revision);
  return assignment.revision !== stable || assignment.steps === 'mixed';
}

function clustersToRestore(cursor: Cursor, wave: Run['onlyWave']): string[] {
  const only = wave && new Set(wave.clusters);
  return clustersWhere(cursor, (entry, name) => (!only || only.has(name)) && needsRestoring(cursor, entry));
}

/** A breach or an abort halts the run, unless a rollback is wanted and has a cluster to restore. */
export function stopEvent(
  cursor: Cursor,
  cause: string,
  restore: 'none' | 'all' | NonNullable<Run['onlyWave']>,
): RunEvent & { outcome: string } {
  const { stable, spec, run } = cursor;
  const halt = (why = ''): RunEvent & { outcome: string } => ({
    type: 'halt',
    cause,
    outcome: `Halted${why}; every cluster keeps what it has.`,
  });
  // A run for pins brings clusters to stable, so a rollback would only finish it without its gates and windows.
  if (restore === 'none' || !targetOf(spec).canRollBack || run?.forPins) return halt();
  if (!stable) return halt(', as there is no stable revision to return to');
  const wave = restore === 'all' ? undefined : restore;
  if (clustersToRestore(cursor, wave).length === 0) return halt(', as no cluster needs restoring');
  const deadlines = spec.placements.map(({ strategy }) => rulesOf(strategy).deadlineMs);
  const deadlineMs = Math.max(...deadlines.map((ms) => (Number.isFinite(ms) ? ms : DEFAULT_DEADLINE_MS)));
  const outcome = wave
    ? `Rolling that wave back to ${revisionName(cursor, stable)}; the other waves keep what they have.`
    : `Rolling back to ${revisionName(cursor, stable)}.`;
  return { type: 'rollBack', cause, outcome, stable, deadlineMs, wave };
}

/** Every cluster that is to be restored is started at once, in one group, so no hold can keep one back. */
function begin(draft: Draft, run: Run): Outcome {
  const { cursor } = draft;
  // A rollback of one wave begins a second time when an abort widens it.
  const size = clustersWhere(cursor, isStarted).length;
  const group: Group = { ...NO_PLACE, size, startedAt: run.groups[0]?.startedAt, holds: [] };
  run.groups = [group];
  for (const name of clustersToRestore(cursor, run.onlyWave)) {
    const known = cursor.ledger.get(name);
    if (!known || isStarted(known)) continue;
    let entry = draft.update(name, known, { inRun: { group: 0 } });
    // A cluster that is already going back step by step needs a new sequence, to be written all at once.
    if (entry.assignment?.revision === run.revision)
      entry = draft.updateAssignment(name, entry, {
        sequence: draft.nextSequence(),
        confirmed: false,
        carriedFrom: undefined,
      });
    draft.start(name, entry, run);
    group.size += 1;
  }
  run.onlyWave &&= { ...run.onlyWave, clusters: [] };
  return { events: [{ type: 'begin' }] };
}

/** A rollback never breaches. It ends once each cluster has passed, failed or gone offline, and has been written. */
function finish({ cursor, now }: Draft, { groups: [group] }: Run): Outcome {
  const entries = [...cursor.ledger.values()];
  if (group && !group.outcome) {
    if (entries.some(isUnderway)) return {};
    Object.assign(group, { outcome: 'passed', endedAt: now });
  }
  return entries.some(awaitsWrite) ? {} : { events: [{ type: 'finish' }] };
}

/** An offline cluster gets its write like any other, but nothing waits for its answer. */
export function isWrittenButOffline(entry: ClusterEntry, offline: boolean): boolean {
  return offline && isStarted(entry) && !hasPassed(entry);
}

export const rollback: KindRules = {
  provesRevision: false,
  begin,
  placementOf: ({ spec }, _run, { place }) => placementOfGroup(spec, place),
  isDeferred: isWrittenButOffline,
  // Metrics still describe the bad release, and a plugin that is down must not hold a rollback up.
  validators: { plugin: true, metricGates: false, passesWithoutAnswer: true },
  finish,
};
