import * as z from 'zod/mini';
import { isJsonObject } from '../core/base/json.ts';
import type { Command } from '../core/model/command.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { CursorStore, Inbox } from '../ports/store.ts';
import { ServiceError } from '../ports/system.ts';
import { type Context, Records } from './records.ts';

export const INBOXES = 'inboxes';
/** A running `advance` reads the inbox twice a second, and pays by its size. */
export const INBOX_BYTES = 64 * 1024;

const inboxSchema = z.object({
  signal: z.int(),
  acknowledged: z.int(),
  commands: z.array(z.custom<Command>(isJsonObject)),
});
const EMPTY: z.infer<typeof inboxSchema> = { signal: 0, acknowledged: 0, commands: [] };

function withCommand(rollout: RolloutKey, commands: Command[], command: Command | undefined): Command[] {
  if (!command || commands.some(({ id }) => id === command.id)) return commands;
  const fits = (list: Command[]): boolean => Buffer.byteLength(JSON.stringify(list)) <= INBOX_BYTES;
  if (!fits([command])) {
    throw new ServiceError(
      'store',
      'permanent',
      `The command for ${rollout} is over ${INBOX_BYTES} bytes. Shorten it.`,
    );
  }
  if (fits([...commands, command])) return [...commands, command];
  const message = `The inbox of ${rollout} is full: ${commands.length} commands are waiting. Check that advance is running, then send this one again.`;
  throw new ServiceError('store', 'retryable', message);
}

export function inboxStore(context: Context): Pick<CursorStore, 'wake' | 'readInbox' | 'acknowledge'> {
  const inboxes = new Records(context, INBOXES, inboxSchema);

  return {
    async wake(rollout: RolloutKey, command?: Command): Promise<void> {
      await inboxes.update(rollout, (current) => {
        const { signal, acknowledged, commands } = current?.value ?? EMPTY;
        const value = { signal: signal + 1, acknowledged, commands: withCommand(rollout, commands, command) };
        return { value, dueAt: current?.dueAt ?? context.clock.now() };
      });
    },

    async readInbox(rollout: RolloutKey): Promise<Inbox> {
      const { signal, acknowledged, commands } = (await inboxes.read(rollout))?.value ?? EMPTY;
      return { signal, unread: signal > acknowledged, commands: [...commands] };
    },

    async acknowledge(rollout: RolloutKey, seen: Inbox): Promise<void> {
      const handled = new Set(seen.commands.map(({ id }) => id));
      await inboxes.update(rollout, (current) => {
        if (!current) return undefined;
        const { signal, acknowledged: before, commands: waiting } = current.value;
        // A signal beyond the stored one was read before the table was restored, and must not hide later wakes.
        const acknowledged = seen.signal > signal ? before : Math.max(before, seen.signal);
        const commands = waiting.filter(({ id }) => !handled.has(id));
        if (acknowledged === before && commands.length === waiting.length) return undefined;
        const stillDue = signal > acknowledged || commands.length > 0;
        return { value: { signal, acknowledged, commands }, dueAt: stillDue ? current.dueAt : undefined };
      });
    },
  };
}
