import { z } from 'zod';
import { firstRepeat, inOrder } from '../rollouts/order.ts';
import { quote, suggest } from '../suggest.ts';
import type { Fault } from './fault.ts';
import { namespaceName } from './fields.ts';
import { workTemplate } from './work-template.ts';

/** Each is a ManifestWork on every cluster. */
export const PARTS_PER_ROLLOUT = 100;

export const workload = {
  manifests: z.array(z.string().min(1), 'List files or folders, such as [./manifests].').default([]),
  manifestWorkTemplate: workTemplate.default({}),
};

export const stepSchema = z.strictObject({
  name: namespaceName,
  ...workload,
  dependsOn: z.array(z.string(), 'List the names of other steps.').default([]),
});
type Step = z.output<typeof stepSchema>;

interface Stepped extends Pick<Step, 'manifests' | 'manifestWorkTemplate'> {
  steps?: Step[];
  ordered: boolean;
}

/** What each step waits for, by name. Sorted, as it is part of the hash. */
export function stepNeeds({ steps = [], ordered }: Stepped): Map<string, string[]> {
  return new Map(
    steps.map(({ name, dependsOn }, index) => {
      const before = ordered ? (steps[index - 1]?.name ?? []) : [];
      return [name, [...new Set(dependsOn.concat(before))].sort()];
    }),
  );
}

export function stepFaults(spec: Stepped): Fault[] {
  const { steps } = spec;
  if (!steps) {
    const fix = 'Split the workload into spec.steps, or remove it.';
    return spec.ordered ? [{ path: ['spec', 'ordered'], cause: 'There are no steps to order.', fix }] : [];
  }
  const names = steps.map(({ name }) => name);
  const repeat = firstRepeat(names);
  if (repeat >= 0)
    return [{ path: ['spec', 'steps', repeat], cause: `Two steps are named "${names[repeat]}".`, fix: 'Rename one.' }];
  const faults: Fault[] = (['manifests', 'manifestWorkTemplate'] as const)
    .filter((field) => Object.keys(spec[field]).length > 0)
    .map((field) => ({
      path: ['spec', field],
      cause: `spec.${field} cannot stand beside spec.steps.`,
      fix: 'Move it into a step.',
    }));
  for (const [index, { dependsOn }] of steps.entries()) {
    for (const [n, name] of dependsOn.entries()) {
      const path = ['spec', 'steps', index, 'dependsOn', n];
      if (!names.includes(name))
        faults.push({ path, cause: `There is no step ${quote(name)}.`, fix: suggest(name, names) });
    }
  }
  const sorted = inOrder(stepNeeds(spec));
  if ('order' in sorted) return faults;
  const path = ['spec', 'steps', names.indexOf(sorted.circle[0] ?? ''), 'dependsOn'];
  const fix = `Remove one of these dependencies.${spec.ordered ? ' With "ordered", each step also waits for the one above it.' : ''}`;
  return [...faults, { path, cause: `The steps wait for each other in a cycle: ${sorted.circle.join(' → ')}.`, fix }];
}
