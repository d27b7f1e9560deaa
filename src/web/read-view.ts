import { emptyCursor } from '../core/model/cursor.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import { rolloutView } from '../core/view/rollout.ts';
import type { RolloutView } from '../core/view/types.ts';
import type { Store } from '../ports/store.ts';

/** Undefined if neither the table nor Git knows the rollout. */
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
