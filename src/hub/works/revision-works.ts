import pLimit, { type LimitFunction } from 'p-limit';
import type { ClusterFacts } from '../../core/model/observation.ts';
import type { Revision, WorkStep, WorksContent } from '../../core/model/revision.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import { type InputsHash, inputsHash } from '../../core/works/cluster-inputs.ts';
import { renderForCluster } from '../../core/works/cluster-render.ts';
import { Refusal } from '../kube/api.ts';
import { MARK, workObject } from './marks.ts';
import { type PreparedWork, prepare, withAnnotation } from './requests.ts';

/** Each request holds copies of its body until it is answered, so fewer large works are sent at once. */
const BYTES_IN_FLIGHT = 2_000_000;

export interface RenderedWork extends WorkStep {
  prepare(): PreparedWork;
}

export class RevisionWorks {
  readonly limit: LimitFunction;
  readonly varies: boolean;
  readonly #content: WorksContent;
  readonly #inputsHash: InputsHash | undefined;
  readonly #common: { step: WorkStep; prepared: PreparedWork }[];

  constructor(spec: RolloutSpec, revision: Revision) {
    const { content, hash } = revision;
    if (content.target !== 'works') throw new Refusal(`Revision ${hash} is not made of ManifestWorks.`);
    this.#content = content;
    this.#inputsHash = inputsHash(revision);
    this.#common = content.parts.map((step) => ({
      step,
      prepared: prepare(workObject({ spec, hash, graph: content.parts, step })),
    }));
    this.varies = content.substitute === true || !!content.overrides?.length;
    const bytes = this.#common.reduce((sum, { prepared }) => sum + prepared.specText.length, 1);
    this.limit = pLimit(Math.ceil(BYTES_IN_FLIGHT / bytes));
  }

  /** Renders every step at once, so that a value which a late step lacks is refused before the first is written. */
  for(cluster: string, facts: ClusterFacts | undefined): RenderedWork[] {
    if (this.varies && !facts) {
      throw new Refusal(`The hub has no ManagedCluster ${cluster}, whose labels and claims this rollout needs.`);
    }
    const inputs = facts && this.#inputsHash?.({ ...facts, name: cluster });
    return this.#common.map(({ step, prepared }) => {
      const rendered = this.varies && facts ? renderForCluster(this.#content, step, { ...facts, name: cluster }) : step;
      if ('problem' in rendered) throw new Refusal(rendered.problem);
      const { spec } = rendered;
      const own = (): PreparedWork => (spec === step.spec ? prepared : prepare({ ...prepared.work, spec }));
      return { ...step, spec, prepare: () => (inputs ? withAnnotation(own(), MARK.inputs, inputs) : own()) };
    });
  }
}
