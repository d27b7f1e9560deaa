import { z } from 'zod';
import { matchesSelector } from '../../core/base/selector.ts';
import { decisionStrategySchema, labelTermSchema } from '../../hub/works/placements.ts';
import { DECISION_LABEL } from '../../hub/works/resources.ts';
import { chunked, decisionsFor, type GroupDraft } from './decisions.ts';
import type { StoredObject } from './objects.ts';
import type { ObjectStore } from './store.ts';

const specSchema = z.object({
  numberOfClusters: z.number().optional(),
  predicates: z.array(z.object({ requiredClusterSelector: labelTermSchema })).default([]),
  tolerations: z.array(z.object({ key: z.string().default('') })).default([]),
  decisionStrategy: decisionStrategySchema,
});

type Spec = z.infer<typeof specSchema>;

function selects({ predicates, tolerations }: Spec, { metadata, spec }: StoredObject): boolean {
  const taints = (spec?.taints ?? []) as { key: string }[];
  return (
    taints.every((taint) => tolerations.some(({ key }) => key === '' || key === taint.key)) &&
    (predicates.length === 0 ||
      predicates.some((it) => matchesSelector(it.requiredClusterSelector.labelSelector, metadata.labels ?? {})))
  );
}

/** Named groups take their clusters in order, the rest follow, and each is cut to size. Empty ones are left out. */
function groupsOf(spec: Spec, clusters: readonly StoredObject[]): GroupDraft[] {
  const selected = clusters.filter((cluster) => selects(spec, cluster)).slice(0, spec.numberOfClusters);
  const { decisionGroups, clustersPerDecisionGroup: amount = '100%' } = spec.decisionStrategy.groupStrategy;
  const share = String(amount).endsWith('%') ? selected.length / 100 : 1;
  const size = Math.max(1, Math.ceil(Number.parseInt(String(amount), 10) * share - 1e-9));
  const left = new Set(selected);
  return [...decisionGroups, { groupName: '', groupClusterSelector: { labelSelector: {} } }].flatMap(
    ({ groupName, groupClusterSelector }) => {
      const members = [...left].filter(({ metadata }) =>
        matchesSelector(groupClusterSelector.labelSelector, metadata.labels ?? {}),
      );
      for (const member of members) left.delete(member);
      return chunked(
        members.map(({ metadata }) => metadata.name),
        size,
      ).map((names) => ({ name: groupName, clusters: names }));
    },
  );
}

function schedule(store: ObjectStore, placement: StoredObject, clusters: readonly StoredObject[]): void {
  const { namespace, name, creationTimestamp } = placement.metadata;
  const spec = specSchema.safeParse(placement.spec ?? {});
  if (!spec.success) {
    const conditions = [{ type: 'PlacementMisconfigured', status: 'True', message: z.prettifyError(spec.error) }];
    store.update(placement, { ...placement, status: { ...placement.status, conditions } });
    return;
  }
  const { decisions, status } = decisionsFor(
    placement.metadata,
    groupsOf(spec.data, clusters),
    Date.parse(creationTimestamp),
  );
  for (const decision of decisions) store.put(decision);
  const wanted = new Set(decisions.map(({ metadata }) => metadata.name));
  for (const held of store.list('PlacementDecision', namespace)) {
    if (held.metadata.labels?.[DECISION_LABEL.placement] === name && !wanted.has(held.metadata.name))
      store.delete(held);
  }
  store.update(placement, { ...placement, status });
}

/**
 * This placement controller knows labels and taints, but no cluster sets, claims or scores.
 * It works once for a burst of changes, on the next microtask or when the returned function is called.
 */
export function startScheduler(store: ObjectStore): () => void {
  let dirty = false;
  const settle = (): void => {
    if (!dirty) return;
    dirty = false;
    const clusters = store.list('ManagedCluster');
    for (const placement of store.list('Placement')) schedule(store, placement, clusters);
    for (const decision of store.list('PlacementDecision')) {
      const { namespace, labels } = decision.metadata;
      if (!store.get('Placement', namespace, labels?.[DECISION_LABEL.placement] ?? '')) store.delete(decision);
    }
  };
  store.subscribe(({ kind, before, after }) => {
    const relevant =
      kind === 'ManagedCluster' || (kind === 'Placement' && before?.metadata.generation !== after?.metadata.generation);
    if (!relevant || dirty) return;
    dirty = true;
    queueMicrotask(settle);
  });
  return settle;
}
