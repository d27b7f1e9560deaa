import { matchesSelector } from '../../core/base/selector.ts';
import type { LabelSelector } from '../../core/model/spec.ts';
import { ApiFault, type StoredObject } from './objects.ts';

function parseTerm(term: string): NonNullable<LabelSelector['matchExpressions']>[number] {
  const match = /^([\w./-]+)(?:=([\w.-]{0,63})| in \(([\w.,-]+)\))?$/.exec(term);
  if (!match?.[1]) throw new ApiFault(400, 'BadRequest', `unable to parse requirement: ${term}`);
  const values = (match[2] ?? match[3])?.split(',');
  return { key: match[1], operator: values ? 'In' : 'Exists', values };
}

/** What a list or watch asks for: `key`, `key=value` and `key in (a,b)` on labels, and a name as the one field. */
export function selectorOf(query: URLSearchParams, namespace: string | undefined): (object: StoredObject) => boolean {
  const matchExpressions = query
    .get('labelSelector')
    ?.split(/,(?![^(]*\))/)
    .map(parseTerm);
  const field = query.get('fieldSelector');
  if (field && !field.startsWith('metadata.name='))
    throw new ApiFault(400, 'BadRequest', `field label not supported: ${field}`);
  return ({ metadata }: StoredObject): boolean =>
    (!namespace || metadata.namespace === namespace) &&
    (!field || field === `metadata.name=${metadata.name}`) &&
    matchesSelector({ matchExpressions }, metadata.labels ?? {});
}
