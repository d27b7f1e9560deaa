import { isSelected, isStarted, isUnderway, type Member } from '../../model/cluster-entry.ts';
import type { FleetView } from '../../model/observation.ts';
import { type Group, groupOfCluster, placementOfGroup, type Run } from '../../model/run.ts';
import { paceLateClusters } from '../admit/late-pace.ts';
import type { Draft } from '../draft.ts';
import { matchingGroup } from '../runs/kind-rules.ts';
import type { NextClusters } from '../stages.ts';
import { ensureCatchUpGroup } from './catch-up-group.ts';
import type { WaveFacts } from './groups.ts';
import { isAway } from './min-online.ts';

/** Finds a wave for each new cluster, and for each cluster that was offline or held while its own wave passed. */
export function placeLateClusters(draft: Draft, run: Run, view: FleetView): void {
  const running = run.phase === 'running';
  if (run.kind === 'rollback' || (!running && run.phase !== 'completed')) return;
  const isStillToCome = (group: Group): boolean => running && !group.outcome && group.startedAt === undefined;
  for (const [name, entry] of draft.cursor.ledger) {
    if (run.kind === 'withdrawal' ? !entry.inRun : !isSelected(entry)) continue;
    const missed =
      run.kind === 'rollout'
        ? entry.state === 'deferred'
        : !isStarted(entry) && !entry.hold && !entry.skippedBy && !entry.pin;
    const returned = running && missed && (run.kind !== 'rollout' || !isAway(view, name, entry));
    if (entry.inRun && !(returned && groupOfCluster(run, entry)?.outcome === 'passed')) continue;
    const own = entry.inRun ? undefined : matchingGroup(run, entry, isStillToCome);
    const group = own ?? ensureCatchUpGroup(draft.cursor, run, entry.place.placement);
    draft.update(name, entry, { inRun: group === undefined ? undefined : { group }, state: 'waiting' });
  }
}

/**
 * Chooses the next clusters of the catch-up wave, or returns nothing once it is through. That wave never breaches, and
 * does not wait for a cluster that something holds. Such a cluster gets the revision later, as stable.
 */
export function nextLateClusters(
  draft: Draft,
  run: Run,
  all: readonly Member[][],
  { holds, view }: WaveFacts,
): NextClusters | undefined {
  for (const [position, group] of run.groups.entries()) {
    const placement = group.catchUp && placementOfGroup(run, group);
    // The late clusters of a paced placement get a run of their own.
    if (!placement || placement.pace) continue;
    const members = all[position] ?? [];
    const due = members.filter((member) => member[1].state === 'waiting' && !holds.ownHoldOf(member));
    const { start, stopped } = paceLateClusters(draft, view, { placement, revision: run.revision }, due);
    if (stopped) holds.showOn(group, stopped);
    if ((due.length > 0 && !stopped) || members.some(([, entry]) => isUnderway(entry)))
      return { start: start.map(([name]) => name) };
  }
  return undefined;
}
