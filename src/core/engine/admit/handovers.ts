import { hasLeft, hasPassed, isFailure, type Member, revisionOf } from '../../model/cluster-entry.ts';
import { type Cursor, knowsItsClusters } from '../../model/cursor.ts';
import type { Desired, OwnedObjects } from '../../model/desired.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { isOpen } from '../../model/run.ts';
import { placementKeys, type RolloutKey } from '../../model/spec.ts';
import { type Neighbourhood, relationsOf } from '../../ownership/neighbours.ts';
import { deletedBetween, describeObjects } from '../../ownership/objects.ts';
import type { Draft } from '../draft.ts';
import { STEADY_MS } from '../observe/placements.ts';
import { type ClusterRule, targetsOf } from './cluster-rule.ts';
import { unreadHold } from './conflicts.ts';

/*
 * The agent deletes an object when the last work that owns it lets go. So a cluster gets no write that drops an object
 * which another rollout wants there, until that rollout owns it on the cluster and can no longer be rolled back past it.
 */

interface Taker {
  rollout: RolloutKey;
  desired: Desired;
  cursor: Cursor | null | undefined;
  selected: ReadonlySet<string> | undefined;
  /** Git suggests that the two rollouts meet, so any doubt about the other's clusters counts as a yes. */
  related: boolean;
}

function takersOf({ cursor: own }: Draft, neighbourhood: Neighbourhood): Taker[] {
  const placements = placementKeys(own.spec);
  return [...relationsOf(own, neighbourhood).takers].flatMap((rollout) => {
    const desired = neighbourhood.rollouts[rollout];
    if (!desired) return [];
    const { cursor, selected } = neighbourhood.neighbours.get(rollout) ?? {};
    const related =
      !!desired.received?.some(({ from }) => from === own.rollout) ||
      placementKeys(desired.spec).some((key) => placements.includes(key));
    return { rollout, desired, cursor, selected, related };
  });
}

/** A Placement drops an offline cluster, and shows an edit late, so its decisions alone cannot say no. */
function maySelect({ desired, cursor, selected, related }: Taker, name: string, offline: boolean): boolean {
  const entry = cursor?.ledger.get(name);
  if (selected?.has(name) || (entry && !hasLeft(entry))) return true;
  if (!related) return !selected && cursor === undefined;
  const followsGit = cursor && knowsItsClusters(cursor) && cursor.selectedAt === desired.selectionChange?.commit;
  return offline || !selected || !followsGit;
}

function holdFor(
  taker: Taker,
  keys: readonly string[],
  name: string,
  offline: boolean,
  objects: Neighbourhood['objects'],
): Hold | undefined {
  const { rollout, cursor } = taker;
  if (cursor === undefined) return unreadHold(rollout);
  const owns = (revision: string | null | undefined): boolean => {
    const held = objects.get(revision ?? '');
    return keys.every((key) => held?.[key] && !held[key].orphaned);
  };
  const hold = (reason: string, stuck?: true): Hold => ({ cause: 'handover', rollout, reason, stuck });
  const what = describeObjects(keys);
  if (keys.some((key) => taker.desired.objects?.[key]?.orphaned))
    return hold(
      `${what} would be deleted, because ${rollout} orphans it and so does not own it. Give the two the same deleteOption.`,
      true,
    );
  const { run, stable } = cursor ?? {};
  if (!owns(stable) || (run && isOpen(run) && !owns(run.revision)))
    return hold(`Waiting until ${rollout}, which takes over ${what}, is stable.`);
  const entry = cursor?.ledger.get(name);
  const applied = entry && (hasPassed(entry) || entry.evidence?.health.state === 'healthy');
  if (applied && owns(revisionOf(entry)) && !entry.assignment?.drift) return undefined;
  const failed = entry && (isFailure(entry) || !!entry.skippedBy);
  if (!offline && !failed) return hold(`Waiting until ${rollout} has taken over ${what} on it.`);
  return hold(
    `${rollout} cannot take over ${what}, because ${offline ? 'the cluster is offline' : 'it has failed or was skipped there'}.`,
    true,
  );
}

/** A cluster that has just come back is not in the other rollout's decisions yet, so that takes a second look. */
function secondLook(draft: Draft, [, { hold }]: Member, rollout: RolloutKey): Hold | undefined {
  if (hold?.cause !== 'handover' || hold.rollout !== rollout || hold.reason === unreadHold(rollout).reason)
    return undefined;
  const { until = draft.now + STEADY_MS } = hold;
  const reason = `Waiting to see whether ${rollout} selects it.`;
  return draft.isDueElseWakeAt(until) ? undefined : { cause: 'handover', rollout, reason, until };
}

export const handoverRule: ClusterRule = (draft: Draft, view: FleetView) => {
  const { cursor, input } = draft;
  const { neighbourhood } = input;
  const takers = neighbourhood ? takersOf(draft, neighbourhood) : [];
  if (!neighbourhood || takers.length === 0) return undefined;
  const objectsOf = (revision: string | null | undefined): OwnedObjects | undefined =>
    neighbourhood.objects.get(revision ?? '');
  return (member) => {
    const [name, entry] = member;
    const { assignment } = entry;
    // Until all of a revision is written, the cluster may still have objects of stable.
    const partial = assignment?.revision && (!assignment.confirmed || assignment.steps);
    const deleted = targetsOf(cursor, entry).flatMap((target) =>
      [revisionOf(entry), ...(partial ? [cursor.stable] : [])].flatMap((held) =>
        deletedBetween(objectsOf(held), objectsOf(target)),
      ),
    );
    const offline = view.clusters.get(name)?.offline === true;
    for (const taker of deleted.length > 0 ? takers : []) {
      const keys = [...new Set(deleted)].filter((key) => taker.desired.objects?.[key]);
      if (keys.length === 0) continue;
      const hold = maySelect(taker, name, offline)
        ? holdFor(taker, keys, name, offline, neighbourhood.objects)
        : secondLook(draft, member, taker.rollout);
      if (hold) return hold;
    }
    return undefined;
  };
};
