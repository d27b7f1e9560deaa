import { isJsonObject } from './json.ts';

const KIND = /(\b|\\n)kind\\?["']?\s*:\s*\\?["']?Secret\b/i;
// Without a word boundary, which an escaped line break before the key would hide.
const VALUES = /(?<!meta)data\\?["']?\s*:/i;

/**
 * Whether a string holds a Secret as YAML or JSON, as a policy's `object-templates-raw` or a ConfigMap may. It can be a
 * template that does not parse, so its values cannot be picked out and the whole text counts as secret.
 */
export function embedsSecret(value: unknown): boolean {
  return typeof value === 'string' && KIND.test(value) && VALUES.test(value);
}

/** A mistyped kind counts too: no cluster would take it, but its values are real. */
export function isSecret(value: unknown): boolean {
  return isJsonObject(value) && typeof value.kind === 'string' && /^Secret(List)?$/i.test(value.kind);
}

/** What a Secret, or a reference to one, has besides values. Any other field may be a mistyped `stringData`. */
export const OPEN_SECRET_FIELDS: ReadonlySet<string> = new Set([
  ...['apiVersion', 'kind', 'metadata', 'type', 'immutable'],
  ...['apiGroup', 'group', 'name', 'namespace'],
]);

/** Whether there is a Secret's value at any depth, as an object or inside a string. A mere reference has none. */
export function carriesSecret(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return embedsSecret(value);
  if (isSecret(value) && Object.keys(value).some((key) => !OPEN_SECRET_FIELDS.has(key))) return true;
  return Object.values(value).some(carriesSecret);
}
