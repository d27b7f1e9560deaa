import type { Json } from '../core/base/json.ts';
import type { IndexStore } from '../ports/store.ts';
import { readPieces, writePieces } from './pieces.ts';
import type { Context } from './records.ts';
import type { Key } from './table.ts';

const keyOf = (name: string): Key => ({ pk: 'notes', sk: name });

export function noteStore(context: Context): Pick<IndexStore, 'readNote' | 'writeNote'> {
  return {
    readNote: (name: string): Promise<Json | undefined> => readPieces(context, keyOf(name), ({ data }) => Number(data)),
    writeNote: (name: string, value: Json): Promise<void> => writePieces(context, keyOf(name), value, String),
  };
}
