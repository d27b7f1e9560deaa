import * as z from 'zod/mini';
import { parseJson, stringifyJson } from '../core/base/json.ts';
import type { RepoIndex } from '../core/model/desired.ts';
import type { IndexStore } from '../ports/store.ts';
import { blobSchema, Chunks } from './chunks.ts';
import { migrateIndex } from './migrations/1-to-2.ts';
import { type Context, Records } from './records.ts';

export const REPO = 'repo';
const INDEX = 'index';

const indexSchema = z.object({ version: z.int(), blob: blobSchema });

export function indexStore(context: Context): Pick<IndexStore, 'readIndex' | 'commitIndex'> {
  const records = new Records(context, REPO, indexSchema);
  const chunks = new Chunks(context, INDEX);
  // The cache goes by the blob, because a restored table counts through the same versions again.
  let cached: { blobId: string; index: RepoIndex } | undefined;

  return {
    async readIndex(): Promise<{ version: number; index?: RepoIndex }> {
      const first = await records.read(INDEX);
      if (cached && first?.value.blob.id === cached.blobId)
        return { version: first.value.version, index: cached.index };
      const { record, content } = await chunks.follow(first, () => records.read(INDEX));
      if (!record || !content) return { version: 0 };
      cached = { blobId: record.value.blob.id, index: migrateIndex(content.format, parseJson(content.text)) };
      return { version: record.value.version, index: cached.index };
    },

    async commitIndex(version: number, index: RepoIndex, dueAt: number | undefined): Promise<boolean> {
      const current = await records.read(INDEX);
      if ((current?.value.version ?? 0) !== version) return false;
      const blob = await chunks.write(String(version + 1), stringifyJson(index));
      const committed = await records.swap(INDEX, current, { value: { version: version + 1, blob }, dueAt });
      const latest = committed ?? (await records.read(INDEX));
      if (latest) await chunks.cleanUp(latest.value.version, latest.value.blob);
      return committed !== undefined;
    },
  };
}
