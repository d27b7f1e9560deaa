import { OutageError } from './extensions.ts';
import type { Clock } from './system.ts';

/** Stops waiting when the signal aborts, whether or not the work heeds it. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = (): void => reject(signal.reason);
    signal.addEventListener('abort', cancel);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', cancel));
    if (signal.aborted) cancel();
  });
}

/** Aborts the work when `outer` aborts, or with an `OutageError` after `ms`. */
export async function withTimeout<T>(
  clock: Clock,
  ms: number,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outer.throwIfAborted();
  const stop = new AbortController();
  void clock.sleep(ms, stop.signal).then(() => {
    if (!stop.signal.aborted) stop.abort(new OutageError(`no answer within ${ms / 1000} s`));
  });
  try {
    return await unlessAborted(outer, unlessAborted(stop.signal, work(stop.signal)));
  } finally {
    stop.abort('over');
  }
}
