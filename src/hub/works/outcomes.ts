import type { ClusterFacts } from '../../core/model/observation.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import type { WriteOutcome } from '../../ports/hub.ts';
import { ServiceError } from '../../ports/system.ts';
import { type Call, type HubApi, Refusal, ServerError, StaleWriteError, succeeded } from '../kube/api.ts';
import type { Informer } from '../kube/informer.ts';
import { ACCEPT_METADATA, JSON_PATCH } from '../kube/objects.ts';
import type { WorkIndex } from './index-by-cluster.ts';
import { workName } from './marks.ts';
import { safeReason } from './requests.ts';
import { WORKS } from './resources.ts';

const TRIAL = 'rollwave-trial';
const TRIAL_WORK = JSON.stringify({
  apiVersion: `${WORKS.group}/${WORKS.version}`,
  kind: WORKS.kind,
  metadata: { name: TRIAL },
  spec: {
    workload: { manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: TRIAL, namespace: 'default' } }] },
  },
});
const TRIAL_PATCH = JSON.stringify([{ op: 'add', path: `/metadata/annotations/${TRIAL}`, value: '' }]);

/** A dry run never reaches the hub's storage, so it says nothing about an error that comes from there. */
const mayBeThisClusters = (error: unknown): error is ServerError =>
  error instanceof ServerError && !/etcd(?!server: request is too large)/.test(error.message);

/**
 * Says how a write ended, and whose fault an error is. An outage of the hub stops the cluster's clock. But if the write
 * errs twice, and after each time the hub takes a dry run for another cluster, then this cluster is failing.
 */
export class WriteOutcomes {
  readonly #api: HubApi;
  readonly #spec: RolloutSpec;
  readonly #index: WorkIndex;
  readonly #clusters: Informer<ClusterFacts>;
  readonly #erring = new Set<string>();
  /** The cluster that was tried may be broken too, so each failed dry run moves on to another. */
  #failedTrials = 0;
  #trial: Promise<boolean> | undefined;

  constructor(api: HubApi, spec: RolloutSpec, index: WorkIndex, clusters: Informer<ClusterFacts>) {
    this.#api = api;
    this.#spec = spec;
    this.#index = index;
    this.#clusters = clusters;
  }

  async of(cluster: string, write: () => Promise<unknown>, repeated = false): Promise<WriteOutcome> {
    try {
      await write();
      this.#erring.delete(cluster);
      return { kind: 'done' };
    } catch (error) {
      if (error instanceof StaleWriteError) return { kind: 'stale' };
      if (!(error instanceof ServiceError)) throw error;
      const reason = safeReason(error.message);
      if (!mayBeThisClusters(error) || !(await this.#takesOthers(cluster)))
        return { kind: error instanceof Refusal ? 'refused' : 'unavailable', reason };
      if (!repeated) return this.of(cluster, write, true);
      return { kind: 'refused', reason: `The hub takes other clusters' writes, but not this one's. ${reason}` };
    }
  }

  /** In an outage many writes fail together, and they share one dry run. */
  #takesOthers(cluster: string): Promise<boolean> {
    this.#erring.add(cluster);
    this.#trial ??= this.#dryRun(this.#index.held(cluster).size > 0).finally(() => {
      this.#trial = undefined;
    });
    return this.#trial;
  }

  /** An admission webhook may look only at updates, so the dry run is an update too where that is possible. */
  async #dryRun(update: boolean): Promise<boolean> {
    const others = [...this.#clusters.cache.values.keys()].filter((name) => !this.#erring.has(name));
    const withWorks = update ? others.filter((name) => this.#index.held(name).size > 0) : [];
    const candidates = withWorks.length > 0 ? withWorks : others;
    const namespace = candidates[this.#failedTrials % candidates.length];
    if (namespace === undefined) return false;
    const [step] = withWorks.length > 0 ? this.#index.held(namespace).keys() : [];
    const common = { resource: WORKS, namespace, query: { dryRun: 'All' }, accept: ACCEPT_METADATA };
    const call: Call =
      step === undefined
        ? { ...common, verb: 'create', body: TRIAL_WORK }
        : { ...common, verb: 'patch', name: workName(this.#spec, step), contentType: JSON_PATCH, body: TRIAL_PATCH };
    const taken = await this.#api.send(call).then(succeeded, () => false);
    if (!taken) this.#failedTrials += 1;
    return taken;
  }
}
