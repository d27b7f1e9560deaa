import type { JsonObject } from '../../core/base/json.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import type { Clock } from '../../ports/system.ts';
import { AGENT_FINALIZER, agentStatus, type Behaviour, REJECTION } from './agent-status.ts';
import { Cluster } from './cluster.ts';
import type { Delays } from './delays.ts';
import { objectStatus, type SimulatedStatus } from './object-status.ts';
import type { StoredObject } from './objects.ts';
import { PolicyController } from './policy-controller.ts';
import type { ObjectStore } from './store.ts';
import { type Applied, WorkAgent } from './work-agent.ts';

export type AgentBehaviour = (cluster: string, work: StoredObject) => Behaviour;

const versionOf = ({ metadata }: StoredObject): string => `${metadata.uid}/${metadata.generation}`;

export class Agents {
  /** Once this is set, controllers give the objects a status, and only the works' rules judge it. */
  statuses: readonly SimulatedStatus[] | undefined;
  readonly #store: ObjectStore;
  readonly #clock: Clock;
  readonly #behaviour: AgentBehaviour;
  readonly #clusters = new Map<string, Cluster>();
  /** A cluster gets its policy controller with its first template. */
  readonly #controllers = new Map<string, PolicyController>();
  /** The key is `<cluster>/<work>`. `settled` names the version of the work that was last applied without a fault. */
  readonly #works = new Map<string, { agent: WorkAgent; applied: Applied[]; settled?: string }>();

  constructor(store: ObjectStore, clock: Clock, delays: Delays, behaviour: AgentBehaviour) {
    this.#store = store;
    this.#clock = clock;
    this.#behaviour = behaviour;
    store.subscribe(({ kind, before, after }) => {
      if (kind === 'ManifestWork' && after && after.metadata.generation !== before?.metadata.generation)
        void delays.later(after.metadata.namespace ?? '', after, (work) => this.#answer(work));
    });
  }

  cluster(name: string): Cluster {
    const cluster = this.#clusters.get(name) ?? new Cluster();
    this.#clusters.set(name, cluster);
    return cluster;
  }

  /** With `resync` the agents also apply their works again. */
  reevaluate(cluster?: string, resync = false): void {
    for (const work of this.#store.list('ManifestWork', cluster)) this.#answer(work, resync);
  }

  #answer(work: StoredObject, resync = false): void {
    const { metadata } = work;
    const cluster = metadata.namespace ?? '';
    const behaviour = this.#behaviour(cluster, work);
    if (behaviour === 'silent') return;
    const others = (metadata.finalizers ?? []).filter((finalizer) => finalizer !== AGENT_FINALIZER);
    const key = `${cluster}/${metadata.name}`;
    const state = this.#works.get(key) ?? { agent: new WorkAgent(this.cluster(cluster), metadata.name), applied: [] };
    this.#works.set(key, state);
    const deleting = metadata.deletionTimestamp !== undefined;
    const version = versionOf(work);
    if (!deleting && (resync || behaviour === 'rejected' || state.settled !== version)) {
      state.applied = state.agent.apply(work.spec as JsonObject, behaviour === 'rejected' ? REJECTION : undefined);
      state.settled = state.applied.some(({ error }) => error) ? undefined : version;
    }
    const gone = deleting && state.agent.remove();
    if (gone) this.#works.delete(key);
    const affectsOthers = this.#runPolicies(cluster, state.applied);
    if (this.statuses && !deleting) this.#runControllers(work, state.applied, behaviour, this.statuses);
    const outcome = { cluster: this.cluster(cluster), applied: state.applied, controlled: !!this.statuses };
    this.#store.update(work, {
      ...work,
      metadata: { ...metadata, finalizers: gone ? others : [...others, AGENT_FINALIZER] },
      status: gone ? work.status : keepingTimes(work.status, agentStatus(work, behaviour, this.#clock.now(), outcome)),
    });
    if (!affectsOthers) return;
    for (const { metadata: listed } of this.#store.list('ManifestWork', cluster)) {
      const other = this.#store.get('ManifestWork', cluster, listed.name);
      if (other && this.#works.get(`${cluster}/${listed.name}`)?.settled === versionOf(other)) this.#answer(other);
    }
  }

  #runControllers(
    work: StoredObject,
    applied: readonly Applied[],
    behaviour: Behaviour,
    statuses: readonly SimulatedStatus[],
  ): void {
    const name = work.metadata.namespace ?? '';
    const cluster = this.cluster(name);
    const manifests = manifestsOf(work.spec ?? {});
    for (const [at, { id, error }] of applied.entries()) {
      const [live, object] = id && !error ? [cluster.find(id), cluster.read(id)] : [];
      if (!live || !object || behaviour === 'progressing') continue;
      // Of a work that fails, only the objects that would fail alone do.
      const alone = { ...work, spec: { workload: { manifests: manifests.slice(at, at + 1) } } };
      const failing = behaviour === 'degraded' && this.#behaviour(name, alone) !== 'healthy';
      live.status = objectStatus(live.id, object, failing, statuses) ?? live.status;
    }
  }

  /** Tells whether a template's status has changed, which the cluster's other works must then report too. */
  #runPolicies(cluster: string, applied: readonly Applied[]): boolean {
    if (!this.#controllers.has(cluster) && applied.some(({ id }) => id?.group === POLICY_GROUP))
      this.#controllers.set(cluster, new PolicyController(this.cluster(cluster)));
    return this.#controllers.get(cluster)?.run() ?? false;
  }
}

/** The agent leaves a status alone while nothing in it changes, times and all. */
function keepingTimes(old: JsonObject | undefined, status: JsonObject): JsonObject {
  const timeless = (of: JsonObject): string => JSON.stringify(of).replace(/"lastTransitionTime":"[^"]*"/g, '');
  return old && timeless(old) === timeless(status) ? old : status;
}
