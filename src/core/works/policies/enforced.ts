import { z } from 'zod';
import { contentHash, isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../../base/json.ts';
import { mayBeSame, partsOf } from '../../base/object-keys.ts';
import { holdsData } from '../defaults/orphaning.ts';
import { matchesWildcard } from '../manifest.ts';
import { withoutValue } from '../spec.ts';
import { pruningOf, type TemplateChange } from './pruning.ts';
import type { TouchedObject } from './report.ts';
import { enforcedBy, mustExist, type Subject, subjectsOf } from './template.ts';

/** A field has a `value` only if a rule can look for that value, and it is no secret. */
const fieldSchema = z.object({ path: z.array(z.string()), value: z.string().optional() });
export type EnforcedField = z.infer<typeof fieldSchema>;

/** A failed release did this to one object through a template, and going back to stable does not undo it. */
export const enforcedSchema = z.object({
  apiVersion: z.string(),
  how: z.enum(['created', 'changed', 'deleted']),
  /** A changed object has no fields listed if the template does not show them. */
  fields: z.array(fieldSchema).optional(),
});
export type Enforced = z.infer<typeof enforcedSchema>;

export const soughtFields = ({ fields = [] }: Enforced): EnforcedField[] =>
  fields.filter(({ value }) => value !== undefined);

/** The path leads to a label or an annotation. */
export const isMark = (path: readonly string[]): boolean => path[0] === 'metadata' && path.length === 3;

export const describeField = (path: readonly string[]): string =>
  isMark(path) ? `${path[1] === 'labels' ? 'label' : 'annotation'} ${path[2]}` : `field ${path.join('.')}`;

/** A work remembers these in an annotation, so their number is bounded. */
const FIELDS_KEPT = 8;
const PLAIN = /^[\w./-]{0,63}$/;

/** `musthave` merges, so a key or a list item stays unless `stable` has a value in its place. */
function addedTo(stable: readonly Json[], value: Json | undefined, path: string[]): EnforcedField[] {
  if (isJsonObject(value)) {
    const within = (key: string): Json[] =>
      stable.flatMap((each) => [valueAt(each, key)].filter((it) => it !== undefined));
    return Object.entries(value).flatMap(([key, inner]) => addedTo(within(key), inner, [...path, key]));
  }
  if (Array.isArray(value)) {
    const items = stable.flatMap((each) => (Array.isArray(each) ? each : []));
    const isInStable = (item: Json): boolean => {
      const name = textAt(item, 'name');
      const same = items.filter((it) => (name ? textAt(it, 'name') === name : contentHash(it) === contentHash(item)));
      return same.length > 0 && (!name || addedTo(same, item, []).length === 0);
    };
    return value.every(isInStable) ? [] : [{ path }];
  }
  if (stable.length > 0 || value === undefined || value === null) return [];
  return [[...path, String(value)].every((text) => PLAIN.test(text)) ? { path, value: String(value) } : { path }];
}

const NOT_FIELDS = [['apiVersion'], ['kind'], ['status'], ['metadata', 'name'], ['metadata', 'namespace']];

/** `mustonlyhave` replaces each of these parts of an object whole. */
function replacedBy({ complianceType, definition = {} }: Subject): string[][] {
  const parts = [...Object.keys(definition).map((key) => [key]), ['metadata', 'labels'], ['metadata', 'annotations']];
  const isGiven = (path: string[]): boolean => path.join() !== 'metadata' && valueAt(definition, ...path) !== undefined;
  return complianceType === 'mustonlyhave' ? parts.filter(isGiven) : [];
}

function addedFields({ definition = {} }: Subject, stable: readonly Subject[]): EnforcedField[] {
  const own = [...NOT_FIELDS, ...stable.flatMap(replacedBy)].reduce(withoutValue, definition);
  const fields = addedTo(
    stable.map((each) => each.definition ?? {}),
    own,
    [],
  );
  return fields.slice(0, FIELDS_KEPT).map((field) => (definition.kind === 'Secret' ? { path: field.path } : field));
}

/** The labels of a namespace are unknown here, so a selector of labels counts only if the release left it alone. */
function reaches(stable: Subject, released: Subject, key: string): boolean {
  if (!mayBeSame(stable.key, key)) return false;
  const { namespace } = partsOf(key);
  const [own, other] = [stable, released].map(({ template }) => valueAt(template, 'spec', 'namespaceSelector'));
  const selects = partsOf(stable.key).namespace === '*' && namespace !== '' && isJsonObject(own);
  if (!selects || contentHash(own) === contentHash(other)) return true;
  const { include = ['*'], exclude = [], ...labels } = own;
  const lists = (patterns: Json): boolean => [patterns].flat().some((it) => matchesWildcard(String(it), namespace));
  const sameLabels = Object.entries(labels).every(
    ([term, it]) => contentHash(it) === contentHash(valueAt(other, term)),
  );
  return lists(include) && !lists(exclude) && sameLabels;
}

export const isData = ({ apiVersion, key }: Pick<Subject, 'apiVersion' | 'key'>): boolean =>
  holdsData({ apiVersion, kind: partsOf(key).kind });

function enforcedOn(
  object: TouchedObject,
  subject: Subject,
  stable: readonly Subject[],
  pruned: boolean,
): Enforced | undefined {
  const { apiVersion, how } = object;
  if (!mustExist(subject)) return how === 'absent' && stable.length === 0 ? { apiVersion, how: 'deleted' } : undefined;
  if (how === 'absent' || stable.some((each) => !each.definition || !mustExist(each))) return undefined;
  // What holds data is meant to stay, as it does when a rollout of manifests is rolled back.
  if (how === 'created' && stable.length === 0) return pruned || isData(object) ? undefined : { apiVersion, how };
  const fields = addedFields(subject, stable);
  if (fields.length > 0) return { apiVersion, how: 'changed', fields };
  const removes = ({ complianceType }: Subject): boolean => complianceType === 'mustonlyhave';
  const hidden = !subject.definition || (removes(subject) && !stable.some(removes));
  return hidden && how === 'changed' ? { apiVersion, how } : undefined;
}

/**
 * Finds what a template of a failed release has done that going back to `among` leaves in place, by the objects' keys.
 * `touchedBy` gives the objects on which one of its entries has acted.
 */
export function leftEnforced(
  change: TemplateChange,
  touchedBy: (subject: Subject) => TouchedObject[],
): [key: string, Enforced][] {
  const { level, doomed } = pruningOf(change);
  const inStable = change.among.flatMap(enforcedBy);
  return enforcedBy(change.before).flatMap((subject) =>
    touchedBy(subject).flatMap((object): [string, Enforced][] => {
      const stable = inStable.filter((each) => reaches(each, subject, object.key));
      const enforced = enforcedOn(object, subject, stable, level !== 'None' && doomed.includes(subject));
      return enforced ? [[object.key, enforced]] : [];
    }),
  );
}

/** Keeps what a later run can look for again, unless Git has come to declare it. The rest has been named once. */
export function stillToCheck(key: string, enforced: Enforced, among: readonly JsonObject[]): Enforced | undefined {
  const declared = among.flatMap(subjectsOf).filter((subject) => mustExist(subject) && mayBeSame(subject.key, key));
  if (enforced.how === 'created') return declared.length > 0 ? undefined : enforced;
  const isDeclared = (path: string[]): boolean =>
    declared.some(({ definition }) => !definition || valueAt(definition, ...path) !== undefined);
  const fields = soughtFields(enforced).filter(({ path }) => !isDeclared(path));
  return fields.length > 0 ? { ...enforced, fields } : undefined;
}
