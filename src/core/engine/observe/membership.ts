import { contentHash } from '../../base/json.ts';
import { plural, someNames } from '../../base/prose.ts';
import {
  type ClusterEntry,
  type GroupPlace,
  hasLeft,
  isSelected,
  newEntry,
  revisionOf,
  SELECTED,
} from '../../model/cluster-entry.ts';
import { type Cursor, isWithdrawing } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { approvalHold } from '../../waves/gates.ts';
import { noteClusterHolds } from '../admit/holds.ts';
import type { Draft } from '../draft.ts';
import type { FleetObserved, RunChosen, Selected } from '../stages.ts';
import { takeOverUnrecorded } from '../takeover/already-on-revision.ts';
import { STEADY_MS, trackPlacements } from './placements.ts';

/** This many clusters may join or leave at once without approval, however small the fleet is. */
const SMALL_CHANGE = 3;

/** The cluster has left and its work is being deleted. Its entry stays only until the work is gone. */
const isBeingRemoved = (entry: ClusterEntry): boolean => hasLeft(entry) && entry.assignment?.revision === null;

/** A Placement that drops its offline clusters must not hand them to an earlier one, ahead of their wave and gate. */
function isEarlierPlacement({ spec }: Cursor, entry: ClusterEntry, { placement }: GroupPlace): boolean {
  const order = (name: string): number => spec.placements.findIndex((each) => each.name === name);
  return placement !== entry.place.placement && order(placement) < order(entry.place.placement);
}

/** Notes where each known cluster is now. Returns the clusters that have left, with the time when that was first seen. */
function trackPresence(draft: Draft, view: FleetView, { places }: Selected): Map<string, number> {
  const left = new Map<string, number>();
  for (const [name, entry] of draft.cursor.ledger) {
    const { presence } = entry;
    const found = places.get(name);
    const offline = view.clusters.get(name)?.offline;
    if (found && !(offline && isEarlierPlacement(draft.cursor, entry, found))) {
      const { placement, index, name: group } = entry.place;
      const moved = found.index !== index || found.name !== group || found.placement !== placement;
      if (moved || !isSelected(entry))
        draft.update(name, entry, {
          place: found,
          presence: SELECTED,
          needsStable: entry.needsStable || isBeingRemoved(entry),
        });
    } else if (isBeingRemoved(entry)) {
      if (entry.assignment?.confirmed && !view.deliveries.has(name)) draft.put(name, undefined);
    } else if (offline) {
      if (presence.is !== 'offline') draft.update(name, entry, { presence: { is: 'offline' } });
    } else {
      if (presence.is !== 'left') draft.update(name, entry, { presence: { is: 'left', since: draft.now } });
      left.set(name, presence.is === 'left' ? presence.since : draft.now);
    }
  }
  return left;
}

function isLargeFleetChange(cursor: Cursor, { places }: Selected, gained: number, lost: number): boolean {
  if (gained === 0 && lost === 0) return false;
  const members = [...cursor.ledger.values()].filter((entry) => !isBeingRemoved(entry));
  if (members.every((entry) => revisionOf(entry) === null)) return false;
  const large = (count: number): boolean => count > SMALL_CHANGE && count > members.length / 4;
  return large(gained) || large(lost) || lost === members.length || (lost > 0 && places.size === 0);
}

function describe(gained: readonly string[], lost: readonly string[]): string {
  const clause = (verb: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${verb} ${plural(names.length, 'cluster')} (${someNames(names)})`] : [];
  return [...clause('gain', gained), ...clause('lose', lost)].join(' and ');
}

/** Holds a large fleet change until someone approves exactly these clusters joining and leaving. */
function fleetChangeHold(draft: Draft, gained: readonly string[], left: Map<string, number>): Hold | undefined {
  const { cursor } = draft;
  const lost = [...left.keys()].sort();
  const reason = `The rollout would ${describe(gained, lost)} at once.`;
  if (![...left.values()].every((since) => draft.isDueElseWakeAt(since + STEADY_MS)))
    return { cause: 'placement', reason };
  const id = `fleet-${contentHash([gained.toSorted(), lost]).slice(0, 8)}`;
  if (!cursor.run || cursor.approvals.includes(id)) return undefined;
  const edit = draft.input.desired?.selectionChange;
  const change = edit && edit.commit !== cursor.selectedAt ? edit : undefined;
  return approvalHold(
    cursor,
    cursor.run,
    { id, kind: 'fleetChange', reason, change },
    `${reason} That needs an approval.`,
  );
}

/** Lets clusters join and leave, or returns the hold on a change that is too large to make unasked. */
function updateMembership(draft: Draft, view: FleetView, selected: Selected): Hold | undefined {
  const { cursor, input } = draft;
  const left = trackPresence(draft, view, selected);
  const gained: string[] = [];
  for (const name of selected.places.keys()) if (!cursor.ledger.has(name)) gained.push(name);
  if (isLargeFleetChange(cursor, selected, gained.length, left.size)) {
    const hold = fleetChangeHold(draft, gained, left);
    if (hold) return hold;
    gained.sort();
  }

  // While a weakened gate waits, the spec in force is an older commit's, so Git's latest edit has not been applied.
  if (input.desired?.spec === cursor.spec) cursor.selectedAt = input.desired.selectionChange?.commit;
  const hadClusters = cursor.ledger.size > 0;
  for (const name of gained) {
    const place = selected.places.get(name);
    if (place) draft.put(name, newEntry(place, { needsStable: true }));
  }
  const lost = cursor.paused
    ? []
    : [...left].flatMap(([name, since]) => (draft.isDueElseWakeAt(since + STEADY_MS) ? name : []));
  for (const name of lost) {
    const entry = cursor.ledger.get(name);
    if (entry?.assignment) draft.update(name, draft.assign(name, entry, null), { inRun: undefined, state: 'waiting' });
    else draft.put(name, undefined);
  }
  if (hadClusters && gained.length + lost.length > 0)
    draft.record({ type: 'membership', message: `The placements ${describe(gained, lost)}.` });
  // An approval is for one change. If the same clusters come or go another day, that needs its own.
  if (left.size === lost.length) cursor.approvals = cursor.approvals.filter((id) => !id.startsWith('fleet-'));
  return undefined;
}

function followPlacements(draft: Draft, view: FleetView): Pick<FleetObserved, 'selected' | 'fleetHold' | 'notes'> {
  if (isWithdrawing(draft.cursor)) return { selected: undefined, fleetHold: undefined, notes: draft.cursor.notes };
  const { problem, ...selected } = trackPlacements(draft, view);
  const fleetHold: Hold | undefined = problem
    ? { cause: 'placement', reason: problem }
    : (updateMembership(draft, view, selected) ?? takeOverUnrecorded(draft, view));
  const notes = [...selected.selections.values()].flatMap((selection) => selection.notes ?? []);
  return { selected: fleetHold ? undefined : selected, fleetHold, notes };
}

export function observeFleet(draft: Draft, current: RunChosen & { trusted: true }): FleetObserved {
  const fleet = { ...current, ...followPlacements(draft, current.view) };
  noteClusterHolds(draft);
  return fleet;
}
