import { contentHash } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import { controls, groupsInWindows, toControls } from '../kinds/controls.ts';
import type { Declaration, RolloutWithoutWorkload } from '../kinds/declaration.ts';
import type { Fault, PlacedFault } from '../kinds/fault.ts';
import { groupsNamed, servicesNamed, strategySchema, toPlacementRef } from '../kinds/placement-ref.ts';
import { STRATEGY } from '../kinds/policy.ts';
import type { BuildOptions, UnbuiltRollout } from '../rollouts/load-rollout.ts';
import { bundlesOf, nameOf, namespaceOf, type PolicyRollout } from './bundles.ts';
import { type Links, linkBundles } from './links.ts';
import { buildPolicyRevision } from './revision.ts';
import { holdingFaults, holdingOf, type TemplateOwners } from './template-owners.ts';

/** The set's own strategy, or else the one that its policies agree on. */
function strategySource({ head, delivers }: PolicyRollout): { source: PolicyRollout['head']; faults: Fault[] } {
  const [source = head, ...others] = head.valid?.strategy ? [] : delivers.filter(({ valid }) => valid?.strategy);
  const other = others.find(({ valid }) => contentHash(valid?.strategy) !== contentHash(source.valid?.strategy));
  if (!other) return { source, faults: [] };
  const cause = `Its policies "${nameOf(source)}" and "${nameOf(other)}" have different rollout strategies.`;
  return {
    source,
    faults: [{ path: ['spec'], cause, fix: "Give the set a rolloutStrategy, which overrides its policies'." }],
  };
}

function outlineOf(bundle: PolicyRollout, { dependsOn }: Links, source: PolicyRollout['head']): RolloutWithoutWorkload {
  const { head, placements, delivers } = bundle;
  const set = head.type === 'policySet' ? head.valid : undefined;
  const strategy = source.valid?.strategy ?? strategySchema.parse({});
  const namespace = namespaceOf(head);
  const inSource = <T>(uses: T[]): T[] => uses.map((use) => ({ ...use, in: source }));
  return {
    spec: {
      kind: set ? 'PolicySet' : 'Policy',
      namespace,
      name: nameOf(head),
      placements: placements.map((name) => toPlacementRef(name, strategy)),
      ...(set?.controls ?? toControls(controls.parse({}), namespace)),
      ...(dependsOn.length > 0 && { dependsOn }),
    },
    parts: set ? delivers.map(nameOf) : [''],
    groups: [
      ...inSource(placements.flatMap((name) => groupsNamed(strategy, STRATEGY, [name]))),
      ...groupsInWindows(set?.controls.windows ?? [], placements),
    ],
    services: inSource(servicesNamed(strategy, STRATEGY)),
  };
}

async function candidateOf(bundle: PolicyRollout, links: Links, repo: RepoFiles): Promise<UnbuiltRollout> {
  const { head, delivers, bindings } = bundle;
  const { source, faults } = strategySource(bundle);
  const outline = outlineOf(bundle, links, source);
  const parts = delivers.map((policy, at) => ({
    name: outline.parts[at] ?? '',
    dependsOn: links.parts.get(nameOf(policy)) ?? [],
    file: policy.file,
    index: policy.index,
  }));
  const build = async ({ maxBytes }: BuildOptions): Promise<Revision | Problem[]> => {
    const read = parts.map(async (part) => ({ ...part, document: await repo.document(part) }));
    return buildPolicyRevision(await Promise.all(read), maxBytes);
  };
  const files = await Promise.all([head, ...delivers, ...bindings].map(({ file }) => repo.list(file)));
  return {
    ...outline,
    place: head,
    files: files.flat(),
    context: parts,
    faults: [...bundle.faults, ...links.faults, ...faults],
    build,
  };
}

export interface PolicyRollouts {
  candidates: UnbuiltRollout[];
  holdings: TemplateOwners;
  /** Faults of bindings, which are no rollout's. */
  strays: PlacedFault[];
}

/**
 * A broken file may hide a binding, or the set that delivers a shared policy. So while there is one, a rollout counts
 * only if it has the templates and Placements that it had `before`.
 */
export async function policyRollouts(
  declarations: Declaration[],
  repo: RepoFiles,
  { before, unreadable }: { before: TemplateOwners; unreadable: boolean },
): Promise<PolicyRollouts> {
  const { bundles, strays } = bundlesOf(declarations);
  const hiding = ['policySet', 'binding', 'unknown'];
  const unsure =
    unreadable || strays.length > 0 || declarations.some(({ type, valid }) => !valid && hiding.includes(type));
  const holdings = new Map(bundles.map((bundle) => [bundle, holdingOf(bundle)]));
  const candidates: Promise<UnbuiltRollout>[] = [];
  for (const [bundle, links] of linkBundles(bundles)) {
    const earlier = before[bundle.head.key];
    const changed = contentHash(holdings.get(bundle)) !== contentHash(earlier);
    if (bundle.faults.length === 0 && (bundle.delivers.length === 0 || (unsure && changed))) continue;
    bundle.faults.push(...holdingFaults(bundle, holdings, { before: earlier, dependsOn: links.dependsOn }));
    candidates.push(candidateOf(bundle, links, repo));
  }
  return {
    candidates: await Promise.all(candidates),
    holdings: Object.fromEntries([...holdings].map(([{ head }, holding]) => [head.key, holding])),
    strays,
  };
}
