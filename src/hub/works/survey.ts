import { contentHash } from '../../core/base/json.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { isComplete, latestGoal, type PartMarks } from '../../core/works/steps.ts';
import type { Hub, WorkMark } from '../../ports/hub.ts';
import type { HubApi } from '../kube/api.ts';
import { listAll } from '../kube/list.ts';
import { ACCEPT_METADATA_LIST, type Metadata, type Resource } from '../kube/objects.ts';
import { MARK } from './marks.ts';
import { marksOf, ownerOf } from './record.ts';
import { DECISION_LABEL, DECISIONS, PLACEMENTS, WORKS } from './resources.ts';

async function listMetadata<T>(
  api: HubApi,
  resource: Resource,
  labelSelector: string | undefined,
  project: (metadata: Metadata) => T | undefined,
): Promise<T[]> {
  const listing = { resource, query: { labelSelector }, accept: ACCEPT_METADATA_LIST };
  return (await listAll(api, { ...listing, project: ({ metadata }) => project(metadata) })).items;
}

export async function surveyPlacements(api: HubApi): ReturnType<Hub['surveyPlacements']> {
  const [placements, decisions] = await Promise.all([
    listMetadata(api, PLACEMENTS, undefined, ({ namespace, name, resourceVersion, annotations }) => ({
      key: `${namespace}/${name}`,
      resourceVersion,
      appliedHash: annotations?.[MARK.placementHash],
    })),
    listMetadata(api, DECISIONS, DECISION_LABEL.placement, ({ namespace, resourceVersion, labels }) => ({
      key: `${namespace}/${labels?.[DECISION_LABEL.placement]}`,
      resourceVersion,
    })),
  ]);
  const versions = new Map(placements.map(({ key, resourceVersion }) => [key, [resourceVersion]]));
  for (const { key, resourceVersion } of decisions) versions.get(key)?.push(resourceVersion);
  return new Map(
    placements.map(({ key, appliedHash }) => [key, { fingerprint: contentHash(versions.get(key)), appliedHash }]),
  );
}

/** Gives one mark for each cluster of a rollout. A cluster with a step missing or left over counts as disturbed. */
export async function surveyWorks(api: HubApi): Promise<WorkMark[]> {
  const works = await listMetadata(api, WORKS, MARK.rollout, (metadata) => {
    const owner = ownerOf(metadata);
    const cluster = metadata.namespace;
    return owner && cluster ? { rollout: owner.rollout, cluster, marks: marksOf(metadata, owner.part) } : undefined;
  });
  const deliveries = new Map<string, { rollout: RolloutKey; cluster: string; held: Map<string, PartMarks> }>();
  for (const { rollout, cluster, marks } of works) {
    const key = `${rollout} ${cluster}`;
    const delivery = deliveries.get(key) ?? { rollout, cluster, held: new Map() };
    delivery.held.set(marks.part, marks);
    deliveries.set(key, delivery);
  }
  return [...deliveries.values()].flatMap(({ rollout, cluster, held }) => {
    const goal = latestGoal(held);
    return goal ? [{ rollout, cluster, sequence: goal.sequence, disturbed: !isComplete(held, goal) }] : [];
  });
}
