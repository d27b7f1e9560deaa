import { contentHash, type JsonObject, valueAt } from '../../base/json.ts';
import { grantedRules } from '../defaults/agent-rights.ts';
import { isOrphaned } from '../defaults/orphaning.ts';
import { identifyAll } from '../manifest.ts';
import { enforces } from '../policies/template.ts';
import { ANNOTATION, annotationOf, isApply, keysAt, manifestsOf, strategyOf, strategyType } from '../spec.ts';
import { derivesFields, derivingSettings } from './losses.ts';

/**
 * Hashes everything in a spec that can call for an interim write. Two specs of one shape need none between them, so an
 * ordinary release is written without first reading the work that it replaces.
 */
export function shapeOf(spec: JsonObject): string {
  const manifests = manifestsOf(spec);
  const objects = identifyAll(manifests).map(({ manifest, id, key }) => {
    const strategy = strategyOf(spec, id);
    const keys = ['labels', 'annotations'].map((map) => keysAt(manifest, 'metadata', map).sort());
    return [
      key,
      (isApply(strategy) && !derivesFields(id)) || [strategyType(strategy), keys],
      isOrphaned(spec, id),
      valueAt(manifest, 'spec', 'replicas') !== undefined,
      annotationOf(manifest, ANNOTATION.replicas) !== '',
      derivingSettings(id, manifest),
      // Any edit of an enforced template may change what it prunes, or what a rollback leaves behind.
      ...(enforces(manifest) ? [manifest] : []),
    ];
  });
  return contentHash([objects, grantedRules(manifests)]).slice(0, 12);
}
