import { z } from 'zod';
import { type Call, type HubApi, parseAnswer, succeeded } from './api.ts';
import { ACCEPT_METADATA_LIST, type HubObject, objectSchema, type Resource } from './objects.ts';

/** An object can have 1 KB or 500 KB, so each page is sized by the bytes of the one before. */
const PAGE_BYTES = 2_000_000;
const MAX_PAGE_BYTES = 4 * PAGE_BYTES;
const MAX_PAGE_ITEMS = 1_000;
const MAX_RESTARTS = 2;

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string().regex(/^\d+$/), continue: z.string().optional() }),
  items: z.array(objectSchema).nullable(),
});

export interface Listing<T> extends Omit<Call, 'verb'> {
  firstPageItems?: number;
  /** Keeps what is needed of an object, so that only one page of whole objects is ever in memory. */
  project(object: HubObject): T | undefined;
}

/** Gives one consistent snapshot of a collection, and the version to watch from. */
export async function listAll<T>(api: HubApi, listing: Listing<T>): Promise<{ items: T[]; version: number }> {
  let limit = listing.firstPageItems ?? MAX_PAGE_ITEMS;
  let items: T[] = [];
  let next: string | undefined;
  let restarts = 0;
  for (;;) {
    const query = { ...listing.query, limit: String(limit), continue: next };
    const call: Call = { ...listing, verb: 'list', query, maxBytes: limit > 1 ? MAX_PAGE_BYTES : undefined };
    const response = await api.send(call);
    if (response.oversized) {
      limit = Math.ceil(limit / 16);
    } else if (response.status === 410 && restarts++ < MAX_RESTARTS) {
      items = [];
      next = undefined;
    } else {
      if (!succeeded(response)) throw await api.fault(call, response);
      const page = parseAnswer(response.body, pageSchema);
      for (const object of page.items ?? []) {
        const item = listing.project(object);
        if (item !== undefined) items.push(item);
      }
      next = page.metadata.continue;
      if (!next) return { items, version: Number(page.metadata.resourceVersion) };
      if (page.items?.length) {
        limit = Math.min(MAX_PAGE_ITEMS, Math.ceil((PAGE_BYTES * page.items.length) / response.body.length));
      }
    }
  }
}

/** This is the cheapest request that shows that the hub answers and serves a kind. */
export function probeCall(resource: Resource, namespace: string): Call {
  return { verb: 'list', resource, namespace, query: { limit: '1' }, accept: ACCEPT_METADATA_LIST };
}
