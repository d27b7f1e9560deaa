import type { Health } from '../model/observation.ts';
import type { RolloutKey } from '../model/spec.ts';
import type { Standing } from './standing.ts';

/** Past these numbers of changed works, it is cheaper for a worker to list a rollout's works than to read each. */
const WORKS_PER_ROLLOUT = 20;
const WORKS_IN_ALL = 200;

export interface WorkName {
  cluster: string;
  name: string;
}

/** Works of one rollout whose status has changed since `since`, with no worker to see it. Too many are not listed. */
export type Suspect = { since: number; works?: WorkName[] };
export type Suspects = Record<RolloutKey, Suspect>;

export function addSuspects(
  known: Suspects,
  news: ReadonlyMap<RolloutKey, readonly WorkName[]>,
  now: number,
): Suspects {
  const suspects: Suspects = {};
  let room = WORKS_IN_ALL;
  for (const rollout of new Set([...Object.keys(known), ...news.keys()])) {
    const { since, works: old } = known[rollout] ?? { since: now, works: [] };
    const all = [...(old ?? []), ...(news.get(rollout) ?? [])];
    const works = [...new Map(all.map((work) => [`${work.cluster}/${work.name}`, work])).values()];
    const listed = !!old && works.length <= Math.min(room, WORKS_PER_ROLLOUT);
    suspects[rollout] = listed ? { since, works } : { since };
    if (listed) room -= works.length;
  }
  return suspects;
}

/**
 * Says when a worker has to look at a work. `seen` is missing if the work is gone or was edited. A pod that restarts makes
 * a work unready for a moment, which is worth a worker only `ifItLasts`.
 */
export function compareHealth(seen: Health | undefined, recorded: Standing | undefined): 'never' | 'now' | 'ifItLasts' {
  if (!seen) return !recorded?.assigned || recorded.states.includes('drifted') ? 'never' : 'now';
  if (!recorded) return 'now';
  if (seen.state === 'healthy') return recorded.health === 'healthy' ? 'never' : 'now';
  if (seen.state === 'failed' && recorded.health !== 'failing') return 'now';
  return recorded.health !== 'healthy' && recorded.reason?.includes(seen.reason) ? 'never' : 'ifItLasts';
}
