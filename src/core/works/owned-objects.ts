import { mentionsCluster } from '../base/cluster-variables.ts';
import { contentHash, type Json, stringifyJson } from '../base/json.ts';
import type { OwnedObjects } from '../model/desired.ts';
import type { Revision, WorkStep, WorksContent } from '../model/revision.ts';
import { isPatchTarget, variantsOf } from './cluster-render.ts';
import { staysOnCluster } from './defaults/orphaning.ts';
import { hookRunBy } from './layout/step-names.ts';
import { type Identified, identifyAll } from './manifest.ts';
import { pruneLevel } from './policies/pruning.ts';
import { enforcedBy, isTemplate, mustExist } from './policies/template.ts';
import { allManifests, keysAt, manifestsOf, strategyOf, strategyType, withoutHash } from './spec.ts';
import { eachVariant } from './variants.ts';

/** The index holds one of these for every object of the repo, and only a rollout's neighbours could collide. */
const HASH_CHARS = 10;

/** A hook that runs has another name in each release, and any number of rollouts may see to it that a Namespace exists. */
function isOwned({ name, spec }: WorkStep, { id, manifest }: Identified): boolean {
  const type = strategyType(strategyOf(spec, id));
  const isBare = id.kind === 'Namespace' && keysAt(withoutHash(manifest), 'metadata').length === 1;
  return type !== 'ReadOnly' && !(type === 'CreateOnly' && isBare) && !hookRunBy(name);
}

function ownedInVariant(content: WorksContent): OwnedObjects {
  const hash = (value: Json): string =>
    contentHash([value, !!content.substitute && mentionsCluster(stringifyJson(value))]).slice(0, HASH_CHARS);
  const among = allManifests(content.parts);
  const objects: OwnedObjects = {};
  for (const step of content.parts) {
    const { spec } = step;
    for (const { key, id, manifest } of identifyAll(manifestsOf(spec), among).filter((one) => isOwned(step, one))) {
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

/** Sums up what a revision gives a cluster. An object that its work only reads is not among that. */
export function ownedObjects({ content }: Revision): OwnedObjects {
  if (content.target !== 'works') return {};
  const each = eachVariant(content).map(ownedInVariant);
  const objects: OwnedObjects = Object.assign({}, ...each);
  for (const [key, object] of content.variants ? Object.entries(objects) : []) {
    const hashIn = (index: number): string => each.at(index)?.[key]?.hash ?? '';
    const variants = (content.variants ?? []).map(({ clusterSelector }, at) => ({ clusterSelector, hash: hashIn(at) }));
    if (variants.some(({ hash }) => hash !== hashIn(-1))) objects[key] = { ...object, hash: hashIn(-1), variants };
  }
  return objects;
}
