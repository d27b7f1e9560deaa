// Commit 394ca53 stored format 1. Besides the patches of revisions, only the cursor, its summary and the repo index differ in
// format 2. They are converted when they are read, and stored in format 2 the next time that they change.

import {
  type Assignment,
  type ClusterEntry,
  type Evidence,
  type Member,
  RECOVERED,
  revisionOf,
} from '../../core/model/cluster-entry.ts';
import type { Desired, RepoIndex } from '../../core/model/desired.ts';
import type { Hold } from '../../core/model/hold.ts';
import type { Group, Run } from '../../core/model/run.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import { appliedOn } from '../../core/model/target.ts';
import { noClusters } from '../../core/view/run.ts';
import type { Counts, RevisionRecord, RolloutSummary } from '../../core/view/types.ts';
import { groupKey, stableGateId } from '../../core/waves/gates.ts';
import { rulesOf } from '../../core/waves/strategy.ts';
import type { StoredState } from '../../ports/store.ts';

type Replace<T, Fields> = Omit<T, keyof Fields> & Fields;
type Hold1 = Pick<Hold, 'reason' | 'until'> & { kind: Hold['cause'] };
type Run1 = Replace<Run, { holds: Hold1[]; groups: Replace<Group, { holds: Hold1[] }>[] }>;
type Cursor1 = {
  ledger: [string, Entry1][];
  run?: Run1;
  queued?: Run1;
  blocked?: Hold1;
  fleetHold?: Hold1;
  notes?: string[];
};
type Desired1 = Replace<Desired, { builder?: number; stranded?: boolean }>;

interface Entry1 extends Partial<Assignment>, Partial<Evidence>, Pick<ClusterEntry, 'state' | 'skippedBy'> {
  placement: string;
  groupIndex: number;
  groupName: string;
  absent?: 'offline' | number;
  group?: number;
  startedAt?: number;
  healthySince?: number;
  failingSince?: number;
  validation?: Evidence['verdict'];
  behind?: true;
  waitsFor?: string;
}

function entry(old: Entry1, spec: RolloutSpec): ClusterEntry {
  const { revision = null, sequence, confirmed = false, drift, steps, givenUp } = old;
  const { health, passed = false, validation: verdict, leftovers, absent = 'selected', waitsFor: rollout } = old;
  const since = old.healthySince ?? old.failingSince;
  const seen =
    revision && health && drift !== 'deleted'
      ? appliedOn(spec, { revision, health, unfinished: steps && 'waiting' })
      : {};
  return {
    place: { placement: old.placement, index: old.groupIndex, name: old.groupName },
    presence: typeof absent === 'number' ? { is: 'left', since: absent } : { is: absent },
    assignment: sequence && { revision, sequence, confirmed, drift, steps, givenUp },
    running: (passed && drift !== 'deleted' && revision) || seen.running,
    evidence: health ? { health, since, passed, verdict, leftovers } : passed ? RECOVERED : undefined,
    inRun: old.group === undefined ? undefined : { group: old.group, startedAt: old.startedAt },
    state: old.state,
    needsStable: old.behind ?? false,
    hold: rollout ? { cause: 'dependency', reason: `Waiting until ${rollout} is healthy on it.`, rollout } : undefined,
    skippedBy: old.skippedBy,
  };
}

/** Each kind of hold is also the name of a cause. The next decision finds the exact cause. */
const hold = ({ kind, ...rest }: Hold1): Hold => ({ cause: kind, ...rest });

function run(old: Run1): Run {
  // In format 1 no wave stood in for the canary, and every cluster on a run's revision counted as the run's own.
  const groups = old.groups.map((group) => ({
    ...group,
    holds: group.holds.map(hold),
    tried: true as const,
  }));
  const converted = { ...old, groups, holds: old.holds.map(hold), repeat: true as const };
  // A rollback kept its deadline in the strategy of a made-up placement.
  const madeUp = old.kind === 'rollback' && old.placements[0];
  return madeUp ? { ...converted, placements: [], deadlineMs: rulesOf(madeUp.strategy).deadlineMs } : converted;
}

/** Format 1 did not note which revision each one replaced. It is taken to be the last that became stable before it. */
function history(records: readonly RevisionRecord[], stable: string | undefined): RevisionRecord[] {
  const proven = records
    .filter(({ outcome, hash }) => outcome === 'completed' || hash === stable)
    .sort((a, b) => b.run - a.run);
  return records.map((record) => {
    const replaces = proven.find(({ run }) => run < record.run)?.hash;
    const madeStableBy = proven.includes(record) && { run: record.run, commit: record.change.commit };
    return { ...record, ...(replaces && { replaces }), ...(madeStableBy && { madeStableBy }) };
  });
}

const withAllStates = <T extends { counts: Counts }>(old: T): T => ({
  ...old,
  counts: { ...noClusters(), ...old.counts },
});

/** A summary is rewritten only when its rollout next changes, and does not say which format it has. */
export function migrateSummary(summary: RolloutSummary): RolloutSummary {
  return summary.run ? { ...summary, run: withAllStates(summary.run) } : summary;
}

export function migrateState(format: number, stored: unknown): StoredState {
  if (format !== 1) return stored as StoredState;
  const { cursor, ...rest } = stored as Replace<StoredState, { cursor: Replace<StoredState['cursor'], Cursor1> }>;
  const ledger = cursor.ledger.map(([name, old]): Member => [name, entry(old, cursor.spec)]);
  // Format 1 did not note which groups had been approved for stable. Those that have it were.
  const reached = ledger.flatMap(([, each]) => (cursor.stable && revisionOf(each) === cursor.stable ? each.place : []));
  const places = new Map(reached.map((place) => [`${place.placement}/${place.name}`, place]));
  return {
    ...rest,
    cursor: {
      ...cursor,
      ledger,
      approvals: [
        ...cursor.approvals,
        ...[...places.values()].map((place) => stableGateId(groupKey(cursor.rollout, place))),
      ],
      notes: cursor.notes ?? [],
      ended: cursor.ended.map((view) => ({ ...withAllStates(view), waves: view.waves.map(withAllStates) })),
      history: history(cursor.history, cursor.stable),
      run: cursor.run && run(cursor.run),
      queued: cursor.queued && run(cursor.queued),
      blocked: cursor.blocked && hold(cursor.blocked),
      fleetHold: cursor.fleetHold && hold(cursor.fleetHold),
    },
  };
}

/** Format 1 may not say which version had built a revision. Any number below today's makes `revise` build it again. */
export function migrateIndex(format: number, stored: unknown): RepoIndex {
  if (format !== 1) return stored as RepoIndex;
  const index = stored as Replace<RepoIndex, { builder?: number; rollouts: Record<string, Desired1> }>;
  const rollouts = Object.entries(index.rollouts).map(([key, { stranded, ...desired }]): [string, Desired] => [
    key,
    { builder: 0, ...desired, ...(stranded && { lostInForcePush: true }) },
  ]);
  return { builder: 0, ...index, waitingPlacements: {}, rollouts: Object.fromEntries(rollouts) };
}
