import { groupBy } from '../../base/group-by.ts';
import { formatTime, plural, someNames } from '../../base/prose.ts';
import type { Member } from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { Group, Run } from '../../model/run.ts';
import { placementOfGroup } from '../../model/run.ts';
import { isMandatoryIn, runRules } from '../../waves/run-waves.ts';
import { resolveAmount } from '../../waves/strategy.ts';
import type { Opening } from '../../waves/windows.ts';

/** How fast a wave's clusters get through once they may start, if each is healthy at once. */
export interface WavePace {
  soakMs: number;
  /** This is zero where nothing limits how many are in flight. */
  atOnce: number;
}

export function paceOf(run: Run, group: Group, members: readonly Member[]): WavePace | undefined {
  const placement = placementOfGroup(run, group);
  if (!placement) return undefined;
  const { type, maxConcurrency = 0, soakMs } = runRules(run, placement);
  let changing = 0;
  for (const member of members) if (!member[1].sameSpec && member[1].state !== 'pinned') changing += 1;
  return {
    soakMs,
    atOnce: type === 'Progressive' && !isMandatoryIn(run, group) ? resolveAmount(maxConcurrency, changing) : 0,
  };
}

/** The batches that have not started when a window closes wait for its next opening. */
function endOf({ at, recurs }: Opening, clusters: number, { soakMs, atOnce }: WavePace): number {
  const batches = Math.ceil(clusters / (atOnce || clusters));
  const perOpening = recurs && soakMs > 0 ? Math.ceil(recurs.lastsMs / soakMs) : batches;
  const later = Math.floor((batches - 1) / perOpening);
  return at + later * (recurs?.everyMs ?? 0) + (batches - later * perOpening) * soakMs;
}

interface Closed {
  hold: Hold;
  opening: Opening;
  names: string[];
}

/** Sums up the clusters that wait for their own time, which may be in dozens of zones: who is next, and the rest. */
export function nextOpening(closed: readonly Closed[], pace?: WavePace): Hold[] {
  const sorted = closed.toSorted((a, b) => a.opening.at - b.opening.at || (a.hold.reason < b.hold.reason ? -1 : 1));
  // Zones that share an offset open together.
  const [next, ...later] = groupBy(sorted, ({ opening }) => opening.at).values();
  if (!next) return [];
  const count = (sets: readonly Closed[]): number => sets.reduce((total, { names }) => total + names.length, 0);
  const more = count(later.flat());
  const end = pace && Math.max(...[next, ...later].map((alike) => endOf(alike[0].opening, count(alike), pace)));
  const outlook = [
    ...(more > 0 ? [`Later windows hold ${plural(more, 'more cluster')}.`] : []),
    ...(end ? [`The wave should end around ${formatTime(end)}.`] : []),
  ];
  const [{ hold }] = next;
  const first = { ...hold, reason: `${hold.reason} That holds ${someNames(next.flatMap(({ names }) => names))}.` };
  return outlook.length > 0 ? [first, { cause: 'window', reason: outlook.join(' ') }] : [first];
}
