import { inOrder } from '../../core/base/dependency-order.ts';
import { groupBy } from '../../core/base/group-by.ts';
import { type RolloutKey, rolloutKey } from '../../core/model/spec.ts';
import { declaredGroups } from '../../core/waves/declared-groups.ts';
import type { Tuning } from '../../ports/tuning.ts';
import type { Declaration, DeclarationOf } from '../kinds/declaration.ts';
import type { Fault } from '../kinds/fault.ts';
import { WORK_NAME_CHARS } from '../kinds/workload.ts';
import type { TemplateOwners } from '../policies/template-owners.ts';
import { didYouMean, quote, suggest } from '../suggest.ts';
import type { UnbuiltRollout } from './unbuilt.ts';

const NAME = ['metadata', 'name'];
const DEPENDS_ON = ['spec', 'dependsOn'];
const PROMOTE_FROM = ['spec', 'promoteFrom'];
const NOUNS = {
  rollout: 'rollout',
  placement: 'Placement',
  policy: 'Policy',
  policySet: 'PolicySet',
  binding: 'PlacementBinding',
};

/** Feature gates that are left out are off. Without `registered`, as offline, any plugin or server name passes. */
export type DeploymentSettings = Partial<Pick<Tuning, 'featureGates' | 'registered'>>;

function identity({ type, key }: Declaration): string | undefined {
  if (type === 'freeze') return "The repository's one Freeze";
  return key === undefined || type === 'unknown' ? undefined : `The ${NOUNS[type]} ${key}`;
}

/** Nothing says which of two documents with one name is meant, so both are broken. */
export function refuseDuplicates(declarations: Declaration[]): Declaration[] {
  const sameName = groupBy(declarations, identity);
  return declarations.map((one) => {
    const other = identity(one) && sameName.get(identity(one))?.find((each) => each !== one);
    if (!other) return one;
    const cause = `${identity(one)} is also declared in ${other.file}:${other.line}.`;
    const fix = one.type === 'freeze' ? 'Put all the windows in one.' : 'Remove or rename one of them.';
    return { ...one, valid: undefined, problems: [...one.problems, { file: one.file, line: one.line, cause, fix }] };
  });
}

/** A Placement that is only on the hub cannot be checked here. */
function placementFaults({ spec, groups }: UnbuiltRollout, placements: readonly DeclarationOf<'placement'>[]): Fault[] {
  if (spec.upgrade) return [];
  const find = (name: string): DeclarationOf<'placement'> | undefined => {
    const wanted = rolloutKey({ namespace: spec.namespace, name });
    return placements.find(({ key }) => key === wanted);
  };
  const broken = spec.placements.flatMap(({ name }, index): Fault[] => {
    const placement = find(name);
    if (!placement || placement.valid) return [];
    const fix = `Fix ${placement.file}:${placement.line}.`;
    return [{ path: ['spec', 'placementRefs', index], cause: `Its Placement "${name}" is broken.`, fix }];
  });
  const undeclared = groups.flatMap(({ name, placements: names, ...where }): Fault[] => {
    const documents = names.map((placement) => find(placement)?.valid);
    const declared = documents.flatMap((document) => (document ? declaredGroups(document) : []));
    if (documents.includes(undefined) || declared.includes(name)) return [];
    const fix =
      declared.length > 0
        ? suggest(name, declared)
        : 'Add it to the Placement, under spec.decisionStrategy.groupStrategy.decisionGroups.';
    const cause = `There is no decision group ${quote(name)} in the Placement ${names.join(' or ')}.`;
    return [{ ...where, cause, fix }];
  });
  return [...broken, ...undeclared];
}

function settingFaults({ spec, services }: UnbuiltRollout, { featureGates, registered }: DeploymentSettings): Fault[] {
  if (spec.upgrade && !featureGates?.ClusterUpgradeGroup) {
    const fix =
      'Give --feature-gates ClusterUpgradeGroup=true, or set ROLLWAVE_FEATURE_GATES to ClusterUpgradeGroup=true.';
    return [{ path: ['kind'], cause: 'ClusterUpgradeGroup is turned off.', fix }];
  }
  return services.flatMap(({ type, name, ...where }): Fault[] => {
    const known = registered?.[type];
    if (!known || known.includes(name)) return [];
    const cause = `No ${type === 'plugins' ? 'plugin' : 'Prometheus server'} is registered as ${quote(name)}.`;
    const fix = known.length > 0 ? suggest(name, known) : "Register it in the deployment's settings.";
    return [{ ...where, cause, fix }];
  });
}

function workNames({ spec, steps }: UnbuiltRollout): string[] {
  return steps.map((step) => [spec.namespace, spec.name, step].filter(Boolean).join('.'));
}

function lengthFaults(rollout: UnbuiltRollout): Fault[] {
  const excess = Math.max(...workNames(rollout).map(({ length }) => length)) - WORK_NAME_CHARS;
  if (excess <= 0) return [];
  const form = rollout.steps.some(Boolean) ? '<namespace>.<name>.<step>' : '<namespace>.<name>';
  const cause = `The work's name, ${form}, would be longer than ${WORK_NAME_CHARS} characters.`;
  return [{ path: NAME, cause, fix: `Shorten the name by ${excess}.` }];
}

/** Names may hold dots, so the step `b` of `a` and the rollout `a.b` would write the same work. */
function nameClashes(rollouts: UnbuiltRollout[]): Map<UnbuiltRollout, Fault> {
  const owners = new Map<string, UnbuiltRollout>();
  const faults = new Map<UnbuiltRollout, Fault>();
  const clash = (one: UnbuiltRollout, { spec, place }: UnbuiltRollout, what: string): void => {
    const cause = `${what} is also that of the ${spec.kind} in ${place.file}:${place.line}.`;
    faults.set(one, { path: NAME, cause, fix: 'Rename the newer of them.' });
  };
  for (const rollout of rollouts) {
    const works = workNames(rollout).map((name) => `The work name ${name}`);
    for (const what of [...works, `The name ${rolloutKey(rollout.spec)}`]) {
      const other = owners.get(what);
      owners.set(what, rollout);
      if (!other) continue;
      clash(rollout, other, what);
      clash(other, rollout, what);
    }
  }
  return faults;
}

function cycles(rollouts: UnbuiltRollout[]): Map<RolloutKey, Fault> {
  const specs = new Map(rollouts.map(({ spec }) => [rolloutKey(spec), spec]));
  const dependencies = new Map(
    [...specs].map(([key, { dependsOn = [], promoteFrom = [] }]) => [key, dependsOn.concat(promoteFrom)]),
  );
  const faults = new Map<RolloutKey, Fault>();
  for (let sorted = inOrder(dependencies); 'cycle' in sorted; sorted = inOrder(dependencies)) {
    const cause = `The rollouts wait for each other in a cycle: ${sorted.cycle.slice(0, 10).join(' → ')}.`;
    for (const key of sorted.cycle) {
      const promoted = sorted.cycle.includes(specs.get(key)?.promoteFrom ?? '');
      const fix = promoted
        ? 'Remove promoteFrom from the rollout that is to go first.'
        : 'Remove one of these dependencies.';
      faults.set(key, { path: promoted ? PROMOTE_FROM : DEPENDS_ON, cause, fix });
      dependencies.delete(key);
    }
  }
  return faults;
}

function unknownRollouts({ spec }: UnbuiltRollout, known: RolloutKey[]): Fault[] {
  const named = [
    ...(spec.dependsOn ?? []).map((key, index) => ({ key, path: [...DEPENDS_ON, index], purpose: 'depend on' })),
    ...(spec.promoteFrom ? [{ key: spec.promoteFrom, path: PROMOTE_FROM, purpose: 'promote from' }] : []),
  ];
  return named.flatMap(({ key, path, purpose }) => {
    if (known.includes(key)) return [];
    const others = known.filter((other) => other !== rolloutKey(spec));
    const fix = didYouMean(key, others) ?? 'Name a rollout of this repository, or remove the entry.';
    return { path, cause: `There is no rollout ${key} to ${purpose}.`, fix };
  });
}

export function withRepoFaults(
  rollouts: UnbuiltRollout[],
  declarations: Declaration[],
  templateOwners: TemplateOwners,
  settings: DeploymentSettings,
  mayBeHidden: RolloutKey[],
): UnbuiltRollout[] {
  const placements = declarations.filter((one) => one.type === 'placement');
  // A rollout can be depended on while it is broken or held back, or while its file cannot be read.
  const broken = declarations.flatMap(({ type, key, valid }) =>
    key && !valid && ['rollout', 'policySet', 'policy'].includes(type) ? [key] : [],
  );
  const ofPolicies = Object.keys(templateOwners).filter((key) => templateOwners[key]?.templates.length);
  const known = [
    ...new Set([...broken, ...mayBeHidden, ...ofPolicies, ...rollouts.map(({ spec }) => rolloutKey(spec))]),
  ];
  const [clashing, circular] = [nameClashes(rollouts), cycles(rollouts)];
  return rollouts.map((rollout) => ({
    ...rollout,
    faults: [
      ...rollout.faults,
      ...placementFaults(rollout, placements),
      ...settingFaults(rollout, settings),
      ...lengthFaults(rollout),
      ...[clashing.get(rollout) ?? [], circular.get(rolloutKey(rollout.spec)) ?? []].flat(),
      ...unknownRollouts(rollout, known),
    ],
  }));
}
