import { someNames } from '../core/base/prose.ts';
import type { PolicyView } from '../core/view/types.ts';
import { columns, headings, type Line, toned } from './terminal-layout.ts';
import { violationsOf } from './wording.ts';

const CAUSES_SHOWN = 10;

function clusterLines(policy: PolicyView): Line[] {
  const { name, compliant, unknown } = policy;
  const violations = violationsOf(policy);
  const more = violations.length - CAUSES_SHOWN;
  const named = (lead: string, clusters: readonly string[]): Line[] =>
    clusters.length > 0 ? [[toned('dim', `  ${lead} on ${someNames(clusters)}`)]] : [];
  return [
    [toned('bold', name)],
    ...violations
      .slice(0, CAUSES_SHOWN)
      .map(({ cause, clusters }) => ['  ', toned('red', 'NonCompliant'), ` on ${someNames(clusters)}: ${cause}`]),
    ...(more > 0 ? [[toned('dim', `  --json lists the other ${more} causes.`)]] : []),
    ...named('Unknown', unknown),
    ...named('Compliant', compliant),
  ];
}

/** Gives a table of the policies, and then the clusters of each. */
export function policyBlocks(policies: readonly PolicyView[] = []): Line[][] {
  if (policies.length === 0) return [];
  const rows = policies.map(({ name, counts: { compliant, nonCompliant, unknown } }) => [
    name,
    `${compliant}`,
    nonCompliant > 0 ? toned('red', `${nonCompliant}`) : '0',
    `${unknown}`,
  ]);
  return [
    columns([headings('POLICY', 'COMPLIANT', 'NONCOMPLIANT', 'UNKNOWN'), ...rows]),
    policies.flatMap(clusterLines),
  ];
}
