import { createHash } from 'node:crypto';
import { isInteger, parse, stringify } from 'lossless-json';
import type { ZodType } from 'zod';

/** JSON as Kubernetes reads it: an integer beyond 2^53 is a bigint, so that it arrives unrounded. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function stringifyJson(value: unknown, indent?: number): string {
  return stringify(value, undefined, indent) ?? 'null';
}

export function parseJson(text: string): Json {
  // The native parser takes far less time and memory, and is exact unless a number has 16 digits or more.
  // Digits that follow a letter or a quote are part of a string, such as one of the many hashes in a list of works.
  if (!/(?<![\w"])\d{16}/.test(text)) return JSON.parse(text) as Json;
  return parse(text, undefined, (digits: string): number | bigint =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits),
  ) as Json;
}

/** Gives undefined for text that is not JSON, or does not fit the schema. */
export function decodeJson<T>(text: string, schema: ZodType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isJsonObject(value)) return typeof value === 'bigint' ? String(value) : (JSON.stringify(value) ?? 'null');
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const members = keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${members.join(',')}}`;
}

/** 20 hex digits that depend on content alone, not on key order. Revisions are named by it, so it must never change. */
export function contentHash(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('hex').slice(0, 20);
}

/** Maps the members of an object or a list. Whatever `change` leaves alone keeps its identity. */
export function mapValues(value: Json, change: (inner: Json, key: string) => Json): Json {
  if (typeof value !== 'object' || value === null) return value;
  const before = Object.entries(value);
  const after = before.map(([key, inner]) => [key, inner === undefined ? inner : change(inner, key)] as const);
  if (after.every(([, inner], index) => inner === before[index]?.[1])) return value;
  return Array.isArray(value) ? after.map(([, inner]) => inner ?? null) : Object.fromEntries(after);
}

export function valueAt(value: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((inner, key) => (isJsonObject(inner) ? inner[key] : undefined), value);
}

export function textAt(value: Json | undefined, ...path: string[]): string {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
}

export function objectsAt(value: Json | undefined, ...path: string[]): JsonObject[] {
  const found = valueAt(value, ...path);
  return Array.isArray(found) ? found.filter(isJsonObject) : [];
}
