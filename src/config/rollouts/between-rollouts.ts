import { type RolloutKey, rolloutKey } from '../../core/model/spec.ts';
import type { Fault } from '../kinds/fault.ts';
import { closest } from '../suggest.ts';
import type { UnbuiltRollout } from './load-rollout.ts';
import { inOrder } from './order.ts';

const WORK_NAME_CHARS = 253;
const NAME = ['metadata', 'name'];
const DEPENDS_ON = ['spec', 'dependsOn'];

function workNames({ spec, parts }: UnbuiltRollout): string[] {
  return parts.map((part) => [spec.namespace, spec.name, part].filter(Boolean).join('.'));
}

function lengthFaults(candidate: UnbuiltRollout): Fault[] {
  const excess = Math.max(...workNames(candidate).map(({ length }) => length)) - WORK_NAME_CHARS;
  if (excess <= 0) return [];
  const form = candidate.parts.some(Boolean) ? '<namespace>.<name>.<step>' : '<namespace>.<name>';
  const cause = `The work's name, ${form}, would be longer than ${WORK_NAME_CHARS} characters.`;
  return [{ path: NAME, cause, fix: `Shorten the name by ${excess}.` }];
}

/** Names may hold dots, so the step `b` of `a` and the rollout `a.b` would write the same work. */
function clashes(candidates: UnbuiltRollout[]): Map<UnbuiltRollout, Fault> {
  const takers = new Map<string, UnbuiltRollout>();
  const faults = new Map<UnbuiltRollout, Fault>();
  const clash = (one: UnbuiltRollout, { spec, place }: UnbuiltRollout, what: string): void => {
    const cause = `${what} is also that of the ${spec.kind} in ${place.file}:${place.line}.`;
    faults.set(one, { path: NAME, cause, fix: 'Rename the newer of them.' });
  };
  for (const candidate of candidates) {
    const works = workNames(candidate).map((name) => `The work name ${name}`);
    for (const what of [...works, `The name ${rolloutKey(candidate.spec)}`]) {
      const other = takers.get(what);
      takers.set(what, candidate);
      if (!other) continue;
      clash(candidate, other, what);
      clash(other, candidate, what);
    }
  }
  return faults;
}

function cycles(candidates: UnbuiltRollout[]): Map<RolloutKey, Fault> {
  const needs = new Map(candidates.map(({ spec }) => [rolloutKey(spec), spec.dependsOn ?? []]));
  const faults = new Map<RolloutKey, Fault>();
  for (let sorted = inOrder(needs); 'circle' in sorted; sorted = inOrder(needs)) {
    const cause = `The rollouts wait for each other in a cycle: ${sorted.circle.slice(0, 10).join(' → ')}.`;
    for (const key of sorted.circle) {
      faults.set(key, { path: DEPENDS_ON, cause, fix: 'Remove one of these dependencies.' });
      needs.delete(key);
    }
  }
  return faults;
}

function unknownDependencies({ spec }: UnbuiltRollout, known: RolloutKey[]): Fault[] {
  return (spec.dependsOn ?? []).flatMap((key, index) => {
    if (known.includes(key)) return [];
    const near = closest(key, known);
    const fix = near ? `Did you mean "${near}"?` : 'Name a rollout of this repository, or remove the entry.';
    return { path: [...DEPENDS_ON, index], cause: `There is no rollout ${key} to depend on.`, fix };
  });
}

/** Checks names and dependencies across the repo. A `declared` rollout can be depended on even while it is broken. */
export function faultsBetween(
  candidates: UnbuiltRollout[],
  declared: RolloutKey[],
): (candidate: UnbuiltRollout) => Fault[] {
  const known = [...new Set([...declared, ...candidates.map(({ spec }) => rolloutKey(spec))])];
  const [clashing, circular] = [clashes(candidates), cycles(candidates)];
  return (candidate) => [
    ...lengthFaults(candidate),
    ...[clashing.get(candidate) ?? [], circular.get(rolloutKey(candidate.spec)) ?? []].flat(),
    ...unknownDependencies(candidate, known),
  ];
}
