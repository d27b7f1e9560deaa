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
function needsRestoring(entry: ClusterEntry, stable: string | null): boolean {
  const { assignment, needsStable, hold } = entry;
  if (!assignment || (needsStable && hold && HOLD_KINDS[hold.cause] === 'dependency')) return false;
  if (assignment.revision === null) return !hasLeft(entry) && !entry.needsStable;
  return assignment.revision !== stable || assignment.steps === 'mixed';
}

/** A breach or an abort halts the run, unless a rollback is wanted and has a cluster to restore. */
export function stopEvent(cursor: Cursor, cause: string, wantsRollback: boolean): RunEvent & { outcome: string } {
  const { stable, spec, ledger } = cursor;
  const halt = (why = ''): RunEvent & { outcome: string } => ({
    type: 'halt',
    cause,
    outcome: `Halted${why}; every cluster keeps what it has.`,
  });
  if (!wantsRollback || !targetOf(spec).canRollBack) return halt();
  if (!stable) return halt(', as there is no stable revision to return to');
  if (![...ledger.values()].some((entry) => needsRestoring(entry, stable)))
    return halt(', as no cluster needs restoring');
  const deadlines = spec.placements.map(({ strategy }) => rulesOf(strategy).deadlineMs);
  const deadlineMs = Math.max(...deadlines.map((ms) => (Number.isFinite(ms) ? ms : DEFAULT_DEADLINE_MS)));
  return { type: 'rollBack', cause, outcome: `Rolling back to ${revisionName(cursor, stable)}.`, stable, deadlineMs };
}

/** Every cluster that is not on stable is started at once, in one group, so no hold can keep one back. */
function begin(draft: Draft, run: Run): Outcome {
  const group: Group = { ...NO_PLACE, size: 0, holds: [] };
  run.groups = [group];
  for (const [name, known] of draft.cursor.ledger) {
    if (!needsRestoring(known, run.revision)) continue;
    let entry = draft.update(name, known, { inRun: { group: 0 } });
    // A cluster that is already going back step by step needs a new sequence, to be written all at once.
    if (entry.assignment?.revision === run.revision)
      entry = draft.updateAssignment(name, entry, { sequence: draft.nextSequence(), confirmed: false });
    draft.start(name, entry, run);
    group.size += 1;
  }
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
