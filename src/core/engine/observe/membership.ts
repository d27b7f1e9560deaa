import { groupBy } from '../../base/group-by.ts';
import { someNames } from '../../base/prose.ts';
import {
  type ClusterEntry,
  type GroupPlace,
  isSelected,
  newEntry,
  type Presence,
  SELECTED,
} from '../../model/cluster-entry.ts';
import { type Cursor, isWithdrawing } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { isSamePlace, placesToday } from '../../model/places.ts';
import { placementNames } from '../../model/spec.ts';
import { targetOf } from '../../model/target.ts';
import { describePin } from '../../pins/pins.ts';
import { targetsOf } from '../admit/cluster-rule.ts';
import { noteClusterHolds } from '../admit/hold-rules.ts';
import { ownWindows } from '../admit/window-holds.ts';
import type { Draft } from '../draft.ts';
import type { FleetObserved, RunChosen, Selected } from '../stages.ts';
import { takeOverUnrecorded } from '../takeover/already-on-revision.ts';
import { noteCarriedOver } from './carry-over.ts';
import { type Departure, describeChange, fleetChangeHold, isBeingRemoved, noteLosses } from './fleet-change.ts';
import { notePins } from './pins.ts';
import { STEADY_MS, trackPlacements, waitOf } from './placements.ts';

/** A Placement that drops its offline clusters must not hand them to an earlier one, ahead of their wave and gate. */
function isEarlierPlacement({ spec }: Cursor, entry: ClusterEntry, { placement }: GroupPlace): boolean {
  const order = (name: string): number => spec.placements.findIndex((each) => each.name === name);
  return placement !== entry.place.placement && order(placement) < order(entry.place.placement);
}

function movedTo(cursor: Cursor, entry: ClusterEntry, place: GroupPlace): Pick<ClusterEntry, 'place' | 'formerPlace'> {
  const writeIsDue =
    (!!cursor.queued && !cursor.queued.heldBackBy) || targetsOf(cursor, { ...entry, presence: SELECTED }).length > 0;
  const leavesGroup = entry.place.name !== '' && entry.place.name !== place.name && writeIsDue;
  return { place, formerPlace: entry.formerPlace ?? (leavesGroup ? entry.place : undefined) };
}

/** The decisions lack an offline cluster, so if its group has been renamed, only the groups' selectors say to what. */
function followRename(draft: Draft, name: string, { selections }: Selected): void {
  const entry = draft.cursor.ledger.get(name);
  const declared = entry && selections.get(entry.place.placement)?.declaredGroups;
  if (!entry?.place.name || !declared || declared.some((group) => group.name === entry.place.name)) return;
  const group = declared.find(({ offline }) => offline.includes(name))?.name ?? '';
  draft.update(name, entry, movedTo(draft.cursor, entry, { ...entry.place, name: group }));
}

/** Notes where each known cluster is now, and returns those that have left. */
function trackPresence(draft: Draft, view: FleetView, selected: Selected): Map<string, Departure> {
  const { places } = selected;
  const { cursor, input } = draft;
  const left = new Map<string, Departure>();
  const edit = input.desired?.selectionChange;
  const settling = edit !== undefined && edit.commit !== cursor.selectedAt;
  for (const [name, entry] of cursor.ledger) {
    const { presence } = entry;
    const found = places.get(name);
    if (found && isSamePlace(found, entry.place) && isSelected(entry)) continue;
    const offline = view.clusters.get(name)?.offline;
    if (found && !(offline && isEarlierPlacement(cursor, entry, found))) {
      draft.update(name, entry, {
        ...movedTo(cursor, entry, found),
        presence: SELECTED,
        needsStable: entry.needsStable || isBeingRemoved(entry),
      });
    } else if (isBeingRemoved(entry)) {
      if (entry.assignment?.confirmed && !view.deliveries.has(name)) draft.put(name, undefined);
    } else if (presence.is === 'left' && !offline) {
      left.set(name, presence);
    } else {
      // Only when an offline cluster returns does it show whether an edit has removed it.
      const cause = (settling || (presence.is !== 'selected' && presence.afterEdit)) && ({ afterEdit: true } as const);
      const now: Presence = offline ? { is: 'offline', ...cause } : { is: 'left', since: draft.now, ...cause };
      if (now.is !== presence.is || now.afterEdit !== presence.afterEdit) draft.update(name, entry, { presence: now });
      if (now.is === 'left') left.set(name, now);
      else followRename(draft, name, selected);
    }
  }
  return left;
}

/**
 * A withdrawal gains and loses no cluster, and does not wait for its Placements, which may be gone. While the hub still has
 * them, it follows its clusters from group to group, so that the windows of today's group bind each.
 */
function followGroups(draft: Draft, view: FleetView): void {
  const { cursor } = draft;
  const placements = placementNames(cursor.spec);
  for (const [name, place] of placesToday(placements, view.placements) ?? []) {
    const entry = cursor.ledger.get(name);
    if (!entry || (view.clusters.get(name)?.offline && isEarlierPlacement(cursor, entry, place))) continue;
    if (place.name !== entry.place.name) draft.update(name, entry, movedTo(cursor, entry, place));
  }
}

/** Lets clusters join, and returns them. A change that must not be made unasked gives its hold instead. */
function updateMembership(draft: Draft, view: FleetView, selected: Selected): { gained: string[]; hold?: Hold } {
  const { cursor, input } = draft;
  const left = trackPresence(draft, view, selected);
  const gained: string[] = [];
  for (const name of selected.places.keys()) if (!cursor.ledger.has(name)) gained.push(name);
  const hold = fleetChangeHold(draft, selected, gained, left);
  if (hold) return { gained: [], hold };

  // While a weakened gate waits, Git's latest edit has not been applied.
  const applied =
    input.desired?.spec === cursor.spec && !cursor.spec.placements.some(({ name }) => waitOf(draft, name));
  if (applied) cursor.selectedAt = input.desired?.selectionChange?.commit;
  const hadClusters = cursor.ledger.size > 0;
  for (const name of gained) {
    const place = selected.places.get(name);
    if (place) draft.put(name, newEntry(place, { needsStable: true }));
  }
  return { gained: hadClusters ? gained : [] };
}

/** Takes the workload from the clusters that have surely left, unless something holds them, which the notes then say. */
function removeDeparted(draft: Draft, view: FleetView): { lost: string[]; notes: string[] } {
  const { cursor } = draft;
  const windows = ownWindows(draft);
  // The Placement that Git has may select the cluster again, once that edit reaches the hub.
  const edit = cursor.spec.placements.map(({ name }) => waitOf(draft, name)).find((wait) => wait);
  const [lost, unapproved]: [string[], string[]] = [[], []];
  const held: { name: string; reason: string }[] = [];
  for (const [name, known] of cursor.paused ? [] : cursor.ledger) {
    const { presence } = known;
    if (presence.is !== 'left' || isBeingRemoved(known) || !draft.isDueElseWakeAt(presence.since + STEADY_MS)) continue;
    const hold =
      known.assignment &&
      targetOf(cursor.spec).canDelete &&
      (known.pin
        ? { reason: describePin(known.pin) }
        : (edit ?? windows.onAll() ?? windows.onCluster(known, view.clusters.get(name)) ?? known.hold));
    // A rollback still restores a cluster that keeps its work for now, but no other run waits for it.
    const entry =
      hold && cursor.run?.kind === 'rollback'
        ? known
        : draft.update(name, known, { inRun: undefined, state: 'waiting' });
    if (hold) {
      held.push({ name, reason: hold.reason });
      continue;
    }
    if (entry.assignment) draft.assign(name, entry, null);
    else draft.put(name, undefined);
    lost.push(name);
    if (!presence.approved) unapproved.push(name);
  }
  noteLosses(draft, unapproved);
  const notes = [...groupBy(held, ({ reason }) => reason)].map(
    ([reason, alike]) => `The removal from ${someNames(alike.map(({ name }) => name))} waits. ${reason}`,
  );
  return { lost, notes };
}

export function observeFleet(draft: Draft, current: RunChosen & { trusted: true }): FleetObserved {
  const { view } = current;
  if (isWithdrawing(draft.cursor)) {
    followGroups(draft, view);
    notePins(draft, view, undefined);
    noteClusterHolds(draft, view);
    return { ...current, selected: undefined, fleetHold: undefined, pinHold: undefined, notes: [] };
  }
  const { problem, ...selected } = trackPlacements(draft, view);
  const { gained = [], hold } = problem
    ? { hold: { cause: 'placement', reason: problem } as const }
    : updateMembership(draft, view, selected);
  const pinHold = notePins(draft, view, problem ? undefined : selected);
  noteCarriedOver(draft);
  noteClusterHolds(draft, view);
  const { lost = [], notes = [] } = hold || pinHold ? {} : removeDeparted(draft, view);
  if (gained.length + lost.length > 0)
    draft.record({ type: 'membership', message: `The placements ${describeChange(gained, lost)}.` });
  const fleetHold = hold ?? takeOverUnrecorded(draft, view);
  notes.push(...[...selected.selections.values()].flatMap((selection) => selection.notes ?? []));
  return { ...current, selected: fleetHold ? undefined : selected, fleetHold, pinHold, notes };
}
