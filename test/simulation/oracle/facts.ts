import type { Cursor } from '../../../src/core/model/cursor.ts';
import type { Run } from '../../../src/core/model/run.ts';
import type { RolloutSpec } from '../../../src/core/model/spec.ts';
import type { MemoryGitHub } from '../../support/memory-github.ts';
import type { Authors } from '../authors.ts';
import { type Cluster, copyOf, type Fleet, NEVER, type Stay } from '../fleet.ts';
import type { Given } from '../operators.ts';
import { type Edition, imageOf, placementsOf } from '../repo.ts';
import { MAX_SKEW_MS, type Stage } from '../stage.ts';
import type { Accepted } from './accepted.ts';
import type { Life } from './life.ts';

/** The records that the world keeps of itself. None comes from Rollwave. */
export interface Facts {
  stage: Stage;
  github: MemoryGitHub;
  authors: Authors;
  fleet: Fleet;
  given(): readonly Given[];
  unlisted(): readonly Given[];
}

/** The facts, and what the table has held. */
export interface Records extends Facts {
  git: Accepted;
  lives: ReadonlyMap<string, Life>;
}

/** One cursor that the table has accepted, with what is needed to judge it. */
export interface Commit extends Records {
  life: Life;
  /** The commands for this rollout. */
  commands: Given[];
  before: Cursor | undefined;
  cursor: Cursor;
  run: Run;
  /** The true time at which its worker began to save it. */
  at: number;
  /** The edition that it goes by. */
  edition: Edition;
  /** Each edition by which some part of the run may have been decided. */
  editions: Edition[];
  /** That of the run. */
  tag: string;
}

/** Two workers' clocks differ by this at most. */
export const CLOCK_ERROR_MS = 2 * MAX_SKEW_MS;
/** How old a worker's picture of the hub can be: a silent watch is given up after 30 s, and calls can be slow. */
export const STALE_VIEW_MS = 45_000;

export const editionOf = ({ editions }: Authors, { windows }: RolloutSpec) =>
  editions[Number(windows[0]?.reason)] as Edition;

export function commandsFor({ commands, run }: Commit, action: Given['action']) {
  return commands.filter(
    (command) =>
      command.action === action &&
      (command.button ? command.button.run === run.number : command.commit === run.change.commit),
  );
}

/** Whether this cursor is the first to show such a command as accepted, and someone has really given one. */
export function accepts({ before, cursor, commands }: Commit, action: Given['action']) {
  const fresh = cursor.events.filter(({ id }) => id > (before?.counters.event ?? 0));
  return (
    fresh.some(({ command }) => command?.accepted && command.action === action) &&
    commands.some((command) => command.action === action)
  );
}

export function clustersOf({ fleet, cursor }: Commit, position: number): Cluster[] {
  return [...fleet.clusters.values()].filter(({ name }) => cursor.ledger.get(name)?.inRun?.group === position);
}

/** Every set of labels that a worker can have seen on the cluster, at this time or later. */
export const labellingsSince = ({ labellings }: Cluster, at: number) =>
  labellings.filter(({ to }) => to > at - STALE_VIEW_MS);

/** The images that a workload gives the cluster under those labels. The last is for the labels that it has now. */
export function imagesSince({ authors }: Facts, cluster: Cluster, tag: string, at: number) {
  const workload = authors.workloads.get(tag);
  return workload?.hotfix ? labellingsSince(cluster, at).map(({ ring }) => imageOf(workload, ring)) : [tag];
}

/** What the agent has said of the workload, as it was rendered for the cluster. */
export function reportOf(commit: Commit, cluster: Cluster, tag: string) {
  const { reports } = copyOf(cluster, commit.life.name);
  const image = imagesSince(commit, cluster, tag, 0).findLast((each) => reports.has(each));
  return reports.get(image ?? '') ?? {};
}

export interface Place {
  placement: string;
  name: string;
}

/** A cluster belongs to the last placement that selects it. */
export function placeIn({ groups }: Stay, edition: Edition): Place | undefined {
  const placement = placementsOf(edition).findLast((name) => name in groups);
  return placement === undefined ? undefined : { placement, name: groups[placement] ?? '' };
}

/** The spans in which a cluster was in no placement of one of these editions. */
export const awaySpans = ({ stays }: Cluster, editions: readonly Edition[]) =>
  stays.filter((stay) => editions.some((edition) => !placeIn(stay, edition)));

/**
 * Where today's decisions have a cluster, if the worker that saved this cursor cannot have missed that: either it has
 * been so for longer than a view can be stale, or the ledger says the same.
 */
export function placeToday(cluster: Cluster, cursor: Cursor, edition: Edition, at: number) {
  const stay = cluster.stays.at(-1) as Stay;
  const place = placeIn(stay, edition);
  if (!place || cluster.offlineUntil === NEVER) return undefined;
  const noted = cursor.ledger.get(cluster.name)?.place;
  const old = Math.max(stay.from, cluster.offlineUntil) < at - STALE_VIEW_MS;
  return old || (noted?.placement === place.placement && noted.name === place.name) ? place : undefined;
}
