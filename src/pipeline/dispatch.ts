import pLimit from 'p-limit';
import type { PlacementDocument } from '../core/model/desired.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { Ports } from '../ports/index.ts';
import { messageOf } from '../ports/system.ts';

const CONCURRENCY = 16;

/** Stores a signal for each rollout before starting it, so that the tick makes up for a failed dispatch. */
export async function wakeRollouts(
  { store, dispatcher, log }: Pick<Ports, 'store' | 'dispatcher' | 'log'>,
  rollouts: Iterable<RolloutKey>,
): Promise<void> {
  await pLimit(CONCURRENCY).map(rollouts, async (rollout) => {
    await store.wake(rollout);
    await dispatcher.advance(rollout).catch((error: unknown) => {
      log.warn('Could not dispatch a rollout; the tick will', { rollout, error: messageOf(error) });
    });
  });
}

export function applyPlacement(
  { hub, store }: Pick<Ports, 'hub' | 'store'>,
  key: string,
  placement: PlacementDocument,
): Promise<void> {
  return hub.applyPlacement(
    placement,
    async () => (await store.readIndex()).index?.placements[key]?.hash === placement.hash,
  );
}
