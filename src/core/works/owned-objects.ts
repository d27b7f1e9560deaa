import { contentHash, type Json, stringifyJson } from '../base/json.ts';
import type { OwnedObjects } from '../model/desired.ts';
import type { Revision } from '../model/revision.ts';
import { isPatchTarget, variantsOf } from './cluster-render.ts';
import { mentionsCluster } from './cluster-variables.ts';
import { staysOnCluster } from './defaults/orphaning.ts';
import { identifyAll } from './manifest.ts';
import { pruneLevel } from './policies/pruning.ts';
import { enforcedBy, isTemplate, mustExist } from './policies/template.ts';
import { allManifests, manifestsOf, strategyOf, strategyType, withoutHash } from './spec.ts';

/** The index holds one of these for every object of the repo, and only a rollout's neighbours could collide. */
const HASH_CHARS = 10;

/** Sums up what a revision gives a cluster. An object that its work only reads is not among that. */
export function ownedObjects({ content }: Revision): OwnedObjects {
  if (content.target !== 'works') return {};
  const hash = (value: Json): string =>
    contentHash([value, !!content.substitute && mentionsCluster(stringifyJson(value))]).slice(0, HASH_CHARS);
  const among = allManifests(content.parts);
  const objects: OwnedObjects = {};
  for (const { spec } of content.parts) {
    for (const { key, id, manifest } of identifyAll(manifestsOf(spec), among)) {
      if (strategyType(strategyOf(spec, id)) === 'ReadOnly') continue;
      const patches = (content.overrides ?? []).flatMap(({ clusterSelector, patches }) =>
        patches.flatMap(({ target, patch }) =>
          isPatchTarget(target, manifest) ? { clusterSelector, hash: hash(patch) } : [],
        ),
      );
      const variants = isTemplate(manifest) ? [manifest, ...variantsOf(content.overrides ?? [], manifest)] : [];
      const enforced = variants.flatMap(enforcedBy).filter(mustExist);
      objects[key] = {
        hash: hash(withoutHash(manifest)),
        ...(patches.length > 0 && { patches }),
        ...(staysOnCluster(spec, id, manifest, undefined) && { orphaned: true }),
        ...(enforced.length > 0 && { enforces: [...new Set(enforced.map((subject) => subject.key))] }),
        ...(variants.some((variant) => pruneLevel(variant) !== 'None') && { prunes: true }),
      };
    }
  }
  return objects;
}
