import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../../core/base/group-by.ts';
import { contentHash, isJsonObject } from '../../core/base/json.ts';
import type { Revision } from '../../core/model/revision.ts';
import { asFound, differenceFrom } from '../../core/works/replica-set.ts';
import { withoutServerFields } from '../../core/works/server-fields.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import { isComplete, latestGoal } from '../../core/works/steps.ts';
import type { FoundSet, Hub, Takeover, WorkMark } from '../../ports/hub.ts';
import type { HubApi } from '../kube/api.ts';
import { listAll } from '../kube/list.ts';
import { ACCEPT_METADATA_LIST, type Metadata, type Resource } from '../kube/objects.ts';
import { MARK, marksOf, ownerOf } from './marks.ts';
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
    const varies = !!metadata.annotations?.[MARK.inputs];
    return owner && cluster
      ? {
          rollout: owner.rollout,
          cluster,
          varies,
          version: metadata.resourceVersion,
          marks: marksOf(metadata, owner.step),
        }
      : undefined;
  });
  const deliveries = groupBy(works, ({ rollout, cluster }) => `${rollout} ${cluster}`);
  return [...deliveries.values()].flatMap((steps) => {
    const [{ rollout, cluster, varies }] = steps;
    const held = new Map(steps.map(({ marks }) => [marks.step, marks]));
    const goal = latestGoal(held);
    const version = steps.map((step) => step.version).join();
    return goal
      ? [{ rollout, cluster, varies, version, sequence: goal.sequence, disturbed: !isComplete(held, goal) }]
      : [];
  });
}

const REPLICA_SET_LABEL = 'work.open-cluster-management.io/manifestworkreplicaset';
const LABEL_VALUE_CHARS = 63;

export function takeover(api: HubApi): Takeover {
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
      const { items } = await listAll(api, {
        resource: WORKS,
        query: { labelSelector: `${REPLICA_SET_LABEL}=${label}` },
        ...(compare ? { firstPageItems: 8 } : { accept: ACCEPT_METADATA_LIST }),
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
      const items = await listMetadata(api, WORKS, MARK.rollout, (it) => ({ ...it.annotations, ...it.labels }));
      const commits = new Map<string, Set<string>>();
      for (const { [MARK.revision]: revision, [MARK.commit]: commit } of items) {
        if (revision && commit) commits.set(revision, (commits.get(revision) ?? new Set<string>()).add(commit));
      }
      return commits;
    },
  };
}
