import type { ClusterEntry, ClusterPin } from '../../model/cluster-entry.ts';
import { hasLeft, isOnRevision, revisionBetweenRuns, revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import { isWithdrawing } from '../../model/cursor.ts';
import type { Problem } from '../../model/desired.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { groupOfCluster, isOpen } from '../../model/run.ts';
import type { Pin } from '../../model/spec.ts';
import { pinProblems, selectorHashes } from '../../pins/faults.ts';
import { clustersPinned, hasEnded, pinnedRevision } from '../../pins/pins.ts';
import type { Draft } from '../draft.ts';
import { queuePinRun, transition } from '../runs/lifecycle.ts';
import type { Selected } from '../stages.ts';
import { hasSpecOf } from './carry-over.ts';

const isSamePin = (a: ClusterPin | undefined, b: ClusterPin | undefined): boolean =>
  a?.reason === b?.reason && a?.until === b?.until && a?.revision === b?.revision;

function problemsNow({ cursor, input, now }: Draft, view: FleetView, selected: Selected | undefined): Problem[] {
  const { spec, history, ledger, matchedSelectors = [] } = cursor;
  if (!spec.pins || isWithdrawing(cursor)) return [];
  const { rollouts = {}, objects } = input.neighbourhood ?? {};
  const fleet = selected && {
    view,
    isMember: (name: string): boolean => ledger.has(name) || selected.places.has(name),
  };
  return pinProblems(
    { spec, now, rollouts, history, fleet, matchedSelectors, objectsOf: (hash) => objects?.get(hash) },
    input.desired,
  );
}

/** Only a fleet that has all reached stable can take a run of that revision without undoing or retrying a release. */
function mayRunForPins({ run, queued, requested, stable, adoption }: Cursor): boolean {
  if (run?.kind !== 'rollout' || queued || adoption || requested?.revision !== stable) return false;
  return run.phase === 'completed' || (!!run.forPins && isOpen(run));
}

/** A cluster whose pin ends keeps the revision that Git asks for, unless that has been rolled back everywhere. */
function needsWrite({ run, requested, stable }: Cursor, entry: ClusterEntry): boolean {
  const [wanted, held] = [revisionBetweenRuns(entry, stable), revisionOf(entry)];
  const undone = run?.kind === 'rollback' && !run.onlyWave;
  if (!entry.pin && held !== stable && held === requested?.revision && !undone) return false;
  return wanted !== undefined && run?.kind !== 'withdrawal' && !isOnRevision(entry, wanted);
}

/** Takes a cluster out of the run's hands as its pin begins or changes. When the pin ends, the run finds it a wave. */
function repin(draft: Draft, name: string, known: ClusterEntry, pin: ClusterPin | undefined): { moves: boolean } {
  const { cursor } = draft;
  const { run, stable } = cursor;
  const { inRun } = known;
  const waveIsOver = !!run && (!isOpen(run) || groupOfCluster(run, known)?.outcome !== undefined);
  const leavesWave = !pin && waveIsOver && run?.kind === 'rollout';
  const entry = draft.update(name, known, {
    pin,
    inRun: inRun && !leavesWave && run?.kind !== 'rollback' ? { group: inRun.group } : undefined,
    state: pin ? 'pinned' : 'waiting',
    sameSpec: undefined,
    carriedOver: undefined,
  });
  const due = needsWrite(cursor, entry);
  const changes = due && !hasSpecOf(draft, name, entry, revisionBetweenRuns(entry, stable));
  const moves = changes && !hasLeft(entry) && mayRunForPins(cursor);
  draft.update(name, entry, { needsStable: due && !moves });
  return { moves };
}

/**
 * Notes each cluster's pin, and starts a run if that changes a cluster. While a pin is wrong, the pins in force stay,
 * new ones only keep their clusters as they are, and the hold that is returned keeps every other cluster from starting.
 */
export function notePins(draft: Draft, view: FleetView, selected: Selected | undefined): Hold | undefined {
  const { cursor, now } = draft;
  const { spec, history, ledger } = cursor;
  const problems = problemsNow(draft, view, selected);
  if (selected && problems.length === 0)
    cursor.matchedSelectors = spec.pins && selectorHashes(spec.pins.filter((pin) => !hasEnded(pin, now)));
  const inForce = new Map<Pin, ClusterPin>();
  for (const pin of spec.pins ?? []) {
    if (hasEnded(pin, now)) continue;
    draft.wakeAt(pin.until);
    const revision = problems.length === 0 ? pinnedRevision(pin, history) : undefined;
    inForce.set(pin, { reason: pin.reason, until: pin.until, revision });
  }
  const pinned = clustersPinned(spec.pins, view, ledger.keys(), now);
  let moves = false;
  for (const [name, entry] of ledger) {
    const found = pinned.size > 0 ? pinned.get(name) : undefined;
    const pin = found && inForce.get(found);
    if (isSamePin(entry.pin, pin) || (entry.pin && problems.length > 0)) continue;
    if (entry.pin && pin && entry.pin.revision === pin.revision) draft.update(name, entry, { pin });
    else moves = repin(draft, name, entry, pin).moves || moves;
  }
  const change = draft.input.desired?.specChange ?? cursor.run?.change;
  if (moves && change) transition(draft, queuePinRun(draft, change), { type: 'becomeCurrent' });

  const reasons = problems.slice(0, 3).map(({ file, line, cause, fix }) => `${file}:${line}: ${cause} ${fix}`);
  return reasons.length > 0
    ? { cause: 'pin', reason: `${reasons.join(' ')} No cluster starts until then.` }
    : undefined;
}
