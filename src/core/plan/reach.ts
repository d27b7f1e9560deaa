import type { ClusterValues } from '../base/cluster-variables.ts';
import { groupBy } from '../base/group-by.ts';
import { plural, someNames } from '../base/prose.ts';
import type { OwnedObjects, Problem, RepoIndex } from '../model/desired.ts';
import type { Pin } from '../model/spec.ts';
import { pinProblems, selectorHashes } from '../pins/faults.ts';
import { clustersPinned, describePin, pinnedRevision } from '../pins/pins.ts';
import { ownedObjects } from '../works/owned-objects.ts';
import type { RolloutChange } from './rollout-change.ts';
import { changeOf, selectedClusters, startsRun } from './rollout-change.ts';

/** What a merge does to each of the clusters that the Placements select today. */
export interface Reach {
  changed: string[];
  unchanged: string[];
  pinned: string[];
  /** These are among the `unchanged`, but are failing, so a run still judges their health. */
  failing: string[];
}

/** Gives the pin of each selected cluster that has one, on one side of the merge. */
function pinsOn({ fleet, now }: RolloutChange, side: RolloutChange['before']): Map<string, Pin> {
  const names = selectedClusters(fleet).map(({ name }) => name);
  return fleet ? clustersPinned(side?.spec.pins, fleet, names, now) : new Map();
}

export function unpinnedClusters(change: RolloutChange): ClusterValues[] {
  const pinned = pinsOn(change, change.after);
  return selectedClusters(change.fleet).filter(({ name }) => !pinned.has(name));
}

export function reachOf(change: RolloutChange): Reach | undefined {
  const { before, after, fleet, withSpec, view } = change;
  const kind = changeOf(change);
  if (!fleet || kind === 'removed' || (kind !== 'pins' && !startsRun(kind))) return undefined;
  const names = selectedClusters(fleet).map(({ name }) => name);
  const [pinnedBefore, pinned] = [pinsOn(change, before), pinsOn(change, after)];
  const reach: Reach = { changed: [], unchanged: [], pinned: [], failing: [] };
  for (const name of names) {
    const pin = pinned.get(name);
    const released = kind === 'pins' ? pinnedBefore.has(name) && view?.stable : after.revision;
    const wanted = pin ? pinnedRevision(pin, view?.history ?? []) : released;
    if (wanted && !withSpec.get(wanted)?.has(name)) reach.changed.push(name);
    else reach[pin ? 'pinned' : 'unchanged'].push(name);
  }
  const failing = reach.unchanged.filter((name) => fleet.deliveries.get(name)?.health.state === 'failed');
  return names.length > 0 ? { ...reach, failing } : undefined;
}

export function reachNotes(change: RolloutChange, reach: Reach | undefined): string[] {
  const { changed = [], unchanged = [], failing = [] } = reach ?? {};
  const which = changed.length > 0 ? `It changes ${someNames(changed)}.` : 'It changes no cluster.';
  return [
    ...(unchanged.length > 0
      ? [
          `${which} No gate, window or soak applies to the ${plural(unchanged.length, 'cluster')} that it leaves as they are.`,
        ]
      : []),
    ...(failing.length > 0 ? [`Unchanged but failing, so the run still judges them: ${someNames(failing)}.`] : []),
    ...[...groupBy([...pinsOn(change, change.after)], ([, pin]) => pin)].map(
      ([pin, alike]) => `${someNames(alike.map(([name]) => name))}: ${describePin(pin)}`,
    ),
  ];
}

/** The engine makes the same checks after the merge, and holds the rollout if one fails. */
export function wrongPins(
  { before, after, fleet, view, pinned, editedPlacements, now }: RolloutChange,
  rollouts: RepoIndex['rollouts'],
): Problem[] {
  const isKnown = fleet && editedPlacements.length === 0 && [...fleet.placements.values()].every(({ ready }) => ready);
  const members = new Set([
    ...selectedClusters(fleet).map(({ name }) => name),
    ...(view?.pins ?? []).flatMap(({ clusters }) => clusters),
  ]);
  const objectsOf = (hash: string): OwnedObjects | undefined => {
    const revision = pinned.find((each) => each.hash === hash);
    return revision && ownedObjects(revision);
  };
  const facts = {
    spec: after.spec,
    now,
    rollouts,
    history: view?.history,
    fleet: isKnown ? { view: fleet, isMember: (name: string): boolean => members.has(name) } : undefined,
    matchedSelectors: selectorHashes(before?.spec.pins),
    objectsOf,
  };
  return after.revision === null ? [] : pinProblems(facts, after);
}
