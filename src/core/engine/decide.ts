import type { Cursor, Run } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import { isOneWay } from '../model/spec.ts';
import type { Gate, Hold } from '../view/types.ts';
import { adoptionHold, followAdoption } from './adoption.ts';
import { catchUpToStable } from './catch-up.ts';
import { extendClocks, trackClusters, unknownState } from './clusters.ts';
import { takeCommands } from './commands.ts';
import { trackDependencies } from './dependencies.ts';
import { beginRollback, beginRollout, beginWithdrawal, placeLatecomers } from './freeze.ts';
import { pruneHistory } from './history.ts';
import { standingHolds } from './holds.ts';
import { updateMembership } from './membership.ts';
import { readPlacements, type Selected } from './placements.ts';
import { progressRun } from './progress.ts';
import { promoteQueued, takeDesired } from './queue.ts';
import { forgetWithdrawn, staleHold } from './stale-table.ts';
import { judgeClusters } from './states.ts';
import { Draft, type Input } from './step.ts';
import { unmarkedHold } from './unmarked.ts';
import { upgradeHold } from './upgrade-gate.ts';

/** An open run is looked at every minute or so, so an outage that is found began at most this long before. */
const UNNOTICED_OUTAGE_MS = 120_000;
/** Far enough off for the worker to leave, and near enough for the next tick to send another. */
const STALE_RECHECK_MS = 90_000;

export interface Decision {
  cursor: Cursor;
  /** `now`: it holds new intent or an event, and must be saved before anything is done. `soon`: it differs. */
  save: 'now' | 'soon' | 'no';
  /** When to decide again if nothing else changes. */
  wakeAt?: number;
}

/** Removing an upgrade changes no cluster, so that needs no feature gate. */
function featureHold({ cursor, input }: Draft): Hold | undefined {
  if (!input.upgradesOff || !isOneWay(cursor.spec) || cursor.requested?.revision === null) return undefined;
  const reason =
    'Upgrades are switched off. Set ROLLWAVE_FEATURE_GATES to ClusterUpgradeGroup=true, or remove it from Git.';
  return { kind: 'pause', reason };
}

/** Whether the hub can be acted on. If not, the cursor says why, and the time does not count against any cluster. */
function trustedFleet(step: Draft): FleetView | undefined {
  const { cursor, now } = step;
  const { observation, standing } = step.input;
  const wasBlocked = cursor.blocked !== undefined;
  const stale = observation.reachable ? staleHold(cursor, observation, standing) : undefined;
  if (stale) step.wake(now + STALE_RECHECK_MS);
  cursor.blocked =
    featureHold(step) ??
    (observation.reachable
      ? (unknownState(cursor, observation) ?? stale)
      : { kind: 'hub', reason: observation.reason });
  if (cursor.blocked || !observation.reachable) {
    if (!wasBlocked) cursor.observedAt = Math.max(cursor.observedAt ?? 0, now - UNNOTICED_OUTAGE_MS);
    return undefined;
  }
  if (wasBlocked) extendClocks(step, Math.max(0, now - (cursor.observedAt ?? now)));
  cursor.observedAt = now;
  return observation;
}

/** The placements, if clusters may join and leave by them. Those of a rollout that is removed in Git no longer count. */
function followPlacements(step: Draft, fleet: FleetView): Selected | undefined {
  const { cursor } = step;
  cursor.fleetHold = undefined;
  if (cursor.run?.kind === 'withdrawal') return undefined;
  const selected = readPlacements(step, fleet);
  cursor.fleetHold =
    'places' in selected ? (updateMembership(step, fleet, selected) ?? unmarkedHold(step, fleet)) : selected;
  return 'places' in selected && !cursor.fleetHold ? selected : undefined;
}

function beginRun(step: Draft, run: Run, fleet: FleetView, selected: Selected | undefined): void {
  if (run.kind === 'rollback') beginRollback(step, run);
  else if (run.kind === 'withdrawal') beginWithdrawal(step, run, fleet);
  else {
    const hold =
      upgradeHold(step, run) ?? (selected && (adoptionHold(step, run, selected) ?? beginRollout(step, run, selected)));
    run.holds = [...standingHolds(step), ...(hold ? [hold] : [])];
  }
}

function driveFleet(step: Draft, fleet: FleetView): void {
  const { cursor } = step;
  const selected = followPlacements(step, fleet);
  trackDependencies(step);
  const { run } = cursor;
  if (run?.phase === 'pending') beginRun(step, run, fleet, selected);
  if (run?.kind === 'rollout' && (run.phase === 'running' || run.phase === 'completed'))
    placeLatecomers(step, run, fleet);
  if (run && run.phase !== 'pending') {
    const short = judgeClusters(step, run, fleet);
    if (run.phase === 'running') progressRun(step, run, fleet, short);
  }
  // A breach and its rollback's intent go into one save.
  if (cursor.run && cursor.run !== run) beginRun(step, cursor.run, fleet, selected);
  if (selected) catchUpToStable(step, fleet);
  followAdoption(step, fleet);
  pruneHistory(cursor, fleet);
}

function announceGates(step: Draft, before: readonly Gate[]): void {
  const { cursor } = step;
  const [ended, begun] = [cursor.run?.phase !== 'running', cursor.run?.phase !== 'pending'];
  cursor.gates = cursor.gates.filter(
    ({ run, kind }) =>
      run === cursor.run?.number &&
      !(ended && (kind === 'group' || kind === 'withdrawal')) &&
      !(begun && kind === 'upgrade'),
  );
  for (const { id, run, reason, change } of cursor.gates) {
    if (!before.some((gate) => gate.id === id && gate.run === run))
      step.record({ type: 'approvalNeeded', message: reason, run, change });
  }
}

/** The parts of a cursor, apart from the ledger, that can change without an event. */
function outline(cursor: Cursor): string {
  const { run, queued, spec, requested, gates, approvals, placements, fleetHold, blocked, notes, adoption, history } =
    cursor;
  return JSON.stringify([
    run,
    queued,
    spec,
    cursor.grouping,
    cursor.weakenedBy,
    cursor.selectedAt,
    requested,
    gates,
    approvals,
    placements,
    fleetHold,
    blocked,
    notes,
    adoption,
    history.length,
  ]);
}

/**
 * The run's state machine: from a cursor and one look at the world to the next cursor. It only changes assignments in
 * the ledger; `pendingWrites` then says what the hub lacks.
 */
export function decide(before: Cursor, input: Input): Decision {
  const step = new Draft(before, input);
  const { cursor } = step;
  // A new cursor has no run for a command to act on until it has taken what Git asks.
  if (!cursor.requested) takeDesired(step);
  takeCommands(step);
  const weakened = takeDesired(step);
  // The observation was made for the old class and targets, and a run must not freeze its waves from that.
  const retargeted = JSON.stringify(cursor.spec.upgrade) !== JSON.stringify(before.spec.upgrade);
  if (retargeted) step.again();
  const fleet = retargeted ? undefined : trustedFleet(step);
  // Gates are raised afresh by each decision that can see the fleet.
  cursor.gates = [
    ...(fleet ? [] : cursor.gates.filter(({ kind }) => kind !== 'weakenedGate')),
    ...(weakened ? [weakened] : []),
  ];
  if (fleet) {
    forgetWithdrawn(step, fleet);
    trackClusters(step, fleet);
  }
  promoteQueued(step);
  if (fleet) driveFleet(step, fleet);
  announceGates(step, before.gates);

  const urgent = cursor.sequence !== before.sequence || cursor.counters !== before.counters;
  const changed = step.ledgerChanged || outline(cursor) !== outline(before);
  return {
    cursor,
    save: urgent ? 'now' : changed ? 'soon' : 'no',
    ...(Number.isFinite(step.wakeAt) && { wakeAt: step.wakeAt }),
  };
}
