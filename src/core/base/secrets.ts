import { isJsonObject, type Json, mapValues } from './json.ts';

const KIND = /(\b|\\n)kind\\?["']?\s*:\s*\\?["']?Secret\b/i;
// This has no word boundary, which an escaped line break before the key would hide.
const VALUES = /(?<!meta)data\\?["']?\s*:/i;

/**
 * A string can hold a Secret as YAML or JSON, as a policy's `object-templates-raw` or a ConfigMap may. The text can be
 * a template that does not parse, so the values cannot be picked out and all of it counts as secret.
 */
export function embedsSecret(value: unknown): boolean {
  return typeof value === 'string' && KIND.test(value) && VALUES.test(value);
}

/** A mistyped kind counts too: no cluster would accept the object, but its values are real. */
export function isSecret(value: unknown): boolean {
  return isJsonObject(value) && typeof value.kind === 'string' && /^Secret(List)?$/i.test(value.kind);
}

/** A Secret, or a reference to one, keeps no value in these fields. Any other may be a mistyped `stringData`. */
const OPEN_FIELDS = ['apiVersion', 'kind', 'metadata', 'type', 'immutable', 'apiGroup', 'group', 'name', 'namespace'];
/** Annotations are not listed, because kubectl and other tools keep a copy of the whole object in one. */
const OPEN_METADATA = ['name', 'namespace', 'labels', 'finalizers', 'ownerReferences'];

/**
 * Replaces every Secret's values, at any depth, since a policy or a List can carry a Secret. The keys of a Secret's
 * maps stay. A value need not be a string, and `path` leads to it from `root`.
 */
export function mapSecretValues(root: Json, replace: (value: Json, path: readonly string[]) => Json): Json {
  const visit = (value: Json, path: string[], open = isSecret(value) ? OPEN_FIELDS : undefined): Json => {
    if (embedsSecret(value)) return replace(value, path);
    return mapValues(value, (member, key) => {
      const at = [...path, key];
      if (!open || open.includes(key))
        return visit(member, at, open && key === 'metadata' && isJsonObject(member) ? OPEN_METADATA : undefined);
      return isJsonObject(member) ? mapValues(member, (one, name) => replace(one, [...at, name])) : replace(member, at);
    });
  };
  return visit(root, []);
}

export const carriesSecret = (value: Json): boolean => mapSecretValues(value, () => null) !== value;
