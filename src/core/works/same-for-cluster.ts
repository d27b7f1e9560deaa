import type { ClusterValues } from '../base/cluster-variables.ts';
import { fillVariables, mentionsCluster } from '../base/cluster-variables.ts';
import type { Json, JsonObject } from '../base/json.ts';
import { isJsonObject, parseJson, stringifyJson } from '../base/json.ts';
import { matchesSelector } from '../base/selector.ts';
import type { WorksContent } from '../model/revision.ts';
import { renderForCluster } from './cluster-render.ts';
import { ANNOTATION, annotationOf, manifestsOf } from './spec.ts';
import { variantFor } from './variants.ts';

/*
 * With variables, each of thousands of clusters may get a spec of its own, and to render them all can take a minute. So
 * two revisions are compared with their variables left in, once for each set of overrides, and only the strings that
 * differ are then filled in for each cluster.
 */

type Pair = [from: string, to: string];

/** A manifest's hash is made anew once its variables are filled in, so it says nothing until then. */
function withoutHashes(spec: JsonObject): Json {
  const hashes = manifestsOf(spec).flatMap((manifest) => annotationOf(manifest, ANNOTATION.hash) || []);
  return parseJson(stringifyJson(spec).replace(/\b[0-9a-f]{12}\b/g, (text) => (hashes.includes(text) ? '' : text)));
}

function withOverrides(content: WorksContent, cluster: ClusterValues): Json {
  const own = { ...variantFor(content, cluster.labels), substitute: false, safeDefaults: undefined };
  return own.parts.map((step) => {
    const rendered = renderForCluster(own, step, cluster);
    return [step.name, step.hookOn ?? [], 'spec' in rendered ? withoutHashes(rendered.spec) : null];
  });
}

/** Adds the strings whose variables decide whether the two are the same. It returns false if they differ whatever those are. */
function collectPairs(from: Json | undefined, to: Json | undefined, pairs: Pair[], evenIfEqual: boolean): boolean {
  if (typeof from === 'string' && typeof to === 'string' && (mentionsCluster(from) || mentionsCluster(to))) {
    if (from !== to || evenIfEqual) pairs.push([from, to]);
    return true;
  }
  const inner = (a: Json | undefined, b: Json | undefined): boolean => collectPairs(a, b, pairs, evenIfEqual);
  if (Array.isArray(from) && Array.isArray(to))
    return from.length === to.length && from.every((item, at) => inner(item, to[at]));
  if (!isJsonObject(from) || !isJsonObject(to)) return from === to;
  return Object.keys({ ...from, ...to }).every((key) => inner(from[key], to[key]));
}

function filled({ substitute }: WorksContent, text: string, cluster: ClusterValues): string | undefined {
  const result = substitute ? fillVariables(text, cluster) : { text };
  return 'text' in result ? result.text : undefined;
}

/** Gives a function that tells whether two revisions give a cluster the same works. */
export function sameForCluster(from: WorksContent, to: WorksContent): (cluster: ClusterValues) => boolean {
  const selectors = [from, to].flatMap(({ variants = [], overrides = [] }) => [...variants, ...overrides]);
  const known = new Map<string, Pair[] | undefined>();
  return (cluster) => {
    const key = selectors
      .map(({ clusterSelector }) => Number(matchesSelector(clusterSelector, cluster.labels)))
      .join('');
    if (!known.has(key)) {
      const pairs: Pair[] = [];
      const [before, after] = [from, to].map((content) => withOverrides(content, cluster));
      known.set(key, collectPairs(before, after, pairs, !from.substitute !== !to.substitute) ? pairs : undefined);
    }
    return !!known.get(key)?.every(([before, after]) => {
      const text = filled(to, after, cluster);
      return text !== undefined && text === filled(from, before, cluster);
    });
  };
}
