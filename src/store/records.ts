import type * as z from 'zod/mini';
import { parseJson, stringifyJson } from '../core/base/json.ts';
import { type Clock, ServiceError } from '../ports/system.ts';
import { damaged, describeKey, FORMAT, type Item, type Key, newerFormat, type Table } from './table.ts';

/** A conflict means that another writer got through, so this many writers can meet on one item and all succeed. */
export const ATTEMPTS = 50;

export interface Context {
  table: Table;
  clock: Clock;
  newId(): string;
  /** This process, as the `holder` of leases and claims. */
  self: string;
  soleProcess: boolean;
}

export interface NewRecord<T> {
  value: T;
  dueAt?: number;
  holder?: string;
}

export type Stored<T> = NewRecord<T> & { key: Key; writer: string };

export function isHeld(context: Context, { holder, dueAt = 0 }: { holder?: string; dueAt?: number }): boolean {
  if (holder === undefined || (context.soleProcess && holder !== context.self)) return false;
  return dueAt > context.clock.now();
}

export function contended(key: Key): ServiceError {
  return new ServiceError('store', 'retryable', `${describeKey(key)} kept changing under ${ATTEMPTS} attempts.`);
}

export function openItem<T>(item: Item, schema: z.ZodMiniType<T>): Stored<T> {
  const { pk, sk, format, writer, data = '', dueAt, holder } = item;
  const key = { pk, sk };
  if (format > FORMAT) throw newerFormat(key);
  try {
    return { key, writer, value: schema.parse(parseJson(data)), dueAt, holder };
  } catch (error) {
    throw damaged(key, 'does not have the expected shape', error);
  }
}

/** The small items of one partition, each a validated value that changes only by compare-and-swap. */
export class Records<T> {
  readonly #context: Context;
  readonly #pk: string;
  readonly #schema: z.ZodMiniType<T>;

  constructor(context: Context, pk: string, schema: z.ZodMiniType<T>) {
    this.#context = context;
    this.#pk = pk;
    this.#schema = schema;
  }

  key(sk: string): Key {
    return { pk: this.#pk, sk };
  }

  async read(sk: string): Promise<Stored<T> | undefined> {
    const item = await this.#context.table.get(this.key(sk));
    return item && openItem(item, this.#schema);
  }

  async list(): Promise<Stored<T>[]> {
    return (await this.#context.table.query(this.#pk)).map((item) => openItem(item, this.#schema));
  }

  /** Returns undefined if the item is no longer `current`. Rarely, this write did land and another has followed it. */
  async swap(sk: string, current: Stored<T> | undefined, draft: NewRecord<T>): Promise<Stored<T> | undefined> {
    const { table, newId } = this.#context;
    const { value, dueAt, holder } = draft;
    const key = this.key(sk);
    const writer = newId();
    const item: Item = { ...key, format: FORMAT, writer, data: stringifyJson(value), dueAt, holder };
    const landed = await table.swap(item, current?.writer).catch(async (error: unknown) => {
      const found = await table.get(key).catch(() => undefined);
      if (found?.writer === writer) return true;
      throw error;
    });
    return landed ? { key, writer, value, dueAt, holder } : undefined;
  }

  /** Applies `change` to the latest version until a write succeeds. If `change` returns undefined, nothing is written. */
  async update(
    sk: string,
    change: (current: Stored<T> | undefined) => NewRecord<T> | undefined,
  ): Promise<Stored<T> | undefined> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const current = await this.read(sk);
      const draft = change(current);
      if (!draft) return undefined;
      const stored = await this.swap(sk, current, draft);
      if (stored) return stored;
    }
    throw contended(this.key(sk));
  }

  remove(current: Stored<T>): Promise<boolean> {
    return this.#context.table.remove(current.key, current.writer);
  }
}
