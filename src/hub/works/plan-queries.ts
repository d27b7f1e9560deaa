import { type Json, type JsonObject, mapValues, stringifyJson } from '../../core/base/json.ts';
import { LIMITS } from '../../core/base/limits.ts';
import { clip } from '../../core/base/prose.ts';
import { mapSecretValues } from '../../core/base/secrets.ts';
import type { PlanQueries } from '../../ports/hub.ts';
import { type Call, type HubApi, Refusal, succeeded } from '../kube/api.ts';
import { ACCEPT_METADATA, type Resource, WRITE_QUERY } from '../kube/objects.ts';
import { workObject } from './marks.ts';
import { refusesScrapeType, withoutScrapeType } from './requests.ts';
import { PLACEMENTS, REPLICA_SETS, WORKS } from './resources.ts';

export function planQueries(api: HubApi): PlanQueries {
  return {
    async dryRunWorks(spec, revision, cluster) {
      const graph = revision.content.target === 'works' ? revision.content.parts : [];
      for (const step of graph) {
        const work = workObject({ spec, hash: revision.hash, graph, step });
        let refusal = await dryRun(api, WORKS, cluster, work);
        if (refusal && refusesScrapeType(refusal))
          refusal = await dryRun(api, WORKS, cluster, { ...work, spec: withoutScrapeType(work.spec) });
        if (refusal) return refusal;
      }
      return undefined;
    },
    dryRunPlacement: ({ namespace, object }) => dryRun(api, PLACEMENTS, namespace, object),
    async hasReplicaSet({ namespace, name }) {
      const call: Call = { verb: 'get', resource: REPLICA_SETS, namespace, name, accept: ACCEPT_METADATA };
      // A hub that does not serve the kind answers 404 too.
      return succeeded(await api.sendOrThrow(call, ({ status }) => status === 404));
    },
  };
}

/** The filler is as long as the value, and so is valid base64 wherever the value was. */
const filler = (value: Json): Json =>
  typeof value === 'object' ? mapValues(value, filler) : 'A'.repeat(String(value).length);

/**
 * Gives the reason why the hub would refuse the object. The request is always a create, because a refused patch quotes
 * the live object with its Secrets. The server checks the name only after validation and admission, so a conflict is a
 * pass.
 */
async function dryRun(
  api: HubApi,
  resource: Resource,
  namespace: string,
  object: JsonObject,
): Promise<string | undefined> {
  const query = { ...WRITE_QUERY, dryRun: 'All' };
  // An admission webhook may quote what it dislikes in any encoding, so it is never shown a Secret's values.
  const body = stringifyJson(mapSecretValues(object, filler));
  const call: Call = { verb: 'create', resource, namespace, query, body };
  const response = await api.send(call);
  if (succeeded(response) || response.status === 409) return undefined;
  const fault = await api.fault(call, response);
  if (fault instanceof Refusal) return clip(fault.message, LIMITS.reasonChars);
  throw fault;
}
