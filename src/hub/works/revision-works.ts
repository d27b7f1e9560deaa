import pLimit, { type LimitFunction } from 'p-limit';
import type { JsonObject } from '../../core/base/json.ts';
import type { ClusterFacts } from '../../core/model/observation.ts';
import type { Revision, WorkStep, WorksContent } from '../../core/model/revision.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import { type InputsHash, inputsHash } from '../../core/works/cluster-inputs.ts';
import { stepsForCluster } from '../../core/works/cluster-render.ts';
import { type ClusterSteps, withHookNames } from '../../core/works/hooks/naming.ts';
import { variesByCluster } from '../../core/works/variants.ts';
import { Refusal } from '../kube/api.ts';
import { MARK, workObject } from './marks.ts';
import { type PreparedWork, prepare, withAnnotation } from './requests.ts';

/** Each request holds copies of its body until it is answered, so fewer large works are sent at once. */
const BYTES_IN_FLIGHT = 2_000_000;

export interface RenderedWork extends WorkStep {
  prepare(): PreparedWork;
}

export interface WorksOfCluster extends ClusterSteps {
  /** Makes the works of a cluster that gets these of the `steps`. */
  works(graph: readonly WorkStep[]): RenderedWork[];
}

/** The hashes of the specs that a revision gives one cluster. */
export interface SpecHashes {
  release: string | undefined;
  /** A hook has none, since a cluster gets it only on some occasions. The `release` covers its spec. */
  steps: ReadonlyMap<string, string | undefined>;
}

export class RevisionWorks {
  readonly limit: LimitFunction;
  readonly varies: boolean;
  readonly #spec: RolloutSpec;
  readonly #hash: string;
  readonly #content: WorksContent;
  readonly #inputsHash: InputsHash | undefined;
  readonly #common: ClusterSteps;
  /** Most clusters get all the common steps, whose works are then the same for each. */
  readonly #commonWorks: Map<WorkStep, PreparedWork>;
  readonly #serialised = new WeakMap<JsonObject, PreparedWork>();
  /** Every decision asks for every cluster, so each answer is kept by the cluster's facts, and shared by its inputs. */
  readonly #hashesByFacts = new WeakMap<ClusterFacts, SpecHashes | undefined>();
  readonly #hashesByInputs = new Map<string | undefined, SpecHashes | undefined>();

  constructor(spec: RolloutSpec, revision: Revision) {
    const { content, hash } = revision;
    if (content.target !== 'works') throw new Refusal(`Revision ${hash} is not made of ManifestWorks.`);
    this.#spec = spec;
    this.#hash = hash;
    this.#content = content;
    this.#inputsHash = inputsHash(revision);
    this.#common = withHookNames(content.parts);
    this.varies = variesByCluster(content);
    const { steps } = this.#common;
    this.#commonWorks = new Map(steps.map((step) => [step, this.#prepare(step, steps)]));
    const bytes = [...this.#commonWorks.values()].reduce((sum, { specText }) => sum + specText.length, 1);
    this.limit = pLimit(Math.ceil(BYTES_IN_FLIGHT / bytes));
  }

  for(cluster: string, facts: ClusterFacts | undefined): WorksOfCluster {
    if (this.varies && !facts) {
      throw new Refusal(`The hub has no ManagedCluster ${cluster}, whose labels and claims this rollout needs.`);
    }
    const inputs = this.inputsFor(cluster, facts);
    const own = this.varies && facts ? stepsForCluster(this.#content, { ...facts, name: cluster }) : this.#common;
    if ('problem' in own) throw new Refusal(own.problem);
    const marked = (work: PreparedWork): PreparedWork => (inputs ? withAnnotation(work, MARK.inputs, inputs) : work);
    const prepared = (step: WorkStep, graph: readonly WorkStep[]): PreparedWork =>
      (graph === this.#common.steps && this.#commonWorks.get(step)) || this.#prepare(step, graph);
    return {
      ...own,
      works: (graph) => graph.map((step) => ({ ...step, prepare: () => marked(prepared(step, graph)) })),
    };
  }

  inputsFor(cluster: string, facts: ClusterFacts | undefined): string | undefined {
    return facts && this.#inputsHash?.({ ...facts, name: cluster });
  }

  /** Gives nothing for a cluster that the revision cannot be rendered for. */
  specHashesFor(cluster: string, facts: ClusterFacts | undefined): SpecHashes | undefined {
    if (!facts) return undefined;
    if (this.#inputsHash && this.#hashesByFacts.has(facts)) return this.#hashesByFacts.get(facts);
    const inputs = this.inputsFor(cluster, facts);
    if (!this.#hashesByInputs.has(inputs)) this.#hashesByInputs.set(inputs, this.#specHashes(cluster, facts));
    if (this.#inputsHash) this.#hashesByFacts.set(facts, this.#hashesByInputs.get(inputs));
    return this.#hashesByInputs.get(inputs);
  }

  #specHashes(cluster: string, facts: ClusterFacts): SpecHashes | undefined {
    try {
      const { release, steps, works } = this.for(cluster, facts);
      const hashes = works(steps).map(
        ({ name, hookOn, prepare }) => [name, hookOn ? undefined : prepare().specHash] as const,
      );
      return { release, steps: new Map(hashes) };
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  #prepare(step: WorkStep, graph: readonly WorkStep[]): PreparedWork {
    const work = workObject({ spec: this.#spec, hash: this.#hash, graph, step });
    const serialised = this.#serialised.get(step.spec) ?? prepare(work);
    this.#serialised.set(step.spec, serialised);
    return { ...serialised, work };
  }
}
