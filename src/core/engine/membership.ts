import { contentHash } from '../base/json.ts';
import { plural, someNames } from '../base/prose.ts';
import type { ClusterEntry, Cursor } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import type { Hold } from '../view/types.ts';
import { type Place, type Selected, STEADY_MS } from './placements.ts';
import type { Draft } from './step.ts';

/** Up to this many clusters may come or go at once without approval, however small the fleet. */
const SMALL_CHANGE = 3;

/** Its work is being deleted, and the entry only waits for that to be gone. */
const isReleased = (entry: ClusterEntry): boolean =>
  typeof entry.absent === 'number' && entry.revision === null && entry.sequence !== undefined;

/** A placement that drops offline clusters would otherwise hand them to an earlier one, ahead of their wave and gate. */
function isDroppedByOwn({ spec }: Cursor, entry: ClusterEntry, place: Place): boolean {
  const turn = (placement: string): number => spec.placements.findIndex(({ name }) => name === placement);
  return place.placement !== entry.placement && turn(place.placement) < turn(entry.placement);
}

/** Notes where each known cluster is now, and returns those that have left, with the time that was first seen. */
function markPresence(step: Draft, fleet: FleetView, { places }: Selected): Map<string, number> {
  const leavers = new Map<string, number>();
  for (const [name, entry] of step.cursor.ledger) {
    const place = places.get(name);
    const offline = fleet.clusters.get(name)?.offline;
    if (place && !(offline && isDroppedByOwn(step.cursor, entry, place))) {
      if (entry.absent === undefined) step.patch(name, entry, place);
      else
        step.patch(name, entry, {
          ...place,
          absent: undefined,
          behind: entry.behind || isReleased(entry) || undefined,
        });
    } else if (isReleased(entry)) {
      if (entry.confirmed && !fleet.deliveries.has(name)) step.put(name, undefined);
    } else if (offline) step.patch(name, entry, { absent: 'offline' });
    else {
      const since = typeof entry.absent === 'number' ? entry.absent : step.now;
      step.patch(name, entry, { absent: since });
      leavers.set(name, since);
    }
  }
  return leavers;
}

function isSweeping(cursor: Cursor, { places }: Selected, gained: number, lost: number): boolean {
  if (gained === 0 && lost === 0) return false;
  const members = [...cursor.ledger.values()].filter((entry) => !isReleased(entry));
  if (members.every(({ revision }) => revision === null)) return false;
  const large = (count: number): boolean => count > SMALL_CHANGE && count > members.length / 4;
  return large(gained) || large(lost) || lost === members.length || (lost > 0 && places.size === 0);
}

function describe(gained: readonly string[], lost: readonly string[]): string {
  const part = (verb: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${verb} ${plural(names.length, 'cluster')} (${someNames(names)})`] : [];
  return [...part('gain', gained), ...part('lose', lost)].join(' and ');
}

/** The hold on a sweeping change, until someone approves exactly this one. */
function sweepingHold(step: Draft, gained: string[], leavers: Map<string, number>): Hold | undefined {
  const { cursor } = step;
  const lost = [...leavers.keys()].sort();
  const reason = `The rollout would ${describe(gained, lost)} at once.`;
  if (![...leavers.values()].every((since) => step.reached(since + STEADY_MS))) return { kind: 'placement', reason };
  const id = `fleet-${contentHash([gained.sort(), lost]).slice(0, 8)}`;
  if (!cursor.run || cursor.approvals.includes(id)) return undefined;
  const edit = step.input.desired?.selectionChange;
  const change = edit && edit.commit !== cursor.selectedAt ? edit : cursor.run.change;
  step.raiseGate(cursor.run, { id, kind: 'fleetChange', reason }, change);
  return { kind: 'approval', reason: `${reason} That needs an approval.` };
}

/** Lets clusters join and leave. Returns the hold, if the change is too large to make unasked. */
export function updateMembership(step: Draft, fleet: FleetView, selected: Selected): Hold | undefined {
  const { cursor } = step;
  const leavers = markPresence(step, fleet, selected);
  const gained: string[] = [];
  for (const name of selected.places.keys()) if (!cursor.ledger.has(name)) gained.push(name);
  if (isSweeping(cursor, selected, gained.length, leavers.size)) {
    const hold = sweepingHold(step, gained, leavers);
    if (hold) return hold;
  }

  // While a weakened gate waits, these are the placements of an older commit.
  if (step.input.desired?.spec === cursor.spec) cursor.selectedAt = step.input.desired.selectionChange?.commit;
  const known = cursor.ledger.size > 0;
  for (const name of gained) {
    const place = selected.places.get(name);
    if (place) step.put(name, { ...place, revision: null, state: 'waiting', behind: true });
  }
  const lost = cursor.paused
    ? []
    : [...leavers].filter(([, since]) => step.reached(since + STEADY_MS)).map(([name]) => name);
  for (const name of lost) {
    const entry = cursor.ledger.get(name);
    if (entry?.sequence) step.assign(name, entry, null, { group: undefined, startedAt: undefined, state: 'waiting' });
    else step.put(name, undefined);
  }
  if (known && gained.length + lost.length > 0) {
    step.record({ type: 'membership', message: `The placements ${describe(gained, lost)}.` });
  }
  // An approval is for one change. The same clusters coming or going another day is another.
  if (leavers.size === lost.length) cursor.approvals = cursor.approvals.filter((id) => !id.startsWith('fleet-'));
  return undefined;
}
