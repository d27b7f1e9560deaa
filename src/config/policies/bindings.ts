import type { RolloutKey } from '../../core/model/spec.ts';
import type { Declaration, DeclarationOf, DeclaredPolicySet } from '../kinds/declaration.ts';
import type { Fault, PlacedFault } from '../kinds/fault.ts';
import { STEPS_PER_ROLLOUT } from '../kinds/workload.ts';
import { didYouMean } from '../suggest.ts';

export type Policy = DeclarationOf<'policy'> & { key: RolloutKey };
type PolicySet = DeclarationOf<'policySet'> & { key: RolloutKey };
type Binding = DeclarationOf<'binding'>;

/** These policies roll out together. They are a bound PolicySet, or one bound Policy that is in no bound set. */
export interface PolicyRollout {
  /** The rollout takes its name from this document. */
  root: Policy | PolicySet;
  set?: DeclaredPolicySet;
  bindings: Binding[];
  placements: string[];
  members: Policy[];
  /** These are the members that no other rollout delivers. */
  delivers: Policy[];
  faults: Fault[];
}

export const nameOf = ({ key }: { key: RolloutKey }): string => key.slice(key.indexOf('/') + 1);
export const namespaceOf = ({ key }: { key: RolloutKey }): string => key.slice(0, key.indexOf('/'));

const byKey = (a: Declaration, b: Declaration): number => ((a.key ?? '') < (b.key ?? '') ? -1 : 1);

function keyed<T extends Declaration>(declarations: T[]): Map<RolloutKey, T & { key: RolloutKey }> {
  return new Map(declarations.toSorted(byKey).flatMap((one) => (one.key ? [[one.key, { ...one, key: one.key }]] : [])));
}

function notFound(kind: string, key: RolloutKey, known: ReadonlyMap<RolloutKey, unknown>): Omit<Fault, 'path'> {
  const fix =
    didYouMean(key, [...known.keys()]) ?? 'Add it to the repository, in the same namespace, or remove the entry.';
  return { cause: `There is no ${kind} ${key}.`, fix };
}

function membersOf(
  set: PolicySet,
  policies: ReadonlyMap<RolloutKey, Policy>,
): Pick<PolicyRollout, 'members' | 'faults'> {
  const members: Policy[] = [];
  const faults: Fault[] = [];
  for (const [index, name] of (set.valid?.policies ?? []).entries()) {
    const [key, path] = [`${namespaceOf(set)}/${name}`, ['spec', 'policies', index]];
    const policy = policies.get(key);
    if (!policy) faults.push({ path, ...notFound('Policy', key, policies) });
    else if (!policy.valid)
      faults.push({ path, cause: `Its Policy "${name}" is broken.`, fix: `Fix ${policy.file}:${policy.line}.` });
    if (policy && !policy.valid?.disabled) members.push(policy);
  }
  return { members, faults };
}

/** A policy is one object on a cluster, so two rollouts on overlapping clusters would overwrite each other's copy. */
function requireSamePlacements(policy: Policy, sets: PolicyRollout[], direct: string[]): void {
  const boundTo = ({ placements }: PolicyRollout): string => placements.toSorted().join(', ');
  for (const rollout of sets) {
    const other = sets.find((one) => boundTo(one) !== boundTo(rollout));
    const unshared = direct.find((name) => !rollout.placements.includes(name));
    if (!other && !unshared) continue;
    const elsewhere = other
      ? `in the PolicySet "${nameOf(other.root)}", bound to ${boundTo(other)}`
      : `bound by itself to ${unshared}`;
    rollout.faults.push({
      path: ['spec', 'policies', rollout.set?.policies.indexOf(nameOf(policy)) ?? 0],
      cause: `The Policy "${nameOf(policy)}" is also ${elsewhere}, but this set is bound to ${boundTo(rollout)}: the placements differ.`,
      fix: 'Bind both to the same Placements, or keep the policy in one place.',
    });
  }
}

function setFaults({ set, delivers }: PolicyRollout): Fault[] {
  const faults: Fault[] = [];
  if (set?.hasExclusions) {
    const fix = 'Every cluster gets the whole set. Move the policy to a set whose Placement leaves those clusters out.';
    faults.push({ path: ['spec', 'exclusions'], cause: 'The set has exclusions.', fix });
  }
  if (delivers.length > STEPS_PER_ROLLOUT) {
    const cause = `The set delivers ${delivers.length} policies, and the limit is ${STEPS_PER_ROLLOUT}.`;
    faults.push({
      path: ['spec', 'policies'],
      cause,
      fix: 'Split it into several sets. One binding can name them all.',
    });
  }
  return faults;
}

/** Many published policies come with a binding to a PlacementRule. A bound set that lists the policy replaces it. */
function placementRuleFaults(
  bindings: Binding[],
  sets: PolicyRollout[],
  policies: ReadonlyMap<RolloutKey, Policy>,
): PlacedFault[] {
  const inSets = new Set(sets.flatMap(({ members }) => members.map(({ key }) => key)));
  return bindings.flatMap((binding) => {
    const left = binding.valid?.subjects.find(
      ({ kind, key }) => kind !== 'Policy' || !(inSets.has(key) || policies.get(key)?.valid?.disabled),
    );
    if (!left || binding.valid?.placement) return [];
    const cause = `The ${left.kind} ${left.key} is bound to a PlacementRule, which has no decision groups.`;
    const inSet = left.kind === 'Policy' ? ', list it in a PolicySet that is bound to one,' : ',';
    return {
      in: binding,
      path: ['placementRef', 'kind'],
      cause,
      fix: `Use a Placement${inSet} or remove the binding.`,
    };
  });
}

/** What is not bound is delivered nowhere, as in OCM. A binding has a fault if it cannot bind one of its subjects. */
export function followBindings(declarations: Declaration[]): {
  rollouts: PolicyRollout[];
  bindingFaults: PlacedFault[];
} {
  const policies = keyed(declarations.filter((one) => one.type === 'policy'));
  const sets = keyed(declarations.filter((one) => one.type === 'policySet'));
  const bound = new Map<Policy | PolicySet, Binding[]>();
  const bindingFaults: PlacedFault[] = [];
  const allBindings = declarations.filter((one) => one.type === 'binding').sort(byKey);
  for (const binding of allBindings.filter(({ valid }) => valid?.placement)) {
    for (const [index, { kind, key }] of (binding.valid?.subjects ?? []).entries()) {
      const known = kind === 'Policy' ? policies : sets;
      const subject = known.get(key);
      if (subject) bound.set(subject, [...(bound.get(subject) ?? []), binding]);
      else bindingFaults.push({ in: binding, path: ['subjects', index], ...notFound(kind, key, known) });
    }
  }
  const boundRollout = (root: Policy | PolicySet): PolicyRollout => {
    const bindings = bound.get(root) ?? [];
    const placements = [...new Set(bindings.flatMap(({ valid }) => valid?.placement ?? []))];
    return { root, bindings, placements, members: [], delivers: [], faults: [] };
  };
  const ofSets = [...sets.values()]
    .filter((set) => set.valid && bound.has(set))
    .map((set) => ({ ...boundRollout(set), set: set.valid, ...membersOf(set, policies) }));
  const alone: PolicyRollout[] = [];
  for (const policy of policies.values()) {
    const listedIn = ofSets.filter(({ members }) => members.includes(policy));
    const own = { ...boundRollout(policy), members: [policy], delivers: [policy] };
    requireSamePlacements(policy, listedIn, own.placements);
    // An ordered set keeps a shared policy. If another set delivered it, the two sets would wait for each other.
    const owner = listedIn.find(({ set }) => set?.ordered) ?? listedIn[0];
    if (owner) owner.delivers.push(policy);
    else if (bound.has(policy) && policy.valid?.disabled === false) alone.push(own);
  }
  for (const rollout of ofSets) rollout.faults.push(...setFaults(rollout));
  bindingFaults.push(...placementRuleFaults(allBindings, ofSets, policies));
  return { rollouts: [...ofSets, ...alone], bindingFaults };
}
