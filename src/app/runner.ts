import type { RolloutKey } from '../core/model/spec.ts';
import { advance } from '../pipeline/advance/advance.ts';
import { InterruptibleSleep } from '../pipeline/interruptible-sleep.ts';
import { revise } from '../pipeline/revise/revise.ts';
import { tick } from '../pipeline/tick.ts';
import type { Ports } from '../ports/index.ts';
import { type Dispatcher, messageOf } from '../ports/system.ts';

const POLL_MS = 1_000;
/** A fault that lasts is logged again only this often. */
const REPEAT_LOG_MS = 60_000;
/** A worker gives way to waiting rollouts after this long, so that no abort waits behind a long run. */
export const TIME_SLICE_MS = 15_000;
const REVISE = 'revise';

export interface RunnerOptions {
  /** `revisionset` runs `revise` and the tick, `manifestwork-rollout` runs `advance`. They meet only in the table. */
  mode?: 'all' | 'revisionset' | 'manifestwork-rollout';
  /** This many rollouts advance at once. The others stay due, for a free worker in any process. */
  workers?: number;
  /** The tick asks GitHub and the hub this often. The table is polled every second regardless. */
  tickMs?: number;
}

interface Job {
  startedAt: number;
  pollPause: InterruptibleSleep;
  leave: AbortController;
  again: boolean;
}

/** Runs the use cases in one long-lived process, in place of Lambda and its schedule. */
export class Runner implements Dispatcher {
  readonly #ports: Ports;
  readonly #options: Required<RunnerOptions>;
  readonly #stop = new AbortController();
  readonly #running = new Map<string, { job: Job; done: Promise<void> }>();
  readonly #logged = new Map<string, { message: string; at: number }>();
  #loops: Promise<unknown> | undefined;

  constructor(ports: Omit<Ports, 'dispatcher'>, options: RunnerOptions = {}) {
    const { mode = 'all', workers = Number.POSITIVE_INFINITY, tickMs = POLL_MS } = options;
    this.#ports = { ...ports, dispatcher: this };
    this.#options = { mode, workers, tickMs };
  }

  get busyWorkers(): number {
    return this.#running.size - Number(this.#running.has(REVISE));
  }

  start(): void {
    const { mode, tickMs } = this.#options;
    const ticks = mode !== 'manifestwork-rollout';
    this.#loops ??= Promise.all([
      ticks && this.#repeat('tick', tickMs, () => tick(this.#ports)),
      (!ticks || tickMs > POLL_MS) && this.#repeat('poll', POLL_MS, () => this.#startDue()),
    ]);
  }

  async revise(): Promise<void> {
    if (this.#options.mode !== 'manifestwork-rollout') this.#launch(REVISE, () => revise(this.#ports));
  }

  async advance(rollout: RolloutKey): Promise<void> {
    if (this.#options.mode === 'revisionset') return;
    if (!this.#running.has(rollout) && this.busyWorkers >= this.#options.workers) return this.#makeRoom();
    this.#launch(rollout, ({ pollPause, leave }) =>
      advance(this.#ports, rollout, { leaveBy: Number.POSITIVE_INFINITY, signal: leave.signal, pollPause }),
    );
  }

  /** Resolves once every worker has saved its state and given up its lease. */
  async stop(): Promise<void> {
    this.#stop.abort();
    const running = [...this.#running.values()];
    for (const { job } of running) job.leave.abort();
    await Promise.all([this.#loops, ...running.map(({ done }) => done)]);
  }

  async #startDue(): Promise<void> {
    const due = await this.#ports.store.due();
    for (const { rollout } of due.rollouts) await this.advance(rollout);
    if (due.revise) await this.revise();
  }

  /** A worker that is cut short leaves its rollout due from now, and so behind those that were waiting. */
  #makeRoom(): void {
    const startedBy = this.#ports.clock.now() - TIME_SLICE_MS;
    for (const [name, { job }] of this.#running) {
      if (name === REVISE || job.leave.signal.aborted || job.startedAt > startedBy) continue;
      job.leave.abort();
      return;
    }
  }

  /** Runs one job at a time for each name. After a dispatch that comes meanwhile, the job runs once more. */
  #launch(name: string, work: (job: Job) => Promise<void>): void {
    if (this.#stop.signal.aborted) return;
    const running = this.#running.get(name)?.job;
    if (running) {
      running.again = true;
      running.pollPause.interrupt();
      return;
    }
    const job = {
      startedAt: this.#ports.clock.now(),
      pollPause: new InterruptibleSleep(),
      leave: new AbortController(),
      again: false,
    };
    const done = this.#logFailure(name, work(job)).then(() => {
      this.#running.delete(name);
      if (job.again && !job.leave.signal.aborted) this.#launch(name, work);
    });
    this.#running.set(name, { job, done });
  }

  async #repeat(name: string, pauseMs: number, work: () => Promise<void>): Promise<void> {
    while (!this.#stop.signal.aborted) {
      await this.#logFailure(name, work());
      await this.#ports.clock.sleep(pauseMs, this.#stop.signal);
    }
  }

  async #logFailure(name: string, work: Promise<void>): Promise<void> {
    const { clock, log } = this.#ports;
    try {
      await work;
      this.#logged.delete(name);
    } catch (error) {
      const message = messageOf(error);
      const last = this.#logged.get(name);
      if (last?.message === message && clock.now() - last.at < REPEAT_LOG_MS) return;
      this.#logged.set(name, { message, at: clock.now() });
      log.error(message, { job: name });
    }
  }
}
