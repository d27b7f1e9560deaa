import {
  type ClusterEntry,
  type GroupPlace,
  hasLeft,
  hasPassed,
  revisionBetweenRuns,
  revisionOf,
} from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired, OwnedObjects } from '../model/desired.ts';
import { isOpen } from '../model/run.ts';
import type { Pin } from '../model/spec.ts';
import { placementKeys, type RolloutKey } from '../model/spec.ts';
import { pinnedRevision } from '../pins/pins.ts';
import { hasGates } from '../waves/gates.ts';
import { ownersOf } from './moves.ts';
import { deletedBetween, isSameEverywhere } from './objects.ts';

/** What is known of another rollout that has some of this one's objects. */
export interface Neighbour {
  /** This is missing until it has been read, and null if the rollout has yet to get a cursor. */
  cursor?: Cursor | null;
  /** The clusters in its Placements' decisions, each with its group. This is missing while one of them is not ready. */
  selected?: ReadonlyMap<string, GroupPlace>;
}

export interface Neighbourhood {
  rollouts: Readonly<Record<RolloutKey, Desired>>;
  neighbours: ReadonlyMap<RolloutKey, Neighbour>;
  /** The objects of the `revisionsInUse` of this rollout and of its neighbours, by revision. */
  objects: ReadonlyMap<string, OwnedObjects>;
}

export interface Relations {
  /** Each of these gives these objects other content, on some clusters at least. */
  rivals: Map<RolloutKey, string[]>;
  /** These want an object that this rollout is about to delete somewhere. */
  receivers: Set<RolloutKey>;
  /** Each of these has handed these objects over, and some cluster has yet to get them, or the first run is open. */
  givers: Map<RolloutKey, string[]>;
  /** This rollout has copied these objects from each of these, whose gates or windows may be keeping a change of them back. */
  originals: Map<RolloutKey, string[]>;
  /** This rollout is about to change these objects, which each of these may still have on a cluster as they were. */
  coOwners: Map<RolloutKey, string[]>;
}

export function revisionsInUse({ ledger, stable, run, queued, history }: Cursor, pins: readonly Pin[] = []): string[] {
  const revisions = new Set([
    stable,
    run?.revision,
    queued?.revision,
    ...pins.map((pin) => pinnedRevision(pin, history)),
  ]);
  for (const entry of ledger.values()) revisions.add(revisionOf(entry));
  return [...revisions].filter((revision) => typeof revision === 'string');
}

/** The cluster's agent has applied the revision that it is assigned, so the work owns that revision's objects. */
export function isApplied(entry: ClusterEntry): boolean {
  return (hasPassed(entry) || entry.evidence?.health.state === 'healthy') && !entry.assignment?.drift;
}

function add(lists: Map<RolloutKey, string[]>, rollout: RolloutKey, ...keys: string[]): void {
  lists.set(rollout, [...(lists.get(rollout) ?? []), ...keys]);
}

/** Finds the other rollouts that this one has to look at before it writes. Most rollouts have none. */
export function relationsOf(cursor: Cursor, { rollouts, objects }: Omit<Neighbourhood, 'neighbours'>): Relations {
  const { objects: wanted = {}, received = [], formerlyReceived = [], copied = [] } = rollouts[cursor.rollout] ?? {};
  const others = (key: string): RolloutKey[] => ownersOf(rollouts, key).filter((other) => other !== cursor.rollout);
  const rivals: Relations['rivals'] = new Map();
  for (const [key, own] of Object.entries(wanted)) {
    for (const other of others(key)) {
      const theirs = rollouts[other]?.objects?.[key];
      if (theirs && !isSameEverywhere(own, theirs)) add(rivals, other, key);
    }
  }

  const entries = [...cursor.ledger.values()];
  const { run, queued, stable, requested } = cursor;
  const objectsOf = (revision: string | null | undefined): OwnedObjects => objects.get(revision ?? '') ?? {};
  const held = [...new Set([stable, ...entries.map(revisionOf)])]
    .filter((revision) => revision !== undefined)
    .map(objectsOf);
  const next = [run && isOpen(run) ? run : undefined, queued].flatMap((each) => (each ? each.revision : []));
  const isDue = (entry: ClusterEntry): boolean => entry.needsStable || (!!entry.pin?.revision && !!run?.forPins);
  const late = [...new Set(entries.flatMap((entry) => (isDue(entry) && revisionBetweenRuns(entry, stable)) || []))];
  const targets = [wanted, ...[...next, ...late, ...(requested?.revision === null ? [null] : [])].map(objectsOf)];
  const wanting = (to: readonly OwnedObjects[]): RolloutKey[] =>
    [...new Set(held.flatMap((from) => to.flatMap((each) => deletedBetween(from, each))))].flatMap(others);
  const ofLeavers = entries.some(hasLeft) ? wanting([{}]).filter((other) => mayOutlast(rollouts[other], cursor)) : [];

  const isMissing = (keys: readonly string[]): boolean =>
    entries.length === 0 || held.some((each) => keys.some((key) => !each[key]));
  const originals: Relations['originals'] = new Map();
  for (const key of isMissing(copied) ? copied : []) {
    for (const other of others(key)) {
      const { spec } = rollouts[other] ?? {};
      if (spec && (hasGates(spec) || spec.windows.length > 0 || spec.pins || spec.promoteFrom))
        add(originals, other, key);
    }
  }
  const coOwners: Relations['coOwners'] = new Map();
  for (const [key, own] of Object.entries(wanted)) {
    if (!held.some((each) => each[key] && !isSameEverywhere(each[key], own))) continue;
    const formerOwners = received.flatMap(({ from, objects: keys }) => (keys.includes(key) ? from : []));
    for (const other of [...others(key), ...formerOwners])
      if (!rivals.get(other)?.includes(key)) add(coOwners, other, key);
  }
  const givers: Relations['givers'] = new Map();
  for (const { from, objects: keys, commit } of received)
    if (isMissing(keys) || [run, queued].some((each) => each && isOpen(each) && each.change.commit === commit))
      add(givers, from, ...keys);
  for (const { from, objects: keys } of formerlyReceived) {
    const brought = keys.filter((key) => next.some((revision) => objectsOf(revision)[key]));
    if (brought.length > 0) add(givers, from, ...brought);
  }
  return { rivals, receivers: new Set([...wanting(targets), ...ofLeavers]), givers, originals, coOwners };
}

/** A cluster that leaves a rollout also leaves every other that has no further Placement. */
export function mayOutlast(other: Desired | undefined, { spec }: Cursor): boolean {
  const own = placementKeys(spec);
  return !!other && placementKeys(other.spec).some((key) => !own.includes(key));
}
