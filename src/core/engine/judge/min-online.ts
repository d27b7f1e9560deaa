import type { Member } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { membersOf, placementOfGroup, type Run } from '../../model/run.ts';
import { groupsOf, wavesOf } from '../../waves/run-waves.ts';
import { resolveAmount } from '../../waves/strategy.ts';
import { isIgnored } from './ignored.ts';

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
  for (const wave of wavesOf(run)) {
    const groups = groupsOf(run, wave);
    const [first] = groups;
    const placement = placementOfGroup(run, first);
    if (!placement || first?.catchUp || first?.outcome === 'passed') continue;
    const own = wave.groups.flatMap((position) => members[position] ?? []);
    const dropped = own.some(isDropped);
    if (!dropped && placement.offline !== 'Defer') continue;
    // OCM fills its numbered groups with the clusters that are left, so those that dropped out count among all of them.
    const alike = (): Member[] =>
      run.groups.flatMap(({ placement: owner, name, catchUp }, position) =>
        owner === placement.name && !catchUp && groups.some((group) => group.name === name)
          ? (members[position] ?? [])
          : [],
      );
    const counted = (dropped ? alike() : own).filter(
      ([name, entry]) => !entry.skippedBy && !isIgnored(placement, view, name),
    );
    const online = counted.filter(([name]) => !view.clusters.get(name)?.offline).length;
    const needed = Math.min(counted.length, Math.max(1, resolveAmount(placement.minOnline, counted.length)));
    if (online >= needed) continue;
    const reason = `Only ${online} of the wave's ${counted.length} clusters are online, and minOnline asks for ${needed}.`;
    for (const position of wave.groups) holds.set(position, { cause: 'offline', reason });
  }
  return holds;
}
