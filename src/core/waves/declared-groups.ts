import { objectsAt, textAt } from '../base/json.ts';
import type { PlacementDocument } from '../model/desired.ts';
import { placementKeys, type RolloutSpec } from '../model/spec.ts';

export function declaredGroups({ object }: PlacementDocument): string[] {
  return objectsAt(object, 'spec', 'decisionStrategy', 'groupStrategy', 'decisionGroups').map((group) =>
    textAt(group, 'groupName'),
  );
}

/** Names the groups that a rollout can have, unless one of its Placements is only on the hub. */
export function groupsInGit(
  spec: RolloutSpec,
  placements: Readonly<Record<string, PlacementDocument>>,
): string[] | undefined {
  if (spec.upgrade) return spec.upgrade.targets.map(({ name }) => name);
  const documents = placementKeys(spec).map((key) => placements[key]);
  return documents.every((each) => each !== undefined) ? documents.flatMap(declaredGroups) : undefined;
}
