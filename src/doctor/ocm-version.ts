import { z } from 'zod';
import { isJsonObject, type Json, objectsAt, valueAt } from '../core/base/json.ts';
import { type HubRelease, hubRelease, LEAST_OCM } from '../core/works/hub-release.ts';
import type { Resource } from '../hub/kube/objects.ts';
import { CLUSTERS, WORKS } from '../hub/works/resources.ts';
import { messageOf } from '../ports/system.ts';
import { failed, type Get, type Outcome, ok, skipped } from './finding.ts';

const openApi = z.object({ components: z.object({ schemas: z.record(z.string(), z.json()) }) });
const NEEDS = `Rollwave needs OCM ${LEAST_OCM} or later, on the hub and in each cluster's agent. The agents' versions are not checked.`;

export const versionUnknown = (why: string): Outcome => skipped(`${why} ${NEEDS}`);

/** Any authenticated user may read the OpenAPI document, which is not so for a CRD. */
async function schemaOf(get: Get, { group, version, kind }: Resource): Promise<Json | undefined> {
  const document = await get(`/openapi/v3/apis/${group}/${version}`, openApi);
  return Object.values(document?.components.schemas ?? {}).find((schema) =>
    objectsAt(schema, 'x-kubernetes-group-version-kind').some((type) => type.group === group && type.kind === kind),
  );
}

/** Gives undefined where the schema lists no fields at all. */
function hasField(schema: Json | undefined, name: string): boolean | undefined {
  const properties = valueAt(schema, 'properties');
  return isJsonObject(properties) ? name in properties : undefined;
}

function outcomeFor(release: HubRelease, errors: string[]): Outcome {
  const found = `By its schemas, the hub's OCM is ${release}.`;
  const why = errors[0] ?? 'Its OpenAPI document lacks the schema that would tell.';
  const polls = "Before 1.2, health arrives by the agent's poll, every 10 to 19 s.";
  switch (release) {
    case 'older than 1.0':
    case '1.0':
      return failed(`${found} ${NEEDS}`, `Upgrade the hub and the clusters' klusterlets to OCM ${LEAST_OCM} or later.`);
    case '1.1':
    case '1.1 or later':
      return ok(`${found} ${polls} ${NEEDS}`);
    case '1.2 or later':
      return ok(`${found} ${NEEDS}`);
    case '1.0 or 1.1':
      return versionUnknown(`${found} ${why} ${polls}`);
    case 'unknown':
      return versionUnknown(`The hub's version of OCM cannot be told. ${why}`);
  }
}

/** A document that cannot be read is no failure, because Rollwave runs without it. */
export async function checkOcmVersion(get: Get): Promise<Outcome> {
  const errors: string[] = [];
  const read = (resource: Resource): Promise<Json | undefined> =>
    schemaOf(get, resource).catch((error: unknown) => void errors.push(messageOf(error)));
  const [work, cluster] = await Promise.all([read(WORKS), read(CLUSTERS)]);
  const config = valueAt(work, 'properties', 'spec', 'properties', 'manifestConfigs', 'items');
  const release = hubRelease({
    conditionRules: hasField(config, 'conditionRules'),
    managedNamespaces: hasField(valueAt(cluster, 'properties', 'status'), 'managedNamespaces'),
    feedbackScrapeType: hasField(config, 'feedbackScrapeType'),
  });
  return outcomeFor(release, errors);
}
