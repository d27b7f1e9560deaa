import type { Cursor } from '../model/cursor.ts';
import type { Gate, Hold, Notice } from '../model/hold.ts';
import { isOpen, type Run } from '../model/run.ts';
import { isStableGate } from '../waves/gates.ts';
import type { Draft } from './draft.ts';
import { pruneHistory } from './runs/history.ts';
import type { ClustersAdmitted, RunChosen } from './stages.ts';

export interface Decision {
  cursor: Cursor;
  /** With `now`, the cursor has a new assignment or event, and must be saved before anything is done. */
  save: 'now' | 'soon' | 'no';
  wakeAt?: number;
  /** Another decision is due at this time too, but may come a tick late. */
  lookAt?: number;
}

type Outcome = ClustersAdmitted | (RunChosen & { trusted: false });

const withoutGate = ({ gate, ...hold }: Hold): Hold => hold;

function setHolds(owner: { holds: Hold[] }, holds: readonly Hold[] = []): void {
  owner.holds = holds.map(withoutGate);
}

function recordHolds({ cursor, heldClusters }: Draft, outcome: Outcome): void {
  const { run } = cursor;
  if (outcome.queue) setHolds(outcome.queue.run, [outcome.queue.hold]);
  if (outcome.trusted) {
    const { fleetHold, lateHolds } = outcome;
    const notes = [...new Set([...outcome.notes, ...lateHolds.map(({ reason }) => reason)])];
    const ifAny = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);
    Object.assign(cursor, {
      blocked: undefined,
      fleetHold: fleetHold && withoutGate(fleetHold),
      lateHolds: ifAny(lateHolds.map(withoutGate)),
      heldClusters: ifAny(heldClusters.map(({ hold, names }) => ({ hold: withoutGate(hold), names }))),
      notes,
    });
  } else Object.assign(cursor, { blocked: outcome.blocked });
  if (!run) return;
  if (outcome.trusted || !isOpen(run)) {
    const holds = outcome.trusted && isOpen(run) ? outcome.holds : undefined;
    setHolds(run, holds?.onAll);
    for (const group of run.groups) setHolds(group, holds?.onGroups.get(group));
    return;
  }
  // Without the hub, the holds that were found last stand. The run may have left the queue, though.
  setHolds(
    run,
    run.holds.filter(({ cause }) => cause !== 'queue'),
  );
}

/** Without the fleet, what was last found of the pins stands. */
function noticesOf({ cursor, input }: Draft, outcome: Outcome): Notice[] {
  const change = input.desired?.specChange;
  if (!outcome.trusted || (outcome.fleetHold && !outcome.pinHold))
    return [...outcome.unproven, ...(cursor.notices ?? []).filter(({ kind }) => kind === 'pins')];
  const { unproven, pinHold } = outcome;
  return pinHold && change ? [...unproven, { kind: 'pins', change, reason: pinHold.reason }] : unproven;
}

function recordNotices(draft: Draft, outcome: Outcome): void {
  const { cursor, before, now } = draft;
  const found = noticesOf(draft, outcome);
  const notices = found.length > 0 ? found : undefined;
  if (JSON.stringify(notices) !== JSON.stringify(before.notices)) Object.assign(cursor, { notices, changedAt: now });
}

function stillAsks({ id, run: number, kind }: Gate, run: Run | undefined): boolean {
  if (number !== run?.number) return false;
  if (isStableGate(id)) return true;
  if (kind === 'group' || kind === 'withdrawal') return run.phase === 'running';
  return kind !== 'upgrade' || run.phase === 'pending';
}

/** Each decision that can see the fleet finds the gates afresh, in its holds. Groups that share a name share a gate. */
function gatesOf(draft: Draft, outcome: Outcome): Gate[] {
  const weakened = outcome.weakenedGate ? [outcome.weakenedGate] : [];
  if (!outcome.trusted) return [...draft.gates.filter(({ kind }) => kind !== 'weakenedGate'), ...weakened];
  const { fleetHold, holds, lateHolds } = outcome;
  const all = [fleetHold, ...lateHolds, ...(holds?.onAll ?? []), ...[...(holds?.onGroups.values() ?? [])].flat()];
  const gates = new Map<string, Gate>();
  for (const gate of [...weakened, ...all.flatMap((hold) => hold?.gate ?? [])])
    if (!gates.has(gate.id)) gates.set(gate.id, gate);
  return [...gates.values()];
}

/** This last stage is the only writer of the cursor's holds, gates, notes and notices. */
export function conclude(draft: Draft, outcome: Outcome): Decision {
  const { before, cursor } = draft;
  if (outcome.trusted) pruneHistory(cursor, outcome.view);
  recordHolds(draft, outcome);
  recordNotices(draft, outcome);
  Object.assign(cursor, { gates: gatesOf(draft, outcome).filter((gate) => stillAsks(gate, cursor.run)) });
  for (const { id, run, reason, change } of cursor.gates) {
    if (!before.gates.some((gate) => gate.id === id && gate.run === run))
      draft.record({ type: 'approvalNeeded', message: reason, run, change });
  }
  const urgent = cursor.sequence !== before.sequence || cursor.counters !== before.counters;
  return {
    cursor,
    save: urgent ? 'now' : draft.changed ? 'soon' : 'no',
    ...(Number.isFinite(draft.nextWake) && { wakeAt: draft.nextWake }),
    ...(Number.isFinite(draft.nextLook) && { lookAt: draft.nextLook }),
  };
}
