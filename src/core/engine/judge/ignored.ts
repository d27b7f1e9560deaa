import { matchesSelector } from '../../base/selector.ts';
import type { FleetView } from '../../model/observation.ts';
import type { PlacementRef } from '../../model/spec.ts';

/** An ignored cluster gets the revision, but nothing waits for it. */
export function isIgnored(placement: PlacementRef | undefined, view: FleetView, name: string): boolean {
  const selector = placement?.ignoreClusterRolloutStatus;
  return selector !== undefined && matchesSelector(selector, view.clusters.get(name)?.labels ?? {});
}
