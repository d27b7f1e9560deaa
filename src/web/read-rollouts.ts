import { emptyCursor } from '../core/model/cursor.ts';
import type { Problem } from '../core/model/desired.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import { rolloutView } from '../core/view/rollout.ts';
import type { RolloutSummary, RolloutView } from '../core/view/types.ts';
import type { Store } from '../ports/store.ts';

export interface RolloutList {
  /** This is the commit last read from the branch, or null before the first read. */
  commit: string | null;
  problems: Problem[];
  /** A rollout that Git declares has no `run` until `advance` has seen it. */
  rollouts: RolloutSummary[];
}

function unstarted(rollout: RolloutKey, kind: string): RolloutSummary {
  const idle = { paused: false, awaitingApproval: false, withdrawn: false };
  return { rollout, kind, ...idle, commandable: [], approverTeams: [], digest: '' };
}

export async function listRollouts(store: Pick<Store, 'readIndex' | 'listSummaries'>): Promise<RolloutList> {
  const [{ index }, summaries] = await Promise.all([store.readIndex(), store.listSummaries()]);
  const started = new Set(summaries.map(({ rollout }) => rollout));
  const waiting = Object.entries(index?.rollouts ?? {})
    .filter(([rollout, { revision }]) => revision !== null && !started.has(rollout))
    .map(([rollout, { spec }]) => unstarted(rollout, spec.kind));
  return {
    commit: index?.commit ?? null,
    problems: index?.result.problems ?? [],
    rollouts: [...summaries, ...waiting].sort((a, b) => (a.rollout < b.rollout ? -1 : 1)),
  };
}

export async function readView(
  store: Pick<Store, 'readRollout' | 'readIndex'>,
  rollout: RolloutKey,
  now: number,
): Promise<RolloutView | undefined> {
  const state = await store.readRollout(rollout);
  if (state) return rolloutView(state.cursor);
  const desired = (await store.readIndex()).index?.rollouts[rollout];
  return desired && rolloutView(emptyCursor(desired.spec, now));
}
