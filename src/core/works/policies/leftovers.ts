import { z } from 'zod';
import { contentHash, isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../../base/json.ts';
import { mayBeSame, partsOf } from '../../base/object-keys.ts';
import { holdsData } from '../defaults/orphaning.ts';
import { matchesWildcard } from '../manifest.ts';
import { withoutValue } from '../spec.ts';
import { pruningOf, type TemplateChange } from './pruning.ts';
import type { TouchedObject } from './report.ts';
import { enforcedBy, isPattern, mustExist, type Subject, subjectsOf } from './template.ts';

/** A field has a `value` only if a rule can look for that value, and it is no secret. */
const fieldSchema = z.object({ path: z.array(z.string()), value: z.string().optional() });
export type LeftField = z.infer<typeof fieldSchema>;

/** A failed release did this to one object through a template, and going back to stable does not undo it. */
export const policyLeftoverSchema = z.object({
  apiVersion: z.string(),
  /** An object is `remade` if the release deleted it, and stable makes it again from its template. */
  how: z.enum(['created', 'changed', 'deleted', 'remade']),
  /** A changed object has no fields listed if the template does not show them, or if they are too many. */
  fields: z.array(fieldSchema).optional(),
  /** The agent may not read the object, so nothing would ever show that it has been put right. */
  unreadable: z.literal(true).optional(),
});
export type PolicyLeftover = z.infer<typeof policyLeftoverSchema>;

export const soughtFields = ({ fields = [] }: PolicyLeftover): LeftField[] =>
  fields.filter(({ value }) => value !== undefined);

/** The path leads to a label or an annotation. */
export const isMark = (path: readonly string[]): boolean => path[0] === 'metadata' && path.length === 3;

export const describeField = (path: readonly string[]): string =>
  isMark(path) ? `${path[1] === 'labels' ? 'label' : 'annotation'} ${path[2]}` : `field ${path.join('.')}`;

/** A work remembers these in an annotation, so their number is bounded. */
const FIELDS_KEPT = 8;
const PLAIN = /^[\w./-]{0,63}$/;

/** `musthave` merges, so a key or a list item stays unless `stable` has a value in its place. */
function addedTo(stable: readonly Json[], value: Json | undefined, path: string[]): LeftField[] {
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

function addedFields({ definition = {} }: Subject, stable: readonly Subject[]): LeftField[] {
  const own = [...NOT_FIELDS, ...stable.flatMap(replacedBy)].reduce(withoutValue, definition);
  const fields = addedTo(
    stable.map((each) => each.definition ?? {}),
    own,
    [],
  );
  return fields.map((field) => (definition.kind === 'Secret' ? { path: field.path } : field));
}

/** The labels of a namespace are unknown here, so a selector of labels counts only if the release left it alone. */
function coversObject(stable: Subject, released: Subject, key: string): boolean {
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

function changesLeft(subject: Subject, stable: readonly Subject[]): Pick<PolicyLeftover, 'fields'> | undefined {
  // A raw template does not show its fields, so only the very same text is known to leave nothing.
  if ([subject, ...stable].some(({ definition }) => !definition))
    return stable.some(({ source }) => source === subject.source) ? undefined : {};
  const fields = addedFields(subject, stable);
  if (fields.length > 0) return fields.length > FIELDS_KEPT ? {} : { fields };
  const removes = ({ complianceType }: Subject): boolean => complianceType === 'mustonlyhave';
  return removes(subject) && !stable.some(removes) ? {} : undefined;
}

function leftoverOf(
  object: TouchedObject,
  subject: Subject,
  stable: readonly Subject[],
  pruned: boolean,
): PolicyLeftover | undefined {
  const { apiVersion, exists, created, written } = object;
  if (exists !== mustExist(subject) || !stable.every(mustExist)) return undefined;
  if (!exists) return { apiVersion, how: stable.length > 0 ? 'remade' : 'deleted' };
  // What holds data is meant to stay, as it does when a rollout of manifests is rolled back.
  if (created && stable.length === 0) return pruned || isData(object) ? undefined : { apiVersion, how: 'created' };
  const changes = written ? changesLeft(subject, stable) : undefined;
  return changes && { apiVersion, how: 'changed', ...changes };
}

/**
 * Finds what a template of a failed release has done that the change leaves in place, by the objects' keys. `touchedBy`
 * gives the objects on which one of its entries has acted. What stable enforces is not the failed release's doing.
 */
export function leftByTemplate(
  change: TemplateChange,
  touchedBy: (subject: Subject) => TouchedObject[],
  stableManifests: readonly JsonObject[] = [],
): [key: string, PolicyLeftover][] {
  const { level, doomed } = pruningOf(change);
  const wanted = [...change.target, ...(change.toStable ? [] : stableManifests)].flatMap(enforcedBy);
  return enforcedBy(change.before).flatMap((subject) =>
    touchedBy(subject).flatMap((object): [string, PolicyLeftover][] => {
      const stable = wanted.filter((each) => coversObject(each, subject, object.key));
      const leftover = leftoverOf(object, subject, stable, level !== 'None' && doomed.includes(subject));
      // Two edits of a raw template in a row are no reason to doubt the second.
      const isGuess = !change.toStable && stable.length > 0 && leftover?.how === 'changed' && !leftover.fields;
      return leftover && !isGuess ? [[object.key, leftover]] : [];
    }),
  );
}

/**
 * Gives the part of a leftover that a later write looks for again. Once a run has named it, that is only what a rule can
 * find, and Git does not declare. A field may have had its value before the release, so a new revision forgets it.
 */
export function stillToCheck(
  key: string,
  leftover: PolicyLeftover,
  target: readonly JsonObject[],
  { isNamed, toStable }: { isNamed: boolean; toStable: boolean },
): PolicyLeftover | undefined {
  if (!isNamed && toStable) return leftover;
  if (isNamed && leftover.unreadable) return undefined;
  const declared = target.flatMap(subjectsOf).filter((subject) => mustExist(subject) && mayBeSame(subject.key, key));
  if (leftover.how === 'created') return declared.length > 0 ? undefined : leftover;
  if (isNamed && (!toStable || isPattern(key))) return undefined;
  const isDeclared = (path: string[]): boolean =>
    declared.some(({ definition }) => !definition || valueAt(definition, ...path) !== undefined);
  const fields = (isNamed ? soughtFields(leftover) : leftover.fields)?.filter(({ path }) => !isDeclared(path));
  return fields?.length === 0 ? undefined : { ...leftover, fields };
}
