import pLimit from 'p-limit';
import type { Clock } from '../ports/system.ts';

const CONCURRENCY = 16;

/** Does the work for every item, at most `perSecond` in each second. If any fails, it throws once all have been tried. */
export async function paced<T>(
  clock: Clock,
  perSecond: number,
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const startedAt = clock.now();
  const inTurn = pLimit(CONCURRENCY);
  const results = await Promise.allSettled(
    items.map((item, position) =>
      inTurn(async () => {
        const waitMs = startedAt + Math.floor(position / perSecond) * 1_000 - clock.now();
        if (waitMs > 0) await clock.sleep(waitMs);
        await work(item);
      }),
    ),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
