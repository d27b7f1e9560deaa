import { groupBy } from '../../base/group-by.ts';
import { formatTime, plural, someNames } from '../../base/prose.ts';
import type { Member } from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { Group, Run } from '../../model/run.ts';
import { placementOfGroup } from '../../model/run.ts';
import { runRules } from '../../waves/run-waves.ts';
import { isMandatory, resolveAmount } from '../../waves/strategy.ts';

/** Says how long this many clusters of a wave take once they may start, if each is healthy at once. */
export type TimeToPass = (clusters: number) => number;

export function timeToPass(run: Run, group: Group, members: readonly Member[]): TimeToPass | undefined {
  const placement = placementOfGroup(run, group);
  if (!placement) return undefined;
  const rules = runRules(run, placement);
  const limited = rules.type === 'Progressive' && !isMandatory(rules, group);
  const changing = members.filter(([, { state }]) => state !== 'unchanged' && state !== 'pinned').length;
  const limit = limited ? resolveAmount(rules.maxConcurrency ?? 0, changing) : 0;
  return (clusters) => Math.ceil(clusters / (limit || clusters)) * rules.soakMs;
}

/** Sums up the clusters that wait for their own time, which may be in dozens of zones: who is next, and the rest. */
export function nextOpening(closed: readonly { hold: Hold; names: string[] }[], timeFor?: TimeToPass): Hold[] {
  const opensAt = ({ hold }: { hold: Hold }): number => hold.until ?? 0;
  const sorted = closed.toSorted((a, b) => opensAt(a) - opensAt(b) || (a.hold.reason < b.hold.reason ? -1 : 1));
  const [first] = sorted;
  if (!first) return [];
  // Zones that share an offset open together.
  const openings = [...groupBy(sorted, opensAt)].map(([at, alike]) => ({
    at,
    names: alike.flatMap(({ names }) => names),
  }));
  const [next, ...later] = openings;
  const more = later.reduce((total, { names }) => total + names.length, 0);
  const end = timeFor && Math.max(...openings.map(({ at, names }) => at + timeFor(names.length)));
  const outlook = [
    ...(more > 0 ? [`Later windows hold ${plural(more, 'more cluster')}.`] : []),
    ...(end ? [`The wave should end around ${formatTime(end)}.`] : []),
  ];
  const opening = { ...first.hold, reason: `${first.hold.reason} That holds ${someNames(next?.names ?? [])}.` };
  return outlook.length > 0 ? [opening, { cause: 'window', reason: outlook.join(' ') }] : [opening];
}
