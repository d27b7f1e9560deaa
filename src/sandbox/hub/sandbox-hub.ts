import { parseJson } from '../../core/base/json.ts';
import type { HubRequest, HubResponse, Transport } from '../../hub/kube/transport.ts';
import type { Clock } from '../../ports/system.ts';
import { defaultBehaviour } from './agent-status.ts';
import { type AgentBehaviour, Agents } from './agents.ts';
import { type AcceptedWrite, ApiServer, type Verb } from './api-server.ts';
import type { Cluster } from './cluster.ts';
import { ClusterApi } from './cluster-api.ts';
import type { ClusterSets } from './cluster-sets.ts';
import { type DelayMs, Delays } from './delays.ts';
import { type ListeningHub, listen } from './listen.ts';
import { withConnectivity } from './managed-cluster.ts';
import type { SimulatedStatus } from './object-status.ts';
import { encode, type Kind, type NewObject, RESOURCES, type StoredObject } from './objects.ts';
import { Scheduler } from './scheduler.ts';
import { ObjectStore } from './store.ts';
import { Watches } from './watches.ts';

export interface SandboxHubOptions {
  clock: Clock;
  behaviour?: AgentBehaviour;
  agentDelayMs?: DelayMs;
  /** False leaves decisions and the status of Placements to the caller. */
  schedule?: boolean;
  snapshot?: string;
  /**
   * With this list, even an empty one, controllers give the objects on the clusters a status, and the agents run every
   * rule on it. Without it they skip that work, and report what `behaviour` says.
   */
  statuses?: readonly SimulatedStatus[];
  /** This hears of what a Placement asks for and does not get. */
  warn?: (message: string) => void;
}

type Snapshot = { version: number; offline: string[]; objects: StoredObject[] };

/** This OCM hub awaits only memory and the clock, so it runs on virtual time too. */
export class SandboxHub {
  readonly transport: Transport;
  readonly clusterApi: ClusterApi;
  /** A caller may replace this at any time. Works that were already answered follow on `reevaluate`. */
  behaviour: AgentBehaviour;
  readonly #store: ObjectStore;
  readonly #watches: Watches;
  readonly #agents: Agents;
  readonly #server: ApiServer;
  readonly #scheduler: Scheduler | undefined;
  readonly #clock: Clock;
  readonly #delays: Delays;
  readonly #offline = new Set<string>();
  #outage = false;

  constructor({
    clock,
    behaviour = defaultBehaviour,
    agentDelayMs = 1_000,
    schedule = true,
    snapshot,
    statuses,
    warn = (): void => undefined,
  }: SandboxHubOptions) {
    const store = new ObjectStore(clock);
    this.behaviour = behaviour;
    this.#store = store;
    this.#watches = new Watches(store, clock);
    this.#clock = clock;
    this.#scheduler = schedule ? new Scheduler(store, clock, warn) : undefined;
    this.#delays = new Delays(store, clock, agentDelayMs);
    this.clusterApi = new ClusterApi(store, clock, this.#delays);
    this.#agents = new Agents(store, clock, this.#delays, (cluster, work) =>
      this.#offline.has(cluster) ? 'silent' : this.behaviour(cluster, work),
    );
    this.#agents.statuses = statuses;
    this.#server = new ApiServer(store, this.#watches, this.clusterApi);
    const request = async (sent: HubRequest): Promise<HubResponse> => {
      if (this.#outage) throw new Error('connection refused');
      this.#scheduler?.settle();
      return this.#server.handle(sent);
    };
    this.transport = { request, stream: request };
    if (snapshot) this.#restore(parseJson(snapshot) as Snapshot);
  }

  listen(): Promise<ListeningHub> {
    return listen(this.transport);
  }

  close(): void {
    this.#delays.close();
    this.#scheduler?.close();
    this.#watches.drop();
  }

  /** If the cluster exists, only its labels change. */
  addCluster(name: string, labels: Record<string, string> = {}): void {
    this.#store.ensureNamespace(name);
    const before = this.#store.get('ManagedCluster', undefined, name);
    const metadata = { ...before?.metadata, name, labels };
    const draft: NewObject = { ...before, kind: 'ManagedCluster', metadata };
    this.#store.put(before ? draft : withConnectivity(draft, this.#offline.has(name), this.#clock.now()));
  }

  /** Creates or replaces a whole ManagedCluster. Its agent answers anew on `reevaluate`. */
  putCluster(cluster: NewObject, offline: boolean): void {
    const { name } = cluster.metadata;
    const before = this.#store.get('ManagedCluster', undefined, name);
    this.#store.ensureNamespace(name);
    this.#offline[offline ? 'add' : 'delete'](name);
    this.#store.put(withConnectivity(cluster, offline, this.#clock.now(), before));
  }

  setClusterSets(sets: ClusterSets): void {
    this.#scheduler?.setClusterSets(sets);
  }

  /** Works that were already answered follow on `reevaluate`. */
  setStatuses(statuses: readonly SimulatedStatus[]): void {
    this.#agents.statuses = statuses;
  }

  /** The cluster's namespace, works and agent stay. */
  removeCluster(name: string): void {
    this.delete('ManagedCluster', undefined, name);
  }

  setLabels(name: string, labels: Record<string, string>): void {
    this.edit('ManagedCluster', undefined, name, ({ metadata }) => {
      metadata.labels = labels;
    });
  }

  setClaims(name: string, claims: Record<string, string>): void {
    const clusterClaims = Object.entries(claims).map(([claim, value]) => ({ name: claim, value }));
    this.edit('ManagedCluster', undefined, name, (cluster) => {
      cluster.status = { ...cluster.status, clusterClaims };
    });
  }

  /** The hub taints the cluster and its agent stops answering. Back online, the agent catches up at once. */
  setOffline(name: string, offline = true): void {
    this.edit('ManagedCluster', undefined, name, (cluster) =>
      Object.assign(cluster, withConnectivity(cluster, offline, this.#clock.now())),
    );
    if (offline) this.#offline.add(name);
    else if (this.#offline.delete(name)) this.reevaluate(name);
  }

  /** The agents of one cluster, or of all, ask `behaviour` again and answer at once. */
  reevaluate(cluster?: string): void {
    this.#agents.reevaluate(cluster);
  }

  /** Every agent applies its works again, as a real one does every few minutes. */
  resync(): void {
    this.#agents.reevaluate(undefined, true);
  }

  cluster(name: string): Cluster {
    return this.#agents.cluster(name);
  }

  /** Cuts off the API's clients. Agents and placement go on. */
  setOutage(outage: boolean): void {
    this.#outage = outage;
    if (outage) this.#watches.drop();
  }

  deny(verb: Verb, kind: Kind, denied = true): void {
    this.#server.denied[denied ? 'add' : 'delete'](`${verb} ${RESOURCES[kind].plural}`);
  }

  /** Refuses creates and patches in the namespace, as an admission policy would, until it is called without a message. */
  refuseWrites(namespace: string, message?: string): void {
    if (message === undefined) this.#server.refusals.delete(namespace);
    else this.#server.refusals.set(namespace, message);
  }

  /** With `expire`, watches and paged lists cannot be resumed, and get 410. */
  dropWatches({ expire = false }: { expire?: boolean } = {}): void {
    this.#watches.drop();
    if (!expire) return;
    this.#store.compact();
    this.#server.expireLists();
  }

  stallWatches(): void {
    this.#watches.stall();
  }

  /** The listener hears every write that the API accepts, but not those of the agents or of these methods. */
  onWrite(listener: (write: AcceptedWrite) => void): () => void {
    this.#server.writeListeners.add(listener);
    return () => this.#server.writeListeners.delete(listener);
  }

  /** The listener hears every change to any object, whoever made it. */
  onChange(listener: () => void): () => void {
    return this.#store.subscribe(listener);
  }

  get(kind: Kind, namespace: string | undefined, name: string): StoredObject | undefined {
    this.#scheduler?.settle();
    return this.#store.get(kind, namespace, name);
  }

  list(kind: Kind, namespace?: string): StoredObject[] {
    this.#scheduler?.settle();
    return this.#store.list(kind, namespace);
  }

  /** Creates the object and its namespace, without validation and with any status that it has. */
  create(draft: NewObject): StoredObject {
    if (draft.metadata.namespace) this.#store.ensureNamespace(draft.metadata.namespace);
    return this.#store.create(draft);
  }

  edit(kind: Kind, namespace: string | undefined, name: string, change: (copy: StoredObject) => unknown): StoredObject {
    const before = this.#store.require(kind, namespace, name);
    const copy = structuredClone(before);
    change(copy);
    return this.#store.update(before, copy);
  }

  /** Finalizers keep the object, as they would for any client. */
  delete(kind: Kind, namespace: string | undefined, name: string): void {
    this.#store.delete(this.#store.require(kind, namespace, name));
  }

  snapshot(): string {
    const objects = (Object.keys(RESOURCES) as Kind[]).flatMap((kind) => this.list(kind));
    return encode({ version: this.#store.version, offline: [...this.#offline], objects });
  }

  #restore({ version, offline, objects }: Snapshot): void {
    this.#store.restore(version, objects);
    for (const cluster of offline) this.#offline.add(cluster);
    this.reevaluate();
    this.clusterApi.reevaluate();
  }
}
