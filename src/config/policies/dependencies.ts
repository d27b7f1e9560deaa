import { inOrder } from '../../core/base/dependency-order.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { DeclaredPolicy } from '../kinds/declaration.ts';
import type { Fault } from '../kinds/fault.ts';
import { nameOf, namespaceOf, type Policy, type PolicyRollout } from './bindings.ts';

export interface Dependencies {
  /** Maps the name of each delivered policy to the policies of the same rollout that come before it. */
  steps: Map<string, string[]>;
  dependsOn: RolloutKey[];
  /** Some policy waits for each of these to be Compliant, so being evaluated is not enough for them. */
  awaited: Policy[];
  faults: Fault[];
}

type Owners = ReadonlyMap<Policy, PolicyRollout>;

function resolve({ kind, name, namespace }: DeclaredPolicy['needs'][number], owners: Owners): Policy | undefined {
  return [...owners.keys()].find((policy) =>
    kind === 'Policy'
      ? policy.key === `${namespace}/${name}`
      : namespaceOf(policy) === namespace && policy.valid?.templates.includes(`${kind}/${name}`),
  );
}

/** A policy waits for its own dependencies, and for the policy above it in each ordered set. */
function needsOf(policy: Policy, rollouts: PolicyRollout[], owners: Owners, faults: Fault[]): Policy[] {
  const above = rollouts
    .filter(({ set }) => set?.ordered)
    .flatMap(({ members }) => members[members.indexOf(policy) - 1] ?? []);
  const declared = (policy.valid?.needs ?? []).flatMap((need) => {
    if (need.compliance !== 'Compliant') {
      const cause = `It waits for "${need.name}" to be ${need.compliance}, which could hold a cluster for ever.`;
      const fix = 'A rollout can wait only for Compliant. Change or remove the dependency.';
      faults.push({ in: policy, path: [...need.path, 'compliance'], cause, fix });
      return [];
    }
    const needed = resolve(need, owners);
    if (needed && needed !== policy) return [needed];
    const [cause, fix] = needed
      ? ['A policy cannot wait for itself: its templates reach a cluster together.', 'Split it into two policies.']
      : [
          `It depends on the ${need.kind} "${need.name}", which no enabled, bound policy of ${need.namespace} delivers.`,
          'Add that to a bound set, or remove the dependency.',
        ];
    faults.push({ in: policy, path: need.path, cause, fix });
    return [];
  });
  return [...above, ...declared];
}

function dependenciesOf(
  { set, delivers }: PolicyRollout,
  rollouts: PolicyRollout[],
  owners: Owners,
  awaited: ReadonlySet<Policy | undefined>,
): Dependencies {
  const faults: Fault[] = [];
  const dependsOn = [...(set?.controls.dependsOn ?? [])];
  const steps = new Map<string, string[]>();
  for (const policy of delivers) {
    const needs = [...new Set(needsOf(policy, rollouts, owners, faults))];
    const inside = needs.filter((one) => delivers.includes(one));
    steps.set(nameOf(policy), inside.map(nameOf).sort());
    dependsOn.push(...needs.filter((one) => !delivers.includes(one)).flatMap((one) => owners.get(one)?.root.key ?? []));
  }
  const sorted = inOrder(steps);
  if ('cycle' in sorted) {
    const cause = `The policies wait for each other in a cycle: ${sorted.cycle.join(' → ')}.`;
    const fix = 'Remove one of these dependencies. With "orderPolicies", each policy also waits for the one above it.';
    faults.push({ path: ['spec', 'policies'], cause, fix });
  }
  return { steps, dependsOn: [...new Set(dependsOn)], awaited: delivers.filter((one) => awaited.has(one)), faults };
}

export function resolveDependencies(rollouts: PolicyRollout[]): Map<PolicyRollout, Dependencies> {
  const owners: Owners = new Map(rollouts.flatMap((rollout) => rollout.delivers.map((policy) => [policy, rollout])));
  const needs = [...owners.keys()].flatMap(({ valid }) => valid?.needs ?? []);
  const awaited = new Set(needs.map((need) => resolve(need, owners)));
  const resolved = new Map(rollouts.map((rollout) => [rollout, dependenciesOf(rollout, rollouts, owners, awaited)]));
  for (const [rollout, own] of resolved) {
    // A set waits for the sets that deliver its shared policies, unless such a set already waits for this one.
    for (const owner of rollout.members.flatMap((policy) => owners.get(policy) ?? [])) {
      const mutual = owner === rollout || resolved.get(owner)?.dependsOn.includes(rollout.root.key);
      if (!mutual && !own.dependsOn.includes(owner.root.key)) own.dependsOn.push(owner.root.key);
    }
  }
  return resolved;
}
