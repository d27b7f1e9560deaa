import { plural, someNames } from '../../base/prose.ts';
import type { FleetView, LiveReplicaSet } from '../../model/observation.ts';
import type { Run } from '../../model/run.ts';
import { approvalHold } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import type { Outcome } from '../runs/kind-rules.ts';
import type { Selected } from '../stages.ts';

export const ADOPTION_GATE = 'adoption';

function fleetDifference({ clusters }: LiveReplicaSet, { places }: Selected): string | undefined {
  const held = new Set(clusters);
  const unselected = clusters.filter((cluster) => !places.has(cluster));
  if (unselected.length > 0) return `it is on clusters that this rollout does not select (${someNames(unselected)})`;
  const missing = [...places.keys()].filter((cluster) => !held.has(cluster));
  return missing.length > 0 ? `it has not reached ${someNames(missing)}` : undefined;
}

/**
 * A first run waits while a live ManifestWorkReplicaSet has the rollout's name, because two owners with different
 * content would overwrite each other for ever. Once the two agree and someone approves, the run adopts the set.
 */
export function adoptOrHold({ cursor, input }: Draft, run: Run, selected: Selected): Outcome {
  const set = input.liveReplicaSet;
  if (set?.unreadable) return { hold: { cause: 'hub', reason: set.unreadable } };
  if (!set || set.clusters.length === 0 || cursor.adoption || run.revision === null) return {};
  const live = `The ManifestWorkReplicaSet ${cursor.rollout} is live on the hub`;
  if (set.revision !== run.revision || !(set.asFound || set.difference))
    return { hold: { cause: 'adoption', reason: `${live}, and is being compared with Git.` } };
  const difference = set.difference ?? fleetDifference(set, selected);
  if (difference || !set.asFound)
    return {
      hold: { cause: 'adoption', reason: `${live}, and cannot be adopted: ${difference}. Make the two the same.` },
    };
  if (run.approvals.includes(ADOPTION_GATE))
    return { events: [{ type: 'adopt', inGit: run.revision, asFound: set.asFound }] };
  const reason = `${live}, with the same content on ${plural(set.clusters.length, 'cluster')}. "rollwave adopt" takes it over.`;
  return { hold: approvalHold(cursor, run, { id: ADOPTION_GATE, kind: 'adoption', reason }) };
}

/** Says when the old set can be deleted, and lets changes through once it is gone. Returns notes for people. */
export function followAdoption(draft: Draft, view: FleetView): string[] {
  const { cursor } = draft;
  const set = draft.input.liveReplicaSet;
  const record = (message: string): void => draft.record({ type: 'adoption', message });
  if (!cursor.adoption || !set || set.unreadable) return [];
  if (set.clusters.length === 0) {
    cursor.adoption = undefined;
    record('The old ManifestWorkReplicaSet is gone, so changes roll out again.');
    draft.decideAgain();
    return [];
  }
  if (set.difference) {
    const note = `The old ManifestWorkReplicaSet has changed since it was adopted: ${set.difference}. Undo that before deleting it.`;
    if (cursor.adoption === 'answered') record(note);
    cursor.adoption = 'writing';
    return [note];
  }
  // When a work is deleted, an agent keeps its objects only if it has applied another work that owns them.
  const answered = set.clusters.every((cluster) => {
    const delivery = view.deliveries.get(cluster);
    return delivery?.revision === cursor.stable && delivery?.health.state === 'healthy' && !delivery.edited;
  });
  if (answered && cursor.adoption !== 'answered')
    record('Every cluster has answered. The old ManifestWorkReplicaSet is safe to delete.');
  cursor.adoption = answered ? 'answered' : 'writing';
  return [];
}
