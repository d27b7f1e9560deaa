import { setTimeout as delay } from 'node:timers/promises';
import type { Clock } from './system.ts';

export const systemClock: Clock = {
  now: (): number => Date.now(),
  sleep: (ms: number, signal?: AbortSignal): Promise<void> =>
    delay(Math.max(0, ms), undefined, { signal }).catch(() => undefined),
};
