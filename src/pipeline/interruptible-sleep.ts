import type { Clock } from '../ports/system.ts';

/** Lets one sleeper be woken early. A ring that comes while nobody sleeps cuts the next sleep short. */
export class InterruptibleSleep {
  #rung = false;
  #sleeping: AbortController | undefined;

  interrupt(): void {
    if (this.#rung) return;
    this.#rung = true;
    this.#sleeping?.abort();
  }

  async sleep(clock: Clock, ms: number): Promise<void> {
    if (!this.#rung && ms > 0) {
      this.#sleeping = new AbortController();
      await clock.sleep(ms, this.#sleeping.signal);
      this.#sleeping = undefined;
    }
    this.#rung = false;
  }
}
