import type { ClusterEntry, Member } from '../../model/cluster-entry.ts';
import { lacksTimeZone } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import {
  type Group,
  isKeptOutByPin,
  membersOf,
  placementOfGroup,
  type Run,
  type RunPlacement,
} from '../../model/run.ts';
import { groupsOf, wavesOf } from '../../waves/run-waves.ts';
import { resolveAmount } from '../../waves/strategy.ts';
import { isIgnored } from './ignored.ts';

interface Tally {
  counted: number;
  online: number;
  /** One of the clusters that are counted as offline only lacks a time zone. */
  zoneless?: Member;
}

/** Such a cluster is deferred whatever the strategy says of offline clusters. */
const isDropped = (entry: ClusterEntry): boolean => entry.presence.is === 'offline' || lacksTimeZone(entry);

export const isAway = (view: FleetView, name: string, entry: ClusterEntry): boolean =>
  lacksTimeZone(entry) || !!view.clusters.get(name)?.offline;

/**
 * Holds each wave that has too few clusters online to go on without the others, by the position of its groups. That is
 * asked under `Defer`, and wherever offline clusters have dropped out of the decisions.
 */
export function minOnlineHolds({ ledger }: Cursor, run: Run, view: FleetView): Map<number, Hold> {
  const holds = new Map<number, Hold>();
  const anyDropped = [...ledger.values()].some(isDropped);
  if (!anyDropped && !run.placements.some(({ offline }) => offline === 'Defer')) return holds;
  const members = membersOf(run, ledger);
  const tally = (placement: RunPlacement, positions: readonly number[]): Tally => {
    const all = positions.flatMap((position) => members[position] ?? []);
    const counted = all.filter(
      ([name, entry]) =>
        !entry.skippedBy && !entry.sameSpec && !isKeptOutByPin(run, entry) && !isIgnored(placement, view, name),
    );
    const online = counted.filter(([name, entry]) => !isAway(view, name, entry)).length;
    return { counted: counted.length, online, zoneless: counted.find(([, entry]) => lacksTimeZone(entry)) };
  };
  // OCM fills its numbered groups with the clusters that are left, so those that dropped out count among all of them.
  const pools = new Map<string, Tally>();
  const tallyAlike = (placement: RunPlacement, groups: readonly Group[]): Tally => {
    const names = new Set(groups.map(({ name }) => name));
    const key = JSON.stringify([placement.name, ...names]);
    const isAlike = (group: Group): boolean =>
      group.placement === placement.name && !group.catchUp && names.has(group.name);
    const pool =
      pools.get(key) ??
      tally(
        placement,
        run.groups.flatMap((group, position) => (isAlike(group) ? position : [])),
      );
    pools.set(key, pool);
    return pool;
  };

  for (const wave of wavesOf(run)) {
    const groups = groupsOf(run, wave);
    const [first] = groups;
    const placement = placementOfGroup(run, first);
    if (!placement || first?.catchUp || first?.outcome === 'passed') continue;
    const dropped = wave.groups.some((position) => members[position]?.some(([, entry]) => isDropped(entry)));
    if (!dropped && placement.offline !== 'Defer') continue;
    const { counted, online, zoneless } = dropped ? tallyAlike(placement, groups) : tally(placement, wave.groups);
    const needed = Math.min(counted, Math.max(1, resolveAmount(placement.minOnline, counted)));
    if (online >= needed) continue;
    const are = zoneless ? 'are online and have a time zone' : 'are online';
    const example = zoneless ? ` ${zoneless[0]}: ${zoneless[1].hold?.reason}` : '';
    const reason = `Only ${online} of the wave's ${counted} clusters ${are}, and minOnline asks for ${needed}.${example}`;
    for (const position of wave.groups) holds.set(position, { cause: 'offline', reason });
  }
  return holds;
}
