import { createHmac } from 'node:crypto';
import { rolloutView } from '../../src/core/view/rollout.ts';
import { createHub } from '../../src/hub/hub.ts';
import { advanceBatch } from '../../src/pipeline/advance/invocation.ts';
import { revise } from '../../src/pipeline/revise/revise.ts';
import { spreadingDispatcher } from '../../src/pipeline/spread.ts';
import { tick } from '../../src/pipeline/tick/tick.ts';
import type { Ports } from '../../src/ports/index.ts';
import { type Batch, ServiceError } from '../../src/ports/system.ts';
import { DEFAULT_TUNING, type Tuning } from '../../src/ports/tuning.ts';
import { SandboxHub } from '../../src/sandbox/hub/sandbox-hub.ts';
import { createStore } from '../../src/store/store.ts';
import { createApi } from '../../src/web/api.ts';
import { createMemoryGitHub } from './memory-github.ts';
import { memoryTable, type TableDump } from './memory-table.ts';
import { standInTools } from './stand-in-tools.ts';
import { VirtualClock } from './virtual-clock.ts';

const SECRET = 'test-secret';
const REPOSITORY = { full_name: 'example/fleet' };
const LAMBDA_TIMEOUT_MS = 900_000;

/** One function invocation. Once it is killed, its next call to the outside never returns. */
interface Invocation {
  name: string;
  killed: boolean;
}

const never = () => new Promise<never>(() => {});

/**
 * A deployment on virtual time: the real use cases, store and hub adapter, invoked as Lambda would, over a table, a
 * hub and a GitHub in memory. The schedule ticks every minute.
 */
export class World {
  readonly clock;
  readonly hub;
  readonly github;
  readonly table;
  readonly store;
  readonly api;
  readonly #localApi;
  readonly faults = { loseWebhooks: false, loseDispatches: false };
  /** Errors of invocations other than an outside service being down. A story fails on any. */
  readonly bugs: unknown[] = [];
  readonly invocations: Invocation[] = [];
  readonly notices: string[] = [];
  /** What the latest tick gave the metrics. */
  readonly gauges = {};
  readonly tuning: Tuning;
  readonly tools = standInTools();
  /** The AWS account's limit on invocations at once. */
  concurrency = 1_000;
  #ids = 0;

  constructor(tuning: Partial<Tuning> = {}, saved?: { now: number; hub: string; table: TableDump }) {
    this.clock = new VirtualClock(saved?.now);
    this.hub = new SandboxHub({ clock: this.clock, snapshot: saved?.hub });
    this.github = createMemoryGitHub(this.clock);
    this.table = memoryTable(saved?.table);
    this.tuning = { ...DEFAULT_TUNING, ...tuning };
    const ports = this.portsFor({ name: 'api', killed: false });
    this.store = ports.store;
    const options = { repository: REPOSITORY.full_name, branch: 'main', webhookSecrets: [SECRET] };
    this.api = createApi({ ...ports, ...options, people: this.github.people, access: 'github' });
    this.#localApi = createApi({ ...ports, ...options, people: this.github.people, access: 'loopback' });
    void this.#schedule();
  }

  portsFor(invocation: Invocation): Ports {
    const mortal = <T extends object>(service: T): T =>
      new Proxy(service, {
        get:
          (target, name) =>
          (...args: unknown[]) =>
            invocation.killed ? never() : Reflect.apply(Reflect.get(target, name) as () => unknown, target, args),
      });
    const clock = { now: this.clock.now, sleep: mortal(this.clock).sleep };
    const log = { info() {}, warn() {}, error() {} };
    const { repo, checks, pullRequests, people, quota, repoUrl } = this.github;
    const dispatch = async (start: () => void) => {
      if (!this.faults.loseDispatches || invocation.name === 'tick') start();
    };
    const store = createStore({ table: mortal(this.table), clock, newId: () => `id${++this.#ids}` });
    return {
      store,
      hub: createHub({ transport: mortal(this.hub.transport), clock, log }),
      github: { repo, checks: mortal(checks), pullRequests: mortal(pullRequests), people, quota, repoUrl },
      notifiers: [{ name: 'chat', send: async ({ event }) => void this.notices.push(event.type) }],
      dispatcher: spreadingDispatcher(
        {
          revise: () => dispatch(() => this.invoke('revise', revise)),
          advance: (batch) => dispatch(() => this.#advance(batch)),
          concurrency: async () => this.concurrency,
        },
        store,
        clock,
      ),
      tools: this.tools,
      clock,
      log,
      tuning: this.tuning,
    };
  }

  invoke(name: string, run: (ports: Ports) => Promise<void>) {
    const invocation = { name, killed: false };
    this.invocations.push(invocation);
    run(this.portsFor(invocation)).catch((error) => error instanceof ServiceError || this.bugs.push(error));
  }

  advance(rollout: string) {
    this.#advance({ rollouts: [rollout], limit: this.concurrency });
  }

  #advance(batch: Batch) {
    this.invoke('advance', (ports) => advanceBatch(ports, batch, this.clock.now() + LAMBDA_TIMEOUT_MS));
  }

  tick() {
    this.invoke('tick', (ports) => tick(ports, (gauges) => Object.assign(this.gauges, gauges)));
  }

  /** Kills every function that is running. */
  crash() {
    for (const invocation of this.invocations) invocation.killed = true;
  }

  /** Sends a signed webhook, and returns the way to deliver it again. */
  async webhook(event: string, payload: object) {
    const body = JSON.stringify({ ...payload, repository: REPOSITORY });
    const headers = {
      'content-type': 'application/json',
      'x-github-event': event,
      'x-github-delivery': `delivery-${++this.#ids}`,
      'x-hub-signature-256': `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`,
    };
    const deliver = async () => {
      const response = await this.api.request('/webhook', { method: 'POST', headers, body });
      if (!response.ok) throw new Error(`The webhook got ${response.status}: ${await response.text()}`);
      await this.clock.advance(0);
    };
    if (!this.faults.loseWebhooks) await deliver();
    return deliver;
  }

  async view(rollout: string) {
    const state = await this.store.readRollout(rollout);
    if (!state) throw new Error(`${rollout} has no cursor.`);
    return rolloutView(state.cursor);
  }

  /** Reads an address of the API, as someone who may. */
  async get(path: string) {
    const response = await this.page(path);
    if (!response.ok) throw new Error(`${path} got ${response.status}: ${await response.text()}`);
    return response.json();
  }

  page(path: string) {
    return this.#localApi.request(path);
  }

  async #schedule() {
    while (true) {
      await this.clock.sleep(60_000);
      this.tick();
    }
  }
}
