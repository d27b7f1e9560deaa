import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import type { Inbox } from '../../ports/store.ts';
import { messageOf } from '../../ports/system.ts';
import type { InterruptibleSleep } from '../interruptible-sleep.ts';

/** What others want of a rollout: the repo's wishes, and people's commands. */
export interface InboxAndIndex {
  inbox: Inbox;
  version: number;
  index?: RepoIndex;
}

export async function readInboxAndIndex({ store }: Pick<Ports, 'store'>, rollout: RolloutKey): Promise<InboxAndIndex> {
  // In this order: the index is then at least as new as any signal that is acknowledged for it.
  const inbox = await store.readInbox(rollout);
  return { inbox, ...(await store.readIndex()) };
}

/** Polls until `stop` aborts, and passes on the orders whenever they differ. `poke` brings the next poll forward. */
export async function pollInbox(
  ports: Pick<Ports, 'store' | 'clock' | 'log' | 'tuning'>,
  rollout: RolloutKey,
  options: { from: InboxAndIndex; poke: InterruptibleSleep; stop: AbortSignal; onOrders(orders: InboxAndIndex): void },
): Promise<void> {
  const { poke, stop } = options;
  stop.addEventListener('abort', () => poke.interrupt());
  let last = options.from;
  while (true) {
    await poke.sleep(ports.clock, ports.tuning.inboxPollMs);
    if (stop.aborted) return;
    try {
      const orders = await readInboxAndIndex(ports, rollout);
      if (orders.version !== last.version || orders.inbox.signal !== last.inbox.signal) options.onOrders(orders);
      last = orders;
    } catch (error) {
      ports.log.warn('Could not look for commands', { error: messageOf(error) });
    }
  }
}
