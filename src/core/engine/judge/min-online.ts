import type { Member } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { type Group, membersOf, placementOfGroup, type Run, type RunPlacement } from '../../model/run.ts';
import { groupsOf, wavesOf } from '../../waves/run-waves.ts';
import { resolveAmount } from '../../waves/strategy.ts';
import { isIgnored } from './ignored.ts';

interface Tally {
  counted: number;
  online: number;
}

const isDropped = ([, { presence }]: Member): boolean => presence.is === 'offline';

/**
 * Holds each wave that has too few clusters online to go on without the others, by the position of its groups. That is
 * asked under `Defer`, and wherever offline clusters have dropped out of the decisions.
 */
export function minOnlineHolds({ ledger }: Cursor, run: Run, view: FleetView): Map<number, Hold> {
  const holds = new Map<number, Hold>();
  const anyDropped = [...ledger.values()].some(({ presence }) => presence.is === 'offline');
  if (!anyDropped && !run.placements.some(({ offline }) => offline === 'Defer')) return holds;
  const members = membersOf(run, ledger);
  const tally = (placement: RunPlacement, positions: readonly number[]): Tally => {
    const counted = positions
      .flatMap((position) => members[position] ?? [])
      .filter(([name, entry]) => !entry.skippedBy && !isIgnored(placement, view, name));
    return { counted: counted.length, online: counted.filter(([name]) => !view.clusters.get(name)?.offline).length };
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
    const dropped = wave.groups.some((position) => members[position]?.some(isDropped));
    if (!dropped && placement.offline !== 'Defer') continue;
    const { counted, online } = dropped ? tallyAlike(placement, groups) : tally(placement, wave.groups);
    const needed = Math.min(counted, Math.max(1, resolveAmount(placement.minOnline, counted)));
    if (online >= needed) continue;
    const reason = `Only ${online} of the wave's ${counted} clusters are online, and minOnline asks for ${needed}.`;
    for (const position of wave.groups) holds.set(position, { cause: 'offline', reason });
  }
  return holds;
}
