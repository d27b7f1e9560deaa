/* An object's key is `group/kind/namespace/name`, and only a name may hold a slash. In a pattern, `*` is any text. */

export interface KeyParts {
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

export function partsOf(key: string): KeyParts {
  const [group = '', kind = '', namespace = '', ...name] = key.split('/');
  return { group, kind, namespace, name: name.join('/') };
}

export function describeKey(key: string): string {
  const { kind, namespace, name } = partsOf(key);
  return `${kind} ${namespace && `${namespace}/`}${name}`;
}

/** Only the text before the first star and after the last is compared, which errs towards a match. */
function mayBeEqual(a: string, b: string): boolean {
  const fits = (pattern: string[], other: string[]): boolean => {
    const [start = '', end = '', otherStart = '', otherEnd = ''] = [pattern, other].flatMap((it) => [it[0], it.at(-1)]);
    if (other.length === 1) return otherStart.startsWith(start) && otherEnd.endsWith(end);
    return (
      (start.startsWith(otherStart) || otherStart.startsWith(start)) &&
      (end.endsWith(otherEnd) || otherEnd.endsWith(end))
    );
  };
  if (a.includes('*')) return fits(a.split('*'), b.split('*'));
  return b.includes('*') ? fits(b.split('*'), [a]) : a === b;
}

/** Tells whether two keys or patterns can name one object. A cluster ignores the namespace of a cluster-scoped kind. */
export function mayBeSame(one: string, other: string): boolean {
  const [a, b] = [partsOf(one), partsOf(other)];
  const sameNamespace = !a.namespace || !b.namespace || mayBeEqual(a.namespace, b.namespace);
  return mayBeEqual(a.kind, b.kind) && mayBeEqual(a.name, b.name) && mayBeEqual(a.group, b.group) && sameNamespace;
}
