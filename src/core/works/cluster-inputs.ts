import { type ClusterValues, fillVariables, variablesIn } from '../base/cluster-variables.ts';
import { contentHash, type Json, stringifyJson } from '../base/json.ts';
import { matchesSelector } from '../base/selector.ts';
import type { Revision } from '../model/revision.ts';
import { eachVariant, variantIndex } from './variants.ts';

export type InputsHash = (cluster: ClusterValues) => string;

/**
 * Gives a function that hashes all that a revision takes from a cluster: which overrides match it, and the values of the
 * variables. That is much cheaper than rendering. A revision that is the same for every cluster has none.
 */
export function inputsHash({ content }: Revision): InputsHash | undefined {
  if (content.target !== 'works') return undefined;
  const variables = (value: Json): string[] => (content.substitute ? variablesIn(stringifyJson(value)) : []);
  const ofVariants = eachVariant(content).map(({ parts }) => parts.flatMap(({ spec }) => variables(spec)));
  const overrides = (content.overrides ?? []).map(({ clusterSelector, patches }) => ({
    clusterSelector,
    own: patches.flatMap(({ patch }) => variables(patch)),
  }));
  if (!content.variants && ofVariants.flat().length + overrides.length === 0) return undefined;
  return (cluster) => {
    const values = (names: readonly string[]): unknown[] => names.map((name) => fillVariables(name, cluster));
    const matched = overrides.map(
      ({ clusterSelector, own }) => matchesSelector(clusterSelector, cluster.labels) && values(own),
    );
    const variant = variantIndex(content, cluster.labels);
    return contentHash([values(ofVariants[variant] ?? []), matched, ...(content.variants ? [variant] : [])]);
  };
}
