import { contentHash, type JsonObject, textAt } from '../core/base/json.ts';
import { identifyManifest, matchesWildcard } from '../core/works/manifest.ts';
import { manifestsOf } from '../core/works/spec.ts';
import { MARK } from '../hub/works/marks.ts';
import { type Behaviour, defaultBehaviour } from './hub/agent-status.ts';
import { objectStatus, type SimulatedStatus } from './hub/object-status.ts';
import { encode, type StoredObject } from './hub/objects.ts';

/** A cluster fails the works that meet every field, and so all of them if none is set. */
export interface Failure {
  rollout?: string;
  image?: string;
}

/** The pattern may be the whole image, or leave out its registry and folders, or be only its tag. */
function hasImage({ spec }: StoredObject, pattern: string): boolean {
  const images = [...encode(spec).matchAll(/"image":"([^"]*)"/g)].map(([, image = '']) => image);
  return [pattern, `*/${pattern}`, `*:${pattern}`].some((form) => images.some((it) => matchesWildcard(form, it)));
}

/** A work in which nothing could report a failure, such as one of ConfigMaps, is refused by the cluster instead. */
export function behaviourOf(
  work: StoredObject,
  failure: Failure | undefined,
  statuses: readonly SimulatedStatus[],
): Behaviour {
  const fails =
    failure !== undefined &&
    (failure.rollout === undefined || failure.rollout === textAt(work.metadata.annotations, MARK.rollout)) &&
    (failure.image === undefined || hasImage(work, failure.image));
  if (!fails) return defaultBehaviour('', work);
  const canFail = (manifest: JsonObject): boolean => {
    const [well, ill] = [false, true].map((it) => objectStatus(identifyManifest(manifest), manifest, it, statuses));
    return contentHash(well) !== contentHash(ill);
  };
  return manifestsOf(work.spec ?? {}).some(canFail) ? 'degraded' : 'rejected';
}
