import type { RolloutKey } from '../../core/model/spec.ts';
import type { Declaration, DeclarationOf } from '../kinds/declaration.ts';
import type { Fault, PlacedFault } from '../kinds/fault.ts';
import { closest } from '../suggest.ts';

export type Policy = DeclarationOf<'policy'> & { key: RolloutKey };
type PolicySet = DeclarationOf<'policySet'> & { key: RolloutKey };
type Binding = DeclarationOf<'binding'>;

/** Policies that roll out together: those of a bound set, or a bound policy that is in no such set. */
export interface PolicyRollout {
  head: Policy | PolicySet;
  bindings: Binding[];
  placements: string[];
  /** The enabled ones, as listed. */
  members: Policy[];
  /** The members that no other bundle delivers. */
  delivers: Policy[];
  faults: Fault[];
}

export const nameOf = ({ key }: { key: RolloutKey }): string => key.slice(key.indexOf('/') + 1);
export const namespaceOf = ({ key }: { key: RolloutKey }): string => key.slice(0, key.indexOf('/'));

const byKey = (a: Declaration, b: Declaration): number => ((a.key ?? '') < (b.key ?? '') ? -1 : 1);

function keyed<T extends Declaration>(declarations: T[]): Map<RolloutKey, T & { key: RolloutKey }> {
  return new Map(declarations.toSorted(byKey).flatMap((one) => (one.key ? [[one.key, { ...one, key: one.key }]] : [])));
}

function unknown(kind: string, key: RolloutKey, known: ReadonlyMap<RolloutKey, unknown>): Omit<Fault, 'path'> {
  const near = closest(key, [...known.keys()]);
  const fix = near
    ? `Did you mean "${near}"?`
    : 'Add it to the repository, in the same namespace, or remove the entry.';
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
    if (!policy) faults.push({ path, ...unknown('Policy', key, policies) });
    else if (!policy.valid)
      faults.push({ path, cause: `Its Policy "${name}" is broken.`, fix: `Fix ${policy.file}:${policy.line}.` });
    if (policy && !policy.valid?.disabled) members.push(policy);
  }
  return { members, faults };
}

/** One policy is one object on a cluster, so two rollouts on overlapping clusters would overwrite each other's. */
function requireSamePlacements(policy: Policy, sets: PolicyRollout[], direct: string[]): void {
  const spell = ({ placements }: PolicyRollout): string => placements.toSorted().join(', ');
  for (const set of sets) {
    const other = sets.find((one) => spell(one) !== spell(set));
    const stray = direct.find((name) => !set.placements.includes(name));
    if (!other && !stray) continue;
    const elsewhere = other
      ? `in the PolicySet "${nameOf(other.head)}", bound to ${spell(other)}`
      : `bound by itself to ${stray}`;
    set.faults.push({
      path: [
        'spec',
        'policies',
        set.head.type === 'policySet' ? (set.head.valid?.policies.indexOf(nameOf(policy)) ?? 0) : 0,
      ],
      cause: `The Policy "${nameOf(policy)}" is also ${elsewhere}, but this set is bound to ${spell(set)}: the placements differ.`,
      fix: 'Bind both to the same Placements, or keep the policy in one place.',
    });
  }
}

/** Follows the bindings. What is not bound is delivered nowhere, as in OCM. `strays` are bindings of nothing. */
export function bundlesOf(declarations: Declaration[]): { bundles: PolicyRollout[]; strays: PlacedFault[] } {
  const policies = keyed(declarations.filter((one) => one.type === 'policy'));
  const sets = keyed(declarations.filter((one) => one.type === 'policySet'));
  const bound = new Map<Policy | PolicySet, Binding[]>();
  const strays: PlacedFault[] = [];
  for (const binding of declarations.filter((one) => one.type === 'binding').sort(byKey)) {
    for (const [index, { kind, key }] of (binding.valid?.subjects ?? []).entries()) {
      const known = kind === 'Policy' ? policies : sets;
      const subject = known.get(key);
      if (subject) bound.set(subject, [...(bound.get(subject) ?? []), binding]);
      else strays.push({ in: binding, path: ['subjects', index], ...unknown(kind, key, known) });
    }
  }
  const start = (head: Policy | PolicySet): PolicyRollout => {
    const bindings = bound.get(head) ?? [];
    const placements = [...new Set(bindings.flatMap(({ valid }) => valid?.placement ?? []))];
    return { head, bindings, placements, members: [], delivers: [], faults: [] };
  };
  const bundles = [...sets.values()]
    .filter((set) => set.valid && bound.has(set))
    .map((set) => ({ ...start(set), ...membersOf(set, policies) }));
  const alone: PolicyRollout[] = [];
  for (const policy of policies.values()) {
    const holders = bundles.filter(({ members }) => members.includes(policy));
    const own = { ...start(policy), members: [policy], delivers: [policy] };
    requireSamePlacements(policy, holders, own.placements);
    // Taken out of the middle of an ordered set, a policy would make the two sets wait for each other.
    const owner = holders.find(({ head }) => head.type === 'policySet' && head.valid?.ordered) ?? holders[0];
    if (owner) owner.delivers.push(policy);
    else if (bound.has(policy) && policy.valid?.disabled === false) alone.push(own);
  }
  return { bundles: [...bundles, ...alone], strays };
}
