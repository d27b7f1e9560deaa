import { hasLeft, isFailure, type Member, revisionOf } from '../../model/cluster-entry.ts';
import { type Cursor, isWithdrawing, knowsItsClusters } from '../../model/cursor.ts';
import type { Desired } from '../../model/desired.ts';
import type { Hold } from '../../model/hold.ts';
import { isOpen } from '../../model/run.ts';
import { type RolloutKey, sharePlacement } from '../../model/spec.ts';
import {
  isApplied,
  mayOutlast,
  type Neighbour,
  type Neighbourhood,
  type Relations,
} from '../../ownership/neighbours.ts';
import { deletedBetween, describeObjects } from '../../ownership/objects.ts';
import type { Draft } from '../draft.ts';
import { STEADY_MS } from '../observe/placements.ts';
import { type ClusterRule, targetsOf } from './cluster-rule.ts';
import { unreadHold } from './conflicts.ts';

/*
 * The agent deletes an object when the last work that owns it lets go. So a cluster gets no write that drops an object
 * which other rollouts want there, until one of them owns it on the cluster and can no longer be rolled back past it.
 */

interface Receiver {
  rollout: RolloutKey;
  desired: Desired;
  cursor: Cursor | null | undefined;
  selected: Neighbour['selected'];
  /** Git suggests that the two rollouts meet, so any doubt about the other's clusters counts as a yes. */
  related: boolean;
  /** Its own run waits for this rollout to take other objects over. */
  waitsForThis: boolean;
}

function receiversOf({ cursor: own }: Draft, others: Neighbourhood & Relations): Receiver[] {
  const receivers = [...others.receivers].flatMap((rollout) => {
    const desired = others.rollouts[rollout];
    if (!desired) return [];
    const { cursor, selected } = others.neighbours.get(rollout) ?? {};
    const related =
      !!desired.received?.some(({ from }) => from === own.rollout) || sharePlacement(own.spec, desired.spec);
    const waitsForThis = [...(cursor?.ledger.values() ?? [])].some(
      ({ hold, state }) =>
        state === 'waiting' && hold?.cause === 'handover' && hold.rollout === own.rollout && !hold.onlyCatchUp,
    );
    return { rollout, desired, cursor, selected, related, waitsForThis };
  });
  // A cluster waits for the first receiver of an object, which had better be one that can go on.
  return receivers.sort((a, b) => Number(a.waitsForThis) - Number(b.waitsForThis));
}

/** A Placement drops an offline cluster, and shows an edit late, so its decisions alone cannot say no. */
function maySelect({ desired, cursor, selected, related }: Receiver, name: string, offline: boolean): boolean {
  const entry = cursor?.ledger.get(name);
  if (selected?.has(name) || (entry && !hasLeft(entry))) return true;
  if (!related) return !selected && cursor === undefined;
  const followsGit = cursor && knowsItsClusters(cursor) && cursor.selectedAt === desired.selectionChange?.commit;
  return offline || !selected || !followsGit;
}

function awaitReceiver(
  receiver: Receiver,
  keys: readonly string[],
  name: string,
  offline: boolean,
  objects: Neighbourhood['objects'],
): Hold | undefined {
  const { rollout, cursor } = receiver;
  if (cursor === undefined) return unreadHold(rollout);
  const owns = (revision: string | null | undefined): boolean => {
    const held = objects.get(revision ?? '');
    return keys.every((key) => held?.[key] && !held[key].orphaned);
  };
  const hold = (reason: string, stuck?: true): Hold => ({ cause: 'handover', rollout, reason, stuck });
  const what = describeObjects(keys);
  if (keys.some((key) => receiver.desired.objects?.[key]?.orphaned))
    return hold(
      `${what} would be deleted, because ${rollout} orphans it and so does not own it. Give the two the same deleteOption.`,
      true,
    );
  const { run, stable } = cursor ?? {};
  if (!owns(stable) || (run && isOpen(run) && !owns(run.revision)))
    return receiver.waitsForThis
      ? hold(
          `${rollout} takes over ${what}, but waits for this rollout in turn. Put that back here until the other move is done.`,
          true,
        )
      : hold(`Waiting until ${rollout}, which takes over ${what}, is stable.`);
  const entry = cursor?.ledger.get(name);
  if (entry && isApplied(entry) && owns(revisionOf(entry))) return undefined;
  const failed = entry && (isFailure(entry) || !!entry.skippedBy || entry.state === 'pinned');
  if (!offline && !failed) return hold(`Waiting until ${rollout} has taken over ${what} on it.`);
  const trouble = entry?.state === 'pinned' ? 'it is pinned there' : 'it has failed or was skipped there';
  return hold(`${rollout} cannot take over ${what}, because ${offline ? 'the cluster is offline' : trouble}.`, true);
}

function keeps(receiver: Receiver, key: string, name: string, objects: Neighbourhood['objects']): boolean {
  return !!receiver.selected?.has(name) && !awaitReceiver(receiver, [key], name, false, objects);
}

/** A cluster that has just come back is not in the other rollout's decisions yet, so that takes a second look. */
function secondLook(draft: Draft, [, { hold }]: Member, rollout: RolloutKey): Hold | undefined {
  if (hold?.cause !== 'handover' || hold.rollout !== rollout) return undefined;
  const { until = draft.now + STEADY_MS } = hold;
  const reason = `Waiting to see whether ${rollout} selects it.`;
  return draft.isDueElseWakeAt(until) ? undefined : { cause: 'handover', rollout, reason, until };
}

/** A later merge has moved the objects back, and its run may be queued or wait at a weakened gate. */
function movedBackHold({ cursor, input }: Draft, deleted: readonly string[]): Hold | undefined {
  const keys = (input.desired?.received ?? []).flatMap(({ objects }) => objects).filter((key) => deleted.includes(key));
  const reason = `It keeps ${describeObjects(keys)}, which Git has given back to this rollout, until that merge runs.`;
  return keys.length > 0 ? { cause: 'handover', rollout: cursor.rollout, reason } : undefined;
}

export const handoverRule: ClusterRule = (draft, view, others) => {
  const { cursor, input } = draft;
  if (!others || (others.receivers.size === 0 && !input.desired?.received)) return undefined;
  const receivers = receiversOf(draft, others);
  const { objects } = others;

  // Thousands of clusters go from and to the same few revisions.
  const known = new Map<string, { own: Hold | undefined; wanted: [Receiver, string[]][] }>();
  const holdOn = (member: Member, target: string | null): Hold | undefined => {
    const [name, entry] = member;
    const { assignment } = entry;
    // Until all of a revision is written, the cluster may still have objects of stable.
    const partial = assignment?.revision && (!assignment.confirmed || assignment.steps);
    const held = [revisionOf(entry), ...(partial ? [cursor.stable] : [])];
    const step = `${held} ${target}`;
    let drops = known.get(step);
    if (!drops) {
      const deleted = [
        ...new Set(held.flatMap((from) => deletedBetween(objects.get(from ?? ''), objects.get(target ?? '')))),
      ];
      const wanted = receivers.map((each): [Receiver, string[]] => [
        each,
        deleted.filter((key) => each.desired.objects?.[key]),
      ]);
      drops = { own: movedBackHold(draft, deleted), wanted: wanted.filter(([, keys]) => keys.length > 0) };
      known.set(step, drops);
    }
    const leaves = hasLeft(entry) && !isWithdrawing(cursor);
    const offline = view.clusters.get(name)?.offline === true;
    let hold = leaves ? undefined : drops.own;
    const wanted = drops.wanted.filter(([receiver]) => !leaves || mayOutlast(receiver.desired, cursor));
    // One owner keeps an object alive. To wait for all could be to wait for one that is waiting for this rollout.
    const isKept = (key: string): boolean =>
      wanted.some(([receiver, keys]) => keys.includes(key) && keeps(receiver, key, name, objects));
    for (const [receiver, all] of wanted) {
      const keys = wanted.length > 1 ? all.filter((key) => !isKept(key)) : all;
      if (keys.length === 0) continue;
      hold ??= maySelect(receiver, name, offline)
        ? awaitReceiver(receiver, keys, name, offline, objects)
        : secondLook(draft, member, receiver.rollout);
    }
    return hold;
  };
  return (member) => {
    const [first, second] = targetsOf(cursor, member[1]).map((target) => holdOn(member, target));
    return first ?? (second && { ...second, stuck: undefined, onlyCatchUp: true });
  };
};
