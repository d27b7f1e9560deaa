import { type Json, parseJson, stringifyJson } from '../core/base/json.ts';
import { unzip, zip } from './chunks.ts';
import type { Context } from './records.ts';
import { FORMAT, type Item, type Key, newerFormat } from './table.ts';

/*
 * A value that is nearly always small is compressed into its own item, so that it takes one request to write or read.
 * A larger one goes on in further items. All are overwritten in place, and pieces of different writers read as no value.
 */

const keyOf = ({ pk, sk }: Key, piece: number): Key => ({ pk, sk: piece === 0 ? sk : `${sk}#${piece}` });

/** `dataFor` gives the items' `data`, from which `readPieces` must be able to tell the number of pieces. */
export async function writePieces(
  { table, newId }: Context,
  first: Key,
  value: unknown,
  dataFor: (pieces: number) => string,
): Promise<void> {
  const pieces = zip(stringifyJson(value));
  const envelope = { format: FORMAT, writer: newId(), data: dataFor(pieces.length) };
  for (let piece = pieces.length - 1; piece >= 0; piece--) {
    const key = keyOf(first, piece);
    if (!(await table.put({ ...key, ...envelope, bytes: pieces[piece] }))) throw newerFormat(key);
  }
}

export async function readPieces(
  { table }: Context,
  key: Key,
  countIn: (first: Item) => number,
): Promise<Json | undefined> {
  const read = async (piece: number): Promise<Item | undefined> => {
    const item = await table.get(keyOf(key, piece));
    if (item && item.format > FORMAT) throw newerFormat(item);
    return item;
  };
  const first = await read(0);
  if (!first?.bytes) return undefined;
  const pieces = [first.bytes];
  while (pieces.length < countIn(first)) {
    const next = await read(pieces.length);
    if (!next?.bytes || next.writer !== first.writer) return undefined;
    pieces.push(next.bytes);
  }
  return parseJson(unzip(first, Buffer.concat(pieces)));
}
