import { contentHash } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import type { Scans } from '../files/scan.ts';
import { controls, groupsInWindows, toControls } from '../kinds/controls.ts';
import type { Declaration } from '../kinds/declaration.ts';
import type { Fault, PlacedFault } from '../kinds/fault.ts';
import { STRATEGY } from '../kinds/policy.ts';
import { groupsNamed, servicesNamed, strategySchema, toPlacementRef } from '../kinds/rollout-strategy.ts';
import type { UnbuiltRollout } from '../rollouts/unbuilt.ts';
import { followBindings, nameOf, namespaceOf, type PolicyRollout } from './bindings.ts';
import { type Dependencies, resolveDependencies } from './dependencies.ts';
import { buildPolicyRevision } from './revision.ts';
import { ownedBy, type TemplateOwners } from './template-owners.ts';

/** Finds the document that gives the strategy: the set itself, or else one of its policies, which must then agree. */
function strategySource({ root, delivers }: PolicyRollout): { source: PolicyRollout['root']; faults: Fault[] } {
  const [source = root, ...others] = root.valid?.strategy ? [] : delivers.filter(({ valid }) => valid?.strategy);
  const other = others.find(({ valid }) => contentHash(valid?.strategy) !== contentHash(source.valid?.strategy));
  if (!other) return { source, faults: [] };
  const cause = `Its policies "${nameOf(source)}" and "${nameOf(other)}" have different rollout strategies.`;
  const fix = "Give the set a rolloutStrategy, which overrides its policies'.";
  return { source, faults: [{ path: ['spec'], cause, fix }] };
}

async function toUnbuilt(rollout: PolicyRollout, dependencies: Dependencies, repo: RepoFiles): Promise<UnbuiltRollout> {
  const { root, set, placements, delivers, bindings } = rollout;
  const { source, faults } = strategySource(rollout);
  const strategy = source.valid?.strategy ?? strategySchema.parse({});
  const inSource = <T>(uses: T[]): T[] => uses.map((use) => ({ ...use, in: source }));
  const steps = delivers.map((policy) => ({
    name: set ? nameOf(policy) : '',
    dependsOn: dependencies.steps.get(nameOf(policy)) ?? [],
    ...(dependencies.awaited.includes(policy) && { awaited: true }),
    file: policy.file,
    index: policy.index,
  }));
  const files = await Promise.all([root, ...delivers, ...bindings].map(({ file }) => repo.list(file)));
  return {
    spec: {
      kind: set ? 'PolicySet' : 'Policy',
      namespace: namespaceOf(root),
      name: nameOf(root),
      placements: placements.map((name) => toPlacementRef(name, strategy)),
      ...(set?.controls ?? toControls(controls.parse({}), namespaceOf(root))),
      ...(dependencies.dependsOn.length > 0 && { dependsOn: dependencies.dependsOn }),
    },
    steps: steps.map(({ name }) => name),
    groups: [
      ...inSource(placements.flatMap((name) => groupsNamed(strategy, STRATEGY, [name]))),
      ...groupsInWindows(set?.controls.windows ?? [], placements),
    ],
    services: inSource(servicesNamed(strategy, STRATEGY)),
    places: set?.places,
    place: root,
    files: files.flat(),
    otherInputs: steps,
    faults: [...rollout.faults, ...dependencies.faults, ...faults],
    async build(options): Promise<Revision | Problem[]> {
      const read = steps.map(async (step) => ({ ...step, document: await repo.document(step) }));
      return buildPolicyRevision(await repo.document(root), await Promise.all(read), options);
    },
  };
}

/**
 * A broken file may hide a binding, or the set that delivers a shared policy. So while any file is broken, a rollout
 * counts only if it has the templates and Placements that it had `before`.
 */
export async function policyRollouts(
  declarations: Declaration[],
  repo: RepoFiles,
  config: Scans,
  before: TemplateOwners,
): Promise<{ unbuilt: UnbuiltRollout[]; templateOwners: TemplateOwners; bindingFaults: PlacedFault[] }> {
  const { rollouts, bindingFaults } = followBindings(declarations);
  const broken = declarations.filter(({ valid }) => !valid);
  const mayBeIncomplete =
    [...config.values()].some(({ problem, objects }) => problem || objects?.mayBeOurs) ||
    bindingFaults.length > 0 ||
    broken.some(({ type }) => ['policySet', 'binding', 'unknown'].includes(type));
  const owned = new Map(rollouts.map((rollout) => [rollout, ownedBy(rollout)]));
  const unbuilt: Promise<UnbuiltRollout>[] = [];
  for (const [rollout, dependencies] of resolveDependencies(rollouts)) {
    const { root, set, delivers, faults } = rollout;
    // Overrides must not pass unchecked: with nothing to deliver, their targets match nothing.
    const idle = delivers.length === 0 && !(set?.hasOverrides && rollout.members.length > 0);
    const changed = contentHash(owned.get(rollout)) !== contentHash(before[root.key]);
    if (faults.length === 0 && (idle || (mayBeIncomplete && changed))) continue;
    // Policies must not take the place of a broken rollout that has the same name.
    if (broken.some(({ type, key }) => type === 'rollout' && key === root.key)) continue;
    unbuilt.push(toUnbuilt(rollout, dependencies, repo));
  }
  const templateOwners = Object.fromEntries([...owned].map(([{ root }, templates]) => [root.key, templates]));
  return { unbuilt: await Promise.all(unbuilt), templateOwners, bindingFaults };
}
