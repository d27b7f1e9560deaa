import { z } from 'zod';
import type { RolloutKey } from '../../core/model/spec.ts';
import { namespaceOf, type PolicyRollout } from './bindings.ts';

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
