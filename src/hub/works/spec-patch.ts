import { applyPatch, createPatch, type Operation, type Pointer } from 'rfc6902';
import { isJsonObject, type Json, type JsonObject, parseJson, stringifyJson, textAt } from '../../core/base/json.ts';
import { identifyManifest, identityOf, manifestKey } from '../../core/works/manifest.ts';

/** The library cannot follow a path through these keys, which a ConfigMap or a CRD's schema may have. */
const UNREACHABLE = ['__proto__', 'constructor', 'prototype'];

/** Items without a name all have the same one, and so are compared by position. */
function nameOf(item: Json): string {
  if (!isJsonObject(item)) return '';
  if (item.resourceIdentifier) return stringifyJson(identityOf(item.resourceIdentifier));
  return item.metadata ? manifestKey(identifyManifest(item)) : textAt(item, 'name');
}

/** The library compares every item of a list with every other, which is too slow for the manifests of a large work. */
function diffLists(from: Json[], to: Json[], at: Pointer): Operation[] {
  const names = new Set(to.map(nameOf));
  const items = from.map((item) => ({ item, name: nameOf(item) }));
  const operations: Operation[] = [];
  const remove = (position: number): void => {
    items.splice(position, 1);
    operations.push({ op: 'remove', path: `${at}/${position}` });
  };
  for (let position = items.length - 1; position >= 0; position--)
    if (!names.has(items[position]?.name ?? '')) remove(position);
  for (const [position, item] of to.entries()) {
    const [name, path, old] = [nameOf(item), `${at}/${position}`, items[position]];
    if (old?.name === name) {
      for (const change of createPatch(old.item, item, diff)) operations.push({ ...change, path: path + change.path });
    } else {
      items.splice(position, 0, { item, name });
      operations.push({ op: 'add', path, value: item });
      const former = items.findIndex((other, later) => later > position && other.name === name);
      if (former >= 0) remove(former);
    }
  }
  while (items.length > to.length) remove(items.length - 1);
  return operations;
}

function diff(from: Json, to: Json, at: Pointer): Operation[] | undefined {
  if (Array.isArray(from) && Array.isArray(to)) return diffLists(from, to, at);
  const unreachable = [from, to].some((it) => isJsonObject(it) && UNREACHABLE.some((key) => Object.hasOwn(it, key)));
  return unreachable ? [{ op: 'replace', path: String(at), value: to }] : undefined;
}

export function patchBetween(from: JsonObject, to: JsonObject): JsonObject[] {
  return createPatch(from, to, diff).map((operation) => ({ ...operation }));
}

/** Returns a copy, because other clusters share `spec`. */
export function withPatch(spec: JsonObject, patch: readonly JsonObject[]): JsonObject {
  if (patch.length === 0) return spec;
  const copy = parseJson(stringifyJson(spec)) as JsonObject;
  const failed = applyPatch(copy, patch as unknown as Operation[]).findIndex((error) => error !== null);
  if (failed >= 0)
    throw new Error(`Operation ${failed} of a stored mutation does not fit the spec that it was made for.`);
  return copy;
}
