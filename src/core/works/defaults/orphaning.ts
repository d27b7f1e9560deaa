import { type Json, type JsonObject, objectsAt, textAt } from '../../base/json.ts';
import type { Identity } from '../manifest.ts';
import { CRD, groupKind, identifyManifest } from '../manifest.ts';
import { annotationOf, identifierOf, namesExactly } from '../spec.ts';

const DATA_KINDS = new Set([
  '/Namespace',
  '/PersistentVolume',
  '/PersistentVolumeClaim',
  'project.openshift.io/Project',
  CRD,
]);

/** An object counts if deleting it would delete data, or if its author has asked another tool to keep it. */
export function holdsData(manifest: JsonObject): boolean {
  return (
    DATA_KINDS.has(groupKind(identifyManifest(manifest))) ||
    textAt(manifest, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete' ||
    annotationOf(manifest, 'helm.sh/resource-policy').trim().toLowerCase() === 'keep' ||
    /(^|,)\s*(Prune|Delete)=false\s*(,|$)/.test(annotationOf(manifest, 'argocd.argoproj.io/sync-options'))
  );
}

export const ORPHANING_RULES = ['deleteOption', 'selectivelyOrphans', 'orphaningRules'];

const policyOf = (spec: Json | undefined): string => textAt(spec, 'deleteOption', 'propagationPolicy');

/** The agent reads these rules only under `SelectivelyOrphan`. */
export const orphaningRules = (spec: Json | undefined): JsonObject[] => objectsAt(spec, ...ORPHANING_RULES);

export function isOrphaned(spec: JsonObject, id: Identity): boolean {
  const policy = policyOf(spec);
  if (policy !== 'SelectivelyOrphan') return policy === 'Orphan';
  return orphaningRules(spec).some((rule) => namesExactly(rule, id));
}

/** The hub fills in `Foreground` beside rules that name no policy, so only without rules is it surely the author's. */
export const deletesEverything = (spec: Json | undefined): boolean =>
  policyOf(spec) === 'Foreground' && orphaningRules(spec).length === 0;

/**
 * Tells whether an object stays on the cluster when its work goes from `spec` to `next`, which lacks it. Data stays
 * even where `spec` has no safe defaults, because Rollwave then orphans it first.
 */
export function staysOnCluster(spec: JsonObject, id: Identity, manifest: JsonObject, next: Json | undefined): boolean {
  if (isOrphaned(spec, id) || orphaningRules(spec).some((rule) => namesExactly(rule, id))) return true;
  return holdsData(manifest) && !deletesEverything(spec) && !deletesEverything(next);
}

export function withOrphans(spec: JsonObject, ids: readonly Identity[]): JsonObject {
  const added = ids.filter((id) => !isOrphaned(spec, id));
  if (added.length === 0) return spec;
  const kept = policyOf(spec) === 'SelectivelyOrphan' ? orphaningRules(spec) : [];
  const selectivelyOrphans = { orphaningRules: [...kept, ...added.map(identifierOf)] };
  return { ...spec, deleteOption: { propagationPolicy: 'SelectivelyOrphan', selectivelyOrphans } };
}
