import { healthRulesFor } from './health-rules.ts';
import type { JsonObject } from './json.ts';
import {
  CRD,
  configsFor,
  groupKind,
  groupOf,
  identifyManifest,
  type ManifestId,
  manifestKey,
  objectsAt,
  textAt,
  valueAt,
} from './manifest.ts';

const CLAIM = '/PersistentVolumeClaim';
/** The cluster fills in fields of these that may never change again, so replacing the whole object is refused. */
const IMMUTABLE = new Set([CLAIM, 'batch/Job']);
/** Deleting one of these deletes data. */
const ORPHANED = new Set([CLAIM, '/Namespace', CRD]);
const AUTOSCALERS = new Set(['autoscaling/HorizontalPodAutoscaler', 'keda.sh/ScaledObject']);

interface Identified {
  manifest: JsonObject;
  id: ManifestId;
}

function identifierOf({ group, resource, namespace, name }: ManifestId): JsonObject {
  return { group, resource, ...(namespace ? { namespace } : {}), name };
}

function scaleTarget({ manifest, id }: Identified): string {
  const target = (field: string): string => textAt(manifest, 'spec', 'scaleTargetRef', field);
  return manifestKey({
    group: groupOf(target('apiVersion') || 'apps/v1'),
    kind: target('kind') || 'Deployment',
    namespace: id.namespace,
    name: target('name'),
  });
}

function updateStrategyFor({ manifest, id }: Identified, autoscaled: ReadonlySet<string>): JsonObject | undefined {
  const scaled = autoscaled.has(manifestKey(id));
  if (!scaled && !IMMUTABLE.has(groupKind(id))) return undefined;
  // Without force, an object that was first written by a plain update conflicts on every changed field.
  const serverSideApply: JsonObject = { force: true };
  if (scaled && valueAt(manifest, 'spec', 'replicas') !== undefined) {
    // Applying `replicas` would take the field back from the autoscaler each time.
    serverSideApply.ignoreFields = [{ condition: 'OnSpokePresent', jsonPaths: ['.spec.replicas'] }];
  }
  return { type: 'ServerSideApply', serverSideApply };
}

function generatedConfig(
  authored: JsonObject,
  { id, manifest }: Identified,
  strategy: JsonObject | undefined,
): JsonObject[] {
  const own = configsFor(authored, id);
  const ruled = own.some((config) => objectsAt(config, 'conditionRules').length > 0);
  const conditionRules = ruled ? undefined : healthRulesFor([manifest], []);
  const updateStrategy = own.some((config) => config.updateStrategy) ? undefined : strategy;
  if (!conditionRules && !updateStrategy) return [];
  // Unlike the other settings, the agent takes this one from the last entry that matches, which is ours.
  const scrape = own.findLast((config) => config.feedbackScrapeType)?.feedbackScrapeType ?? (conditionRules && 'Watch');
  return [
    {
      resourceIdentifier: identifierOf(id),
      ...(conditionRules && { conditionRules }),
      ...(scrape ? { feedbackScrapeType: scrape } : {}),
      ...(updateStrategy && { updateStrategy }),
    },
  ];
}

function orphaning(authored: JsonObject, ids: ManifestId[]): JsonObject {
  const policy = textAt(authored, 'deleteOption', 'propagationPolicy') || 'SelectivelyOrphan';
  const own = objectsAt(authored, 'deleteOption', 'selectivelyOrphans', 'orphaningRules');
  // Orphaning rules know no wildcards.
  const listed = (id: ManifestId): boolean =>
    own.some((rule) =>
      (['group', 'resource', 'namespace', 'name'] as const).every((key) => textAt(rule, key) === id[key]),
    );
  const added = ids.filter((id) => ORPHANED.has(groupKind(id)) && !listed(id)).map(identifierOf);
  if (policy !== 'SelectivelyOrphan' || added.length === 0) return {};
  return { deleteOption: { propagationPolicy: policy, selectivelyOrphans: { orphaningRules: [...own, ...added] } } };
}

/**
 * A ManifestWork's spec with what the author left out filled in. Health rules are always added; with `protect`, so
 * are the update strategies and orphaning rules, which change how the agent treats running objects. `among` is the
 * manifests of the whole rollout, as an autoscaler or a CRD may be in another of its works.
 */
export function withSafeDefaults(
  authored: JsonObject,
  { protect, among }: { protect: boolean; among?: JsonObject[] },
): JsonObject {
  const manifests = objectsAt(authored, 'workload', 'manifests');
  const whole = among ?? manifests;
  const definitions = whole.filter(({ kind }) => kind === 'CustomResourceDefinition');
  const identify = (manifest: JsonObject): Identified => ({ manifest, id: identifyManifest(manifest, definitions) });
  const all = manifests.map(identify);
  const autoscalers = whole.map(identify).filter(({ id }) => AUTOSCALERS.has(groupKind(id)));
  const autoscaled = new Set(autoscalers.map(scaleTarget));
  const generated = all.flatMap((one) =>
    generatedConfig(authored, one, protect ? updateStrategyFor(one, autoscaled) : undefined),
  );
  return {
    ...authored,
    ...(generated.length > 0 && { manifestConfigs: [...objectsAt(authored, 'manifestConfigs'), ...generated] }),
    ...(protect &&
      orphaning(
        authored,
        all.map(({ id }) => id),
      )),
  };
}
