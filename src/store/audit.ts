import { gzipSync } from 'node:zlib';
import * as z from 'zod/mini';
import { type AuditBatch, type AuditRecord, rolloutOfBatch } from '../core/audit/records.ts';
import { isJsonObject } from '../core/base/json.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { AuditRange, AuditStore } from '../ports/store.ts';
import { unzip } from './chunks.ts';
import type { Context } from './records.ts';
import { damaged, FORMAT, type Item, newerFormat } from './table.ts';

const PRUNED_AT_ONCE = 100;
/** Every copy of a batch has the same content, so they all have this writer. */
const WRITER = 'audit';

const recordsSchema = z.array(z.custom<AuditRecord>(isJsonObject));

/** Each batch is stored twice, so that one rollout's trail and the whole trail are both read in order. */
const partitionOf = (rollout?: RolloutKey): string => (rollout ? `audit#${rollout}` : 'audit');

function batchOf(item: Item): AuditBatch {
  if (item.format > FORMAT) throw newerFormat(item);
  const records = item.bytes && recordsSchema.safeParse(JSON.parse(unzip(item, item.bytes))).data;
  if (!records) throw damaged(item, 'does not have the expected shape');
  return { id: item.sk, records };
}

export function auditStore({ table }: Context): AuditStore {
  return {
    async writeAudit({ id: sk, records }: AuditBatch): Promise<void> {
      const bytes = gzipSync(JSON.stringify(records));
      // Pruning goes by the shared copy, so that one is written first and deleted last.
      for (const pk of [partitionOf(), partitionOf(rolloutOfBatch(sk))])
        if (!(await table.put({ pk, sk, format: FORMAT, writer: WRITER, bytes }))) throw newerFormat({ pk, sk });
    },

    async readAudit({ rollout, oldest, newest, limit }: AuditRange): ReturnType<AuditStore['readAudit']> {
      if (oldest > newest) return { batches: [], more: false };
      const { items, more } = await table.range(partitionOf(rollout), { from: oldest, to: newest, limit });
      return { batches: items.map(batchOf), more };
    },

    async pruneAudit(newest: string): Promise<boolean> {
      const { items, more } = await table.range(partitionOf(), { from: '0', to: newest, limit: PRUNED_AT_ONCE });
      const expired = items.filter(({ format }) => format <= FORMAT);
      for (const { sk } of expired)
        for (const pk of [partitionOf(rolloutOfBatch(sk)), partitionOf()]) await table.remove({ pk, sk }, WRITER);
      return more && expired.length > 0;
    },
  };
}
