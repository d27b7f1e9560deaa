import { type ClusterValues, fillVariables } from '../../base/cluster-variables.ts';
import { contentHash, type JsonObject, objectsAt, stringifyJson } from '../../base/json.ts';
import { someNames } from '../../base/prose.ts';
import { matchesSelector } from '../../base/selector.ts';
import type { Revision, WorksContent } from '../../model/revision.ts';
import { patchesFor, renderForCluster } from '../../works/cluster-render.ts';
import { CRD, describeManifest, groupKind, type ManifestId } from '../../works/manifest.ts';
import { isLeftAlone, manifestsOf, strategyOf } from '../../works/spec.ts';
import { describeHypothetical, hypotheticalClusters } from '../hypothetical-clusters.ts';
import { type DeliveredObject, objectsOf, worksOf } from '../objects.ts';
import { type RolloutChange, selectedClusters } from '../rollout-change.ts';
import { refusedFields } from './built-in.ts';

/** A version is one object in one revision, with only the overrides that patch it. */
interface Version extends Required<Pick<WorksContent, 'overrides' | 'substitute'>> {
  manifest: JsonObject;
}

function versionsOf(revision: Revision | undefined): Map<string, Version> {
  const { overrides = [], substitute = false } = worksOf(revision) ?? {};
  return new Map(
    [...objectsOf(revision)].map(([key, { manifest }]) => {
      const own = overrides
        .map((each) => ({ ...each, patches: patchesFor([each], manifest) }))
        .filter(({ patches }) => patches.length > 0);
      return [key, { manifest, overrides: own, substitute }];
    }),
  );
}

/** Variables stay as they are written unless `fill` is set and the cluster has every value. */
function render({ manifest, overrides, substitute }: Version, cluster: ClusterValues, fill: boolean): JsonObject {
  const step = { name: '', spec: { workload: { manifests: [manifest] } } };
  const content: WorksContent = { target: 'works', parts: [step], overrides, substitute: substitute && fill };
  const rendered = renderForCluster(content, step, cluster);
  if ('problem' in rendered) return render({ manifest, overrides, substitute }, cluster, false);
  return manifestsOf(rendered.spec)[0] ?? manifest;
}

interface ObjectHistory {
  stable: Version | undefined;
  held: Version[];
  next: Version;
}

/** `clusters` names the clusters that refuse the edit, and is missing when all do. */
function refusalOf(
  { stable, held, next }: ObjectHistory,
  fleet: readonly ClusterValues[],
  among: readonly JsonObject[],
): { fields: string[]; clusters?: string } {
  const versions = [...(stable ? [stable] : []), ...held, next];
  if (new Set(versions.map(contentHash)).size === 1) return { fields: [] };
  const selectors = versions.flatMap(({ overrides }) => overrides.map(({ clusterSelector }) => clusterSelector));
  const fill = fleet.length > 0 && versions.some(({ substitute }) => substitute);
  const refusedOn = (cluster: ClusterValues): string[] => {
    const first = stable && render(stable, cluster, fill);
    // A cluster that refused a halted run's edit still has the stable object.
    const accepted = held
      .map((version) => render(version, cluster, fill))
      .filter((manifest) => !first || refusedFields(first, manifest, among).length === 0);
    const after = render(next, cluster, fill);
    return [...(first ? [first] : []), ...accepted].flatMap((before) => refusedFields(before, after, among));
  };
  // Clusters that meet the same selectors and fill in the same values get the same answer.
  const variables = fill ? (stringifyJson(versions).match(/\$\{cluster\.[\w./-]+/g) ?? []) : [];
  const probe = [...new Set(variables)].map((opening) => `${opening}:-}`).join('\n');
  const refusedByCase = new Map<string, string[]>();
  const clusters = fleet.length > 0 ? fleet : hypotheticalClusters(selectors);
  const refusing = clusters.filter((cluster) => {
    const met = selectors.map((selector) => matchesSelector(selector, cluster.labels));
    const key = JSON.stringify([met, fillVariables(probe, cluster)]);
    const fields = refusedByCase.get(key) ?? refusedOn(cluster);
    refusedByCase.set(key, fields);
    return fields.length > 0;
  });
  const fields = [...new Set([...refusedByCase.values()].flat())];
  const [example] = refusing;
  if (!example || refusing.length === clusters.length) return { fields };
  return {
    fields,
    clusters: fleet.length > 0 ? someNames(refusing.map(({ name }) => name)) : describeHypothetical(example),
  };
}

/** The agent sends no field that it is told to ignore. */
function agentSends({ id, work }: DeliveredObject, field: string): boolean {
  const strategy = strategyOf(work, id);
  const ignored = objectsAt(strategy, 'serverSideApply', 'ignoreFields')
    .filter(({ condition }) => condition !== 'OnSpokeChange')
    .flatMap(({ jsonPaths }) => (Array.isArray(jsonPaths) ? jsonPaths : []));
  return !isLeftAlone(strategy) && !ignored.some((path) => `.${field}.`.startsWith(`${path}.`));
}

function fixFor(id: ManifestId, fields: readonly string[]): string {
  if (groupKind(id) === CRD && fields.join() === 'spec.versions') {
    return 'Keep the old storage version in the list until its objects are migrated, or give the kind a new name.';
  }
  return id.kind === 'PersistentVolumeClaim' ? 'Give it a new name, and move its data.' : 'Give it a new name.';
}

export function refusedEdits(
  { from, held, to, fleet }: Pick<RolloutChange, 'from' | 'held' | 'to' | 'fleet'>,
  wanted: (id: ManifestId) => boolean,
): string[] {
  const [stable, coming, halted] = [versionsOf(from), versionsOf(to), held.map(versionsOf)];
  const objects = [...objectsOf(to)];
  const among = objects.map(([, { manifest }]) => manifest);
  const selected = selectedClusters(fleet);
  return objects.flatMap(([key, object]) => {
    const { id } = object;
    const next = coming.get(key);
    if (!next || !wanted(id)) return [];
    const history = { stable: stable.get(key), held: halted.flatMap((versions) => versions.get(key) ?? []), next };
    const { fields: refused, clusters } = refusalOf(history, selected, among);
    const fields = refused.filter((field) => agentSends(object, field));
    if (fields.length === 0) return [];
    const wave = clusters
      ? `This concerns only some clusters (${clusters}). The first wave that has one`
      : 'The first wave';
    return [
      `${describeManifest(id)} changes ${someNames(fields)}, which Kubernetes does not allow once it exists. ${wave} will fail with the cluster's refusal. ${fixFor(id, fields)}`,
    ];
  });
}
