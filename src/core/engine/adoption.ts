import { plural, someNames } from '../base/prose.ts';
import type { Run } from '../model/cursor.ts';
import type { FleetView, LiveReplicaSet } from '../model/observation.ts';
import type { Hold } from '../view/types.ts';
import { noteAdopted, revisionName } from './history.ts';
import type { Selected } from './placements.ts';
import type { Draft } from './step.ts';

function fleetDifference({ clusters }: LiveReplicaSet, { places }: Selected): string | undefined {
  const held = new Set(clusters);
  const unselected = clusters.filter((cluster) => !places.has(cluster));
  if (unselected.length > 0) return `it is on clusters that this rollout does not select (${someNames(unselected)})`;
  const missing = [...places.keys()].filter((cluster) => !held.has(cluster));
  return missing.length > 0 ? `it has not reached ${someNames(missing)}` : undefined;
}

/**
 * Two owners with different content would overwrite each other for ever, so a first run waits while a live
 * ManifestWorkReplicaSet has the rollout's name. Once that is adopted its content is stable, which every cluster gets.
 */
export function adoptionHold(step: Draft, run: Run, selected: Selected): Hold | undefined {
  const { cursor } = step;
  const { rival } = step.input;
  if (rival?.unreadable) return { kind: 'hub', reason: rival.unreadable };
  if (!rival || rival.clusters.length === 0 || cursor.adoption || run.revision === null) return undefined;
  const live = `The ManifestWorkReplicaSet ${cursor.rollout} is live on the hub`;
  if (rival.revision !== run.revision || !(rival.asFound || rival.difference))
    return { kind: 'adoption', reason: `${live}, and is being compared with Git.` };
  const difference = rival.difference ?? fleetDifference(rival, selected);
  if (difference || !rival.asFound)
    return { kind: 'adoption', reason: `${live}, and cannot be adopted: ${difference}. Make the two the same.` };

  const id = 'adoption';
  if (!run.approvals.includes(id)) {
    const reason = `${live}, with the same content on ${plural(rival.clusters.length, 'cluster')}. "rollwave adopt" takes it over.`;
    step.raiseGate(run, { id, kind: 'adoption', reason });
    return { kind: 'approval', reason };
  }
  // Git's own revision has the safe defaults. It follows as a run of its own once the old set is gone.
  cursor.adopted = { inGit: run.revision, asFound: rival.asFound };
  noteAdopted(cursor, run, rival.asFound);
  run.revision = rival.asFound;
  cursor.stable = run.revision;
  if (cursor.requested) cursor.requested = { ...cursor.requested, revision: run.revision, rebuiltFrom: undefined };
  cursor.adoption = 'writing';
  step.announce(
    run,
    'adoption',
    `Adopted the ManifestWorkReplicaSet; ${revisionName(cursor, run.revision)} is stable.`,
  );
  return undefined;
}

/** Says when the old set can go, and lets changes through once it has. */
export function followAdoption(step: Draft, fleet: FleetView): void {
  const { cursor } = step;
  const { rival } = step.input;
  if (!cursor.adoption || !rival || rival.unreadable) return;
  if (rival.clusters.length === 0) {
    cursor.adoption = undefined;
    step.record({ type: 'adoption', message: 'The old ManifestWorkReplicaSet is gone, so changes roll out again.' });
    step.again();
    return;
  }
  if (rival.difference) {
    const message = `The old ManifestWorkReplicaSet has changed since it was adopted: ${rival.difference}. Undo that before deleting it.`;
    cursor.notes = [...(cursor.notes ?? []), message];
    if (cursor.adoption === 'answered') step.record({ type: 'adoption', message });
    cursor.adoption = 'writing';
    return;
  }
  // An agent keeps a resource when one of its works is deleted only if it has applied another that owns it.
  const answered = rival.clusters.every((cluster) => {
    const delivery = fleet.deliveries.get(cluster);
    return delivery?.revision === cursor.stable && delivery?.health.state === 'healthy' && !delivery.edited;
  });
  if (answered && cursor.adoption !== 'answered') {
    step.record({
      type: 'adoption',
      message: 'Every cluster has answered. The old ManifestWorkReplicaSet is safe to delete.',
    });
  }
  cursor.adoption = answered ? 'answered' : 'writing';
}
