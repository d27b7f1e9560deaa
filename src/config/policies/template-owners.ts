import { z } from 'zod';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Fault } from '../kinds/fault.ts';
import { nameOf, namespaceOf, type PolicyRollout } from './bindings.ts';

/** Records which templates a rollout of policies delivers, and to which Placements. Both lists are sorted. */
const owned = z.object({ placements: z.array(z.string()), templates: z.array(z.string()) });
export const templateOwnersSchema = z.record(z.string(), owned);
type OwnedTemplates = z.output<typeof owned>;
export type TemplateOwners = Record<RolloutKey, OwnedTemplates>;

export function ownedBy({ root, placements, delivers }: PolicyRollout): OwnedTemplates {
  return {
    placements: placements.map((name) => `${namespaceOf(root)}/${name}`).sort(),
    templates: delivers.flatMap(({ valid }) => valid?.templates ?? []).sort(),
  };
}

/**
 * Compares a rollout with the others on its Placements. If another now delivers a template that this one had `before`,
 * each cluster that this one reaches first would delete the template, and with it whatever the template prunes.
 */
export function ownershipFaults(
  rollout: PolicyRollout,
  all: ReadonlyMap<PolicyRollout, OwnedTemplates>,
  { before, dependsOn }: { before?: OwnedTemplates; dependsOn: RolloutKey[] },
): Fault[] {
  const now = ownedBy(rollout);
  return [...all].flatMap(([{ root }, other]): Fault[] => {
    if (root === rollout.root || !other.placements.some((name) => now.placements.includes(name))) return [];
    const twice = other.templates.find((template) => now.templates.includes(template));
    if (twice) {
      const cause = `The template ${twice} is also delivered by ${root.key} (${root.file}:${root.line}), to the same clusters.`;
      return [{ path: ['spec'], cause, fix: 'Rename one of the two templates.' }];
    }
    const moved = other.templates.find((template) => before?.templates.includes(template));
    if (!moved || dependsOn.includes(root.key)) return [];
    const addDependency = rollout.set
      ? `Add "dependsOn: [${nameOf(root)}]" to this set's spec`
      : 'Add the policy that now has it to spec.dependencies';
    const cause = `The template ${moved} moves to ${root.key}, and would be deleted from each cluster that this rollout reaches first.`;
    return [{ path: ['spec'], cause, fix: `${addDependency}, and remove that once both have finished.` }];
  });
}
