import { LIMITS } from '../base/limits.ts';
import type { FleetView, Selection } from '../model/observation.ts';
import { rolloutKey } from '../model/spec.ts';
import type { Hold } from '../view/types.ts';
import type { Draft } from './step.ts';

/** How long the decisions must stay the same after a Placement's spec changes, and a leaver must stay away. */
export const STEADY_MS = 10_000;

export interface Place {
  placement: string;
  groupIndex: number;
  groupName: string;
}

/** The rollout's placements at a moment when all of them can be trusted. */
export interface Selected {
  selections: ReadonlyMap<string, Selection>;
  /** A cluster in several placements belongs to the last. */
  places: ReadonlyMap<string, Place>;
}

/** A Placement's status does not say which spec it answers, so after a change only time tells that it has caught up. */
function isSteady(step: Draft, name: string, { generation, fingerprint, managed }: Selection): boolean {
  const { cursor, now } = step;
  const known = cursor.placements[name];
  const changed = known ? known.generation !== generation : managed && generation > 1;
  const steadySince = known && !changed && known.fingerprint === fingerprint ? known.steadySince : now;
  const changing = ((changed || known?.changing) && !step.reached(steadySince + STEADY_MS)) || undefined;
  cursor.placements = { ...cursor.placements, [name]: { generation, fingerprint, steadySince, changing } };
  return !changing;
}

export function readPlacements(step: Draft, fleet: FleetView): Selected | Hold {
  const { cursor } = step;
  const selections = new Map<string, Selection>();
  const reasons: string[] = [];
  for (const { name } of cursor.spec.placements) {
    const view = fleet.placements.get(name) ?? { ready: false, reason: `Placement ${name} has not been read yet.` };
    if (!view.ready) {
      const known = cursor.placements[name];
      if (known?.changing) cursor.placements = { ...cursor.placements, [name]: { ...known, fingerprint: '' } };
      reasons.push(step.input.placementErrors[rolloutKey({ namespace: cursor.spec.namespace, name })] ?? view.reason);
    } else if (isSteady(step, name, view)) selections.set(name, view);
    else reasons.push(`Placement ${name} was changed; waiting until its decisions have been steady for 10 s.`);
  }
  cursor.notes = [...selections.values()].flatMap(({ notes }) => notes ?? []);
  if (reasons.length > 0) return { kind: 'placement', reason: reasons.join(' ') };

  const places = new Map<string, Place>();
  for (const [placement, { groups }] of selections) {
    for (const { index, name, clusters } of groups) {
      const place = { placement, groupIndex: index, groupName: name };
      for (const cluster of clusters) places.set(cluster, place);
    }
  }
  if (places.size <= LIMITS.clustersPerRollout) return { selections, places };
  const reason = `The placements select ${places.size} clusters, and the limit is ${LIMITS.clustersPerRollout}. Split the rollout.`;
  return { kind: 'placement', reason };
}
