import type { ClusterValues } from '../base/cluster-variables.ts';
import type { LabelSelector } from '../model/spec.ts';

/** Past this many combinations of labels, each further selector is tried on its own only. */
const MOST_LABEL_SETS = 1_000;
/** This stands for any value that no selector names. No real label can have it. */
const OTHER = '*';

type Labels = Record<string, string>;

function labelsMeeting({ matchLabels, matchExpressions = [] }: LabelSelector): Labels {
  const needed = matchExpressions.filter(({ operator }) => operator === 'In' || operator === 'Exists');
  return { ...Object.fromEntries(needed.map(({ key, values }) => [key, values?.[0] ?? OTHER])), ...matchLabels };
}

/** Without a fleet, these stand for every cluster that the selectors can tell apart. The fewest labels come first. */
export function hypotheticalClusters(selectors: readonly LabelSelector[]): ClusterValues[] {
  const named = new Map<string, Set<string>>();
  for (const { matchLabels = {}, matchExpressions = [] } of selectors) {
    const terms = [
      ...Object.entries(matchLabels).map(([key, value]) => ({ key, values: [value] })),
      ...matchExpressions,
    ];
    for (const { key, values = [] } of terms) named.set(key, new Set([...(named.get(key) ?? [OTHER]), ...values]));
  }
  let sets: Labels[] = [{}];
  for (const [key, values] of named) {
    const more = sets.flatMap((labels) => [...values].map((value) => ({ ...labels, [key]: value })));
    sets = [...sets, ...more].slice(0, MOST_LABEL_SETS);
  }
  return [...sets, ...selectors.map(labelsMeeting)]
    .sort((a, b) => Object.keys(a).length - Object.keys(b).length)
    .map((labels) => ({ name: '', labels, claims: {} }));
}

export function describeHypothetical({ labels }: ClusterValues): string {
  const terms = Object.entries(labels).map(([key, value]) => (value === OTHER ? key : `${key}=${value}`));
  return `such as one ${terms.length > 0 ? `labelled ${terms.join(', ')}` : 'with none of the labels that its overrides name'}`;
}
