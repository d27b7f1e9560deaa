import type { Ports } from '../ports/index.ts';
import type { Store } from '../ports/store.ts';

/** After this long, several ticks have dispatched the rollout in vain. */
export const OVERDUE_MS = 300_000;

/** Makes `due` log the most overdue rollout. An alarm counts the lines that have `overdueMs`. */
export function loggingOverdue({ store, clock, log }: Pick<Ports, 'store' | 'clock' | 'log'>): Store {
  return {
    ...store,
    async due(): ReturnType<Store['due']> {
      const due = await store.due();
      const overdue = due.rollouts.filter(({ since }) => clock.now() - since >= OVERDUE_MS);
      const [oldest] = overdue;
      if (oldest) {
        const fields = { rollout: oldest.rollout, overdueMs: clock.now() - oldest.since, others: overdue.length - 1 };
        log.error('A rollout is overdue', fields);
      }
      return due;
    },
  };
}
