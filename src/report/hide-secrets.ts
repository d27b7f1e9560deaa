import { contentHash, isJsonObject, type Json, type JsonObject, textAt } from '../core/base/json.ts';
import { embedsSecret, isSecret, OPEN_SECRET_FIELDS } from '../core/base/secrets.ts';

/** Not annotations: kubectl and other tools keep a copy of the whole object in one. */
const OPEN_METADATA: ReadonlySet<string> = new Set(['name', 'namespace', 'labels', 'finalizers', 'ownerReferences']);

function child(parent: Json | undefined, key: string): Json | undefined {
  return isJsonObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

function mapValues(object: JsonObject, map: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value ?? null, key)]));
}

/** No hash or length is shown either, since a short password can be guessed from those. */
function hideValues(values: Json, earlier: Json | undefined): Json {
  const mask = (value: Json, old: Json | undefined): string =>
    old === undefined || contentHash(old) === contentHash(value) ? '(hidden)' : '(hidden, changed)';
  return isJsonObject(values)
    ? mapValues(values, (value, key) => mask(value, child(earlier, key)))
    : mask(values, earlier);
}

function hideFields(object: JsonObject, earlier: Json | undefined, open: ReadonlySet<string>): JsonObject {
  return mapValues(object, (member, key) => {
    const old = child(earlier, key);
    if (!open.has(key)) return hideValues(member, old);
    return key === 'metadata' && isJsonObject(member)
      ? hideFields(member, old, OPEN_METADATA)
      : hideSecrets(member, old);
  });
}

/** At any depth, because a policy or a list can carry a Secret. `earlier` is the same place in the older revision. */
export function hideSecrets(value: Json, earlier?: Json): Json {
  if (embedsSecret(value)) return hideValues(value, earlier);
  if (Array.isArray(value))
    return value.map((item, i) => hideSecrets(item, Array.isArray(earlier) ? earlier[i] : undefined));
  if (!isJsonObject(value)) return value;
  if (isSecret(value)) return hideFields(value, earlier, OPEN_SECRET_FIELDS);
  return mapValues(value, (member, key) => hideSecrets(member, child(earlier, key)));
}

/**
 * A patch need not repeat a `kind`, and that is how a Secret is recognised. This adds it wherever one of `bases`, the
 * things that the patch is merged with, has a Secret.
 */
export function withSecretKinds(patch: Json, bases: readonly (Json | undefined)[]): Json {
  if (Array.isArray(patch)) {
    const items = bases.flatMap((base) => (Array.isArray(base) ? base : []));
    // Named items are merged by name. Any other replaces the list, and may stand for any of its items.
    return patch.map((item) => {
      const name = textAt(item, 'name');
      return withSecretKinds(item, name ? items.filter((other) => textAt(other, 'name') === name) : items);
    });
  }
  if (!isJsonObject(patch)) return patch;
  const marked = mapValues(patch, (member, key) =>
    withSecretKinds(
      member,
      bases.map((base) => child(base, key)),
    ),
  );
  return patch.kind === undefined && bases.some(isSecret) ? { ...marked, kind: 'Secret' } : marked;
}
