import type { Cursor } from '../../core/model/cursor.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';

const READ_AGAIN_MS = 2_000;

/** Reads the cursors of the rollouts that this one depends on, for as long as a cluster waits for them. */
export class DependencyWatch {
  readonly #ports: Pick<Ports, 'store' | 'clock' | 'log'>;
  readonly #cursors = new Map<RolloutKey, Cursor>();
  #readAt = Number.NEGATIVE_INFINITY;

  constructor(ports: Pick<Ports, 'store' | 'clock' | 'log'>) {
    this.#ports = ports;
  }

  /** An old cursor can only keep a cluster waiting, since the hub has to agree with it. */
  get cursors(): ReadonlyMap<RolloutKey, Cursor> {
    return this.#cursors;
  }

  dueAt({ spec, ledger }: Cursor): number {
    const waiting = spec.dependsOn?.length && [...ledger.values()].some(({ waitsFor }) => waitsFor);
    return waiting ? this.#readAt + READ_AGAIN_MS : Number.POSITIVE_INFINITY;
  }

  async look(cursor: Cursor): Promise<void> {
    const { store, clock, log } = this.#ports;
    if (clock.now() < this.dueAt(cursor)) return;
    const read = async (key: RolloutKey): Promise<void> => {
      try {
        const state = await store.readRollout(key);
        if (state) this.#cursors.set(key, state.cursor);
      } catch (error) {
        log.warn('Could not read a dependency', { dependency: key, error: messageOf(error) });
      }
    };
    await Promise.all((cursor.spec.dependsOn ?? []).map(read));
    this.#readAt = clock.now();
  }
}
