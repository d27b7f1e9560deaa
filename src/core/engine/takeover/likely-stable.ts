import type { Delivery, FleetView } from '../../model/observation.ts';
import { compareSequences } from '../../model/sequence.ts';
import type { RolloutSpec } from '../../model/spec.ts';
import { clustersPinned } from '../../pins/pins.ts';
import { isMandatory, rulesOf } from '../../waves/strategy.ts';

/** Lists the selected clusters of each wave in running order, or nothing while a Placement is not ready. */
export function selectedWaves({ placements }: RolloutSpec, fleet: FleetView): string[][] {
  const waves: string[][] = [];
  for (const { name, strategy } of placements) {
    const view = fleet.placements.get(name);
    if (!view?.ready) return [];
    const rules = rulesOf(strategy);
    const first = view.groups.filter((group) => isMandatory(rules, group)).map(({ clusters }) => [...clusters]);
    const rest = view.groups.filter((group) => !isMandatory(rules, group)).map(({ clusters }) => [...clusters]);
    waves.push(...first, ...(rules.type === 'All' || rules.type === 'Progressive' ? [rest.flat()] : rest));
  }
  return waves.filter((wave) => wave.length > 0);
}

/**
 * Finds the revision that has got through every wave. Later runs write over stable, so stable is the revision
 * that was written longest ago, and it is healthy in the last wave. A guess will not do: an abort sends it everywhere.
 */
export function likelyStable(spec: RolloutSpec, fleet: FleetView, now: number): string | undefined {
  const pinned = clustersPinned(spec.pins, fleet, fleet.clusters.keys(), now);
  const waves = selectedWaves(spec, fleet)
    .map((wave) => wave.filter((name) => !pinned.has(name)))
    .filter((wave) => wave.length > 0);
  const online = new Map<string, Delivery>();
  for (const name of waves.flat()) {
    if (fleet.clusters.get(name)?.offline) continue;
    const delivery = fleet.deliveries.get(name);
    if (!delivery) return undefined;
    online.set(name, delivery);
  }
  // Where offline clusters drop out of the Placement, the canaries could be all that is left of the waves.
  if (online.size * 2 <= [...fleet.deliveries.keys()].filter((name) => !pinned.has(name)).length) return undefined;
  const deliveries = [...online.values()].sort((a, b) => compareSequences(a.sequence, b.sequence));
  const oldest = deliveries[0]?.revision;
  const inLastWave = waves.at(-1)?.some((name) => online.get(name)?.revision === oldest);
  const healthy = deliveries.every(({ revision, health }) => revision !== oldest || health.state === 'healthy');
  return inLastWave && healthy ? oldest : undefined;
}
