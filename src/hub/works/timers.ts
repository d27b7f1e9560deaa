import type { Clock } from '../../ports/system.ts';
import type { WorkRecord } from './record.ts';

export class WorkTimers {
  readonly #waiting = new Map<string, AbortController>();
  readonly #clock: Clock;
  readonly #onDue: (key: string, record: WorkRecord) => void;

  constructor(clock: Clock, onDue: (key: string, record: WorkRecord) => void) {
    this.#clock = clock;
    this.#onDue = onDue;
  }

  set(key: string, record: WorkRecord | undefined): void {
    this.#waiting.get(key)?.abort();
    this.#waiting.delete(key);
    if (!record?.later) return;
    const { at, ...changes } = record.later;
    const timer = new AbortController();
    this.#waiting.set(key, timer);
    void this.#clock.sleep(Math.max(0, at - this.#clock.now()), timer.signal).then(() => {
      if (timer.signal.aborted) return;
      this.#waiting.delete(key);
      this.#onDue(key, { ...record, ...changes, later: undefined });
    });
  }

  close(): void {
    for (const timer of this.#waiting.values()) timer.abort();
  }
}
