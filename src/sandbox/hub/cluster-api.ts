import { type JsonObject, textAt } from '../../core/base/json.ts';
import { clusterSpecSchema } from '../../hub/capi/cluster-record.ts';
import type { Clock } from '../../ports/system.ts';
import type { Delays } from './delays.ts';
import { type NewObject, type StoredObject, timestamp } from './objects.ts';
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

const classRefOf = (cluster: NewObject | undefined): SimulatedCluster['classRef'] =>
  clusterSpecSchema.safeParse(cluster?.spec).data?.topology;

/** Stands in for Cluster API's topology controller and webhook. */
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
    });
  }

  addClass(clusterClass: SimulatedClass): void {
    this.#store.put(classDraft(clusterClass));
  }

  /** Reconciles the cluster at once. If it exists, only its labels and `paused` change. */
  addCluster({ namespace, name, labels, classRef, paused = false }: SimulatedCluster): void {
    const before = this.#store.get('Cluster', namespace, name);
    const spec = before ? before.spec : classRef && { topology: { classRef, version: 'v1.33.1' } };
    const metadata = { ...before?.metadata, namespace, name, labels };
    this.#reconcile(this.#store.put({ ...before, kind: 'Cluster', metadata, spec: { ...spec, paused } }));
  }

  reevaluate(): void {
    for (const cluster of this.#store.list('Cluster')) this.#reconcile(cluster);
  }

  webhookDenial(draft: NewObject, before: StoredObject | undefined): string | undefined {
    if (draft.kind !== 'Cluster') return undefined;
    const [from, to] = [before, draft].map((cluster) => {
      const ref = classRefOf(cluster);
      const found = ref && this.#store.get('ClusterClass', ref.namespace ?? draft.metadata.namespace, ref.name);
      return found && textAt(found.spec ?? {}, 'infrastructure', 'templateRef', 'kind');
    });
    return from && to && from !== to ? `the classes are not compatible: ${from} cannot become ${to}` : undefined;
  }

  #reconcile(cluster: StoredObject): void {
    const { name, generation } = cluster.metadata;
    const ref = classRefOf(cluster);
    const behaviour = ref && !cluster.spec?.paused ? this.behaviour(name, ref.name) : 'silent';
    if (behaviour !== 'silent')
      this.#store.update(cluster, { ...cluster, status: topologyStatus(generation, behaviour, this.#clock.now()) });
  }
}
