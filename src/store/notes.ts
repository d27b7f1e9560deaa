import { type Json, parseJson, stringifyJson } from '../core/base/json.ts';
import type { IndexStore } from '../ports/store.ts';
import { unzip, zip } from './chunks.ts';
import type { Context } from './records.ts';
import { FORMAT, type Item, type Key, newerFormat } from './table.ts';

function keyOf(name: string, piece: number): Key {
  return { pk: 'notes', sk: piece === 0 ? name : `${name}#${piece}` };
}

/** A note may be lost, so its pieces are overwritten in place, and pieces of different writers read as no note. */
export function noteStore({ table, newId }: Context): Pick<IndexStore, 'readNote' | 'writeNote'> {
  async function read(name: string, piece: number): Promise<Item | undefined> {
    const item = await table.get(keyOf(name, piece));
    if (item && item.format > FORMAT) throw newerFormat(item);
    return item;
  }

  return {
    async readNote(name: string): Promise<Json | undefined> {
      const first = await read(name, 0);
      if (!first?.bytes) return undefined;
      const pieces = [first.bytes];
      while (pieces.length < Number(first.data)) {
        const next = await read(name, pieces.length);
        if (!next?.bytes || next.writer !== first.writer) return undefined;
        pieces.push(next.bytes);
      }
      return parseJson(unzip(first, Buffer.concat(pieces)));
    },

    async writeNote(name: string, value: Json): Promise<void> {
      const pieces = zip(stringifyJson(value));
      const envelope = { format: FORMAT, writer: newId(), data: String(pieces.length) };
      for (let piece = pieces.length - 1; piece >= 0; piece--) {
        const key = keyOf(name, piece);
        if (!(await table.put({ ...key, ...envelope, bytes: pieces[piece] }))) throw newerFormat(key);
      }
    },
  };
}
