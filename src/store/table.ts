import { ServiceError } from '../ports/system.ts';

/** The format that this version writes, and the newest that it reads. */
export const FORMAT = 2;
export const MAX_ITEM_BYTES = 400 * 1024;

export interface Key {
  pk: string;
  sk: string;
}

export interface Item extends Key {
  format: number;
  /** Unique to the write that made this version of the item. */
  writer: string;
  data?: string;
  bytes?: Uint8Array;
  /** Only items that have this time are in the due index. */
  dueAt?: number;
  /** The process that holds a lease or claim on the item, until `dueAt`. */
  holder?: string;
}

export type DueEntry = Key & { dueAt: number; holder?: string };

export interface KeyRange {
  /** Both ends are included. */
  from: string;
  to: string;
  limit: number;
}

/** All that the store asks of a database. Every method throws `ServiceError`; a write that throws may still land. */
export interface Table {
  /** This read and the next two are strongly consistent. */
  get(key: Key): Promise<Item | undefined>;
  /** Returns the items in key order, and without `bytes`. */
  query(pk: string, prefix?: string): Promise<Item[]>;
  /** Returns whole items, the highest key first. With `more`, the range may go on below the last of them. */
  range(pk: string, range: KeyRange): Promise<{ items: Item[]; more: boolean }>;
  /** Writes unless the stored item has a newer format. */
  put(item: Item): Promise<boolean>;
  /** Writes if the stored item's writer is `expected` or already `item.writer`. Without `expected` there must be no item. */
  swap(item: Item, expected: string | undefined): Promise<boolean>;
  /** Deletes if the stored item's writer is `expected`. Returns true also when there is no item. */
  remove(key: Key, expected: string): Promise<boolean>;
  /** The whole due index, which may lag. */
  due(): Promise<DueEntry[]>;
}

export function describeKey({ pk, sk }: Key): string {
  return `The state table's item "${pk}" / "${sk}"`;
}

export function newerFormat(key: Key): ServiceError {
  const message = `${describeKey(key)} was written by a newer Rollwave, in a format after ${FORMAT}. Upgrade this one.`;
  return new ServiceError('store', 'permanent', message);
}

export function damaged(key: Key, how: string, cause?: unknown): ServiceError {
  return new ServiceError('store', 'permanent', `${describeKey(key)} ${how}. Restore the table from a backup.`, {
    cause,
  });
}

/** Counts bytes as DynamoDB does, or slightly more. Not every stand-in for it does. */
export function checkSize(item: Item): void {
  const { pk, sk, writer, data = '', holder = '', bytes } = item;
  const namesAndNumbers = 100;
  const size = Buffer.byteLength(pk + sk + writer + data + holder) + (bytes?.length ?? 0) + namesAndNumbers;
  if (size <= MAX_ITEM_BYTES && Buffer.byteLength(pk) <= 2_048 && Buffer.byteLength(sk) <= 1_024) return;
  const key = { pk: pk.slice(0, 200), sk: sk.slice(0, 200) };
  const message = `${describeKey(key)} is too large at ${size} bytes: an item may have 400 KB, and its name 1 KB.`;
  throw new ServiceError('store', 'permanent', message);
}
