import type { Cursor } from '../../core/model/cursor.ts';
import type { Desired, RepoIndex } from '../../core/model/desired.ts';
import type { Upstream } from '../../core/promotion/proof.ts';
import { progressMark, unpromoted } from '../../core/promotion/proof.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';

const MAX_AGE_MS = 2_000;

/** Follows the rollout in `promoteFrom` while a commit waits for it. Its cursor is read only when its summary has news. */
export class UpstreamReader {
  readonly #ports: Pick<Ports, 'store' | 'clock' | 'log'>;
  #upstream: Upstream | undefined;
  #readAt = Number.NEGATIVE_INFINITY;
  failed = false;

  constructor(ports: Pick<Ports, 'store' | 'clock' | 'log'>) {
    this.#ports = ports;
  }

  async refresh(cursor: Cursor, desired: Desired | undefined): Promise<void> {
    const { store, clock, log } = this.#ports;
    const rollout = desired?.spec.promoteFrom;
    if (!rollout || unpromoted(cursor, desired).length === 0) return;
    const known = this.current(desired);
    if (known && clock.now() < this.#readAt + MAX_AGE_MS) return;
    try {
      if (!known || known.mark !== progressMark((await store.readSummary(rollout))?.run)) {
        const { history = [], run } = (await store.readRollout(rollout))?.cursor ?? {};
        this.#upstream = { rollout, history, mark: progressMark(run) };
      }
      this.failed = false;
    } catch (error) {
      // This rollout's own run, or its rollback, must go on.
      log.warn('Could not read the rollout in promoteFrom', { promoteFrom: rollout, error: messageOf(error) });
      this.failed = true;
    }
    this.#readAt = clock.now();
  }

  current(desired: Desired | undefined): Upstream | undefined {
    return this.#upstream?.rollout === desired?.spec.promoteFrom ? this.#upstream : undefined;
  }

  dueAt({ upstreamMark }: Cursor): number {
    return upstreamMark === undefined ? Number.POSITIVE_INFINITY : this.#readAt + MAX_AGE_MS;
  }
}

/**
 * Makes due the rollouts that wait for this one and have not seen where it stands. Every worker does this as it
 * begins too, in case the last one died between its save and this.
 */
export async function wakePromoted(
  { store }: Pick<Ports, 'store'>,
  { rollout, run }: Cursor,
  index: RepoIndex | undefined,
): Promise<void> {
  for (const [key, { spec }] of Object.entries(index?.rollouts ?? {})) {
    if (spec.promoteFrom !== rollout) continue;
    const seen = (await store.readSummary(key))?.upstreamMark;
    if (seen !== undefined && seen !== progressMark(run)) await store.wake(key);
  }
}
