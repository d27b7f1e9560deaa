import type { RolloutKey } from '../../core/model/spec.ts';
import { type Job, Jobs } from '../jobs.ts';
import { advance } from './advance.ts';
import type { Reconciler } from './reconciler.ts';
import type { AdvancePorts, Worker } from './worker.ts';

/** A worker gives way to waiting rollouts after this long, so that no abort waits behind a long run. */
export const TIME_SLICE_MS = 15_000;
/** One with calls under way gets this long, since a plugin may take 30 s, and a cancelled call would start over. */
const CALLING_SLICE_MS = 60_000;

export interface PoolOptions {
  /** This many rollouts advance at once. */
  size: number;
  leaveBy: number;
  /** Sees each worker to its end, and must not reject. */
  oversee(rollout: RolloutKey, work: Promise<void>): Promise<void>;
  onIdle?(): void;
}

/** The workers of one process, which share its connections and watches. */
export class WorkerPool {
  readonly #ports: AdvancePorts;
  readonly #options: PoolOptions;
  readonly #jobs: Jobs;
  readonly #workers = new WeakMap<Job, Pick<Worker, 'isCalling'>>();
  readonly #writing = new Set<Reconciler>();
  /** These also stay due in the table, for a free worker in any process. */
  readonly #waiting = new Set<RolloutKey>();

  constructor(ports: AdvancePorts, options: PoolOptions) {
    this.#ports = ports;
    this.#options = options;
    this.#jobs = new Jobs(ports.clock, () => {
      this.#fill();
      if (this.busy === 0) options.onIdle?.();
    });
  }

  get busy(): number {
    return this.#jobs.running.size;
  }

  advance(rollouts: readonly RolloutKey[]): void {
    for (const rollout of rollouts) {
      if (this.#jobs.running.has(rollout)) this.#launch(rollout);
      else this.#waiting.add(rollout);
    }
    this.#fill();
    this.makeRoom();
  }

  /** Takes up all that is due, and forgets the rollouts that another process has taken up meanwhile. */
  advanceDue(rollouts: readonly RolloutKey[]): void {
    this.forgetWaiting();
    this.advance(rollouts);
  }

  forgetWaiting(): void {
    this.#waiting.clear();
  }

  /** Cuts overdue workers short for the waiting rollouts. Theirs are then due from now, and so behind those that waited. */
  makeRoom(): void {
    const now = this.#ports.clock.now();
    const sliceOf = (job: Job): number => (this.#workers.get(job)?.isCalling ? CALLING_SLICE_MS : TIME_SLICE_MS);
    const overdue = [...this.#jobs.running.values()].filter((job) => now - job.startedAt >= sliceOf(job));
    for (const { leave } of overdue.slice(0, this.#waiting.size)) leave.abort();
  }

  /** Resolves once every worker has saved its state and given up its lease. */
  stop(): Promise<void> {
    this.forgetWaiting();
    return this.#jobs.stop();
  }

  #fill(): void {
    for (const rollout of this.#waiting) {
      if (this.busy >= this.#options.size) return;
      this.#waiting.delete(rollout);
      this.#launch(rollout);
    }
  }

  #launch(rollout: RolloutKey): void {
    const { leaveBy, oversee } = this.#options;
    this.#jobs.launch(rollout, (job) => {
      const shared = { leaveBy, writing: this.#writing, signal: job.leave.signal, pollPause: job.pollPause };
      return oversee(
        rollout,
        advance(this.#ports, rollout, { ...shared, onWorker: (it) => this.#workers.set(job, it) }),
      );
    });
  }
}
