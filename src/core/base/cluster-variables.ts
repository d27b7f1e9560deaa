import type { ClusterFacts } from '../model/observation.ts';
import { clip } from './prose.ts';

export interface ClusterValues extends Pick<ClusterFacts, 'labels' | 'claims'> {
  name: string;
}

/** `missing` names each variable once, as in `cluster.labels.region`. */
export type Filled = { text: string } | { missing: string[] };

/** This matches an escape, or anything that opens like a variable, up to its brace or the end of the line. */
const CANDIDATE = /\$\$\{cluster\.|\$\{cluster\.[^}\n]*\}?/g;
const VARIABLE = /^\$\{(cluster\.(?:name|(labels|claims)\.([\w./-]+)))(?::-([^}]*))?\}$/;

const isEscape = (candidate: string): boolean => candidate.startsWith('$$');

/** A default inside a default would be cut at the first brace. */
const parse = (candidate: string): RegExpExecArray | null =>
  candidate.includes('${', 1) ? null : VARIABLE.exec(candidate);

export function mentionsCluster(text: string): boolean {
  return text.includes('${cluster.');
}

export function variablesIn(text: string): string[] {
  return [...new Set(text.match(CANDIDATE))].filter((candidate) => !isEscape(candidate));
}

function lookUp(cluster: ClusterValues, source: string | undefined, key: string): string | undefined {
  if (source === undefined) return cluster.name;
  const values = source === 'labels' ? cluster.labels : cluster.claims;
  return Object.hasOwn(values, key) ? values[key] : undefined;
}

/**
 * The text is filled in one pass, so a value that looks like a variable stays as it is. As in a shell, a default also
 * replaces an empty value. `quote` skips defaults, which the author wrote for their place. A malformed variable counts
 * as missing.
 */
export function fillVariables(text: string, cluster: ClusterValues, quote?: (value: string) => string): Filled {
  const missing = new Set<string>();
  const filled = text.replace(CANDIDATE, (candidate) => {
    if (isEscape(candidate)) return candidate.slice(1);
    const [, variable, source, key = '', fallback] = parse(candidate) ?? [];
    const value = variable === undefined ? undefined : lookUp(cluster, source, key);
    if (!value && fallback !== undefined) return fallback;
    if (value !== undefined) return quote ? quote(value) : value;
    missing.add(variable ?? malformedName(candidate));
    return '';
  });
  return missing.size > 0 ? { missing: [...missing] } : { text: filled };
}

/** Only the name is shown, because the text around it may be a Secret's. */
function malformedName(candidate: string): string {
  return clip(/cluster\.[\w./-]*/.exec(candidate)?.[0] ?? '', 80);
}

export function variableProblems(text: string): string[] {
  const malformed = (text.match(CANDIDATE) ?? []).filter((candidate) => !isEscape(candidate) && !parse(candidate));
  return [...new Set(malformed.map(malformedName))].map(
    (name) =>
      `"\${${name}" does not open a valid variable. Write \${cluster.name}, \${cluster.labels.KEY} or \${cluster.claims.KEY}, ` +
      `with a plain default as in \${cluster.labels.KEY:-text}, or $\${cluster. to keep the text as it is.`,
  );
}
