import { someNames } from '../../base/prose.ts';
import { isFailure, isOnRevision, isSelected, isStarted, type Member } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { FleetView } from '../../model/observation.ts';
import { type Group, groupOfCluster, placementOfGroup, type Run } from '../../model/run.ts';
import { isApproved, isBehindGate } from '../../waves/gates.ts';
import { planByRules } from '../../waves/plan-wave.ts';
import { runRules } from '../../waves/run-waves.ts';
import { isMandatory, resolveAmount } from '../../waves/strategy.ts';
import type { Holds } from '../admit/holds.ts';
import type { Draft } from '../draft.ts';
import { matchingGroup } from '../runs/kind-rules.ts';
import type { NextClusters } from '../stages.ts';
import { plannerStatus } from './groups.ts';

/** Returns the position of a placement's catch-up group, and adds the group if the run has none yet. */
function ensureCatchUpGroup({ spec }: Cursor, run: Run, placement: string): number | undefined {
  if (!run.placements.some(({ name }) => name === placement)) {
    const added = spec.placements.find(({ name }) => name === placement);
    if (!added) return undefined;
    run.placements = [...run.placements, added];
  }
  const position = run.groups.findIndex((group) => group.catchUp && group.placement === placement);
  if (position >= 0) return position;
  return run.groups.push({ placement, index: 0, name: '', size: 0, catchUp: true, holds: [] }) - 1;
}

/** Finds a wave for each new cluster, and for each cluster that was offline while its own wave passed. */
export function placeLateClusters(draft: Draft, run: Run, view: FleetView): void {
  const running = run.phase === 'running';
  if (!running && run.phase !== 'completed') return;
  const isStillToCome = (group: Group): boolean => running && !group.outcome && group.startedAt === undefined;
  for (const [name, entry] of draft.cursor.ledger) {
    if (!isSelected(entry)) continue;
    const returned = running && entry.state === 'deferred' && !view.clusters.get(name)?.offline;
    if (entry.inRun && !(returned && groupOfCluster(run, entry)?.outcome === 'passed')) continue;
    const own = entry.inRun ? undefined : matchingGroup(run, entry, isStillToCome);
    const group = own ?? ensureCatchUpGroup(draft.cursor, run, entry.place.placement);
    draft.update(name, entry, { inRun: group === undefined ? undefined : { group }, state: 'waiting' });
  }
}

/** A late cluster must not get past a gate that its own group has not been let through in this run. */
function unapproved({ spec, stable }: Cursor, run: Run, late: Group, members: readonly Member[]): string[] {
  if (run.revision === stable || isApproved(run, late)) return [];
  const through = run.groups.filter(
    (group) => !group.catchUp && isBehindGate(spec, group) && (isApproved(run, group) || group.startedAt !== undefined),
  );
  return members
    .filter(([, entry]) => !isStarted(entry) && !entry.skippedBy && !isOnRevision(entry, run.revision))
    .filter(([, { place }]) => isBehindGate(spec, place))
    .filter(
      ([, { place }]) => !through.some(({ placement, name }) => placement === place.placement && name === place.name),
    )
    .map(([name]) => name);
}

/**
 * Chooses the next clusters of the catch-up wave, or returns nothing once it is through. That wave never breaches, and
 * does not wait for a cluster that has a hold of its own. Such a cluster gets the revision later, as stable.
 */
export function nextLateClusters(
  draft: Draft,
  run: Run,
  all: readonly Member[][],
  holds: Holds,
): NextClusters | undefined {
  for (const [position, group] of run.groups.entries()) {
    const placement = group.catchUp && placementOfGroup(run, group);
    // The late clusters of a paced placement get a run of their own.
    if (!placement || placement.pace) continue;
    const members = all[position] ?? [];
    const gated = unapproved(draft.cursor, run, group, members);
    if (gated.length > 0) {
      holds.askAtGate(run, group, `Late clusters of a gated group wait for approval: ${someNames(gated)}.`);
      return { start: [] };
    }
    const own = runRules(run, placement);
    const others = run.groups.filter((each) => each.placement === placement.name && !isMandatory(own, each));
    const size = others.reduce((total, each) => total + each.size, 0);
    const limit =
      own.type === 'Progressive' && own.maxConcurrency ? resolveAmount(own.maxConcurrency, size) : undefined;
    const due = members.filter((member) => member[1].state !== 'waiting' || !holds.ownHoldOf(member));
    const { start, passed } = planByRules(
      { ...own, type: 'Progressive', mandatory: [], maxFailures: '100%', maxConcurrency: limit },
      {
        groups: [{ index: 0, name: '', clusters: due.map(([name]) => name) }],
        statuses: due.map((member) => plannerStatus(member, isFailure(member[1]))),
        now: draft.now,
      },
    );
    if (passed.length === 0) return { start };
  }
  return undefined;
}
