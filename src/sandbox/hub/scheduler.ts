import { z } from 'zod';
import { objectsAt, textAt } from '../../core/base/json.ts';
import { DECISION_LABEL } from '../../hub/works/resources.ts';
import type { Clock } from '../../ports/system.ts';
import { type ClusterSets, eligibility, NO_CLUSTER_SETS } from './cluster-sets.ts';
import { decisionsFor } from './decisions.ts';
import type { StoredObject } from './objects.ts';
import { best, groupsOf, matchesPredicates, placementSpecSchema } from './selection.ts';
import type { ObjectStore } from './store.ts';
import { type Taint, toleratedUntil } from './taints.ts';

const DISABLED = 'cluster.open-cluster-management.io/experimental-scheduling-disable';
/** A timer cannot run for more than some weeks, and a toleration can. */
const LONGEST_SLEEP_MS = 86_400_000;

const clustersIn = (decisions: readonly StoredObject[]): string[] =>
  decisions.flatMap(({ status }) => objectsAt(status, 'decisions').map((it) => textAt(it, 'clusterName')));

/** This placement controller works once for a burst of changes, on the next microtask or on `settle`. */
export class Scheduler {
  readonly #store: ObjectStore;
  readonly #clock: Clock;
  readonly #warn: (message: string) => void;
  readonly #warned = new Set<string>();
  #sets = NO_CLUSTER_SETS;
  #dirty = false;
  #timer: AbortController | undefined;

  constructor(store: ObjectStore, clock: Clock, warn: (message: string) => void) {
    this.#store = store;
    this.#clock = clock;
    this.#warn = warn;
    store.subscribe(({ kind, before, after }) => {
      const edited =
        before?.metadata.generation !== after?.metadata.generation ||
        before?.metadata.annotations?.[DISABLED] !== after?.metadata.annotations?.[DISABLED];
      if (kind === 'ManagedCluster' || (kind === 'Placement' && edited)) this.#soon();
    });
  }

  setClusterSets(sets: ClusterSets): void {
    this.#sets = sets;
    this.#soon();
  }

  settle(): void {
    if (!this.#dirty) return;
    this.#dirty = false;
    const store = this.#store;
    const clusters = store.list('ManagedCluster');
    const due = Math.min(...store.list('Placement').map((placement) => this.#schedule(placement, clusters)));
    for (const decision of store.list('PlacementDecision')) {
      const { namespace, labels } = decision.metadata;
      if (!store.get('Placement', namespace, labels?.[DECISION_LABEL.placement] ?? '')) store.delete(decision);
    }
    this.#timer?.abort();
    this.#timer = undefined;
    if (due < Infinity) void this.#againAt(due);
  }

  close(): void {
    this.#dirty = false;
    this.#timer?.abort();
  }

  #soon(): void {
    if (!this.#dirty) queueMicrotask(() => this.settle());
    this.#dirty = true;
  }

  async #againAt(due: number): Promise<void> {
    this.#timer = new AbortController();
    const { signal } = this.#timer;
    await this.#clock.sleep(Math.min(due - this.#clock.now(), LONGEST_SLEEP_MS), signal);
    if (!signal.aborted) this.#soon();
  }

  #report({ metadata: { namespace, name, generation } }: StoredObject, finding: string): void {
    const message = `Placement ${namespace}/${name}: ${finding}`;
    if (!this.#warned.has(`${generation} ${message}`)) this.#warn(message);
    this.#warned.add(`${generation} ${message}`);
  }

  /** Returns the time at which the first toleration of a selected cluster runs out. */
  #schedule(placement: StoredObject, clusters: readonly StoredObject[]): number {
    const store = this.#store;
    const { namespace, name, creationTimestamp, annotations } = placement.metadata;
    if (annotations?.[DISABLED] === 'true') return Infinity;
    const { data: spec, error } = placementSpecSchema.safeParse(placement.spec ?? {});
    if (!spec) {
      const conditions = [{ type: 'PlacementMisconfigured', status: 'True', message: z.prettifyError(error) }];
      store.update(placement, { ...placement, status: { ...placement.status, conditions } });
      return Infinity;
    }
    for (const field of Object.keys(placement.spec ?? {}).filter((key) => !(key in placementSpecSchema.shape)))
      this.#report(placement, `the simulated hub does not honour spec.${field}, so a real one may choose otherwise.`);

    const isOwn = ({ metadata }: StoredObject): boolean =>
      metadata.namespace === namespace && metadata.labels?.[DECISION_LABEL.placement] === name;
    const held = store.list('PlacementDecision', isOwn);
    const chosen = new Set(clustersIn(held));
    const { includes, unbound } = eligibility(this.#sets, namespace, spec.clusterSets);
    const now = this.#clock.now();
    let due = Infinity;
    let selected = clusters.filter((cluster) => {
      if (!includes(cluster.metadata.labels ?? {})) return false;
      if (!matchesPredicates(spec, cluster, (fault) => this.#report(placement, fault))) return false;
      const taints = (cluster.spec?.taints ?? []) as Taint[];
      const until = toleratedUntil(taints, spec.tolerations, chosen.has(cluster.metadata.name));
      if (now < until) due = Math.min(due, until);
      return now < until;
    });
    const { numberOfClusters: wanted = selected.length } = spec;
    if (wanted < selected.length)
      selected = best(selected, wanted, chosen, clustersIn(store.list('PlacementDecision', (it) => !isOwn(it))));

    const since = Date.parse(creationTimestamp);
    const { decisions, status } = decisionsFor(placement.metadata, groupsOf(spec, selected), since, unbound);
    for (const decision of decisions) store.put(decision);
    const kept = new Set(decisions.map(({ metadata }) => metadata.name));
    for (const decision of held) if (!kept.has(decision.metadata.name)) store.delete(decision);
    store.update(placement, { ...placement, status });
    return due;
  }
}
