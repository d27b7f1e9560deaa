import pLimit from 'p-limit';
import { standingAt } from '../../core/fleet/fleet-index.ts';
import { compareHealth, type Suspects } from '../../core/fleet/health-news.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import { wakeRollouts } from '../dispatch.ts';
import type { FreshIndex } from '../fleet/fleet-index.ts';

const READS_AT_ONCE = 8;

/**
 * Reads the works whose status has changed, and wakes a rollout only if its ledger says something else of them. Most
 * changes of status leave a work healthy, and a worker would list all of the rollout's works to learn that. Returns the
 * suspects that the next tick looks at again.
 */
export async function followHealth(
  ports: Pick<Ports, 'hub' | 'store' | 'dispatcher' | 'clock' | 'log' | 'tuning'>,
  suspects: Suspects,
  { repo: { rollouts }, index, stale, until }: FreshIndex & { repo: RepoIndex; until: number },
): Promise<Suspects> {
  const { hub, clock, tuning } = ports;
  const limit = pLimit(READS_AT_ONCE);
  const positions = new Map(index.clusters.map((name, at) => [name, at]));
  const hasLasted = (since: number): boolean => clock.now() - since >= tuning.healthRecheckMs;
  const judge = async (
    rollout: RolloutKey,
    works: Suspects[RolloutKey],
  ): Promise<Suspects[RolloutKey] | 'wake' | undefined> => {
    if (typeof works === 'number') return hasLasted(works) ? 'wake' : works;
    const [spec, column] = [rollouts[rollout]?.spec, index.columns[rollout]];
    const verdicts = await limit.map(works, async (work) => {
      if (!spec || !column || stale.has(rollout) || clock.now() >= until) return 'ifItLasts';
      return compareHealth(await hub.readHealth(spec, work), standingAt(column, positions.get(work.cluster) ?? -1));
    });
    const doubtful = works.filter((_, at) => verdicts[at] !== 'never');
    if (verdicts.includes('now') || doubtful.some(({ since }) => hasLasted(since))) return 'wake';
    return doubtful.length > 0 ? doubtful : undefined;
  };
  const remaining: Suspects = {};
  const woken: RolloutKey[] = [];
  const judging = Object.entries(suspects).map(async ([rollout, suspect]) => {
    // A work that cannot be read is left to a worker, which says why.
    const verdict = await judge(rollout, suspect).catch(() => 'wake' as const);
    if (verdict === 'wake') woken.push(rollout);
    else if (verdict !== undefined) remaining[rollout] = verdict;
  });
  await Promise.all(judging);
  await wakeRollouts(ports, woken.sort());
  return remaining;
}
