import { groupBy } from '../../base/group-by.ts';
import type { PolicyStanding } from '../../model/compliance.ts';
import type { FleetView } from '../../model/observation.ts';

/** The cursor holds every cause, and an audit can find something else on each of thousands of clusters. */
const CAUSES_KEPT = 100;
const OTHER_CAUSE = "Too many causes differ to keep them all. Read this one in the ManifestWork's status on the hub.";

/** Sums up what the hub shows now, whether or not a run is open. It gives nothing for a rollout without policies. */
export function policyStandings({ deliveries, clusters }: FleetView): PolicyStanding[] | undefined {
  const withPolicies: string[] = [];
  for (const [cluster, { policies }] of deliveries) if (policies) withPolicies.push(cluster);
  if (withPolicies.length === 0) return undefined;
  const reports = withPolicies
    .sort()
    .flatMap((cluster) => deliveries.get(cluster)?.policies?.map((each) => ({ cluster, ...each })) ?? []);
  const standings = [...groupBy(reports, ({ policy }) => policy)].map(([policy, own]): PolicyStanding => {
    const [compliant, unknown]: [string[], string[]] = [[], []];
    const causes = new Map<string, string[]>();
    for (const { cluster, state, cause = '' } of own) {
      if (state !== 'NonCompliant') {
        (state === 'Compliant' && !clusters.get(cluster)?.offline ? compliant : unknown).push(cluster);
        continue;
      }
      const kept = causes.has(cause) || causes.size < CAUSES_KEPT ? cause : OTHER_CAUSE;
      causes.get(kept)?.push(cluster) ?? causes.set(kept, [cluster]);
    }
    return {
      policy,
      compliant,
      violations: [...causes].map(([cause, names]) => ({ cause, clusters: names })),
      unknown,
    };
  });
  return standings.sort((a, b) => (a.policy < b.policy ? -1 : 1));
}
