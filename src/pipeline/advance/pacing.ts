import { type Attention, changesAwaited, type Decision } from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { Ports } from '../../ports/index.ts';
import { InterruptibleSleep } from '../interruptible-sleep.ts';

/** A decision reads the whole ledger, so the pause between two decisions grows with the ledger. */
const PAUSE_MS_PER_CLUSTER = 0.01;
/** A decision waits at most this long for the rest of a wave's answers. */
const BATCH_MS = 250;
/** While other rollouts of the process are writing too, it waits up to this many times as long. */
const MAX_BATCH_FACTOR = 8;
export const NEVER = Number.POSITIVE_INFINITY;

/** Says when a worker decides again, when it leaves, and when the next worker is due. */
export class Pacing {
  readonly #ports: Pick<Ports, 'clock' | 'tuning'>;
  readonly #writing: ReadonlySet<unknown>;
  readonly #idle = new InterruptibleSleep();
  #batch = new InterruptibleSleep();
  #decidedAt = 0;
  /** No wave can end before the hub has shown this many more changes. */
  #awaitedChanges = 0;
  wakeAt = NEVER;
  lookAt = NEVER;

  constructor(ports: Pick<Ports, 'clock' | 'tuning'>, writing: ReadonlySet<unknown>) {
    this.#ports = ports;
    this.#writing = writing;
  }

  interrupt = (): void => this.#idle.interrupt();

  onHubChange = (): void => {
    this.#idle.interrupt();
    if (--this.#awaitedChanges === 0) this.#batch.interrupt();
  };

  /** A command or a merge does not wait for a wave's answers. */
  onInboxChange(): void {
    this.#awaitedChanges = 0;
    this.#batch.interrupt();
    this.#idle.interrupt();
  }

  onDecision(at: number, { cursor, wakeAt = NEVER, lookAt = NEVER }: Decision): void {
    this.#decidedAt = at;
    this.wakeAt = wakeAt;
    this.lookAt = lookAt;
    this.#awaitedChanges = changesAwaited(cursor);
    this.#batch = new InterruptibleSleep();
  }

  get timerEnded(): boolean {
    return this.#decidedAt < this.wakeAt && this.wakeAt <= this.#ports.clock.now();
  }

  /** Waits for a timer or a change. While clusters are in flight, it batches their answers for one decision. */
  async wait(until: number, { ledger }: Cursor, isWriting: () => boolean): Promise<void> {
    const { clock } = this.#ports;
    await this.#idle.sleep(clock, until - clock.now());
    const timerOnly = clock.now() >= until && !isWriting();
    const batchMs = BATCH_MS * Math.max(1, Math.min(MAX_BATCH_FACTOR, this.#writing.size));
    if (!timerOnly && this.#awaitedChanges > 0) await this.#batch.sleep(clock, batchMs);
    const pause = this.#decidedAt + Math.floor(ledger.size * PAUSE_MS_PER_CLUSTER) - clock.now();
    if (pause > 0) await clock.sleep(pause);
  }

  lingers({ changedAt }: Cursor): boolean {
    return changedAt + this.#ports.tuning.lingerMs > this.#ports.clock.now();
  }

  stayUntil({ changedAt }: Cursor, hasWork: (now: number) => boolean): number {
    const { clock, tuning } = this.#ports;
    const now = clock.now();
    const lingerUntil = changedAt + tuning.lingerMs;
    if (lingerUntil > now) return lingerUntil;
    return hasWork(now) || this.wakeAt - now < tuning.lingerMs ? now + tuning.lingerMs : lingerUntil;
  }

  dueAt(attention: Attention, nextPostAt = NEVER): number {
    const { clock, tuning } = this.#ports;
    const recheckMs = {
      open: tuning.openRecheckMs,
      lateClusters: tuning.idleRecheckMs,
      resting: tuning.restRecheckMs,
      idle: NEVER,
    };
    const recheckAt = clock.now() + recheckMs[attention];
    // The rollout is due ahead of its timer, so that a worker is running when the timer ends.
    return Math.min(this.wakeAt - tuning.lingerMs, this.lookAt, recheckAt, nextPostAt);
  }
}
