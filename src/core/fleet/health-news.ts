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

/** This work's status changed at about the given time, with no worker to see it. */
export type Suspect = WorkName & { since: number };

/** Where too many of a rollout's works have changed to list them, it has the time of the first change instead. */
export type Suspects = Record<RolloutKey, Suspect[] | number>;

export function addSuspects(
  known: Suspects,
  news: ReadonlyMap<RolloutKey, readonly WorkName[]>,
  now: number,
): Suspects {
  const suspects: Suspects = {};
  let room = WORKS_IN_ALL;
  for (const rollout of new Set([...Object.keys(known), ...news.keys()])) {
    const old = known[rollout] ?? [];
    if (typeof old === 'number') {
      suspects[rollout] = old;
      continue;
    }
    const all = [...(news.get(rollout) ?? []).map((work) => ({ ...work, since: now })), ...old];
    const works = [...new Map(all.map((work) => [`${work.cluster}/${work.name}`, work])).values()];
    const listed = works.length <= Math.min(room, WORKS_PER_ROLLOUT);
    suspects[rollout] = listed ? works : Math.min(now, ...old.map(({ since }) => since));
    if (listed) room -= works.length;
  }
  return suspects;
}

/**
 * Says when a worker has to look at a work. `seen` is missing if the work is gone or was edited. A pod that restarts makes
 * a work unready for a moment, and one that keeps crashing makes it ready for a moment. Either is worth a worker only `ifItLasts`.
 */
export function compareHealth(seen: Health | undefined, recorded: Standing | undefined): 'never' | 'now' | 'ifItLasts' {
  if (!seen) return !recorded?.assigned || recorded.states.includes('drifted') ? 'never' : 'now';
  if (!recorded) return 'now';
  if (seen.state === 'healthy') {
    if (recorded.health === 'healthy') return 'never';
    return recorded.health === 'progressing' && recorded.since !== undefined ? 'ifItLasts' : 'now';
  }
  if (seen.state === 'failed' && recorded.health !== 'failing') return 'now';
  return recorded.health !== 'healthy' && recorded.reason?.includes(seen.reason) ? 'never' : 'ifItLasts';
}
