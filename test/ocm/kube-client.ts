import { setTimeout as delay } from 'node:timers/promises';
import { httpTransport, loadKubeconfig } from '../../src/hub/kube/http-transport.ts';
import { pathOf, type Query, type Resource } from '../../src/hub/kube/objects.ts';
import type { HubRequest } from '../../src/hub/kube/transport.ts';
import type { Cluster, Loose, Ref } from '../agent/rig.ts';

/** A kind, and for a namespaced one perhaps a namespace. */
export type Collection = Omit<Ref, 'metadata'> & { metadata?: { name?: string; namespace?: string } };
type Served = Resource & { namespaced: boolean; hasStatus: boolean };

const MERGE_PATCH = 'application/merge-patch+json';
const CRD_LIMIT_MS = 60_000;

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For `catch`: turns these refusals into `undefined`. */
export const ignoring =
  (...statuses: number[]) =>
  (error: unknown) => {
    if (!(error instanceof Refusal && statuses.includes(error.status))) throw error;
    return undefined;
  };

/** Objects of any kind on one API server. */
export class KubeClient implements Cluster {
  /** What `create` has made, oldest first. */
  readonly created: Ref[] = [];
  readonly #transport: ReturnType<typeof httpTransport>;
  readonly #kinds = new Map<string, Served>();
  readonly #closing = new AbortController();

  constructor(kubeconfig: string) {
    this.#transport = httpTransport(loadKubeconfig({ text: kubeconfig }), { timeoutMs: 60_000 });
  }

  async call(method: HubRequest['method'], path: string, body?: unknown, type?: string): Promise<Loose> {
    const headers = { 'content-type': type ?? (method === 'PATCH' ? MERGE_PATCH : 'application/json') };
    const answer = await this.#transport.request({ method, path, headers, body: JSON.stringify(body) });
    if (answer.status < 300) return JSON.parse(answer.body);
    // A kind that has only just been defined answers 429 until its cache is warm.
    if (answer.status === 429) return delay(200).then(() => this.call(method, path, body, type));
    throw new Refusal(answer.status, `${method} ${path}: ${answer.status} ${answer.body}`);
  }

  async #served({ apiVersion, kind }: Collection): Promise<Served> {
    const known = this.#kinds.get(`${apiVersion}/${kind}`);
    if (known) return known;
    const [version, group = ''] = apiVersion.split('/').reverse();
    const { resources } = await this.call('GET', group ? `/apis/${apiVersion}` : `/api/${version}`);
    const found = resources.find((each: Loose) => each.kind === kind && !each.name.includes('/'));
    if (!found) throw new Refusal(404, `${apiVersion} has no kind ${kind}.`);
    const hasStatus = resources.some((each: Loose) => each.name === `${found.name}/status`);
    const served = { group, version, kind, plural: found.name, namespaced: found.namespaced, hasStatus };
    this.#kinds.set(`${apiVersion}/${kind}`, served);
    return served;
  }

  async #collection(of: Collection, query?: Query) {
    const resource = await this.#served(of);
    return pathOf({ resource, namespace: resource.namespaced ? of.metadata?.namespace : undefined }, query);
  }

  async path(ref: Ref) {
    return `${await this.#collection(ref)}/${encodeURIComponent(ref.metadata.name)}`;
  }

  get(ref: Ref) {
    return this.path(ref)
      .then((path) => this.call('GET', path))
      .catch(ignoring(404));
  }

  async list(of: Collection, query?: Query): Promise<Loose[]> {
    const { items } = await this.call('GET', await this.#collection(of, query));
    return items.map((item: object) => ({ apiVersion: of.apiVersion, kind: of.kind, ...item }));
  }

  async create(manifest: Loose) {
    const query = { fieldManager: 'kubectl-create', fieldValidation: 'Strict' };
    await this.call('POST', await this.#collection(manifest, query), manifest);
    this.created.push(manifest);
    if (manifest.kind !== 'CustomResourceDefinition') return;
    const { group, names, versions } = manifest.spec;
    const kind = { apiVersion: `${group}/${versions.find(({ served }: Loose) => served).name}`, kind: names.kind };
    const deadline = Date.now() + CRD_LIMIT_MS;
    while (!(await this.list(kind).catch(ignoring(404)))) {
      if (Date.now() > deadline) throw new Error(`The CRD ${manifest.metadata.name} was never served.`);
      await delay(100);
    }
  }

  async patch(ref: Ref, patch: object, manager = 'kubectl-edit') {
    await this.call('PATCH', `${await this.path(ref)}?fieldManager=${encodeURIComponent(manager)}`, patch);
  }

  async setStatus(ref: Ref, status: object) {
    // A new version of a CRD can add the subresource, or take it away.
    this.#kinds.delete(`${ref.apiVersion}/${ref.kind}`);
    const { hasStatus } = await this.#served(ref);
    const path = `${await this.path(ref)}${hasStatus ? '/status' : ''}?fieldManager=controller`;
    await this.call('PATCH', path, [{ op: 'add', path: '/status', value: status }], 'application/json-patch+json');
  }

  async scale(ref: Ref, replicas: number) {
    const path = `${await this.path(ref)}/scale?fieldManager=kube-controller-manager`;
    await this.call('PATCH', path, { spec: { replicas } });
  }

  async delete(ref: Ref) {
    await this.path(ref)
      .then((path) => this.call('DELETE', path, { propagationPolicy: 'Background' }))
      .catch(ignoring(404));
  }

  async record(ref: Ref) {
    const versions: Loose[] = [];
    await this.watch(ref, (object, deleted) => versions.push(deleted ? undefined : object));
    return versions;
  }

  /** Tells of what exists before it returns, and then of every change until `close`. The kind need not be served yet. */
  async watch(of: Collection, tell: (object: Loose, deleted: boolean) => unknown) {
    const { signal } = this.#closing;
    const fieldSelector = of.metadata?.name && `metadata.name=${of.metadata.name}`;
    let resourceVersion: string | undefined;
    const list = async () => {
      const { items, metadata } = await this.call('GET', await this.#collection(of, { fieldSelector }));
      for (const item of items) tell({ apiVersion: of.apiVersion, kind: of.kind, ...item }, false);
      resourceVersion = metadata.resourceVersion;
    };
    const follow = async () => {
      const query = { fieldSelector, resourceVersion, watch: 'true', allowWatchBookmarks: 'true' };
      const { chunks } = await this.#transport.stream({
        method: 'GET',
        path: await this.#collection(of, query),
        signal,
      });
      let rest = '';
      for await (const chunk of chunks ?? []) {
        const lines = (rest + chunk).split('\n');
        rest = lines.pop() ?? '';
        for (const { type, object } of lines.map((line) => JSON.parse(line))) {
          // An error means that the version is too old, as after a change to the kind's CRD, and calls for a new list.
          resourceVersion = type === 'ERROR' ? undefined : object.metadata.resourceVersion;
          if (type !== 'ERROR' && type !== 'BOOKMARK') tell(object, type === 'DELETED');
        }
      }
    };
    await list().catch(ignoring(404));
    void (async () => {
      while (!signal.aborted) {
        await (resourceVersion ? follow() : list()).catch(() => undefined);
        await delay(100);
      }
    })();
  }

  close() {
    this.#closing.abort();
    this.#transport.close();
  }
}
