import type { RolloutKey } from '../core/model/spec.ts';
import { WorkerPool } from '../pipeline/advance/worker-pool.ts';
import { Jobs } from '../pipeline/jobs.ts';
import { revise } from '../pipeline/revise/revise.ts';
import { type FleetGauges, tick } from '../pipeline/tick/tick.ts';
import type { Ports } from '../ports/index.ts';
import { type Dispatcher, messageOf } from '../ports/system.ts';

const POLL_MS = 1_000;
/** A fault that lasts is logged again only this often. */
const REPEAT_LOG_MS = 60_000;
const REVISE = 'revise';

export interface RunnerOptions {
  /** `revisionset` runs `revise` and the tick, `manifestwork-rollout` runs `advance`. They meet only in the table. */
  mode?: 'all' | 'revisionset' | 'manifestwork-rollout';
  /** This many rollouts advance at once. The others stay due, for a free worker in any process. */
  workers?: number;
  /** The tick asks GitHub and the hub this often. The table is polled every second regardless. */
  tickMs?: number;
}

/** Runs the use cases in one long-lived process, in place of Lambda and its schedule. */
export class Runner implements Dispatcher {
  readonly #ports: Ports;
  readonly #options: Required<RunnerOptions>;
  readonly #stop = new AbortController();
  readonly #reviser: Jobs;
  readonly #workers: WorkerPool;
  readonly #logged = new Map<string, { message: string; at: number }>();
  readonly #measure: ((gauges: FleetGauges) => void) | undefined;
  #loops: Promise<unknown> | undefined;

  constructor(ports: Omit<Ports, 'dispatcher'>, options: RunnerOptions = {}, measure?: (gauges: FleetGauges) => void) {
    const { mode = 'all', workers = Number.POSITIVE_INFINITY, tickMs = POLL_MS } = options;
    this.#ports = { ...ports, dispatcher: this };
    this.#options = { mode, workers, tickMs };
    this.#measure = measure;
    this.#reviser = new Jobs(ports.clock);
    this.#workers = new WorkerPool(this.#ports, {
      size: workers,
      leaveBy: Number.POSITIVE_INFINITY,
      oversee: (rollout, work) => this.#logFailure(rollout, work),
    });
  }

  get busyWorkers(): number {
    return this.#workers.busy;
  }

  start(): void {
    const { mode, tickMs } = this.#options;
    const ticks = mode !== 'manifestwork-rollout';
    this.#loops ??= Promise.all([
      ticks && this.#repeat('tick', tickMs, () => tick(this.#ports, this.#measure)),
      (!ticks || tickMs > POLL_MS) && this.#repeat('poll', POLL_MS, () => this.#startDue()),
    ]);
  }

  async revise(): Promise<void> {
    if (this.#options.mode !== 'manifestwork-rollout')
      this.#reviser.launch(REVISE, () => this.#logFailure(REVISE, revise(this.#ports)));
  }

  async advance(rollouts: readonly RolloutKey[]): Promise<void> {
    if (this.#options.mode !== 'revisionset') this.#workers.advance(rollouts);
  }

  /** Resolves once every worker has saved its state and given up its lease. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all([this.#loops, this.#reviser.stop(), this.#workers.stop()]);
  }

  async #startDue(): Promise<void> {
    const due = await this.#ports.store.due();
    if (this.#options.mode !== 'revisionset') this.#workers.advanceDue(due.rollouts.map(({ rollout }) => rollout));
    if (due.revise) await this.revise();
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
