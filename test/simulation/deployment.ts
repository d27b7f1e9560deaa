import { createHmac } from 'node:crypto';
import { createHub } from '../../src/hub/hub.ts';
import type { Transport } from '../../src/hub/kube/transport.ts';
import { advanceBatch } from '../../src/pipeline/advance/invocation.ts';
import { revise } from '../../src/pipeline/revise/revise.ts';
import { spreadingDispatcher } from '../../src/pipeline/spread.ts';
import { tick } from '../../src/pipeline/tick/tick.ts';
import type { GitHub } from '../../src/ports/github.ts';
import type { Ports } from '../../src/ports/index.ts';
import { type Batch, ServiceError } from '../../src/ports/system.ts';
import { DEFAULT_TUNING, type Tuning } from '../../src/ports/tuning.ts';
import { createStore } from '../../src/store/store.ts';
import type { DueEntry, Table } from '../../src/store/table.ts';
import { createApi } from '../../src/web/api.ts';
import { faultyGitHub, faultyTable, faultyTransport } from './faulty-ports.ts';
import { Invocation, type Service } from './invocation.ts';
import { nameOf } from './repo.ts';
import { type Sabotage, sabotagedHub, sabotagedStore } from './sabotage.ts';
import type { Stage } from './stage.ts';

const SECRET = 'simulated';
const REPOSITORY = { full_name: 'example/fleet' };
const TICK_MS = 30_000;

/** Scaled down, so that a few virtual minutes hold many workers and few idle polls. */
export const TUNING: Tuning = {
  ...DEFAULT_TUNING,
  graceMs: 7_000,
  writeConcurrency: 3,
  leaseMs: 30_000,
  leaseMarginMs: 9_000,
  inboxPollMs: 4_000,
  lingerMs: 8_000,
  openRecheckMs: 25_000,
  driftScanMs: 150_000,
};

/** The outside world, as each invocation is to reach it. */
export interface Services {
  hub: Transport;
  table(invocation: Invocation): Table;
  github(invocation: Invocation): GitHub;
}

/** The real functions, invoked as Lambda would, each in a process of its own. */
export class Deployment {
  readonly down = new Set<Service>();
  readonly #stage: Stage;
  readonly #services: Services;
  readonly #sabotage: Sabotage | undefined;
  readonly #running = new Set<Invocation>();
  readonly #dueSeen: DueEntry[][] = [];
  #warmApi: { invocation: Invocation; app: ReturnType<typeof createApi> } | undefined;
  /** In some accounts, all rollouts have to share one invocation. */
  readonly #concurrency: number;
  #ids = 0;

  constructor(stage: Stage, services: Services, sabotage?: Sabotage) {
    this.#stage = stage;
    this.#services = services;
    this.#sabotage = sabotage;
    this.#concurrency = stage.dice.pick([2, 1_000, 1_000]);
    this.#schedule();
  }

  /** The names of the invocations that have neither returned nor died. */
  get busy() {
    return [...this.#running].filter(({ dead }) => !dead).map(({ name }) => name);
  }

  webhook(event: string, payload: object) {
    const body = JSON.stringify({ ...payload, repository: REPOSITORY });
    const headers = {
      'content-type': 'application/json',
      'x-github-event': event,
      'x-github-delivery': `delivery-${++this.#ids}`,
      'x-hub-signature-256': `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`,
    };
    this.#deliver('webhook', async () => {
      const { status } = await this.#api().request('/webhook', { method: 'POST', headers, body });
      if (status >= 400 && status < 500) this.#stage.fail(`Error: a webhook was refused with ${status}.`);
    });
  }

  #api() {
    if (!this.#warmApi || this.#warmApi.invocation.dead) {
      const invocation = new Invocation(this.#stage, `api-${++this.#ids}`, this.down);
      const ports = this.#ports(invocation);
      const options = { repository: REPOSITORY.full_name, branch: 'main', webhookSecrets: [SECRET] };
      const app = createApi({ ...ports, ...options, people: ports.github.people, access: 'github' });
      this.#warmApi = { invocation, app };
    }
    return this.#warmApi.app;
  }

  /** A message that is delayed is overtaken by later ones. */
  #deliver(kind: 'webhook' | 'dispatch', receive: () => void) {
    const stage = this.#stage;
    if (stage.strikes(`lost ${kind}`)) return;
    stage.time.after(stage.dice.between(5, stage.strikes(`delayed ${kind}`) ? 40_000 : 100), receive);
    if (stage.strikes(`doubled ${kind}`))
      stage.time.after(stage.dice.between(5, stage.dice.pick([100, 40_000])), receive);
  }

  #ports(invocation: Invocation): Ports {
    const stage = this.#stage;
    const { clock, name } = invocation;
    const say = (message: string, fields?: { error?: unknown }) =>
      stage.log(`${name}: ${message} ${fields?.error ?? ''}`);
    const log = { info: say, warn: say, error: say };
    const table = faultyTable(stage, invocation, this.#services.table(invocation), this.#dueSeen);
    const transport = faultyTransport(stage, invocation, sabotagedHub(this.#services.hub, this.#sabotage));
    const dispatch = async (start: () => void) => {
      await invocation.running();
      this.#deliver('dispatch', start);
    };
    const store = sabotagedStore(createStore({ table, clock, newId: () => `id${++this.#ids}` }), this.#sabotage);
    const functions = {
      revise: () => dispatch(() => this.#invoke('revise', 300_000, revise)),
      advance: (batch: Batch) => dispatch(() => this.#advance(batch)),
      concurrency: async () => this.#concurrency,
    };
    return {
      store,
      hub: createHub({ transport, clock, log }),
      github: faultyGitHub(invocation, this.#services.github(invocation)),
      notifiers: [],
      dispatcher: spreadingDispatcher(functions, store, clock),
      clock,
      log,
      tuning: TUNING,
    };
  }

  #advance(batch: Batch) {
    const timeoutMs = this.#stage.dice.pick([45_000, 900_000, 900_000]);
    this.#invoke(`advance-${batch.rollouts.map(nameOf).join('+')}`, timeoutMs, (ports) =>
      advanceBatch(ports, batch, ports.clock.now() + timeoutMs),
    );
  }

  #invoke(name: string, timeoutMs: number, run: (ports: Ports) => Promise<void>) {
    const stage = this.#stage;
    const invocation = new Invocation(stage, `${name}-${++this.#ids}`, this.down);
    const end = () => {
      invocation.dead = true;
      timeout.fire = undefined;
      this.#running.delete(invocation);
    };
    const timeout = stage.time.after(timeoutMs, end);
    this.#running.add(invocation);
    run(this.#ports(invocation))
      .catch((error) => {
        if (error instanceof ServiceError && error.kind === 'retryable') stage.log(`${invocation.name}: ${error}`);
        else stage.fail(`Error: ${name} threw ${error.stack}`);
      })
      .finally(end);
  }

  #schedule() {
    this.#stage.time.after(TICK_MS, () => {
      this.#invoke('tick', 55_000, tick);
      this.#schedule();
    });
  }
}
