import type { RolloutKey } from '../core/model/spec.ts';
import type { Store } from '../ports/store.ts';
import type { Clock, Dispatcher, Functions } from '../ports/system.ts';
import { paced } from './paced.ts';

/** A worker with nothing to do writes five times to the due index, whose one partition takes 1,000 writes a second. */
const STARTS_A_SECOND = 100;

/**
 * Gives each rollout an invocation of its own while there is room, and otherwise several to one. `advance` gets only half
 * of the concurrency, so that `api` can always answer a webhook, which GitHub would not send again.
 */
export function spreadingDispatcher(functions: Functions, store: Pick<Store, 'due'>, clock: Clock): Dispatcher {
  return {
    revise: () => functions.revise(),
    async advance(all: readonly RolloutKey[]): Promise<void> {
      const [concurrency, { holders }] = await Promise.all([functions.concurrency(), store.due()]);
      const limit = Math.max(1, Math.floor(concurrency / 2));
      const count = Math.max(0, Math.min(all.length, limit - holders.length));
      const batches = Array.from({ length: count }, (_, batch) => all.filter((_, at) => at % count === batch));
      const batchesASecond = (STARTS_A_SECOND * count) / all.length;
      await paced(clock, batchesASecond, batches, (rollouts) => functions.advance({ rollouts, limit }));
    },
  };
}
