import { matching } from '../../core/audit/query.ts';
import { type AuditRecord, DAY_MS, idsAt } from '../../core/audit/records.ts';
import type { AuditQuery } from './queries.ts';
import type { Reader } from './read.ts';

const DEFAULT_LIMIT = 100;
const PAGE_BYTES = 1_000_000;
/** A page whose filter matches little ends after this many reads, and says where to go on. */
const READS_PER_PAGE = 10;
const BATCHES_PER_READ = 500;

export interface AuditPage {
  /** The newest comes first. A page may be short or empty, and still have a next. */
  records: AuditRecord[];
  /** Passed as `before`, this gives the older records. It is null on the last page. */
  next: string | null;
  readAt: number;
}

export async function readAudit({ store, clock }: Reader, query: AuditQuery): Promise<AuditPage> {
  const { rollout, since = 0, until, before, limit = DEFAULT_LIMIT } = query;
  const page: AuditPage = { records: [], next: null, readAt: clock.now() };
  // A position is a batch's id, and how many of its records are still to be read.
  const cut = before?.lastIndexOf('#');
  let from = before ? { id: before.slice(0, cut), left: Number(before.slice((cut ?? 0) + 1)) } : undefined;
  // A batch has the time of its last record, which is on the same day as its first.
  const newest = until === undefined ? '~' : idsAt(Math.ceil(until / DAY_MS) * DAY_MS).last;
  let bytes = 0;
  for (let reads = 0; reads < READS_PER_PAGE; reads++) {
    const range = { rollout, oldest: idsAt(since).first, newest: from?.id ?? newest };
    const { batches, more } = await store.readAudit({ ...range, limit: reads === 0 ? limit + 1 : BATCHES_PER_READ });
    for (const { id, records } of batches) {
      const unread = id === from?.id ? records.slice(0, from.left) : records;
      for (const [at, record] of [...unread.entries()].reverse()) {
        const found = matching(record, query);
        if (!found) continue;
        if (page.records.length === limit || bytes > PAGE_BYTES) return { ...page, next: `${id}#${at + 1}` };
        page.records.push(found);
        bytes += JSON.stringify(found).length;
      }
      from = { id, left: 0 };
    }
    if (!more) return page;
  }
  return { ...page, next: from ? `${from.id}#${from.left}` : null };
}
