import type { FleetView } from '../../core/model/observation.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import type { Hub, PlanQueries } from '../../ports/hub.ts';
import { ServiceError } from '../../ports/system.ts';

export type PlanHub = Pick<Hub, 'open' | 'planQueries'>;

/** One plan's questions to the hub. One that gets no answer is noted, and fails nothing. */
export class HubQuestions {
  readonly #hub: PlanHub | undefined;
  /** By reason. */
  readonly #unanswered = new Map<string, Set<string>>();
  /** Each try at a hub that is down takes seconds, so after one there are no more. */
  #down: string | undefined;

  /** In place of a hub, why there is none. */
  constructor(hub: PlanHub | string) {
    if (typeof hub === 'string') this.#down = hub;
    else this.#hub = hub;
  }

  get unchecked(): string[] {
    return [...this.#unanswered].map(([reason, what]) => `Not checked: ${[...what].join('; ')}. ${reason}`);
  }

  preview<T>(what: string, question: (preview: PlanQueries) => Promise<T>): Promise<T | undefined> {
    return this.#ask(what, (hub) => question(hub.planQueries));
  }

  /** The rollout's clusters as the hub has them today, whatever Git says of its Placements. */
  fleet(spec: RolloutSpec): Promise<FleetView | undefined> {
    return this.#ask('waves and offline clusters', async (hub) => {
      const target = hub.open({ spec, placementHashes: {}, onChange: () => {} });
      try {
        await target.refresh();
        const seen = target.observe();
        // An upgrade needs other kinds and permissions than the rest, so its fault may be its own.
        if (!seen.reachable) throw new ServiceError('hub', spec.upgrade ? 'permanent' : 'retryable', seen.reason);
        return {
          ...seen,
          placements: new Map(seen.placements),
          clusters: new Map(seen.clusters),
          deliveries: new Map(),
        };
      } finally {
        target.close();
      }
    });
  }

  async #ask<T>(what: string, question: (hub: PlanHub) => Promise<T>): Promise<T | undefined> {
    let reason = this.#down ?? '';
    try {
      if (this.#hub && this.#down === undefined) return await question(this.#hub);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      reason = error.message;
      if (error.kind === 'retryable') this.#down = reason;
    }
    this.#unanswered.set(reason, (this.#unanswered.get(reason) ?? new Set<string>()).add(what));
    return undefined;
  }
}
