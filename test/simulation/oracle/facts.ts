import type { Cursor } from '../../../src/core/model/cursor.ts';
import type { Run } from '../../../src/core/model/run.ts';
import type { MemoryGitHub } from '../../support/memory-github.ts';
import type { Authors, Edition } from '../authors.ts';
import type { Cluster, Fleet } from '../fleet.ts';
import type { Given } from '../operators.ts';
import { MAX_SKEW_MS, type Stage } from '../stage.ts';

/** The records that the world keeps of itself. None comes from Rollwave. */
export interface Facts {
  stage: Stage;
  github: MemoryGitHub;
  authors: Authors;
  fleet: Fleet;
  given(): readonly Given[];
}

/** One cursor that the table has accepted, with what is needed to judge it. */
export interface Commit extends Facts {
  before: Cursor | undefined;
  cursor: Cursor;
  run: Run;
  /** The true time at which its worker began to save it. */
  at: number;
  /** The edition that it goes by. */
  edition: Edition;
  /** Each edition by which some part of the run may have been decided. */
  editions: Edition[];
  /** By hash, the workload that Git had at the commit which asked for each revision. */
  tags: ReadonlyMap<string | null | undefined, string>;
  /** That of the run. */
  tag: string;
  /** By cluster: the true time since which it has been assigned its revision. */
  assignedAt: ReadonlyMap<string, number>;
}

/** Two workers' clocks differ by this at most. */
export const CLOCK_ERROR_MS = 2 * MAX_SKEW_MS;
/** How old a worker's picture of the hub can be: a silent watch is given up after 30 s, and calls can be slow. */
export const STALE_VIEW_MS = 45_000;

export function commandsFor({ given, run }: Commit, action: Given['action']) {
  return given().filter(
    (command) =>
      command.action === action &&
      (command.button ? command.button.run === run.number : command.commit === run.change.commit),
  );
}

export function clustersOf({ fleet, cursor }: Commit, position: number): Cluster[] {
  return [...fleet.clusters.values()].filter(({ name }) => cursor.ledger.get(name)?.inRun?.group === position);
}
