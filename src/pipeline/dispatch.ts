import pLimit from 'p-limit';
import type { PlacementDocument, RepoIndex } from '../core/model/desired.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import { hashInForce, hasTakenSpec } from '../core/repo-index/waiting-placements.ts';
import type { Ports } from '../ports/index.ts';
import { messageOf } from '../ports/system.ts';
import { paced } from './paced.ts';

const CONCURRENCY = 16;
/** Each signal writes once to the due index, whose one partition takes 1,000 writes a second. */
const SIGNALS_A_SECOND = 400;

/** Stores a signal for each rollout before starting it, so that the tick makes up for a failed dispatch. */
export async function wakeRollouts(
  { store, dispatcher, clock, log }: Pick<Ports, 'store' | 'dispatcher' | 'clock' | 'log'>,
  rollouts: readonly RolloutKey[],
): Promise<void> {
  if (rollouts.length === 0) return;
  await paced(clock, SIGNALS_A_SECOND, rollouts, (rollout) => store.wake(rollout));
  await dispatcher.advance(rollouts).catch((error: unknown) => {
    log.warn('Could not dispatch some rollouts; the tick will', { rollouts: rollouts.length, error: messageOf(error) });
  });
}

/** Finds the rollouts that hold Placements back although they no longer wait at a weakened gate. */
export async function pastWeakenedGates({ store }: Pick<Ports, 'store'>, index: RepoIndex): Promise<RolloutKey[]> {
  const holding = Object.entries(index.rollouts).filter(([, { heldPlacements }]) => heldPlacements);
  const passed = await pLimit(CONCURRENCY).map(holding, async ([rollout, desired]) => {
    const state = await store.readRollout(rollout);
    return state && hasTakenSpec(state.cursor, desired) ? rollout : [];
  });
  return passed.flat();
}

export function applyPlacement(
  { hub, store }: Pick<Ports, 'hub' | 'store'>,
  key: string,
  placement: PlacementDocument,
): Promise<void> {
  return hub.applyPlacement(placement, async () => {
    const { index } = await store.readIndex();
    return !!index && hashInForce(index, key) === placement.hash;
  });
}
