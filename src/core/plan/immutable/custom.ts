import { contentHash, isJsonObject, type Json, type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { same } from './stored-form.ts';

type Value = Json | undefined;

/** These CEL rules, without their spaces, say that a field cannot change. The first group is the field's path. */
const FORMS: [RegExp, (had: Value, has: Value) => boolean][] = [
  [/^self([.\w]*)==oldSelf\1$/, same],
  [/^oldSelf([.\w]*)==self\1$/, same],
  [/^!has\(oldSelf([.\w]+)\)\|\|self\1==oldSelf\1$/, (had, has) => had === undefined || same(had, has)],
  [/^!has\(oldSelf([.\w]+)\)\|\|has\(self\1\)$/, (had, has) => had === undefined || has !== undefined],
  [/^has\(self([.\w]+)\)==has\(oldSelf\1\)$/, (had, has) => (had === undefined) === (has === undefined)],
  [/^has\(oldSelf([.\w]+)\)==has\(self\1\)$/, (had, has) => (had === undefined) === (has === undefined)],
];

/** CEL writes a dash in a name as `__dash__`, and a reserved word such as `namespace` between pairs of underscores. */
const unescaped = (name: string): string => name.replaceAll('__dash__', '-').replace(/^__([a-z]+)__$/, '$1');

const schemaOf = (schema: Value, key: string): Value =>
  valueAt(schema, 'properties', key) ?? valueAt(schema, 'additionalProperties');

/** Fills in the schema's defaults, and sorts the lists whose order means nothing. */
function defaulted(schema: Value, written: Value): Value {
  const value = written ?? valueAt(schema, 'default');
  if (!isJsonObject(schema)) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => defaulted(schema.items, item) ?? null);
    if (!['set', 'map'].includes(textAt(schema, 'x-kubernetes-list-type'))) return items;
    const hashed = items.map((item) => ({ item, hash: contentHash(item) }));
    return hashed.sort((a, b) => (a.hash < b.hash ? -1 : 1)).map(({ item }) => item);
  }
  if (!isJsonObject(value)) return value;
  const keys = new Set([...Object.keys(value), ...Object.keys(schema.properties ?? {})]);
  return Object.fromEntries([...keys].map((key) => [key, defaulted(schemaOf(schema, key), value[key])]));
}

function brokenRules(schema: Value, before: Json, after: Json): string[] {
  return objectsAt(schema, 'x-kubernetes-validations').flatMap((validation) => {
    const rule = textAt(validation, 'rule').replace(/\s/g, '');
    // The terms of a plain conjunction must each hold, which is not so once there is an alternative.
    return (/[|?]/.test(rule) ? [rule] : rule.split('&&')).flatMap((term) =>
      FORMS.flatMap(([form, holds]) => {
        const path = form.exec(term)?.[1]?.split('.').slice(1).map(unescaped);
        if (!path || holds(valueAt(before, ...path), valueAt(after, ...path))) return [];
        return [path.map((key) => `.${key}`).join('')];
      }),
    );
  });
}

/** The server runs a rule that uses `oldSelf` only where both objects have a value. It pairs list items by key. */
function refusedBelow(schema: Value, before: Value, after: Value): string[] {
  if (!isJsonObject(schema) || before === undefined || after === undefined) return [];
  const own = brokenRules(schema, before, after);
  if (isJsonObject(before) && isJsonObject(after)) {
    const below = (key: string): string[] =>
      refusedBelow(schemaOf(schema, key), before[key], after[key]).map((path) => `.${key}${path}`);
    return [...own, ...Object.keys(after).flatMap(below)];
  }
  const keys = schema['x-kubernetes-list-map-keys'];
  if (!Array.isArray(keys) || !Array.isArray(before) || !Array.isArray(after)) return own;
  const keyOf = (item: Json): string => contentHash(keys.map((key) => valueAt(item, String(key))));
  const earlier = new Map(before.map((item) => [keyOf(item), item]));
  const inItems = after.flatMap((item) => refusedBelow(schema.items, earlier.get(keyOf(item)), item));
  return [...own, ...inItems.map((path) => `[*]${path}`)];
}

/** Lists the edited fields of a custom resource that its CRD's validation rules keep from changing. */
export function refusedByDefinition(before: JsonObject, after: JsonObject, definition: JsonObject): string[] {
  // Only the webhook knows what the old object looks like in the new version.
  const converted = textAt(definition, 'spec', 'conversion', 'strategy') === 'Webhook';
  if (converted && before.apiVersion !== after.apiVersion) return [];
  const name = textAt(after, 'apiVersion').split('/').pop();
  const version = objectsAt(definition, 'spec', 'versions').find((each) => each.name === name);
  const schema = valueAt(version, 'schema', 'openAPIV3Schema');
  // A rule sees neither labels nor annotations, and the status is not the manifest's to write.
  const body = ({ apiVersion, metadata, status, ...rest }: JsonObject): Value => defaulted(schema, rest);
  const paths = refusedBelow(schema, body(before), body(after));
  return [...new Set(paths.map((path) => path.slice(1) || 'the whole object'))];
}
