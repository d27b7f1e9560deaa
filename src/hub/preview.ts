import type { Json } from '../core/json.ts';
import type { Preview } from '../pipeline/ports/preview.ts';
import { type Call, type HubApi, succeeded } from './api.ts';
import { dryRun } from './dry-run.ts';
import { refusesScrapeType, withoutScrapeType } from './older-hubs.ts';
import { ACCEPT_METADATA, PLACEMENTS, type Resource, WORKS } from './resources.ts';
import { workObject } from './work-object.ts';

const REPLICA_SETS: Resource = {
  group: WORKS.group,
  version: 'v1alpha1',
  plural: 'manifestworkreplicasets',
  kind: 'ManifestWorkReplicaSet',
};

export function createPreview(api: HubApi): Preview {
  return {
    async dryRunWorks(spec, revision, cluster) {
      const graph = revision.content.target === 'works' ? revision.content.parts : [];
      for (const part of graph) {
        const work = workObject({ spec, hash: revision.hash, graph, part });
        let refusal = await dryRun(api, WORKS, cluster, work);
        if (refusal && refusesScrapeType(refusal))
          refusal = await dryRun(api, WORKS, cluster, { ...work, spec: withoutScrapeType(work.spec) });
        if (refusal) return refusal;
      }
      return undefined;
    },
    dryRunPlacement: ({ namespace, object }) => dryRun(api, PLACEMENTS, namespace, object),
    placementSpec: async (namespace, name) =>
      (await api.get({ resource: PLACEMENTS, namespace, name }))?.spec as Json | undefined,
    async hasReplicaSet({ namespace, name }) {
      const call: Call = { verb: 'get', resource: REPLICA_SETS, namespace, name, accept: ACCEPT_METADATA };
      const response = await api.send(call);
      // Also where the hub does not serve the kind.
      if (succeeded(response) || response.status === 404) return succeeded(response);
      throw await api.fault(call, response);
    },
  };
}
