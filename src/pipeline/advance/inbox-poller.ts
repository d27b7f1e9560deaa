import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import type { Inbox } from '../../ports/store.ts';
import { messageOf } from '../../ports/system.ts';
import type { InterruptibleSleep } from '../interruptible-sleep.ts';

export interface InboxAndIndex {
  inbox: Inbox;
  version: number;
  index?: RepoIndex;
}

export async function readInboxAndIndex({ store }: Pick<Ports, 'store'>, rollout: RolloutKey): Promise<InboxAndIndex> {
  // The inbox is read first, so that the index is at least as new as any signal that the worker acknowledges.
  const inbox = await store.readInbox(rollout);
  return { inbox, ...(await store.readIndex()) };
}

export async function pollInbox(
  ports: Pick<Ports, 'store' | 'clock' | 'log' | 'tuning'>,
  rollout: RolloutKey,
  options: { from: InboxAndIndex; pause: InterruptibleSleep; stop: AbortSignal; onChange(next: InboxAndIndex): void },
): Promise<void> {
  const { pause, stop } = options;
  stop.addEventListener('abort', () => pause.interrupt());
  let last = options.from;
  while (true) {
    await pause.sleep(ports.clock, ports.tuning.inboxPollMs);
    if (stop.aborted) return;
    try {
      const next = await readInboxAndIndex(ports, rollout);
      if (next.version !== last.version || next.inbox.signal !== last.inbox.signal) options.onChange(next);
      last = next;
    } catch (error) {
      ports.log.warn('Could not look for commands', { error: messageOf(error) });
    }
  }
}
