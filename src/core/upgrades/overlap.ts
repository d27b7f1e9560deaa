import { matchesSelector } from '../base/selector.ts';
import type { LabelSelector, Upgrade } from '../model/spec.ts';

/** A target matches by a name, by a selector, or by either of the two. */
type Match = string | LabelSelector;
type Target = Upgrade['targets'][number];
type Terms = NonNullable<LabelSelector['matchExpressions']>;

/** No label can have this value, so it stands for all the values that no selector names. */
const ANY_OTHER_VALUE = '*';

const matchesOf = ({ clusterName, clusterSelector }: Target): Match[] =>
  [clusterName, clusterSelector].filter((match) => match !== undefined);

const termsOf = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Terms => [
  ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In' as const, values: [value] })),
  ...matchExpressions,
];

/** For each label that either selector looks at, says of every value that matters whether each selector accepts it. */
function verdictsByLabel(a: LabelSelector, b: LabelSelector): [boolean, boolean][][] {
  const terms = [...termsOf(a), ...termsOf(b)];
  return [...new Set(terms.map(({ key }) => key))].map((key) => {
    const on = (all: Terms): Terms => all.filter((term) => term.key === key);
    const values = [ANY_OTHER_VALUE, ...on(terms).flatMap((term) => term.values ?? [])];
    return [{}, ...values.map((value) => ({ [key]: value }))].map((labels) => [
      matchesSelector({ matchExpressions: on(termsOf(a)) }, labels),
      matchesSelector({ matchExpressions: on(termsOf(b)) }, labels),
    ]);
  });
}

/** Git does not show a named cluster's labels, so they could be any. */
const selectorOf = (match: Match): LabelSelector => (typeof match === 'string' ? {} : match);

function covers(outer: Match, inner: Match): boolean {
  if (typeof outer === 'string') return outer === inner;
  return verdictsByLabel(outer, selectorOf(inner)).every((label) => label.every(([out, within]) => out || !within));
}

function areApart(a: Match, b: Match): boolean {
  if (typeof a === 'string' && typeof b === 'string') return a !== b;
  return verdictsByLabel(selectorOf(a), selectorOf(b)).some((label) => !label.some(([one, other]) => one && other));
}

/** Lists what a group moves, each with the `doNotDeploy` matches that come before it. */
function reachOf({ targets }: Upgrade): { target: string; match: Match; except: Match[] }[] {
  return targets.flatMap((target, index) => {
    const except = targets.slice(0, index).flatMap((earlier) => (earlier.doNotDeploy ? matchesOf(earlier) : []));
    return (target.doNotDeploy ? [] : matchesOf(target))
      .filter((match) => !areApart(match, match) && !except.some((excluded) => covers(excluded, match)))
      .map((match) => ({ target: target.name, match, except }));
  });
}

export function mayShareClusters(a: Upgrade, b: Upgrade): boolean {
  const theirs = reachOf(b);
  return reachOf(a).some((one) => theirs.some((other) => !areApart(one.match, other.match)));
}

/**
 * Finds a target of `inner` that can select no cluster without a target of `outer` selecting it too. Targets that only
 * might meet, such as `env: prod` and `region: eu`, depend on the fleet, and are left to the run.
 */
function coveredTarget(inner: Upgrade, outer: Upgrade): [inner: string, outer: string] | undefined {
  const wider = reachOf(outer);
  for (const { target, match, except } of reachOf(inner)) {
    const sparesNone = (excluded: Match): boolean =>
      areApart(excluded, match) || except.some((own) => covers(own, excluded));
    const found = wider.find((each) => covers(each.match, match) && each.except.every(sparesNone));
    if (found) return [target, found.target];
  }
  return undefined;
}

/** Names a target of each of two groups, if Git alone shows that they would move a cluster to different classes. */
export function clashingTargets(a: Upgrade, b: Upgrade): string[] | undefined {
  return a.className === b.className ? undefined : (coveredTarget(a, b) ?? coveredTarget(b, a)?.toReversed());
}
