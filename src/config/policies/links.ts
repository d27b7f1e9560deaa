import type { RolloutKey } from '../../core/model/spec.ts';
import type { PolicyOutline } from '../kinds/declaration.ts';
import type { Fault } from '../kinds/fault.ts';
import { inOrder } from '../rollouts/order.ts';
import { nameOf, namespaceOf, type Policy, type PolicyRollout } from './bundles.ts';

/** The order in and around one bundle. */
export interface Links {
  /** For each policy that it delivers, by name, the others of them that come first. */
  parts: Map<string, string[]>;
  dependsOn: RolloutKey[];
  faults: Fault[];
}

type Owners = ReadonlyMap<Policy, PolicyRollout>;

function resolve({ kind, name, namespace }: PolicyOutline['needs'][number], owners: Owners): Policy | undefined {
  return [...owners.keys()].find((policy) =>
    kind === 'Policy'
      ? policy.key === `${namespace}/${name}`
      : namespaceOf(policy) === namespace && policy.valid?.templates.includes(`${kind}/${name}`),
  );
}

/** Its own dependencies, and the policy above it in each ordered set. */
function needsOf(policy: Policy, bundles: PolicyRollout[], owners: Owners, faults: Fault[]): Policy[] {
  const above = bundles
    .filter(({ head }) => head.type === 'policySet' && head.valid?.ordered)
    .flatMap(({ members }) => members[members.indexOf(policy) - 1] ?? []);
  const declared = (policy.valid?.needs ?? []).flatMap((need) => {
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

function linksOf(bundle: PolicyRollout, bundles: PolicyRollout[], owners: Owners): Links {
  const { head, delivers } = bundle;
  const faults: Fault[] = [];
  const dependsOn = [...((head.type === 'policySet' && head.valid?.controls.dependsOn) || [])];
  const parts = new Map<string, string[]>();
  for (const policy of delivers) {
    const needs = [...new Set(needsOf(policy, bundles, owners, faults))];
    parts.set(
      nameOf(policy),
      needs
        .filter((one) => delivers.includes(one))
        .map(nameOf)
        .sort(),
    );
    dependsOn.push(...needs.filter((one) => !delivers.includes(one)).flatMap((one) => owners.get(one)?.head.key ?? []));
  }
  const sorted = inOrder(parts);
  if ('circle' in sorted) {
    const cause = `The policies wait for each other in a cycle: ${sorted.circle.join(' → ')}.`;
    const fix = 'Remove one of these dependencies. With "orderPolicies", each policy also waits for the one above it.';
    faults.push({ path: ['spec', 'policies'], cause, fix });
  }
  return { parts, dependsOn: [...new Set(dependsOn)], faults };
}

export function linkBundles(bundles: PolicyRollout[]): Map<PolicyRollout, Links> {
  const owners: Owners = new Map(bundles.flatMap((bundle) => bundle.delivers.map((policy) => [policy, bundle])));
  const links = new Map(bundles.map((bundle) => [bundle, linksOf(bundle, bundles, owners)]));
  for (const [bundle, own] of links) {
    // A set is done only when the policies that it shares are, too. Where their set waits for this one, it cannot be.
    for (const owner of bundle.members.flatMap((policy) => owners.get(policy) ?? [])) {
      const mutual = owner === bundle || links.get(owner)?.dependsOn.includes(bundle.head.key);
      if (!mutual && !own.dependsOn.includes(owner.head.key)) own.dependsOn.push(owner.head.key);
    }
  }
  return links;
}
