import { isJsonObject, valueAt } from '../../core/base/json.ts';
import { withValue } from '../../core/works/spec.ts';
import type { Declaration } from '../kinds/declaration.ts';
import type { Located } from '../yaml/documents.ts';

/** Maps each document that names no namespace, as `type/name`, to the namespace that it was given. */
export type GivenNamespaces = ReadonlyMap<string, string>;

/** Gives the document itself if it names a namespace, or if there is no default. */
export function inDefaultNamespace(document: Located, namespace: string | undefined): Located {
  const metadata = valueAt(document.value, 'metadata');
  if (!namespace || !isJsonObject(metadata) || (metadata.namespace ?? '') !== '') return document;
  return { ...document, value: withValue(document.value, ['metadata', 'namespace'], namespace) };
}

/** A Freeze binds every namespace, and a Policy reaches a cluster only through a binding, whose namespace is kept. */
function relianceOf({
  type,
  key,
  defaulted,
}: Declaration): { id: string; namespace: string; name: string } | undefined {
  if (!defaulted || !key || type === 'freeze' || type === 'policy' || type === 'unknown') return undefined;
  const [namespace = '', name = ''] = key.split('/');
  return { id: `${type}/${name}`, namespace, name };
}

/**
 * Another default would rename a rollout, and so withdraw the old one although no merge asked for that. The document
 * counts as broken under its old name, which keeps the clusters as they are.
 */
export function refuseChangedDefault(declarations: Declaration[], before: GivenNamespaces): Declaration[] {
  return declarations.map((one) => {
    const now = relianceOf(one);
    const former = now && before.get(now.id);
    if (!now || !former || former === now.namespace) return one;
    const cause = `"${now.name}" names no namespace, and the default has changed from ${former} to ${now.namespace}.`;
    const fix = `Set ROLLWAVE_NAMESPACE or --namespace back to ${former}, or write its metadata.namespace: ${former} to keep it, or ${now.namespace} to move it.`;
    const problems = [...one.problems, { file: one.file, line: one.line, cause, fix }];
    return { ...one, key: `${former}/${now.name}`, valid: undefined, problems };
  });
}

/** While a problem may hide a document, the namespace that it had is not forgotten. */
export function givenNamespaces(
  declarations: Declaration[],
  before: GivenNamespaces,
  mayHide: boolean,
): GivenNamespaces {
  const given = declarations.flatMap((one) => (one.valid && relianceOf(one)) || []);
  return new Map([...(mayHide ? before : []), ...given.map(({ id, namespace }) => [id, namespace] as const)]);
}
