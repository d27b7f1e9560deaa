import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import type { CursorStore, Lease, RolloutState } from '../ports/store.ts';
import { Chunks } from './chunks.ts';
import { compacted } from './compact.ts';
import { decodeState, headSchema, TableLease } from './lease.ts';
import { ATTEMPTS, type Context, contended, isHeld, Records } from './records.ts';

export const ROLLOUTS = 'rollouts';

export function cursorStore(
  context: Context,
): Pick<CursorStore, 'acquire' | 'readRollout' | 'readSummary' | 'listSummaries' | 'listVersions'> {
  const heads = new Records(context, ROLLOUTS, headSchema);
  const chunksOf = (rollout: RolloutKey): Chunks => new Chunks(context, `cursor#${rollout}`);

  return {
    async acquire(rollout: RolloutKey, leaseMs: number): Promise<Lease | undefined> {
      const chunks = chunksOf(rollout);
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const first = await heads.read(rollout);
        if (first && isHeld(context, first)) return undefined;
        // The state is read first, so that failing to read it leaves no lease behind to wait out.
        const { record, content } = await chunks.follow(first, () => heads.read(rollout));
        if (record && isHeld(context, record)) return undefined;
        const state = content && compacted(decodeState(content));
        const head = await heads.swap(rollout, record, {
          value: { ...record?.value, epoch: (record?.value.epoch ?? 0) + 1, lease: context.newId() },
          holder: context.self,
          dueAt: context.clock.now() + leaseMs,
        });
        const takenOver = record?.holder !== undefined;
        if (head) return new TableLease({ context, heads, chunks, leaseMs, head, state, takenOver });
      }
      throw contended(heads.key(rollout));
    },

    async readRollout(rollout: RolloutKey): Promise<RolloutState | undefined> {
      const { content } = await chunksOf(rollout).follow(await heads.read(rollout), () => heads.read(rollout));
      return content && decodeState(content);
    },

    async readSummary(rollout: RolloutKey): Promise<RolloutSummary | undefined> {
      return (await heads.read(rollout))?.value.summary;
    },

    async listSummaries(): Promise<RolloutSummary[]> {
      return (await heads.list()).flatMap(({ value }) => value.summary ?? []);
    },

    async listVersions(): ReturnType<CursorStore['listVersions']> {
      return (await heads.list()).flatMap(({ value: { summary, blob } }) =>
        summary && blob ? { summary, version: blob.id } : [],
      );
    },
  };
}
