import type { JsonObject } from '../base/json.ts';
import { identifyManifest, type ManifestId, manifestKey } from './manifest.ts';

export interface Identified {
  manifest: JsonObject;
  id: ManifestId;
  key: string;
}

export function identifyAll(manifests: readonly JsonObject[], among = manifests): Identified[] {
  const definitions = among.filter(({ kind }) => kind === 'CustomResourceDefinition');
  return manifests.map((manifest) => {
    const id = identifyManifest(manifest, definitions);
    return { manifest, id, key: manifestKey(id) };
  });
}
