import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { Ports } from '../../src/ports/index.ts';
import type { Item, Key } from '../../src/store/table.ts';
import { asFiles, deployment, placement, rollout, tagOf } from '../support/config-files.ts';
import { World } from '../support/world.ts';

/** US dollars, us-east-1, arm64, without the free tier. */
const PRICE = { writeUnit: 0.625e-6, readUnit: 0.125e-6, request: 0.2e-6, gigabyteSecond: 0.0000133334 };
/** Virtual time counts an invocation's waiting, but not its computing or its round trips. These stand for those. */
const ASSUMED_MS = { invocation: 1_000, megabyte: 100 };
export const ASSUMPTIONS = 'Virtual time, plus 1 s for each invocation and 0.1 s for each MB read from the hub';

const { functions } = parse(readFileSync(new URL('../../serverless.yml', import.meta.url), 'utf8'));
const bytesOf = (item?: Item) =>
  item ? 100 + Buffer.byteLength(item.pk + item.sk + (item.data ?? '')) + (item.bytes?.length ?? 0) : 0;
const units = (bytes: number, size: number) => Math.max(1, Math.ceil(bytes / size));
const gigabyteSeconds = (name: string, ms: number) => (ms / 1_000) * (functions[name].memorySize / 1_024);
const nothing = () => ({
  table: 0,
  hub: 0,
  hubBytes: 0,
  github: 0,
  readUnits: 0,
  writeUnits: 0,
  invocations: 0,
  gigabyteSeconds: 0,
});

/** A deployment on virtual time that counts what it would be billed for. */
export class Metered extends World {
  used = nothing();
  largest = { item: 0, invocationMs: 0, invocations: 0 };
  /** The most units that each partition key has taken in one second. */
  busiest = { readUnits: new Map<string, number>(), writeUnits: new Map<string, number>() };
  #running = 0;
  #thisSecond = { second: 0, units: new Map<string, number>() };

  constructor() {
    super();
    const table = { ...this.table };
    const read = <T>(pk: string, result: T, bytes: number, weight = 1) => {
      this.#spend('readUnits', pk, units(bytes, 4_096) * weight);
      return result;
    };
    const write = async (key: Key, after: Item | undefined, action: () => Promise<boolean>) => {
      const before = await table.get(key);
      const indexWrites =
        before?.dueAt === after?.dueAt ? 0 : Number(before?.dueAt !== undefined) + Number(after?.dueAt !== undefined);
      this.#spend('writeUnits', key.pk, units(Math.max(bytesOf(before), bytesOf(after)), 1_024));
      // The index has partitions of its own.
      this.#spend('writeUnits', 'due', indexWrites, 0);
      this.largest.item = Math.max(this.largest.item, bytesOf(after));
      return action();
    };
    this.table.get = (key) => table.get(key).then((item) => read(key.pk, item, bytesOf(item)));
    this.table.due = () => table.due().then((entries) => read('due', entries, entries.length * 150, 0.5));
    this.table.query = async (pk, prefix) => {
      const items = await table.query(pk, prefix);
      // A query is billed for whole items, also for the attributes that it leaves out.
      const whole = await Promise.all(items.map(table.get));
      return read(
        pk,
        items,
        whole.reduce((total, item) => total + bytesOf(item), 0),
      );
    };
    this.table.range = async (pk, range) => {
      const page = await table.range(pk, range);
      return read(
        pk,
        page,
        page.items.reduce((total, item) => total + bytesOf(item), 0),
      );
    };
    this.table.put = (item) => write(item, item, () => table.put(item));
    this.table.swap = (item, expected) => write(item, item, () => table.swap(item, expected));
    this.table.remove = (key, expected) => write(key, undefined, () => table.remove(key, expected));
    const { request } = this.hub.transport;
    const received = (text: string) => {
      this.used.hubBytes += text.length;
      return text;
    };
    const counted: typeof request = async (sent) => {
      this.used.hub++;
      const { body, chunks, ...head } = await request(sent);
      const passOn = async function* (all: AsyncIterable<string>) {
        for await (const chunk of all) yield received(chunk);
      };
      return { ...head, body: received(body), chunks: chunks && passOn(chunks) };
    };
    Object.assign(this.hub.transport, { request: counted, stream: counted });
    const { head } = this.github.repo;
    this.github.repo.head = () => {
      this.used.github++;
      return head();
    };
  }

  #spend(kind: 'readUnits' | 'writeUnits', pk: string, amount: number, calls = 1) {
    const second = Math.floor(this.clock.now() / 1_000);
    if (second !== this.#thisSecond.second) this.#thisSecond = { second, units: new Map() };
    const total = (this.#thisSecond.units.get(`${kind} ${pk}`) ?? 0) + amount;
    this.#thisSecond.units.set(`${kind} ${pk}`, total);
    this.busiest[kind].set(pk, Math.max(this.busiest[kind].get(pk) ?? 0, total));
    this.used.table += calls;
    this.used[kind] += amount;
  }

  override invoke(name: string, run: (ports: Ports) => Promise<void>) {
    const startedAt = this.clock.now();
    this.largest.invocations = Math.max(this.largest.invocations, ++this.#running);
    super.invoke(name, (ports) =>
      run(ports).finally(() => {
        const ms = this.clock.now() - startedAt;
        this.largest.invocationMs = Math.max(this.largest.invocationMs, ms);
        this.#running--;
        this.used.invocations++;
        this.used.gigabyteSeconds += gigabyteSeconds(name, ms + ASSUMED_MS.invocation);
      }),
    );
  }

  /** What `work` uses, with its price. */
  async measure(work: () => Promise<unknown>) {
    this.used = nothing();
    const before = { ...this.github.counts };
    await work();
    if (this.bugs.length > 0) throw this.bugs[0];
    const { used } = this;
    used.gigabyteSeconds += gigabyteSeconds('tick', (used.hubBytes / 1e6) * ASSUMED_MS.megabyte);
    return {
      ...used,
      githubWrites: this.github.counts.writes - before.writes,
      blobReads: this.github.counts.blobReads - before.blobReads,
      dynamoDollars: used.readUnits * PRICE.readUnit + used.writeUnits * PRICE.writeUnit,
      lambdaDollars: used.invocations * PRICE.request + used.gigabyteSeconds * PRICE.gigabyteSecond,
    };
  }

  /** Adds clusters in even groups, and returns the Placement's file. */
  fleet(clusters: number, waves: number, nameLength = 0) {
    const groups = Array.from({ length: waves }, (_, wave) => `wave-${wave}`);
    for (let at = 0; at < clusters; at++) {
      this.hub.addCluster(`cluster-${at}`.padEnd(nameLength, 'x'), {
        'in-stores': 'yes',
        group: groups[at % waves] ?? '',
      });
    }
    return { 'rollouts/placement.json': placement(groups) };
  }

  async merge(files: Record<string, object>, thenMs: number) {
    const { commit } = this.github.merge({ files: asFiles(files) });
    await this.webhook('push', { ref: 'refs/heads/main', after: commit });
    await this.clock.advance(thenMs);
  }

  async expectAll(status: string, count: number) {
    const found = (await this.store.listSummaries()).filter(({ run }) => run?.status === status).length;
    if (found !== count) throw new Error(`${found} rollouts are ${status}, not ${count}.`);
  }

  expectOnHub(tag: string, clusters: readonly string[], each: number) {
    const found = clusters.flatMap((name) => this.hub.list('ManifestWork', name)).filter((work) => tagOf(work) === tag);
    if (found.length !== clusters.length * each) throw new Error(`Only ${found.length} works have ${tag}.`);
  }
}

export type Used = Awaited<ReturnType<Metered['measure']>>;

export function bill({ dynamoDollars, lambdaDollars }: Used, times: number) {
  const dollars = (amount: number) => `$${(amount * times).toFixed(3)}`;
  return `${dollars(dynamoDollars + lambdaDollars)} (Lambda ${dollars(lambdaDollars)}, DynamoDB ${dollars(dynamoDollars)})`;
}

export const manifestOf = (at: number, tag: string) => ({
  [`rollouts/app-${at}/manifests/app.json`]: deployment(tag, `app-${at}`),
});

/** With this file, a rollout's work has about so many kilobytes. */
const paddingOf = (at: number, kilobytes: number) => ({
  [`rollouts/app-${at}/manifests/padding.json`]: {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `app-${at}`, namespace: 'shop' },
    data: { padding: 'x'.repeat((kilobytes - 2) * 1_000) },
  },
});

export function rolloutFiles(count: number, strategy: object, kilobytes?: number) {
  const files = Array.from({ length: count }, (_, at) => ({
    [`rollouts/app-${at}/rollout.json`]: rollout(strategy, {}, `app-${at}`),
    ...manifestOf(at, 'v1'),
    ...(kilobytes && paddingOf(at, kilobytes)),
  }));
  return Object.assign({}, ...files) as Record<string, object>;
}
