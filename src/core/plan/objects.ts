import type { JsonObject } from '../base/json.ts';
import { objectsAt, valueAt } from '../base/json.ts';
import type { Revision } from '../model/revision.ts';
import { unmanageableKinds } from '../works/defaults/agent-rights.ts';
import { autoscaledIn } from '../works/defaults/filled-in.ts';
import { staysOnCluster } from '../works/defaults/orphaning.ts';
import { describeManifest, identifyManifest, type ManifestId, manifestKey } from '../works/manifest.ts';

/** One object of a revision, with the spec of the work that carries it. */
export interface DeliveredObject {
  id: ManifestId;
  manifest: JsonObject;
  work: JsonObject;
  part: string;
}

/** By `manifestKey`. */
export function objectsOf(revision: Revision | undefined): Map<string, DeliveredObject> {
  const parts = revision?.content.target === 'works' ? revision.content.parts : [];
  const among = parts.flatMap(({ spec }) => objectsAt(spec, 'workload', 'manifests'));
  return new Map(
    parts.flatMap(({ name: part, spec: work }) =>
      objectsAt(work, 'workload', 'manifests').map((manifest): [string, DeliveredObject] => {
        const id = identifyManifest(manifest, among);
        return [manifestKey(id), { id, manifest, work, part }];
      }),
    ),
  );
}

/** The revisions that the clusters may have before the merge. */
type Earlier = readonly (Revision | undefined)[];

function lost(from: Earlier, to: Revision | undefined): [string, DeliveredObject][] {
  const kept = objectsOf(to);
  return from.flatMap((revision) => [...objectsOf(revision)]).filter(([key]) => !kept.has(key));
}

/** What some cluster deletes on its way to `to`, by `manifestKey`. */
export function deletedObjects(from: Earlier, to: Revision | undefined): Map<string, DeliveredObject> {
  const parts = to?.content.target === 'works' ? to.content.parts : [];
  const stays = ({ work, id, manifest, part }: DeliveredObject): boolean =>
    staysOnCluster(work, id, manifest, parts.find(({ name }) => name === part)?.spec);
  return new Map(lost(from, to).filter(([, carried]) => !stays(carried)));
}

/** What becomes of the objects that `to` no longer has. One that any cluster deletes counts as deleted. */
export function dropped(from: Earlier, to: Revision | undefined): { deleted: string[]; orphaned: string[] } {
  const deleted = deletedObjects(from, to);
  const orphaned = new Map(lost(from, to).filter(([key]) => !deleted.has(key)));
  const names = (objects: Map<string, DeliveredObject>): string[] =>
    [...objects.values()].map(({ id }) => describeManifest(id));
  return { deleted: names(deleted), orphaned: names(orphaned) };
}

/** The kinds in a revision that a default klusterlet may not create, and that no role of its own allows. */
export function kindsWithoutRights(revision: Revision | undefined): string[] {
  return unmanageableKinds([...objectsOf(revision).values()].map(({ manifest }) => manifest));
}

/** Workloads that had a count or an autoscaler, and have neither now. */
export function leftWithoutCount(from: Revision | undefined, to: Revision | undefined): string[] {
  const counted = (objects: Map<string, DeliveredObject>): Set<string> => {
    const all = [...objects].map(([key, { manifest }]) => ({ key, manifest }));
    const fixed = all.filter(({ manifest }) => valueAt(manifest, 'spec', 'replicas') !== undefined);
    return new Set([...autoscaledIn(all.map(({ manifest }) => manifest)), ...fixed.map(({ key }) => key)]);
  };
  const after = objectsOf(to);
  const stillCounted = counted(after);
  return [...counted(objectsOf(from))]
    .flatMap((key) => (stillCounted.has(key) ? [] : (after.get(key) ?? [])))
    .map(({ id }) => describeManifest(id));
}
