import { type Member, revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import type { RolloutKey, Window } from '../../model/spec.ts';
import { relationsOf } from '../../ownership/neighbours.ts';
import { isBehindGate, widerApproval } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import type { ClusterGates } from './cluster-gates.ts';
import { unreadHold } from './conflicts.ts';
import { WindowHolds } from './window-holds.ts';

function windowsOf({ spec: { windows, notBefore } }: Cursor, freeze: readonly Window[]): Window[] {
  const early: Window[] =
    notBefore === undefined ? [] : [{ kind: 'Deny', timeZone: 'UTC', to: notBefore, reason: 'notBefore' }];
  // The freeze may know the cluster only by the name that the giver's Placement has for its group.
  return [...freeze, ...windows, ...early];
}

/**
 * A rollout that receives another's objects obeys that one's pause, gates and windows too, on each cluster until it has
 * brought the objects there. Otherwise a rename would get a release past all three.
 */
export function inheritedHolds(
  draft: Draft,
  view: FleetView,
  gates: ClusterGates,
  expedited: boolean,
): ((member: Member) => Hold | undefined)[] {
  const { cursor, input } = draft;
  const { neighbourhood } = input;
  if (!neighbourhood || !input.desired?.received) return [];
  const rule = (rollout: RolloutKey, keys: string[]): ((member: Member) => Hold | undefined) => {
    const giver = neighbourhood.neighbours.get(rollout)?.cursor;
    if (!giver) return () => (giver === null ? undefined : unreadHold(rollout));
    const windows = new WindowHolds(draft, expedited ? [] : windowsOf(giver, input.freeze));
    const ownGateWillDo = !widerApproval(giver.spec, cursor.spec);
    const inherited = (hold: Hold | undefined): Hold | undefined =>
      hold && { ...hold, reason: `${rollout} hands objects over, so this waits as that would. ${hold.reason}` };
    const pause = inherited(giver.paused && { cause: 'pause', reason: `Paused by ${giver.paused.by}.` });
    return ([name, entry]) => {
      const theirs = giver.ledger.get(name);
      const held = neighbourhood.objects.get(revisionOf(entry) ?? '');
      if (!theirs || revisionOf(theirs) === null || keys.every((key) => held?.[key])) return undefined;
      const gate =
        ownGateWillDo && isBehindGate(cursor.spec, entry.place) ? undefined : gates.holdOn(giver, theirs.place);
      return pause ?? gate ?? inherited(windows.onAll() ?? windows.onCluster(theirs, view.clusters.get(name)?.labels));
    };
  };
  return [...relationsOf(cursor, neighbourhood).givers].map(([rollout, keys]) => rule(rollout, keys));
}
