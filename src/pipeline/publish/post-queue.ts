import type { Backoff } from '../../ports/reported.ts';
import { type Clock, type Log, messageOf, ServiceError } from '../../ports/system.ts';
import type { Job } from './job.ts';

const RETRYABLE = { firstMs: 1_000, longestMs: 60_000 };
const PERMANENT = { firstMs: 30_000, longestMs: 900_000 };
const LEASE_POLL_MS = 1_000;

export interface LaneOptions {
  /** The service's own backoff is stored under this, and those of its jobs under `<name>|<key>`. */
  name: string;
  rollout: string;
  clock: Clock;
  log: Log;
  backoffs: Record<string, Backoff>;
  jobs(): Job[];
  allowed(): boolean;
  onChange(): void;
}

/** Works through the jobs for one service in the background, one call at a time. */
export class PostQueue {
  readonly #options: LaneOptions;
  #working: Promise<void> | undefined;
  #alarm: AbortController | undefined;
  #mode: 'open' | 'draining' | 'stopped' = 'open';

  constructor(options: LaneOptions) {
    this.#options = options;
  }

  wake(): void {
    this.#alarm?.abort();
    if (this.#mode !== 'stopped') this.#working ??= this.#work();
  }

  dueAt(): number | undefined {
    return this.#next()?.at;
  }

  /** Resolves once nothing is left that could be tried at once. */
  async drain(): Promise<void> {
    if (this.#mode === 'open') this.#mode = 'draining';
    this.wake();
    await this.#working;
  }

  /** A call in flight cannot be recalled, but its outcome is ignored. Every job is safe to repeat. */
  stop(): void {
    this.#mode = 'stopped';
    this.#alarm?.abort();
  }

  async #work(): Promise<void> {
    const { clock, log, allowed, rollout, name } = this.#options;
    // Lets `wake` return, and store this promise, before any rendering.
    await Promise.resolve();
    try {
      while (this.#mode !== 'stopped') {
        const next = this.#next();
        if (!next) break;
        const waitMs = next.at - clock.now();
        if (waitMs <= 0 && allowed()) await this.#attempt(next.job);
        else if (this.#mode === 'open') await this.#sleep(waitMs > 0 ? waitMs : LEASE_POLL_MS);
        else break;
      }
    } catch (error) {
      log.error('Reporting stopped on an unexpected error', { rollout, service: name, error: messageOf(error) });
    }
    this.#working = undefined;
  }

  #sleep(ms: number): Promise<void> {
    this.#alarm = new AbortController();
    return this.#options.clock.sleep(ms, this.#alarm.signal);
  }

  /** The earliest job. Among those due, ones that have failed go last, so that none can starve the others. */
  #next(): { job: Job; at: number } | undefined {
    const { name, backoffs, clock } = this.#options;
    const jobs = new Map(this.#options.jobs().map((job) => [this.#slot(job.key), job]));
    for (const slot of Object.keys(backoffs)) if (slot.startsWith(`${name}|`) && !jobs.has(slot)) delete backoffs[slot];
    const earliest = Math.max(clock.now(), backoffs[name]?.until ?? 0);
    const isBlocked = ({ after }: Job): boolean =>
      after !== undefined && jobs.has(this.#slot(after)) && backoffs[this.#slot(after)]?.refusedSince === undefined;
    return [...jobs]
      .filter(([, job]) => !isBlocked(job))
      .map(([slot, job]) => ({
        job,
        at: Math.max(earliest, job.notBefore ?? 0, backoffs[slot]?.until ?? 0),
        // One failure is most likely an outage, after which the usual order should hold.
        suspicion: Math.floor((backoffs[slot]?.failures ?? 0) / 3),
      }))
      .sort((a, b) => a.at - b.at || a.suspicion - b.suspicion || a.job.rank - b.job.rank)[0];
  }

  #slot(key: string): string {
    return `${this.#options.name}|${key}`;
  }

  async #attempt(job: Job): Promise<void> {
    const { name, backoffs, onChange } = this.#options;
    try {
      const record = await job.perform();
      if (this.#mode === 'stopped') return;
      record();
      delete backoffs[name];
      delete backoffs[this.#slot(job.key)];
    } catch (error) {
      if (this.#mode === 'stopped') return;
      this.#fail(job, error);
    }
    onChange();
  }

  #fail(job: Job, error: unknown): void {
    const { name, backoffs, clock, log, rollout } = this.#options;
    const now = clock.now();
    const slot = this.#slot(job.key);
    const fields = { rollout, service: name, job: job.key, error: messageOf(error) };
    const { kind, retryAt } = error instanceof ServiceError ? error : { kind: 'retryable', retryAt: undefined };
    if (kind === 'retryable' || retryAt !== undefined) backoffs[name] = longer(backoffs[name], RETRYABLE, now, retryAt);
    if (kind === 'retryable') {
      backoffs[slot] = longer(backoffs[slot], RETRYABLE, now);
      log.warn('A report failed, and will be tried again', fields);
      return;
    }
    const refusedSince = backoffs[slot]?.refusedSince ?? now;
    backoffs[slot] = { ...longer(backoffs[slot], PERMANENT, now), refusedSince };
    const givenUp = job.giveUp !== undefined && now - refusedSince >= job.giveUp.afterMs;
    if (givenUp) job.giveUp?.record();
    log.error(givenUp ? 'A report was refused, and is given up' : 'A report was refused', fields);
  }
}

function longer(last: Backoff | undefined, pace: typeof RETRYABLE, now: number, retryAt = 0): Backoff {
  const failures = last?.failures ?? 0;
  const waitMs = Math.min(pace.firstMs * 2 ** failures, pace.longestMs);
  return { failures: failures + 1, until: Math.max(now + waitMs, retryAt) };
}
