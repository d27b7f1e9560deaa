import { z } from 'zod';
import type { ClusterNews, ClusterReport } from '../../core/fleet/cluster-news.ts';
import type { ClusterFacts } from '../../core/model/observation.ts';
import type { Hub } from '../../ports/hub.ts';
import { catchUp } from '../kube/catch-up.ts';
import type { Collection, HubContext } from '../kube/informer.ts';
import { listAll } from '../kube/list.ts';
import type { HubObject } from '../kube/objects.ts';
import { CLUSTERS, OFFLINE_TAINT } from './resources.ts';

const clusterSchema = z.object({
  spec: z
    .object({ taints: z.array(z.object({ key: z.string(), timeAdded: z.string().nullish() })).nullish() })
    .nullish(),
  status: z
    .object({
      conditions: z
        .array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: z.string().nullish() }))
        .nullish(),
      clusterClaims: z.array(z.object({ name: z.string().default(''), value: z.string().default('') })).nullish(),
    })
    .nullish(),
});

function clusterReport(object: HubObject): ClusterReport {
  const labels = object.metadata.labels ?? {};
  const cluster = clusterSchema.safeParse(object).data;
  if (!cluster) return { offline: true, labels, claims: {} };
  const { spec, status } = cluster;
  const available = status?.conditions?.find(({ type }) => type === 'ManagedClusterConditionAvailable');
  const taint = spec?.taints?.find(({ key }) => key === OFFLINE_TAINT.unreachable || key === OFFLINE_TAINT.unavailable);
  const unavailable = available !== undefined && available.status !== 'True';
  const since = taint && !unavailable ? taint.timeAdded : (available?.lastTransitionTime ?? taint?.timeAdded);
  return {
    offline: !!taint || unavailable,
    since: Date.parse(since ?? '') || undefined,
    labels,
    claims: Object.fromEntries((status?.clusterClaims ?? []).map(({ name, value }) => [name, value])),
  };
}

function clusterFacts(object: HubObject): ClusterFacts {
  const { offline, labels, claims } = clusterReport(object);
  return { offline, labels, claims };
}

export async function clusterNews(context: HubContext, from: string | undefined): ReturnType<Hub['clusterNews']> {
  const changeOf = (object: HubObject, deleted = false): ClusterNews['changes'][number] => [
    object.metadata.name,
    deleted ? undefined : clusterReport(object),
  ];
  if (from !== undefined) {
    const changes: ReturnType<typeof changeOf>[] = [];
    const onChange = (object: HubObject, deleted: boolean): void => void changes.push(changeOf(object, deleted));
    const { position, missed } = await catchUp(context, { resource: CLUSTERS, from, onChange });
    if (!missed) return { changes, complete: false, position };
  }
  const { items, version } = await listAll(context.api, { ...ALL_CLUSTERS, project: (object) => changeOf(object) });
  return { changes: items, complete: true, position: String(version) };
}

export const ALL_CLUSTERS: Collection<ClusterFacts> = {
  resource: CLUSTERS,
  firstPageItems: 250,
  project: clusterFacts,
};
