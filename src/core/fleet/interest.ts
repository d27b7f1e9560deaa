import { digestOf } from '../base/digest.ts';
import type { ClusterEntry } from '../model/cluster-entry.ts';
import { type GroupPlace, hasLeft, isThrough, wasOffline } from '../model/cluster-entry.ts';
import { type Cursor, clustersWhere, holdsOf, isBusy, isLate, isWithdrawing } from '../model/cursor.ts';
import type { Hold } from '../model/hold.ts';
import type { PlacementView } from '../model/observation.ts';
import { placesToday } from '../model/places.ts';
import { targetOf } from '../model/target.ts';
import { pinsByLabel } from '../pins/pins.ts';

/**
 * What a rollout without a worker depends on, so that the tick wakes it for nothing else. The lists are given in full, or
 * as digests in the rollout's summary.
 */
export interface Interest<T = readonly string[]> {
  /** Each cluster with its Placement and group, as `memberLine` writes them. No cluster joins or leaves a withdrawal. */
  members: T;
  /** It matters when one of these clusters drops, returns or is relabelled. */
  awaited: T;
  /** Any change to the rollout's works, and any merge, matters too. */
  inRun: boolean;
}

/** A command or a timer ends these holds, and the sweep sees to the labels of windows. Any other may depend on any cluster. */
const ENDED_FROM_OUTSIDE: readonly Hold['cause'][] = ['approval', 'pause', 'queue', 'window', 'timeZone'];

/** A run decides nothing by the connection of a cluster that is through, or whose turn has not come. */
const isAtRest = (entry: ClusterEntry): boolean => entry.state === 'waiting' || isThrough(entry);

/** The cluster is on its way to counting as failing, or being offline hides why it fails. Either needs a look on its return. */
function isUnwell(entry: ClusterEntry): boolean {
  const { evidence } = entry;
  if (!evidence || evidence.health.state === 'healthy') return false;
  return wasOffline(entry) ? evidence.unwellSince !== undefined : !evidence.failing;
}

/** A cluster's labels or claims may be what pins it, or keeps its window closed. */
export function readsLabels(cursor: Cursor): boolean {
  const groups = cursor.run?.groups ?? [];
  return pinsByLabel(cursor.spec) || groups.some(({ holds }) => holds.some(({ cause }) => cause === 'window'));
}

/** OCM renumbers its groups whenever a cluster drops out, so a group goes by its name alone. */
const memberLine = (cluster: string, { placement, name }: Omit<GroupPlace, 'index'>): string =>
  `${cluster} ${placement} ${name}`;
const clusterOf = (line: string): string => line.slice(0, line.indexOf(' '));

/** Returns nothing for a rollout that any change may concern. */
export function interestOf(cursor: Cursor): Interest | undefined {
  const { run, fleetHold, blocked, adoption, spec, ledger } = cursor;
  if (!run || fleetHold || blocked || adoption || !targetOf(spec).fenced) return undefined;
  const inRun = isBusy(cursor);
  if (inRun && !holdsOf(cursor).every(({ cause }) => ENDED_FROM_OUTSIDE.includes(cause))) return undefined;
  const members: string[] = [];
  for (const [name, entry] of isWithdrawing(cursor) ? [] : ledger)
    if (!hasLeft(entry)) members.push(memberLine(name, entry.place));
  const awaited = clustersWhere(
    cursor,
    (entry) => isLate(cursor, entry) || isUnwell(entry) || (inRun && !isAtRest(entry)),
  );
  return { members, awaited, inRun };
}

export function interestDigests({ members, awaited, inRun }: Interest): Interest<string> {
  return { members: String(digestOf(members)), awaited: String(digestOf(awaited)), inRun };
}

/**
 * Whether a cluster has joined, left or changed its group. One that is offline has done none of these by dropping out of
 * the decisions. `placements` are in the rollout's order.
 */
export function membersDiffer(
  members: Interest['members'],
  placements: readonly string[],
  views: ReadonlyMap<string, PlacementView>,
  offline: ReadonlySet<string>,
): boolean {
  const selected = placesToday(placements, views);
  if (!selected) return true;
  for (const line of members) {
    const cluster = clusterOf(line);
    const place = selected.get(cluster);
    if (!(place && memberLine(cluster, place) === line) && !offline.has(cluster)) return true;
    selected.delete(cluster);
  }
  return selected.size > 0;
}
