import { contentHash, type JsonObject, stringifyJson } from '../../core/base/json.ts';
import type { Revision, WorkStep, WorksContent } from '../../core/model/revision.ts';
import { patchesFor, variantsOf } from '../../core/works/cluster-render.ts';
import { mentionsCluster } from '../../core/works/cluster-variables.ts';
import { agentRole, RIGHTS_STEP } from '../../core/works/defaults/agent-rights.ts';
import { withSafeDefaults } from '../../core/works/defaults/safe-defaults.ts';
import { allManifests } from '../../core/works/spec.ts';
import { inOrder } from '../rollouts/order.ts';

/** Why the hub would refuse a work of these manifests for its size, if it would. */
export function oversize(manifests: JsonObject[], maxBytes: number): string | undefined {
  // As the hub's webhook sees them: Go writes each of `<`, `>` and `&` as a six-byte escape.
  const sizes = manifests.map((manifest) => Buffer.byteLength(stringifyJson(manifest).replace(/[<>&]/g, '\\u0000')));
  const bytes = sizes.reduce((sum, size) => sum + size, 0);
  if (bytes <= maxBytes) return undefined;
  return `The manifests take ${bytes.toLocaleString('en-US')} bytes, and the hub accepts ${maxBytes.toLocaleString('en-US')} in one work.`;
}

/** By name where dependencies leave a choice, so that reordering independent parts is no new revision. */
function sorted(parts: WorkStep[]): WorkStep[] {
  const byName = parts.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const result = inOrder(new Map(byName.map(({ name, dependsOn = [] }) => [name, dependsOn])));
  if ('circle' in result) throw new Error(`A cycle got past validation: ${result.circle.join(', ')}.`);
  return parts
    .toSorted((a, b) => result.order.indexOf(a.name) - result.order.indexOf(b.name))
    .map(({ name, spec, dependsOn = [] }) => ({ name, spec, ...(dependsOn.length > 0 && { dependsOn }) }));
}

/** The role is a work of its own, so that it can arrive before the objects that need it and leave after them. */
function withRights(parts: WorkStep[], roleName: string | undefined): WorkStep[] {
  const role = roleName && agentRole(roleName, allManifests(parts));
  if (!role) return parts;
  const later = parts.map((part) => (part.dependsOn?.length ? part : { ...part, dependsOn: [RIGHTS_STEP] }));
  return [{ name: RIGHTS_STEP, spec: { workload: { manifests: [role] } } }, ...later];
}

export interface Workload extends Pick<WorksContent, 'parts' | 'substitute' | 'overrides'> {
  /** With `grantAgent`, the name of the ClusterRole to ship. */
  roleName?: string;
}

/** The one builder, for every kind of rollout. The hash covers all that the revision writes. */
export function toRevision({
  parts: given,
  substitute,
  overrides = [],
  roleName,
}: Workload): Revision & { content: WorksContent } {
  const authored = sorted(withRights(given, roleName));
  const around = {
    among: allManifests(authored),
    variantsOf: (manifest: JsonObject): JsonObject[] => variantsOf(overrides, manifest),
    varies: (manifest: JsonObject): boolean =>
      patchesFor(overrides, manifest).length > 0 || (!!substitute && mentionsCluster(stringifyJson(manifest))),
  };
  const parts = authored.map((part) => ({ ...part, spec: withSafeDefaults(part.spec, around) }));
  const content: WorksContent = {
    target: 'works',
    parts,
    safeDefaults: true,
    ...(substitute && { substitute }),
    ...(overrides.length > 0 && { overrides }),
  };
  // Patches are merged for each cluster, so their results are hashed too: another way of merging is another revision.
  const merged = allManifests(parts).flatMap((manifest) => variantsOf(overrides, manifest).map(contentHash));
  return { hash: contentHash([content, merged]), content };
}
