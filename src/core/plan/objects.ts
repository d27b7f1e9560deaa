import type { JsonObject } from '../json.ts';
import {
  configsFor,
  describeManifest,
  groupKind,
  identifyManifest,
  type ManifestId,
  manifestKey,
  objectsAt,
  scopeOf,
  textAt,
  valueAt,
} from '../manifest.ts';
import type { Revision } from '../revision.ts';

/** Well-known kinds that run something. Any other well-known kind is ready as soon as it exists. */
const RUNS_PODS = new Set(['/Pod', '/ReplicationController', 'apps/ReplicaSet']);

/** One object of a revision, with the spec of the work that carries it. */
export interface Carried {
  id: ManifestId;
  manifest: JsonObject;
  work: JsonObject;
}

/** By `manifestKey`. */
export function objectsOf(revision: Revision | undefined): Map<string, Carried> {
  const parts = revision?.content.target === 'works' ? revision.content.parts : [];
  const among = parts.flatMap(({ spec }) => objectsAt(spec, 'workload', 'manifests'));
  return new Map(
    parts.flatMap(({ spec: work }) =>
      objectsAt(work, 'workload', 'manifests').map((manifest): [string, Carried] => {
        const id = identifyManifest(manifest, among);
        return [manifestKey(id), { id, manifest, work }];
      }),
    ),
  );
}

/** The agent decides when it applies an object whether it will own it, so the work that last carried it counts. */
function isOrphaned({ id, work }: Carried): boolean {
  const policy = textAt(work, 'deleteOption', 'propagationPolicy');
  if (policy !== 'SelectivelyOrphan') return policy === 'Orphan';
  return objectsAt(work, 'deleteOption', 'selectivelyOrphans', 'orphaningRules').some((rule) =>
    (['group', 'resource', 'namespace', 'name'] as const).every((key) => textAt(rule, key) === id[key]),
  );
}

/** The revisions that the clusters may have before the merge. */
type Earlier = readonly (Revision | undefined)[];

function lost(from: Earlier, to: Revision | undefined): [string, Carried][] {
  const kept = objectsOf(to);
  return from.flatMap((revision) => [...objectsOf(revision)]).filter(([key]) => !kept.has(key));
}

/** What some cluster deletes on its way to `to`, by `manifestKey`. */
export function deletedObjects(from: Earlier, to: Revision | undefined): Map<string, Carried> {
  return new Map(lost(from, to).filter(([, carried]) => !isOrphaned(carried)));
}

/** What becomes of the objects that `to` no longer has. One that any cluster deletes counts as deleted. */
export function dropped(from: Earlier, to: Revision | undefined): { deleted: string[]; orphaned: string[] } {
  const deleted = deletedObjects(from, to);
  const orphaned = new Map(lost(from, to).filter(([key]) => !deleted.has(key)));
  const names = (objects: Map<string, Carried>): string[] =>
    [...objects.values()].map(({ id }) => describeManifest(id));
  return { deleted: names(deleted), orphaned: names(orphaned) };
}

/** Objects that can fail in ways that no rule would notice. */
export function withoutHealthRule(revision: Revision | undefined): string[] {
  return [...objectsOf(revision).values()]
    .filter(({ id }) => scopeOf(id) === undefined || RUNS_PODS.has(groupKind(id)))
    .filter(({ id, work }) => configsFor(work, id).every((config) => objectsAt(config, 'conditionRules').length === 0))
    .map(({ id }) => describeManifest(id));
}

/** Workloads that set `replicas` although their work leaves that field to an autoscaler. */
export function autoscaledWithReplicas(revision: Revision | undefined): string[] {
  const ignoresReplicas = (config: JsonObject): boolean =>
    objectsAt(config, 'updateStrategy', 'serverSideApply', 'ignoreFields').some(
      ({ jsonPaths }) => Array.isArray(jsonPaths) && jsonPaths.includes('.spec.replicas'),
    );
  return [...objectsOf(revision).values()]
    .filter(({ manifest }) => valueAt(manifest, 'spec', 'replicas') !== undefined)
    .filter(({ id, work }) => configsFor(work, id).some(ignoresReplicas))
    .map(({ id }) => describeManifest(id));
}
