import { isDeepStrictEqual } from 'node:util';
import { digestOf } from '../../core/base/digest.ts';
import { isJsonObject } from '../../core/base/json.ts';
import type { WorkName } from '../../core/fleet/health-news.ts';
import type { Health } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RolloutKey, RolloutSpec } from '../../core/model/spec.ts';
import { asFound, differenceFrom } from '../../core/works/replica-set.ts';
import { withoutServerFields } from '../../core/works/server-fields.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import type { FoundSet, Hub, PlacementSurvey, Takeover } from '../../ports/hub.ts';
import type { HubApi } from '../kube/api.ts';
import { catchUp } from '../kube/catch-up.ts';
import type { HubContext } from '../kube/informer.ts';
import { listAll } from '../kube/list.ts';
import { listUnpaged } from '../kube/list-unpaged.ts';
import { ACCEPT_METADATA, ACCEPT_METADATA_LIST, type Metadata, type Resource } from '../kube/objects.ts';
import { MARK, ownerOf } from './marks.ts';
import { workReader } from './record.ts';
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

export async function surveyPlacements(api: HubApi): Promise<PlacementSurvey> {
  const [placements, decisions] = await Promise.all([
    listMetadata(api, PLACEMENTS, undefined, ({ namespace, name, uid, generation, resourceVersion, annotations }) => ({
      key: `${namespace}/${name}`,
      spec: `${uid} ${generation}`,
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
    placements.map(({ key, spec, appliedHash }) => {
      const specVersion = String(digestOf([`${spec} ${appliedHash}`]));
      return [key, { specVersion, decisionsVersion: String(digestOf(versions.get(key) ?? [])), appliedHash }];
    }),
  );
}

export async function workNews(context: HubContext, from: string | undefined): ReturnType<Hub['workNews']> {
  const works = new Map<RolloutKey, WorkName[]>();
  // The watch has no selector, so that others' works move its position on too, and the position does not expire.
  const { position, missed } = await catchUp(context, {
    resource: WORKS,
    accept: ACCEPT_METADATA,
    from,
    onChange: ({ metadata }) => {
      const { namespace: cluster = '', name } = metadata;
      const owner = ownerOf(metadata);
      if (owner) works.get(owner.rollout)?.push({ cluster, name }) ?? works.set(owner.rollout, [{ cluster, name }]);
    },
  });
  return { works: missed ? undefined : works, position };
}

export async function readHealth(
  { api, clock }: HubContext,
  spec: RolloutSpec,
  { cluster, name }: WorkName,
): Promise<Health | undefined> {
  const work = await api.get({ resource: WORKS, namespace: cluster, name });
  const record = work && workReader(spec, clock)(work);
  return record && !record.edited && !record.deleting ? record.health : undefined;
}

const REPLICA_SET_LABEL = 'work.open-cluster-management.io/manifestworkreplicaset';
const LABEL_VALUE_CHARS = 63;

export function takeover(context: HubContext): Takeover {
  return {
    async replicaSet({ namespace, name }, revision): Promise<FoundSet> {
      const label = `${namespace}.${name}`;
      if (label.length > LABEL_VALUE_CHARS) return { clusters: [] };
      const compare = revision && differenceFrom(revision);
      let adoptable: Revision | undefined;
      // A set's works are alike, so the last comparison usually holds for the next work too.
      let last: { spec: unknown; difference: string | undefined } | undefined;
      const differenceOf = (spec: unknown): string | undefined => {
        if (!compare || (last && isDeepStrictEqual(last.spec, spec))) return last?.difference;
        const found = isJsonObject(spec) ? spec : {};
        // Reading the config drops these fields too, or a set would differ from its own export.
        const live = { ...found, workload: { manifests: manifestsOf(found).map(withoutServerFields) } };
        adoptable ??= asFound(live);
        last = { spec, difference: compare(live) };
        return last.difference;
      };
      const { items } = await listUnpaged(context, {
        resource: WORKS,
        query: { labelSelector: `${REPLICA_SET_LABEL}=${label}` },
        accept: compare ? undefined : ACCEPT_METADATA_LIST,
        project: ({ metadata, spec }) => ({ cluster: metadata.namespace ?? '', difference: differenceOf(spec) }),
      });
      const differing = items.find(({ difference }) => difference);
      return {
        clusters: [...new Set(items.map(({ cluster }) => cluster))],
        ...(differing && { difference: `on ${differing.cluster}, ${differing.difference}` }),
        ...(adoptable && { adoptable }),
      };
    },

    async commits(): Promise<Map<string, Set<string>>> {
      const items = await listMetadata(context.api, WORKS, MARK.rollout, (it) => ({ ...it.annotations, ...it.labels }));
      const commits = new Map<string, Set<string>>();
      for (const { [MARK.revision]: revision, [MARK.commit]: commit } of items) {
        if (revision && commit) commits.set(revision, (commits.get(revision) ?? new Set<string>()).add(commit));
      }
      return commits;
    },
  };
}
