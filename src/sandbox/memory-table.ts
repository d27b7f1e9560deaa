import { checkSize, type DueEntry, type Item, type Key, type KeyRange, type Table } from '../store/table.ts';

export interface MemoryTable extends Table {
  /** Lists every item, in key order. */
  items(): Item[];
  /** Replaces everything, as restoring a backup does. */
  replace(items: Iterable<Item>): void;
}

const byKey = (a: Key, b: Key): number => (a.pk === b.pk ? (a.sk < b.sk ? -1 : 1) : a.pk < b.pk ? -1 : 1);

/** This table waits on nothing but promises, so it runs on virtual time too. */
export function createMemoryTable(): MemoryTable {
  const partitions = new Map<string, Map<string, Item>>();
  const due = new Set<Item>();
  const find = ({ pk, sk }: Key): Item | undefined => partitions.get(pk)?.get(sk);

  function drop(key: Key): void {
    const stored = find(key);
    if (stored) due.delete(stored);
    partitions.get(key.pk)?.delete(key.sk);
  }

  function storeIf(allowed: boolean, given: Item): boolean {
    checkSize(given);
    if (!allowed) return false;
    drop(given);
    // Compressed bytes are often a small view of a large buffer, which the table must not keep alive.
    const item = { ...given, ...(given.bytes && { bytes: new Uint8Array(given.bytes) }) };
    partitions.set(item.pk, (partitions.get(item.pk) ?? new Map<string, Item>()).set(item.sk, item));
    if (item.dueAt !== undefined) due.add(item);
    return true;
  }

  return {
    async get(key: Key): Promise<Item | undefined> {
      const item = find(key);
      return item && { ...item };
    },
    async query(pk: string, prefix = ''): Promise<Item[]> {
      const items = [...(partitions.get(pk)?.values() ?? [])].filter(({ sk }) => sk.startsWith(prefix));
      return items.sort(byKey).map(({ bytes: _, ...item }) => item);
    },
    async range(pk: string, { from, to, limit }: KeyRange): ReturnType<Table['range']> {
      const items = [...(partitions.get(pk)?.values() ?? [])].filter(({ sk }) => from <= sk && sk <= to);
      return { items: items.sort(byKey).reverse().slice(0, limit), more: items.length > limit };
    },
    put: async (item: Item): Promise<boolean> => storeIf((find(item)?.format ?? 0) <= item.format, item),
    swap: async (item: Item, expected: string | undefined): Promise<boolean> =>
      storeIf([expected, item.writer].includes(find(item)?.writer), item),
    async remove(key: Key, expected: string): Promise<boolean> {
      if (![expected, undefined].includes(find(key)?.writer)) return false;
      drop(key);
      return true;
    },
    due: async (): Promise<DueEntry[]> =>
      [...due].sort(byKey).map(({ pk, sk, dueAt = 0, holder }) => ({ pk, sk, dueAt, holder })),
    items: (): Item[] => [...partitions.values()].flatMap((items) => [...items.values()]).sort(byKey),
    replace(items: Iterable<Item>): void {
      partitions.clear();
      due.clear();
      for (const item of items) storeIf(true, item);
    },
  };
}
