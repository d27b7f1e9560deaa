import type { GroupPlace } from './cluster-entry.ts';
import type { PlacementView, Selection } from './observation.ts';

export const isSamePlace = (one: GroupPlace, other: GroupPlace): boolean =>
  one.placement === other.placement && one.index === other.index && one.name === other.name;

/** A cluster belongs to the last Placement that selects it. */
export function placesIn(selections: ReadonlyMap<string, Selection>): Map<string, GroupPlace> {
  const places = new Map<string, GroupPlace>();
  for (const [placement, { groups }] of selections) {
    for (const { index, name, clusters } of groups) {
      const place = { placement, index, name };
      for (const cluster of clusters) places.set(cluster, place);
    }
  }
  return places;
}

/** Gives the group that each cluster is in today, unless one of the Placements is not ready. */
export function placesToday(
  placements: readonly string[],
  views: ReadonlyMap<string, PlacementView>,
): Map<string, GroupPlace> | undefined {
  const selections = new Map<string, Selection>();
  for (const name of placements) {
    const seen = views.get(name);
    if (!seen?.ready) return undefined;
    selections.set(name, seen);
  }
  return placesIn(selections);
}
