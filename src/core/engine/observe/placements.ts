import { LIMITS } from '../../base/limits.ts';
import { someNames } from '../../base/prose.ts';
import type { PlacementWait } from '../../model/desired.ts';
import type { FleetView, PlacementView, Selection } from '../../model/observation.ts';
import { placesIn } from '../../model/places.ts';
import { rolloutKey } from '../../model/spec.ts';
import type { Draft } from '../draft.ts';
import type { Selected } from '../stages.ts';

/** A changed Placement's decisions must stay the same this long. So must a cluster's absence before it loses its work. */
export const STEADY_MS = 10_000;

/** A Placement's status does not say which spec it answers, so after a change only time tells that it has caught up. */
function trackSteadiness(
  draft: Draft,
  name: string,
  { generation, fingerprint, managed }: Selection,
): 'steady' | 'changing' {
  const { cursor, now } = draft;
  const known = cursor.placements[name];
  const changed = known ? known.generation !== generation : managed && generation > 1;
  const steadySince = known && !changed && known.fingerprint === fingerprint ? known.steadySince : now;
  const changing = ((changed || known?.changing) && !draft.isDueElseWakeAt(steadySince + STEADY_MS)) || undefined;
  cursor.placements = { ...cursor.placements, [name]: { generation, fingerprint, steadySince, changing } };
  return changing ? 'changing' : 'steady';
}

/** Says whether an edit of this Placement waits in Git, while the hub keeps the version before it. */
export function waitOf({ cursor, input }: Draft, name: string): (PlacementWait & { reason: string }) | undefined {
  const wait = input.waitingPlacements?.[rolloutKey({ namespace: cursor.spec.namespace, name })];
  if (!wait) return undefined;
  const reason = `The edit of Placement ${name} reaches the hub within a minute of when the weakened gate of ${someNames(wait.rollouts)} is approved.`;
  return { ...wait, reason };
}

/** A rollout goes on with the version on the hub only if it used that before, and its own spec is still the old one. */
function awaitedEdit(draft: Draft, name: string, seen: PlacementView): string | undefined {
  const { cursor, input } = draft;
  const wait = waitOf(draft, name);
  const hasPassedGate =
    wait?.rollouts.includes(cursor.rollout) &&
    input.desired?.spec === cursor.spec &&
    input.desired.grouping === cursor.grouping;
  return hasPassedGate || !seen.ready || !cursor.placements[name] ? wait?.reason : undefined;
}

/** Returns what the Placements select and, if that cannot be acted on yet, the reason. */
export function trackPlacements(draft: Draft, view: FleetView): Selected & { problem?: string } {
  const { cursor } = draft;
  const selections = new Map<string, Selection>();
  const problems: string[] = [];
  for (const { name } of cursor.spec.placements) {
    const seen = view.placements.get(name) ?? { ready: false, reason: `Placement ${name} has not been read yet.` };
    const awaited = awaitedEdit(draft, name, seen);
    if (awaited) problems.push(awaited);
    else if (!seen.ready) {
      const known = cursor.placements[name];
      if (known?.changing) cursor.placements = { ...cursor.placements, [name]: { ...known, fingerprint: '' } };
      problems.push(draft.input.placementErrors[rolloutKey({ namespace: cursor.spec.namespace, name })] ?? seen.reason);
    } else if (trackSteadiness(draft, name, seen) === 'steady') selections.set(name, seen);
    else problems.push(`Placement ${name} was changed; waiting until its decisions have been steady for 10 s.`);
  }
  if (problems.length > 0) return { selections, places: new Map(), problem: problems.join(' ') };

  const places = placesIn(selections);
  if (places.size <= LIMITS.clustersPerRollout) return { selections, places };
  const problem = `The placements select ${places.size} clusters, and the limit is ${LIMITS.clustersPerRollout}. Split the rollout.`;
  return { selections, places, problem };
}
