import { setMaxListeners } from 'node:events';
import type { Clock } from '../../ports/system.ts';
import type { StoredObject } from './objects.ts';
import type { ObjectStore } from './store.ts';

export type DelayMs = number | ((cluster: string) => number);

/** Makes the simulated controllers take their time to answer a change. */
export class Delays {
  readonly #store: ObjectStore;
  readonly #clock: Clock;
  readonly #delayMs: DelayMs;
  readonly #running = new AbortController();
  /** Answers that fall due together share a timer. */
  readonly #timers = new Map<number, Promise<unknown>>();

  constructor(store: ObjectStore, clock: Clock, delayMs: DelayMs) {
    this.#store = store;
    this.#clock = clock;
    this.#delayMs = delayMs;
    setMaxListeners(0, this.#running.signal);
  }

  /** Skips the answer if the object's spec has changed again by then. */
  async later(
    cluster: string,
    { kind, metadata }: StoredObject,
    answer: (latest: StoredObject) => void,
  ): Promise<void> {
    const { signal } = this.#running;
    const delayMs = typeof this.#delayMs === 'number' ? this.#delayMs : this.#delayMs(cluster);
    const at = this.#clock.now() + delayMs;
    if (!this.#timers.has(at)) this.#timers.set(at, this.#clock.sleep(delayMs, signal));
    await this.#timers.get(at);
    this.#timers.delete(at);
    const latest = this.#store.get(kind, metadata.namespace, metadata.name);
    if (!signal.aborted && latest?.metadata.uid === metadata.uid && latest.metadata.generation === metadata.generation)
      answer(latest);
  }

  close(): void {
    this.#running.abort();
  }
}
