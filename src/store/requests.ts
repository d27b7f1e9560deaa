import * as z from 'zod/mini';
import { isJsonObject } from '../core/base/json.ts';
import type { Request } from '../ports/request.ts';
import type { RequestStore } from '../ports/store.ts';
import { ATTEMPTS, type Context, contended, isHeld, Records } from './records.ts';

export const REQUESTS = 'requests';

const requestSchema = z.custom<Request>(
  (value) => isJsonObject(value) && typeof value.id === 'string' && typeof value.at === 'number',
);

export function requestStore(context: Context): RequestStore {
  const requests = new Records(context, REQUESTS, requestSchema);

  return {
    async recordRequest(request: Request): Promise<void> {
      await requests.swap(request.id, undefined, { value: request, dueAt: context.clock.now() });
    },

    async listRequests(): Promise<Request[]> {
      const waiting = (await requests.list()).filter((request) => !isHeld(context, request));
      return waiting.map(({ value }) => value).sort((a, b) => a.at - b.at);
    },

    async claimRequest(id: string, ms: number): Promise<boolean> {
      const claimed = await requests.update(id, (current) =>
        current && !isHeld(context, current)
          ? { value: current.value, holder: context.self, dueAt: context.clock.now() + ms }
          : undefined,
      );
      return claimed !== undefined;
    },

    async finishRequest(id: string): Promise<void> {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const current = await requests.read(id);
        if (!current || (await requests.remove(current))) return;
      }
      throw contended(requests.key(id));
    },
  };
}
