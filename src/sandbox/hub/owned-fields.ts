import { contentHash, isJsonObject, type Json, type JsonObject, textAt } from '../../core/base/json.ts';
import { ApiFault } from './objects.ts';

/** A segment is a key, or the name of an item in a list. */
type Segment = string | [name: string];
type Leaves = Map<string, Json>;

/** A list of named objects is owned item by item, and any other list as a whole. */
function leavesOf(value: Json | undefined, path: Segment[] = [], leaves: Leaves = new Map()): Leaves {
  const names = Array.isArray(value) ? new Set(value.map((item) => textAt(item, 'name'))) : undefined;
  if (Array.isArray(value) && value.length > 0 && names?.size === value.length && !names.has(''))
    for (const item of value) leavesOf(item, [...path, [textAt(item, 'name')]], leaves);
  else if (isJsonObject(value) && Object.keys(value).length > 0)
    for (const [key, inner] of Object.entries(value)) leavesOf(inner, [...path, key], leaves);
  else if (value !== undefined) leaves.set(JSON.stringify(path), value);
  return leaves;
}

function put(into: Json | undefined, [segment, ...rest]: Segment[], value: Json): Json {
  if (segment === undefined) return isJsonObject(value) ? (into ?? value) : value;
  if (typeof segment === 'string') {
    const object = isJsonObject(into) ? into : {};
    return { ...object, [segment]: put(object[segment], rest, value) };
  }
  const list = Array.isArray(into) ? into : [];
  const at = list.findIndex((item) => textAt(item, 'name') === segment[0]);
  return at < 0 ? [...list, put({ name: segment[0] }, rest, value)] : list.with(at, put(list[at], rest, value));
}

/** Holds one object with the manager of each field, as an API server does for server-side apply. */
export class OwnedFields {
  readonly #fields = new Map<string, { value: Json; managers: Set<string> }>();

  get object(): JsonObject {
    return [...this.#fields].reduce<Json>(
      (all, [path, { value }]) => put(all, JSON.parse(path), value),
      {},
    ) as JsonObject;
  }

  /** A field that the manager no longer sends goes only if no other manager has it too. */
  apply(manifest: JsonObject, manager: string, force: boolean): void {
    const sent = leavesOf(manifest);
    for (const [path, value] of force ? [] : sent) {
      const others = [...(this.#fields.get(path)?.managers ?? [])].filter((other) => other !== manager);
      if (others.length > 0 && this.#differs(path, value))
        throw new ApiFault('Conflict', `Apply failed with 1 conflict: conflict with "${others[0]}"`);
    }
    for (const [path, { managers }] of this.#fields)
      if (!sent.has(path) && managers.delete(manager) && managers.size === 0) this.#fields.delete(path);
    for (const [path, value] of sent) this.#set(path, value, manager)?.managers.add(manager);
  }

  /** Replaces the object. The manager comes to own what it changes, and only that. */
  update(object: JsonObject, manager: string, owners?: readonly JsonObject[]): void {
    const sent = leavesOf(object);
    for (const [path, field] of this.#fields) {
      if (!sent.has(path)) this.#fields.delete(path);
      else if (owners)
        field.managers = new Set(owners.filter((it) => lists(it, path)).map((it) => textAt(it, 'manager')));
    }
    for (const [path, value] of sent) this.#set(path, value, `${manager} (update)`);
  }

  #differs(path: string, value: Json): boolean {
    const old = this.#fields.get(path)?.value;
    return typeof value === 'object' && old !== undefined ? contentHash(old) !== contentHash(value) : old !== value;
  }

  #set(path: string, value: Json, manager: string): { managers: Set<string> } | undefined {
    if (value === null) this.#fields.delete(path);
    else if (this.#differs(path, value)) this.#fields.set(path, { value, managers: new Set([manager]) });
    return this.#fields.get(path);
  }
}

function lists({ fieldsV1 }: JsonObject, path: string): boolean {
  const segments: Segment[] = JSON.parse(path);
  return !!segments.reduce((set, segment) => (isJsonObject(set) ? set[`f:${segment}`] : undefined), fieldsV1);
}
