import { z } from 'zod';
import { contentHash } from '../../core/base/json.ts';
import type { ClusterFacts } from '../../core/model/observation.ts';
import type { HubApi } from '../kube/api.ts';
import { type HubContext, Informer } from '../kube/informer.ts';
import { listAll } from '../kube/list.ts';
import type { HubObject } from '../kube/objects.ts';
import { CLUSTERS, OFFLINE_TAINT } from './resources.ts';

const clusterSchema = z.object({
  spec: z.object({ taints: z.array(z.object({ key: z.string() })).nullish() }).nullish(),
  status: z
    .object({
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).nullish(),
      clusterClaims: z.array(z.object({ name: z.string().default(''), value: z.string().default('') })).nullish(),
    })
    .nullish(),
});

function clusterFacts(object: HubObject): ClusterFacts {
  const labels = object.metadata.labels ?? {};
  const cluster = clusterSchema.safeParse(object).data;
  if (!cluster) return { offline: true, labels, claims: {} };
  const { spec, status } = cluster;
  const available = status?.conditions?.find(({ type }) => type === 'ManagedClusterConditionAvailable');
  const tainted = spec?.taints?.some(
    ({ key }) => key === OFFLINE_TAINT.unreachable || key === OFFLINE_TAINT.unavailable,
  );
  return {
    offline: tainted === true || (available !== undefined && available.status !== 'True'),
    labels,
    claims: Object.fromEntries((status?.clusterClaims ?? []).map(({ name, value }) => [name, value])),
  };
}

export async function surveyClusters(api: HubApi): Promise<string> {
  const project = (object: HubObject): string => {
    const { labels, claims } = clusterFacts(object);
    return contentHash([object.metadata.name, labels, claims]);
  };
  return contentHash((await listAll(api, { resource: CLUSTERS, query: {}, project })).items.sort());
}

export interface ClusterSubscription {
  informer: Informer<ClusterFacts>;
  release(): void;
}

/** All open targets share one informer on the ManagedClusters, which stops when the last of them closes. */
export function sharedClusters(context: HubContext): (onChange: () => void) => ClusterSubscription {
  const listeners = new Set<() => void>();
  let shared: Informer<ClusterFacts> | undefined;
  return (onChange: () => void): ClusterSubscription => {
    shared ??= new Informer(context, { resource: CLUSTERS, firstPageItems: 250, project: clusterFacts }, () => {
      for (const listener of listeners) listener();
    });
    listeners.add(onChange);
    return {
      informer: shared,
      release: (): void => {
        if (!listeners.delete(onChange) || listeners.size > 0) return;
        shared?.close();
        shared = undefined;
      },
    };
  };
}
