import {
  type ClusterEntry,
  hasLeft,
  isOnRevision,
  isStarted,
  type Member,
  revisionBetweenRuns,
} from '../../model/cluster-entry.ts';
import { type Cursor, isWithdrawing } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { isKeptOutByPin, isOpen, revisionInRun } from '../../model/run.ts';
import type { Neighbourhood, Relations } from '../../ownership/neighbours.ts';
import type { Draft } from '../draft.ts';

/**
 * Returns nothing if the rule can hold no cluster of this rollout, which spares a call for each cluster. `others` is
 * missing for the only rollout of a repo.
 */
export type ClusterRule = (
  draft: Draft,
  view: FleetView,
  others: (Neighbourhood & Relations) | undefined,
) => ((member: Member) => Hold | undefined) | undefined;

/** Lists what a cluster is still to be given: the run's revision, stable, or with null the removal of its work. */
export function targetsOf(cursor: Cursor, entry: ClusterEntry): (string | null)[] {
  const { run, stable } = cursor;
  if (hasLeft(entry) || isWithdrawing(cursor)) return isOnRevision(entry, null) ? [] : [null];
  const awaitsRun = run?.kind === 'rollout' && isOpen(run) && !isStarted(entry) && !entry.sameSpec;
  const inRun = awaitsRun && !isKeptOutByPin(run, entry) ? [revisionInRun(run, entry)] : [];
  const late = entry.needsStable ? revisionBetweenRuns(entry, stable) : undefined;
  return [...inRun, ...(late ? [late] : [])].filter((revision) => !isOnRevision(entry, revision));
}
