import { type IndexFreshness, mayBeStale, staleHold } from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { Observation } from '../../core/model/observation.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';

const ASK_AGAIN_MS = 10_000;
/** The loop waits for the answer, and a GitHub that hangs must not stop it. */
const PATIENCE_MS = 3_000;

/**
 * Holds the index against the branch head when a worker finds a table that may be stale. A table is not replaced under
 * a lease, so once it has passed, whatever this worker sees change is drift.
 */
export class BranchWatch {
  readonly #ports: Pick<Ports, 'github' | 'clock' | 'log'>;
  #passed = false;
  #asked: { head: string | undefined; indexCommit: string | undefined; at: number } | undefined;

  constructor(ports: Pick<Ports, 'github' | 'clock' | 'log'>) {
    this.#ports = ports;
  }

  async look(
    cursor: Cursor,
    index: RepoIndex | undefined,
    observe: () => Observation,
  ): Promise<IndexFreshness | undefined> {
    if (this.#passed) return undefined;
    const before = observe();
    // Should the hub be back by the time of the decision, nothing has been checked.
    if (!before.reachable) return 'unknown';
    const standing = mayBeStale(cursor, before) ? await this.#standing(cursor, index) : undefined;
    const after = observe();
    this.#passed = after.reachable && !staleHold(cursor, after, standing);
    return standing;
  }

  async #standing({ rollout }: Cursor, index: RepoIndex | undefined): Promise<IndexFreshness> {
    const { clock } = this.#ports;
    if (!this.#asked || this.#asked.indexCommit !== index?.commit || clock.now() - this.#asked.at >= ASK_AGAIN_MS)
      this.#asked = { head: await this.#head(), indexCommit: index?.commit, at: clock.now() };
    const { head } = this.#asked;
    if (head === undefined) return 'unknown';
    if (head !== index?.commit) return 'behind';
    return index.result.kept.some((kept) => kept.rollout === rollout) ? 'unknown' : 'current';
  }

  async #head(): Promise<string | undefined> {
    const { github, clock, log } = this.#ports;
    const answered = new AbortController();
    try {
      return await Promise.race([github.repo.head(), clock.sleep(PATIENCE_MS, answered.signal).then(() => undefined)]);
    } catch (error) {
      log.warn('Could not read the branch head', { error: messageOf(error) });
      return undefined;
    } finally {
      answered.abort();
    }
  }
}
