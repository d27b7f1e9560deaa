import type { FleetView } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import type { RolloutChange } from '../../core/plan/rollout-change.ts';
import type { Hub, PlanQueries } from '../../ports/hub.ts';
import { ServiceError } from '../../ports/system.ts';

export type PlanHub = Pick<Hub, 'open' | 'planQueries'>;

/** Asks the hub on behalf of one plan. An unanswered question is noted, and does not fail the plan. */
export class HubQuestions {
  /** A string says why there is no hub. Each call to a hub that is down takes seconds, so only one is made. */
  #hub: PlanHub | string;
  readonly #unansweredByReason = new Map<string, Set<string>>();

  constructor(hub: PlanHub | string) {
    this.#hub = hub;
  }

  get unchecked(): string[] {
    return [...this.#unansweredByReason].map(([reason, what]) => `Not checked: ${[...what].join('; ')}. ${reason}`);
  }

  query<T>(what: string, question: (queries: PlanQueries) => Promise<T>): Promise<T | undefined> {
    return this.#ask(what, (hub) => question(hub.planQueries));
  }

  /** Reads the rollout's clusters as the hub has them now, whatever Git says of its Placements. Only failing deliveries are kept. */
  fleet(
    spec: RolloutSpec,
    revisions: readonly Revision[] = [],
  ): Promise<(FleetView & Pick<RolloutChange, 'withSpec'>) | undefined> {
    return this.#ask('waves and offline clusters', async (hub) => {
      const target = hub.open({ spec, placementHashes: {}, onChange: () => {} });
      try {
        await target.refresh();
        const seen = target.observe();
        // An upgrade needs other kinds and permissions, so its error does not mean that the hub is down.
        if (!seen.reachable) throw new ServiceError('hub', spec.upgrade ? 'permanent' : 'retryable', seen.reason);
        const having = (revision: Revision): Set<string> =>
          new Set([...seen.deliveries.keys()].filter((cluster) => target.hasSpecOf?.(cluster, revision)));
        return {
          ...seen,
          placements: new Map(seen.placements),
          clusters: new Map(seen.clusters),
          deliveries: new Map([...seen.deliveries].filter(([, { health }]) => health.state === 'failed')),
          withSpec: new Map(revisions.map((revision) => [revision.hash, having(revision)])),
        };
      } finally {
        target.close();
      }
    });
  }

  async #ask<T>(what: string, question: (hub: PlanHub) => Promise<T>): Promise<T | undefined> {
    const hub = this.#hub;
    if (typeof hub === 'string') return this.#noteUnanswered(what, hub);
    try {
      return await question(hub);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      if (error.kind === 'retryable') this.#hub = error.message;
      return this.#noteUnanswered(what, error.message);
    }
  }

  #noteUnanswered(what: string, reason: string): undefined {
    this.#unansweredByReason.set(reason, (this.#unansweredByReason.get(reason) ?? new Set<string>()).add(what));
  }
}
