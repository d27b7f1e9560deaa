import { objectsAt, textAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { rolloutKey, type Window } from '../../core/model/spec.ts';
import type { LoadOptions } from '../config.ts';
import type { Scan } from '../files/scan.ts';
import type { Declaration, DeclarationOf } from '../kinds/declaration.ts';
import type { Fault } from '../kinds/fault.ts';
import { quote, suggest } from '../suggest.ts';
import type { UnbuiltRollout } from './load-rollout.ts';

const NOUNS = {
  rollout: 'rollout',
  placement: 'Placement',
  policy: 'Policy',
  policySet: 'PolicySet',
  binding: 'PlacementBinding',
};

function identity({ type, key }: Declaration): string | undefined {
  if (type === 'freeze') return "The repository's one Freeze";
  return key === undefined || type === 'unknown' ? undefined : `The ${NOUNS[type]} ${key}`;
}

/** Nothing says which of two is meant, so both are broken. */
export function refuseDuplicates(declarations: Declaration[]): Declaration[] {
  const namesakes = new Map<string | undefined, Declaration[]>();
  for (const one of declarations)
    namesakes.set(identity(one), [...(namesakes.get(identity(one)) ?? []).slice(0, 1), one]);
  return declarations.map((one) => {
    const other = identity(one) && namesakes.get(identity(one))?.find((namesake) => namesake !== one);
    if (!other) return one;
    const cause = `${identity(one)} is also declared in ${other.file}:${other.line}.`;
    const fix = one.type === 'freeze' ? 'Put all the windows in one.' : 'Remove or rename one of them.';
    return { ...one, valid: undefined, problems: [...one.problems, { file: one.file, line: one.line, cause, fix }] };
  });
}

/** A Placement that is only on the hub cannot be checked here. */
export function placementFaults(
  { spec, groups }: UnbuiltRollout,
  placements: readonly DeclarationOf<'placement'>[],
): Fault[] {
  if (spec.upgrade) return [];
  const find = (name: string): DeclarationOf<'placement'> | undefined => {
    const wanted = rolloutKey({ namespace: spec.namespace, name });
    return placements.find(({ key }) => key === wanted);
  };
  const broken = spec.placements.flatMap(({ name }, index): Fault[] => {
    const placement = find(name);
    if (!placement || placement.valid) return [];
    return [
      {
        path: ['spec', 'placementRefs', index],
        cause: `Its Placement "${name}" is broken.`,
        fix: `Fix ${placement.file}:${placement.line}.`,
      },
    ];
  });
  const undeclared = groups.flatMap(({ name, placements: names, ...where }): Fault[] => {
    const objects = names.map((placement) => find(placement)?.valid?.object);
    const declared = objects
      .flatMap((object) => objectsAt(object, 'spec', 'decisionStrategy', 'groupStrategy', 'decisionGroups'))
      .map((group) => textAt(group, 'groupName'));
    if (objects.includes(undefined) || declared.includes(name)) return [];
    const fix =
      declared.length > 0
        ? suggest(name, declared)
        : 'Add it to the Placement, under spec.decisionStrategy.groupStrategy.decisionGroups.';
    return [
      { ...where, cause: `There is no decision group ${quote(name)} in the Placement ${names.join(' or ')}.`, fix },
    ];
  });
  return [...broken, ...undeclared];
}

/** What a rollout needs of the deployment that runs it. */
export function settingFaults({ spec, services }: UnbuiltRollout, { featureGates, registered }: LoadOptions): Fault[] {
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

export function endlessFreeze({ file, line }: Problem): Window[] {
  return [
    {
      kind: 'Deny',
      timeZone: 'UTC',
      reason: `The freeze cannot be read, so nothing starts until ${file}:${line} is fixed.`,
    },
  ];
}

/** A freeze that cannot be read may be in force. */
export function freezeWindows(config: ReadonlyMap<string, Scan>, declarations: Declaration[]): Window[] | undefined {
  const freezes = declarations.filter((one) => one.type === 'freeze');
  const inFreezeFiles = [...config]
    .filter(([file]) => /(^|\/)freeze\.[^/]*$/i.test(file))
    .flatMap(
      ([, scan]) =>
        scan.problem ?? scan.declarations?.flatMap((one) => (one.type === 'unknown' ? one.problems : [])) ?? [],
    );
  const [problem] = [...freezes.flatMap(({ problems }) => problems), ...inFreezeFiles];
  if (problem) return endlessFreeze(problem);
  const unreadable =
    [...config.values()].some((scan) => scan.problem) || declarations.some(({ type }) => type === 'unknown');
  return freezes.length === 0 && unreadable ? undefined : freezes.flatMap(({ valid }) => valid ?? []);
}
