import { type Standing, standingsOf, whileOffline } from '../fleet/standing.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Problem } from '../model/desired.ts';
import { type Age, countStates, type StateCounts, worstFirst } from './clusters.ts';
import { concernsOf } from './concerns.ts';
import { type NextStep, nextSteps, type Repo } from './next-steps.ts';
import type { Promotion } from './promotions.ts';
import { rolloutView } from './rollout.ts';
import type { RolloutSummary, RolloutView } from './types.ts';

export interface ClusterNow extends Omit<Standing, 'hold'> {
  name: string;
  /** Why the cluster does not get its next revision. */
  hold?: string;
}

/** A rollout as people read it: the view of its runs, how its clusters stand now, and what to do next. */
export interface RolloutStatus extends RolloutView, Age {
  /** The most urgent comes first. */
  nextSteps: NextStep[];
  /** The worst cluster comes first. The list may be cut to fit a response, but the counts stay exact. */
  now: { counts: StateCounts & { total: number }; clusters: ClusterNow[] };
}

export interface RolloutLine extends Omit<RolloutSummary, 'concern'> {
  /** The most urgent of its next steps. */
  nextStep?: NextStep;
  now: StateCounts & { total: number };
}

export interface Overview extends Age {
  /** This is the commit last read from the branch, or null before the first read. */
  commit: string | null;
  problems: Problem[];
  /** A rollout that Git declares has no `run` until `advance` has seen it. */
  rollouts: RolloutLine[];
  clusters: StateCounts & { total: number };
  promotions: Promotion[];
}

export function rolloutStatus(cursor: Cursor, offline: ReadonlySet<string>, repo: Repo, age: Age): RolloutStatus {
  const view = rolloutView(cursor);
  const clusters = [...standingsOf(cursor)].map(([name, known]): ClusterNow => {
    const standing = offline.has(name) ? whileOffline(known) : known;
    return { name, ...standing, hold: standing.hold?.reason };
  });
  return {
    ...view,
    ...age,
    nextSteps: nextSteps(concernsOf(cursor, view), cursor.rollout, repo),
    now: { counts: countStates(clusters), clusters: worstFirst(clusters, ({ name }) => name) },
  };
}
