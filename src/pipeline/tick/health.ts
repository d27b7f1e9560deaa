import pLimit from 'p-limit';
import { standingAt } from '../../core/fleet/fleet-index.ts';
import { compareHealth, type Suspect, type Suspects } from '../../core/fleet/health-news.ts';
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
  const judge = async (rollout: RolloutKey, { since, works }: Suspect): Promise<Suspect | 'wake' | undefined> => {
    const [spec, column] = [rollouts[rollout]?.spec, index.columns[rollout]];
    const hasLasted = clock.now() - since >= tuning.healthRecheckMs;
    if (!works || !spec || !column || stale.has(rollout)) return hasLasted ? 'wake' : { since, works };
    const verdicts = await limit.map(works, async (work) =>
      clock.now() < until
        ? compareHealth(await hub.readHealth(spec, work), standingAt(column, positions.get(work.cluster) ?? -1))
        : 'ifItLasts',
    );
    const doubtful = works.filter((_, at) => verdicts[at] !== 'never');
    if (doubtful.length === 0) return undefined;
    return hasLasted || verdicts.includes('now') ? 'wake' : { since, works: doubtful };
  };
  const remaining: Suspects = {};
  const woken: RolloutKey[] = [];
  const judging = Object.entries(suspects).map(async ([rollout, suspect]) => {
    // A work that cannot be read is left to a worker, which says why.
    const verdict = await judge(rollout, suspect).catch(() => 'wake' as const);
    if (verdict === 'wake') woken.push(rollout);
    else if (verdict) remaining[rollout] = verdict;
  });
  await Promise.all(judging);
  await wakeRollouts(ports, woken.sort());
  return remaining;
}
