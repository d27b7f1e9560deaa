import { plural, someNames } from '../../base/prose.ts';
import { isFailure, type Member, troubleOf } from '../../model/cluster-entry.ts';
import { clustersWhere } from '../../model/cursor.ts';
import { placementOfGroup, type Run } from '../../model/run.ts';
import { waveOf, wavesOf } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import type { Outcome } from '../runs/kind-rules.ts';
import { stopEvent } from '../runs/rollback.ts';
import type { GroupState } from '../stages.ts';

export const failuresIn = (groups: readonly GroupState[]): Member[] =>
  groups.flatMap(({ members }) => members.filter(([, entry]) => isFailure(entry)));

/** Where a revision is healthy nowhere, several waves breach together. */
function breachedWave({ cursor }: Draft, run: Run, groups: readonly GroupState[]): NonNullable<Run['onlyWave']> {
  const waves = wavesOf(run).filter((wave) => groups.some(({ position }) => wave.groups.includes(position)));
  const positions = new Set(waves.flatMap((wave) => wave.groups));
  const clusters = clustersWhere(cursor, ({ inRun }) => inRun && positions.has(inRun.group));
  return { name: someNames(waves.map(({ name }) => name)), clusters };
}

/** Fails these groups, which are of one placement, and returns the event that ends their run. */
export function breach(draft: Draft, run: Run, groups: readonly GroupState[], budget: string): Outcome {
  const failed = failuresIn(groups).sort(([a], [b]) => (a < b ? -1 : 1));
  const names = failed.map(([name]) => name);
  const trouble = failed[0] && troubleOf(failed[0][1]);
  const example = trouble ? ` ${names[0]}: ${trouble.replace(/[^.!?]$/, '$&.')}` : '';
  for (const { group } of groups) Object.assign(group, { outcome: 'failed', endedAt: draft.now });
  const wave = waveOf(run, groups[0]?.position ?? -1);
  const cause = `${plural(names.length, 'cluster')} failed in wave "${wave?.name}" (${someNames(names)}), and ${budget}.`;
  // A withdrawal that fails only halts. Putting the workload back takes an abort.
  const strategy = run.kind === 'rollout' ? placementOfGroup(run, groups[0]?.group)?.failureStrategy : 'Halt';
  const restore =
    strategy === 'AbortWave' ? breachedWave(draft, run, groups) : strategy === 'AbortAll' ? 'all' : 'none';
  return { events: [stopEvent(draft.cursor, cause + example, restore)] };
}
