import { z } from 'zod';
import { chunked } from '../../core/base/chunked.ts';
import { objectsAt, textAt } from '../../core/base/json.ts';
import { matchesSelector } from '../../core/base/selector.ts';
import { labelTermSchema } from '../../hub/works/placements.ts';
import { asCel, celFault, celProgram } from './cel.ts';
import type { GroupDraft } from './decisions.ts';
import type { StoredObject } from './objects.ts';
import { tolerationSchema } from './taints.ts';

const { labelSelector } = labelTermSchema.unwrap().shape;

const celExpression = z.string().superRefine((text, context) => {
  try {
    celProgram(text);
  } catch (error) {
    context.addIssue(celFault(error));
  }
});

const termSchema = z
  .object({
    labelSelector,
    claimSelector: labelSelector,
    celSelector: z.object({ celExpressions: z.array(celExpression).default([]) }).prefault({}),
  })
  .prefault({});

/** These are the fields of a Placement's spec that the simulated hub honours. */
export const placementSpecSchema = z.object({
  clusterSets: z.array(z.string()).default([]),
  numberOfClusters: z.number().optional(),
  predicates: z.array(z.object({ requiredClusterSelector: termSchema })).default([]),
  tolerations: z.array(tolerationSchema).default([]),
  decisionStrategy: z
    .object({
      groupStrategy: z
        .object({
          decisionGroups: z
            .array(z.object({ groupName: z.string().default(''), groupClusterSelector: termSchema }))
            .default([]),
          clustersPerDecisionGroup: z.union([z.number(), z.string()]).default('100%'),
        })
        .prefault({}),
    })
    .prefault({}),
});

type Spec = z.infer<typeof placementSpecSchema>;
type Term = z.infer<typeof termSchema>;

function claimsOf({ status }: StoredObject): Record<string, string> {
  const claims = objectsAt(status, 'clusterClaims');
  return Object.fromEntries(claims.map((claim) => [textAt(claim, 'name'), textAt(claim, 'value')]));
}

function matchesTerm({ labelSelector, claimSelector }: Term, cluster: StoredObject): boolean {
  return (
    matchesSelector(labelSelector, cluster.metadata.labels ?? {}) &&
    (!claimSelector.matchExpressions || matchesSelector(claimSelector, claimsOf(cluster)))
  );
}

/** As in OCM, a cluster on which an expression fails does not match. */
export function matchesPredicates(
  { predicates }: Spec,
  cluster: StoredObject,
  report: (fault: string) => void,
): boolean {
  const holds = (text: string): boolean => {
    try {
      return celProgram(text)({ managedCluster: asCel(cluster) }) === true;
    } catch (error) {
      report(`its celSelector leaves out each cluster on which it fails: ${celFault(error)}`);
      return false;
    }
  };
  return (
    predicates.length === 0 ||
    predicates.some(
      ({ requiredClusterSelector: term }) => matchesTerm(term, cluster) && term.celSelector.celExpressions.every(holds),
    )
  );
}

/**
 * Keeps the `count` best clusters by OCM's two default scores. Steady favours those that the Placement has, and Balance
 * those that are in the fewest decisions of other Placements, which `elsewhere` lists.
 */
export function best(
  clusters: readonly StoredObject[],
  count: number,
  chosen: ReadonlySet<string>,
  elsewhere: readonly string[],
): StoredObject[] {
  const uses = new Map<string, number>();
  for (const name of elsewhere) uses.set(name, (uses.get(name) ?? 0) + 1);
  const most = Math.max(1, ...uses.values());
  const score = ({ metadata: { name } }: StoredObject): number =>
    (chosen.has(name) ? 100 : 0) + 2 * Math.trunc(100 * (0.5 - (uses.get(name) ?? 0) / most));
  const kept = new Set(clusters.toSorted((a, b) => score(b) - score(a)).slice(0, count));
  return clusters.filter((cluster) => kept.has(cluster));
}

/** Named groups take their clusters in order, the rest follow, and each is cut to size. Empty ones are left out. */
export function groupsOf(spec: Spec, selected: readonly StoredObject[]): GroupDraft[] {
  const { decisionGroups, clustersPerDecisionGroup: amount } = spec.decisionStrategy.groupStrategy;
  const share = String(amount).endsWith('%') ? selected.length / 100 : 1;
  const size = Math.max(1, Math.ceil(Number.parseInt(String(amount), 10) * share - 1e-9));
  const left = new Set(selected);
  return [...decisionGroups, { groupName: '', groupClusterSelector: undefined }].flatMap(
    ({ groupName, groupClusterSelector: term }) => {
      const members = [...left].filter((cluster) => !term || matchesTerm(term, cluster));
      for (const member of members) left.delete(member);
      return chunked(
        members.map(({ metadata }) => metadata.name),
        size,
      ).map((names) => ({ name: groupName, clusters: names }));
    },
  );
}
