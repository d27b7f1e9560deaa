import { plural } from '../../base/prose.ts';
import type { ClusterEntry } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { Group, Run } from '../../model/run.ts';
import { groupOfCluster, isKeptOutByPin, placementOfGroup } from '../../model/run.ts';
import type { PlacementRef } from '../../model/spec.ts';
import { wavesOf } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import type { FleetObserved, GroupState } from '../stages.ts';
import type { RunEvent } from './transitions.ts';

export interface Outcome {
  events?: RunEvent[];
  hold?: Hold;
}

/** A group goes on without all its offline clusters, only those that have dropped out of the decisions, or none. */
export type Deferrable = 'offline' | 'dropped' | 'none';

/** A rollout, a rollback and a withdrawal differ in these ways, and in the holds that `admit/hold-rules.ts` gives them. */
export interface KindRules {
  /**
   * The run has to show that its revision works. Only such a run asks at its groups' gates, refuses to pass a group in
   * which no cluster counts, and insists on `minOnline`.
   */
  provesRevision: boolean;
  begin(draft: Draft, run: Run, fleet: FleetObserved): Outcome;
  placementOf(cursor: Cursor, run: Run, entry: ClusterEntry): PlacementRef | undefined;
  /** The run goes on without a deferred cluster. */
  isDeferred(entry: ClusterEntry, offline: boolean, mayDefer: Deferrable): boolean;
  /** These must agree before a healthy cluster passes. */
  validators: { plugin: boolean; metricGates: boolean; passesWithoutAnswer: boolean };
  /** Ends a run whose placements are all through, if it can. `groups` are those of each placement. */
  finish(draft: Draft, run: Run, holds: readonly Hold[], groups: readonly GroupState[][]): Outcome;
}

/** Finds the position of a cluster's group among those that `accept` allows. OCM renumbers groups, so a name wins. */
export function matchingGroup(
  run: Run,
  { place }: ClusterEntry,
  accept = (_: Group): boolean => true,
): number | undefined {
  const same = (group: Group): boolean =>
    !group.catchUp && group.placement === place.placement && group.name === place.name && accept(group);
  const exact = run.groups.findIndex((group) => group.index === place.index && same(group));
  const position = exact < 0 && place.name !== '' ? run.groups.findIndex(same) : exact;
  return position < 0 ? undefined : position;
}

/** OCM has renumbered its unnamed groups without the clusters that are offline, which must still count in some wave. */
function groupForDropped(run: Run, { place, presence }: ClusterEntry): number | undefined {
  const { placement, name } = place;
  if (presence.is !== 'offline' || name !== '' || !placementOfGroup(run, place)) return undefined;
  const last = run.groups.findLastIndex((group) => group.placement === placement && group.name === '');
  if (last >= 0) return last;
  const index = Math.max(-1, ...run.groups.flatMap((group) => (group.placement === placement ? group.index : []))) + 1;
  return run.groups.push({ placement, index, name, size: 1, holds: [] }) - 1;
}

/** Puts each cluster that takes part into its group of the run, and returns the event that begins the run. */
export function fixWaves(draft: Draft, run: Run, takesPart: (entry: ClusterEntry) => boolean, lead: string): RunEvent {
  let [clusters, passedOver] = [0, 0];
  for (const [name, entry] of draft.cursor.ledger) {
    const group = takesPart(entry) ? (matchingGroup(run, entry) ?? groupForDropped(run, entry)) : undefined;
    if (group === undefined) continue;
    draft.update(name, entry, { inRun: { group } });
    if (entry.sameSpec || isKeptOutByPin(run, entry)) passedOver += 1;
    else clusters += 1;
  }
  const rest =
    passedOver > 0 ? `, and leaving ${passedOver} as they are` : ` in ${plural(wavesOf(run).length, 'wave')}`;
  const announcement = `${lead} ${plural(clusters, 'cluster')}${rest}.`;
  return { type: 'begin', announcement };
}

export const placementInRun: KindRules['placementOf'] = (_cursor, run, entry) =>
  placementOfGroup(run, groupOfCluster(run, entry));
