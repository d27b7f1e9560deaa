import { type JsonObject, textAt } from '../../core/base/json.ts';
import { PAUSED_ANNOTATION } from '../../core/upgrades/classes.ts';
import { clusterSpecSchema } from '../../hub/capi/cluster-record.ts';
import type { Clock } from '../../ports/system.ts';
import type { Delays } from './delays.ts';
import { type NewObject, RESOURCES, type StoredObject, timestamp } from './objects.ts';
import type { ObjectStore } from './store.ts';

/** A `rolling` cluster never finishes, a `failing` one reports ReconcileFailed, and a `silent` one has no controller. */
export type TopologyBehaviour = 'ready' | 'rolling' | 'failing' | 'silent';

export interface SimulatedClass {
  namespace: string;
  name: string;
  /** The webhook refuses a move between classes whose infrastructure templates differ in this kind. */
  infrastructure?: string;
}

export interface SimulatedCluster {
  namespace: string;
  name: string;
  labels?: Record<string, string>;
  /** A cluster without this has no topology. */
  classRef?: { name: string; namespace?: string };
  paused?: boolean;
}

export function classDraft({ namespace, name, infrastructure = 'DockerClusterTemplate' }: SimulatedClass): NewObject {
  const template = (role: string, kind: string): JsonObject => ({
    templateRef: { apiVersion: `${role}.cluster.x-k8s.io/v1beta2`, kind, name },
  });
  const spec = {
    infrastructure: template('infrastructure', infrastructure),
    controlPlane: template('controlplane', 'KubeadmControlPlaneTemplate'),
  };
  return { kind: 'ClusterClass', metadata: { namespace, name }, spec };
}

export function topologyStatus(
  generation: number,
  behaviour: Exclude<TopologyBehaviour, 'silent'>,
  now: number,
): JsonObject {
  const conditions = [
    behaviour === 'failing'
      ? ['TopologyReconciled', 'False', 'ReconcileFailed', 'the templates of the class cannot be applied']
      : ['TopologyReconciled', 'True', 'ReconcileSucceeded'],
    behaviour === 'rolling'
      ? ['RollingOut', 'True', 'RollingOut', 'Replacing 3 machines']
      : ['RollingOut', 'False', 'NotRollingOut'],
    ['Available', 'True', 'Available'],
  ];
  const stamp = { observedGeneration: generation, lastTransitionTime: timestamp(now) };
  return {
    observedGeneration: generation,
    conditions: conditions.map(([type, status, reason, message = '']) => ({ type, status, reason, message, ...stamp })),
  };
}

export function classStatus(generation: number, now: number): JsonObject {
  const stamp = { observedGeneration: generation, lastTransitionTime: timestamp(now) };
  const variables = { type: 'VariablesReady', status: 'True', reason: 'VariablesReady', message: '', ...stamp };
  return { observedGeneration: generation, conditions: [variables] };
}

/** Answers the two requests by which a client finds the version and the plural of a kind of control plane. */
export function controlPlaneDiscovery(path: string): JsonObject | undefined {
  const { group, version, plural, kind } = RESOURCES.AWSManagedControlPlane;
  if (path === `/apis/${group}`) return { versions: [{ version }] };
  return path === `/apis/${group}/${version}` ? { resources: [{ name: plural, kind }] } : undefined;
}

const isBehind = (clusterClass: StoredObject | undefined): boolean =>
  !!clusterClass && clusterClass.status?.observedGeneration !== clusterClass.metadata.generation;

const classRefOf = (cluster: NewObject | undefined): SimulatedCluster['classRef'] =>
  clusterSpecSchema.safeParse(cluster?.spec).data?.topology;

/** Stands in for Cluster API's class and topology controllers and its webhook. Nothing here acts on a cluster's parts. */
export class ClusterApi {
  behaviour = (_cluster: string, className: string): TopologyBehaviour =>
    className.includes('bad') ? 'failing' : 'ready';
  readonly #store: ObjectStore;
  readonly #clock: Clock;

  constructor(store: ObjectStore, clock: Clock, delays: Delays) {
    this.#store = store;
    this.#clock = clock;
    store.subscribe(({ kind, before, after }) => {
      if (kind === 'Cluster' && before && after && after.metadata.generation !== before.metadata.generation)
        void delays.later(after.metadata.name, after, (cluster) => this.#reconcile(cluster));
      if (kind !== 'ClusterClass' || !after) return;
      if (isBehind(after)) void delays.later(after.metadata.name, after, (latest) => this.#reconcileClass(latest));
      if (!before || isBehind(before) === isBehind(after)) return;
      for (const cluster of store.list('Cluster', after.metadata.namespace))
        if (classRefOf(cluster)?.name === after.metadata.name) this.#reconcile(cluster);
    });
  }

  addClass(clusterClass: SimulatedClass): void {
    this.#reconcileClass(this.#store.put(classDraft(clusterClass)));
  }

  /** Reconciles the cluster at once. If it exists, only its labels and `paused` change. */
  addCluster({ namespace, name, labels, classRef, paused = false }: SimulatedCluster): void {
    const before = this.#store.get('Cluster', namespace, name);
    const spec = before ? before.spec : classRef && { topology: { classRef, version: 'v1.33.1' } };
    const metadata = { ...before?.metadata, namespace, name, labels };
    this.#reconcile(this.#store.put({ ...before, kind: 'Cluster', metadata, spec: { ...spec, paused } }));
  }

  reevaluate(): void {
    for (const clusterClass of this.#store.list('ClusterClass')) this.#reconcileClass(clusterClass);
    for (const cluster of this.#store.list('Cluster')) this.#reconcile(cluster);
  }

  webhookDenial(draft: NewObject, before: StoredObject | undefined): string | undefined {
    if (draft.kind !== 'Cluster') return undefined;
    const [from, to] = [before, draft].map((cluster) => {
      const found = cluster && this.#classOf(cluster);
      return found && textAt(found.spec ?? {}, 'infrastructure', 'templateRef', 'kind');
    });
    return from && to && from !== to ? `the classes are not compatible: ${from} cannot become ${to}` : undefined;
  }

  #classOf(cluster: NewObject): StoredObject | undefined {
    const ref = classRefOf(cluster);
    return ref && this.#store.get('ClusterClass', ref.namespace ?? cluster.metadata.namespace, ref.name);
  }

  #reconcileClass(clusterClass: StoredObject): void {
    const { generation, annotations } = clusterClass.metadata;
    if (isBehind(clusterClass) && annotations?.[PAUSED_ANNOTATION] === undefined)
      this.#store.update(clusterClass, { ...clusterClass, status: classStatus(generation, this.#clock.now()) });
  }

  #reconcile(cluster: StoredObject): void {
    const { name, generation } = cluster.metadata;
    const ref = classRefOf(cluster);
    const behaviour = ref && !cluster.spec?.paused ? this.behaviour(name, ref.name) : 'silent';
    if (behaviour === 'silent') return;
    const status = topologyStatus(
      generation,
      isBehind(this.#classOf(cluster)) ? 'failing' : behaviour,
      this.#clock.now(),
    );
    this.#store.update(cluster, { ...cluster, status });
  }
}
