import type { Cursor } from '../model/cursor.ts';
import type { RolloutKey } from '../model/spec.ts';
import type { RevisionRecord } from '../view/types.ts';
import { type Standing, standingsOf } from './standing.ts';

/** Reasons can differ on each of thousands of clusters, and the index of all rollouts must stay small. */
const DETAILS_KEPT = 100;
const NO_DETAILS = "Too many reasons differ to keep them all here. The rollout's own page and status have this one.";
/** A cell is one character, counted from this one, which stands for a cluster that lacks the rollout. */
const ABSENT = '#'.charCodeAt(0);

export type RevisionBrief = Pick<RevisionRecord, 'number' | 'hash' | 'outcome'> & {
  proven: boolean;
  stable?: true;
  /** Only a revision that some cluster has or is assigned has this. */
  change?: Pick<RevisionRecord['change'], 'commit' | 'title'>;
};

/** One rollout on all its clusters. Most clusters stand alike, so each distinct standing is kept once. */
export interface Column {
  /** The version of the cursor that it was made from, and when that was read. */
  version: string;
  readAt: number;
  revisions: RevisionBrief[];
  standings: Standing[];
  /** The nth character gives the position in `standings` of the index's nth cluster. */
  cells: string;
}

/** Every rollout on every cluster, in one value. It can always be made again from the cursors. */
export interface FleetIndex {
  /** The names are sorted. */
  clusters: string[];
  columns: Record<RolloutKey, Column>;
}

export const EMPTY_FLEET: FleetIndex = { clusters: [], columns: {} };

export function standingAt({ standings, cells }: Column, position: number): Standing | undefined {
  return standings[cells.charCodeAt(position) - ABSENT - 1];
}

export function revisionsOf({ history, stable }: Cursor, standings: Iterable<Standing>): RevisionBrief[] {
  const inUse = new Set<string | null>();
  for (const { assigned, running, partly = null } of standings) inUse.add(assigned).add(running).add(partly);
  return history.map(({ number, hash, outcome, madeStableBy, change: { commit, title } }) => ({
    ...{ number, hash, outcome, proven: !!madeStableBy },
    ...(hash === stable && { stable: true }),
    ...(inUse.has(hash) && { change: { commit, title } }),
  }));
}

function withoutDetails({ reason, since, violations, hold, ...rest }: Standing): Standing {
  return { ...rest, ...((reason || violations || hold) && { reason: NO_DETAILS }) };
}

/** Gives an index that has only this rollout. */
export function indexOf(cursor: Cursor, read: Pick<Column, 'version' | 'readAt'>): FleetIndex {
  const all = standingsOf(cursor);
  const clusters = [...all.keys()].sort();
  const positions = new Map<string, number>();
  const standings: Standing[] = [];
  const positionOf = (standing: Standing, detailed: boolean): number => {
    const key = JSON.stringify(standing);
    if (!positions.has(key) && detailed && standings.length >= DETAILS_KEPT)
      return positionOf(withoutDetails(standing), false);
    if (!positions.has(key)) positions.set(key, standings.push(standing) - 1);
    return positions.get(key) ?? 0;
  };
  const cells = clusters
    .flatMap((name) => all.get(name) ?? [])
    .map((standing) => String.fromCharCode(ABSENT + 1 + positionOf(standing, true)))
    .join('');
  const column = { ...read, revisions: revisionsOf(cursor, standings), standings, cells };
  return { clusters, columns: { [cursor.rollout]: column } };
}

/** A later index's column takes the place of an earlier one's. Only the rollouts in `kept` remain. */
export function mergeIndexes(indexes: readonly FleetIndex[], kept: ReadonlySet<RolloutKey>): FleetIndex {
  const sources = new Map<RolloutKey, { names: string[]; column: Column }>();
  for (const { clusters: names, columns } of indexes)
    for (const [rollout, column] of Object.entries(columns))
      if (kept.has(rollout)) sources.set(rollout, { names, column });
  const inUse = new Set<string>();
  for (const { names, column } of sources.values())
    for (const [at, name] of names.entries()) if (column.cells.charCodeAt(at) !== ABSENT) inUse.add(name);
  const clusters = [...inUse].sort();
  const absent = String.fromCharCode(ABSENT);
  const columns = [...sources].map(([rollout, { names, column }]) => {
    if (names.length === clusters.length && names.every((name, at) => name === clusters[at])) return [rollout, column];
    const own = new Map(names.map((name, at) => [name, column.cells[at]]));
    return [rollout, { ...column, cells: clusters.map((name) => own.get(name) ?? absent).join('') }];
  });
  return { clusters, columns: Object.fromEntries(columns) };
}

/** Counts the clusters that are failing, in all and in each rollout that has any. */
export function countFailing({ clusters, columns }: FleetIndex): {
  failing: number;
  failingIn: Record<RolloutKey, number>;
} {
  const failing = new Set<string>();
  const failingIn: Record<RolloutKey, number> = {};
  for (const [rollout, column] of Object.entries(columns)) {
    if (!column.standings.some(({ states }) => states.includes('failing'))) continue;
    const names = clusters.filter((_, at) => standingAt(column, at)?.states.includes('failing'));
    for (const name of names) failing.add(name);
    failingIn[rollout] = names.length;
  }
  return { failing: failing.size, failingIn };
}
