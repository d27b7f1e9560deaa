import { contentHash, isJsonObject, type Json, type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { groupOf, manifestKey, scopeOf } from '../manifest.ts';
import { rawEntries } from './raw-templates.ts';

export const POLICY_GROUP = 'policy.open-cluster-management.io';

/** A template is a ConfigurationPolicy or an OperatorPolicy, which the cluster's policy controller evaluates. */
export function isTemplate({ apiVersion, kind }: JsonObject): boolean {
  const known = kind === 'ConfigurationPolicy' || kind === 'OperatorPolicy';
  return known && groupOf(String(apiVersion)) === POLICY_GROUP;
}

export const enforces = (manifest: JsonObject): boolean =>
  isTemplate(manifest) && textAt(manifest, 'spec', 'remediationAction').toLowerCase() === 'enforce';

/** An interim write ends a template with an entry of this name and its hash, which is about no real object. */
export const END_MARK = 'rollwave-evaluated-';

/** A subject is what one entry of a template is about: one object, or all that fit a pattern. */
export interface Subject {
  apiVersion: string;
  /** This is a `manifestKey`, with `*` wherever a selector or a Go template decides on the cluster. */
  key: string;
  complianceType: string;
  /** Two subjects with the same `source` are about the same objects on any cluster. */
  source: string;
  template: JsonObject;
  /** This is the item of `object-templates`. A raw template and an OperatorPolicy have none. */
  entry?: JsonObject;
  definition?: JsonObject;
}

export const isRaw = (template: JsonObject): boolean => textAt(template, 'spec', 'object-templates-raw') !== '';
export const isPattern = (key: string): boolean => key.includes('*');
export const mustExist = ({ complianceType }: Subject): boolean => complianceType !== 'mustnothave';

const starred = (text: string): string => text.replace(/\{\{.*\}\}|\$\{cluster\.[^}]*\}/gs, '*');

function subjectOf(template: JsonObject, object: Json | undefined, complianceType: string, chosenBy: unknown): Subject {
  const written = [['apiVersion'], ['kind'], ['metadata', 'namespace'], ['metadata', 'name']].map((path) =>
    textAt(object, ...path),
  );
  const [apiVersion = '', kind = '', given = '', name = ''] = written.map(starred);
  const type = { group: apiVersion === '*' ? '*' : groupOf(apiVersion), kind };
  const selector = valueAt(template, 'spec', 'namespaceSelector');
  const namespace = scopeOf(type) === 'Cluster' ? '' : given || (selector ? '*' : '');
  const key = manifestKey({ ...type, namespace, name: name || '*' });
  const source = contentHash([written, chosenBy, isPattern(namespace) && selector]);
  return { apiVersion, key, complianceType: complianceType.toLowerCase(), source, template };
}

function operatorSubjects(template: JsonObject): Subject[] {
  const subscription = valueAt(template, 'spec', 'subscription');
  const { name, namespace = '{{}}', ...spec } = isJsonObject(subscription) ? subscription : {};
  const object = { apiVersion: 'operators.coreos.com/v1alpha1', kind: 'Subscription', metadata: { name, namespace } };
  const subject = subjectOf(template, object, textAt(template, 'spec', 'complianceType'), undefined);
  return [{ ...subject, definition: { ...object, spec } }];
}

function findSubjects(template: JsonObject): Subject[] {
  if (template.kind === 'OperatorPolicy') return operatorSubjects(template);
  const raw = textAt(template, 'spec', 'object-templates-raw');
  if (raw) return rawEntries(raw).map(({ object, complianceType }) => subjectOf(template, object, complianceType, raw));
  const isEndMark = (entry: JsonObject): boolean =>
    textAt(entry, 'objectDefinition', 'metadata', 'name').startsWith(END_MARK);
  const entries = objectsAt(template, 'spec', 'object-templates').filter((entry) => !isEndMark(entry));
  return entries.map((entry) => {
    const definition = isJsonObject(entry.objectDefinition) ? entry.objectDefinition : {};
    const subject = subjectOf(template, definition, textAt(entry, 'complianceType'), entry.objectSelector);
    return { ...subject, entry, definition };
  });
}

/** Thousands of clusters get the same manifest. */
const found = new WeakMap<JsonObject, Subject[]>();

export function subjectsOf(manifest: JsonObject): Subject[] {
  if (!isTemplate(manifest)) return [];
  const subjects = found.get(manifest) ?? findSubjects(manifest);
  found.set(manifest, subjects);
  return subjects;
}

/** An entry with neither a name nor an `objectSelector` only looks for objects, and never writes one. */
export function namesObjects({ entry, definition }: Subject): boolean {
  return !entry || !!entry.objectSelector || textAt(definition, 'metadata', 'name') !== '';
}

export const enforcedBy = (manifest: JsonObject): Subject[] =>
  enforces(manifest) ? subjectsOf(manifest).filter(namesObjects) : [];
