import { createMemoryTable } from '../../src/sandbox/memory-table.ts';
import type { Item } from '../../src/store/table.ts';

/** Plain JSON, so that it can be kept as a fixture. */
export type TableDump = (Omit<Item, 'bytes'> & { bytes?: string })[];

/** The sandbox's table, with a count of its calls and a dump of its items. */
export function memoryTable(initial: TableDump = []) {
  const { items, replace, ...table } = createMemoryTable();
  const calls = { get: 0, query: 0, range: 0, put: 0, swap: 0, remove: 0, due: 0 };
  for (const name of Object.keys(calls) as (keyof typeof calls)[]) {
    const call = table[name];
    Reflect.set(table, name, (...args: unknown[]) => {
      calls[name]++;
      return Reflect.apply(call, table, args);
    });
  }
  const dump = (): TableDump =>
    items().map(({ bytes, ...item }) => (bytes ? { ...item, bytes: Buffer.from(bytes).toString('base64') } : item));
  const load = (saved: TableDump) =>
    replace(saved.map(({ bytes, ...item }) => (bytes ? { ...item, bytes: Buffer.from(bytes, 'base64') } : item)));
  load(initial);
  return { ...table, calls, dump, load };
}
