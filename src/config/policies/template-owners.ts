import { z } from 'zod';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Fault } from '../kinds/fault.ts';
import { nameOf, namespaceOf, type PolicyRollout } from './bundles.ts';

/** What a rollout of policies delivers, and where. Both lists are sorted. */
const holding = z.object({ placements: z.array(z.string()), templates: z.array(z.string()) });
export const holdingsSchema = z.record(z.string(), holding);
export type Holding = z.output<typeof holding>;
export type TemplateOwners = Record<RolloutKey, Holding>;

export function holdingOf({ head, placements, delivers }: PolicyRollout): Holding {
  return {
    placements: placements.map((name) => `${namespaceOf(head)}/${name}`).sort(),
    templates: delivers.flatMap(({ valid }) => valid?.templates ?? []).sort(),
  };
}

/**
 * Faults of a bundle against the others on its Placements. A template that it held `before` and another now delivers
 * would be deleted, and with it whatever it prunes, on each cluster that this one reaches first.
 */
export function holdingFaults(
  bundle: PolicyRollout,
  all: ReadonlyMap<PolicyRollout, Holding>,
  { before, dependsOn }: { before?: Holding; dependsOn: RolloutKey[] },
): Fault[] {
  const now = holdingOf(bundle);
  return [...all].flatMap(([{ head }, other]): Fault[] => {
    if (head === bundle.head || !other.placements.some((name) => now.placements.includes(name))) return [];
    const twice = other.templates.find((template) => now.templates.includes(template));
    if (twice) {
      const cause = `The template ${twice} is also delivered by ${head.key} (${head.file}:${head.line}), to the same clusters.`;
      return [{ path: ['spec'], cause, fix: 'Rename one of the two templates.' }];
    }
    const moved = other.templates.find((template) => before?.templates.includes(template));
    if (!moved || dependsOn.includes(head.key)) return [];
    const link =
      bundle.head.type === 'policySet'
        ? `Add "dependsOn: [${nameOf(head)}]" to this set's spec`
        : 'Add the policy that now has it to spec.dependencies';
    return [
      {
        path: ['spec'],
        cause: `The template ${moved} moves to ${head.key}, and would be deleted from each cluster that this rollout reaches first.`,
        fix: `${link}, and remove that once both have finished.`,
      },
    ];
  });
}
