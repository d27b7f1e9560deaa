import { isDeepStrictEqual } from 'node:util';
import { isJsonObject } from '../../core/base/json.ts';
import type { Revision } from '../../core/model/revision.ts';
import { asFound, differenceFrom } from '../../core/works/replica-set.ts';
import { withoutServerFields } from '../../core/works/server-fields.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import type { FoundSet, Takeover } from '../../ports/hub.ts';
import type { HubApi } from '../kube/api.ts';
import { listAll } from '../kube/list.ts';
import { ACCEPT_METADATA_LIST } from '../kube/objects.ts';
import { MARK } from './marks.ts';
import { WORKS } from './resources.ts';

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
      const { items } = await listAll(api, {
        resource: WORKS,
        query: { labelSelector: MARK.rollout },
        accept: ACCEPT_METADATA_LIST,
        project: ({ metadata }) => ({ ...metadata.annotations, ...metadata.labels }),
      });
      const commits = new Map<string, Set<string>>();
      for (const { [MARK.revision]: revision, [MARK.commit]: commit } of items) {
        if (revision && commit) commits.set(revision, (commits.get(revision) ?? new Set<string>()).add(commit));
      }
      return commits;
    },
  };
}
