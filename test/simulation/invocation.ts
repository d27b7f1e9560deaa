import { type Clock, ServiceError } from '../../src/ports/system.ts';
import { MAX_SKEW_MS, type Stage } from './stage.ts';

export type Service = 'hub' | 'table' | 'github';

const FREEZE_MS = [5_000, 120_000] as const;
const never = () => new Promise<never>(() => {});

export function unavailable(service: Service, retryAt?: number) {
  const name = service === 'table' ? 'store' : service;
  return new ServiceError(name, 'retryable', `The ${service} did not answer.`, { retryAt });
}

/** One process. Whatever it waits for goes through here, so that it can die or freeze at any await. */
export class Invocation {
  readonly name: string;
  readonly clock: Clock;
  dead = false;
  /** By the first argument of each write, the true time at which it set out to make it. */
  readonly sentAt = new Map<unknown, number>();
  readonly #stage: Stage;
  readonly #down: ReadonlySet<Service>;
  #frozenUntil = 0;

  constructor(stage: Stage, name: string, down: ReadonlySet<Service>) {
    this.name = name;
    this.#stage = stage;
    this.#down = down;
    const skew = stage.strikes('clock skew', name) ? stage.dice.between(-MAX_SKEW_MS, MAX_SKEW_MS) : 0;
    this.clock = {
      now: () => stage.time.now() + skew,
      sleep: (ms, signal) => stage.time.sleep(ms, signal).then(() => this.running()),
    };
  }

  /** What to wait for until the process runs again, if it does not run now. */
  running(): Promise<void> | undefined {
    if (this.dead) return never();
    const left = this.#frozenUntil - this.#stage.time.now();
    return left > 0 ? this.#stage.time.sleep(left).then(() => this.running()) : undefined;
  }

  async read<T>(service: Service, perform: () => Promise<T>) {
    await (this.running() ?? this.#travel());
    this.#reach(service);
    const result = await perform();
    await this.#travel();
    await this.running();
    return result;
  }

  /** Once sent, a write lands whatever becomes of its sender. */
  async write<T>(service: Service, perform: () => Promise<T>, subject?: unknown) {
    const stage = this.#stage;
    this.sentAt.set(subject, stage.time.now());
    await this.running();
    // Most writes are to the table and to GitHub, but it is on the hub that a late one does harm.
    const exposed = service === 'hub' || stage.dice.chance(0.05);
    if (exposed && stage.strikes('freeze with a write under way', `${this.name} ${service}`)) {
      this.#freeze();
      await stage.time.sleep(this.#frozenUntil - stage.time.now());
    }
    await stage.time.sleep(stage.dice.between(1, 40));
    await this.#travel();
    try {
      this.#reach(service);
      if (stage.strikes('write lands after it failed', `${this.name} ${service}`)) {
        stage.time.after(stage.dice.between(1, 4_000), () => void perform().catch(() => undefined));
        throw unavailable(service);
      }
      const result = await perform();
      if (stage.strikes(`${service} write lands but fails`, this.name)) throw unavailable(service);
      return result;
    } finally {
      if (stage.strikes('crash at a write', `${this.name} ${service}`)) this.dead = true;
      await this.#travel();
      await this.running();
    }
  }

  #reach(service: Service) {
    if (this.#down.has(service)) throw unavailable(service);
    // The hub throttles with an answer of its own, which its transport gives.
    if (service !== 'hub' && this.#stage.strikes(`${service} throttles`, this.name))
      throw unavailable(service, service === 'github' ? this.#stage.time.now() + 20_000 : undefined);
  }

  #freeze() {
    const { time, dice } = this.#stage;
    this.#frozenUntil = Math.max(this.#frozenUntil, time.now() + dice.between(...FREEZE_MS));
  }

  /** One way across the network. */
  #travel() {
    const stage = this.#stage;
    if (!stage.stormy || this.dead) return undefined;
    if (stage.strikes('crash', this.name)) this.dead = true;
    if (stage.strikes('freeze', this.name)) this.#freeze();
    if (stage.strikes('slow call', this.name)) return stage.time.sleep(stage.dice.between(200, 2_000));
    return stage.dice.chance(0.1) ? stage.time.sleep(stage.dice.between(1, 60)) : undefined;
  }
}
