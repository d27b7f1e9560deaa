import { LIMITS } from '../base/limits.ts';
import { clip, plural, someNames } from '../base/prose.ts';
import { type ClusterEntry, describeFailing, isFailure, type Member, revisionOf } from '../model/cluster-entry.ts';
import { type Cursor, clustersWhere, healsDrift } from '../model/cursor.ts';
import type { Gate, Hold } from '../model/hold.ts';
import { groupOfCluster, isOpen } from '../model/run.ts';
import { targetOf } from '../model/target.ts';
import { groupsOf, wavesOf } from '../waves/run-waves.ts';
import { isLastCanary } from '../waves/skipping.ts';
import type { Concern, RolloutView } from './types.ts';

export const ADOPTION_NOTES = {
  writing: 'Keep the old ManifestWorkReplicaSet for now: not every cluster has answered that it is healthy.',
  answered: 'Every cluster has answered, so the old ManifestWorkReplicaSet is safe to delete. Changes wait for that.',
};

/** `run` is the run that the hold binds. A hold on late clusters has none. */
export function holdConcern({ cause, reason, until, rollout, window, stuck }: Hold, run?: number): Concern {
  return { cause: stuck && cause === 'dependency' ? 'brokenDependency' : cause, reason, until, rollout, window, run };
}

export function gateConcern({ id, kind, approvers, reason, run, change }: Gate): Concern {
  return { cause: 'approval', reason, run, commit: change.commit, gate: { id, kind, approvers } };
}

/** After a breach or an abort the fleet and Git disagree, until someone retries or merges something else. */
function stopConcern(cursor: Cursor, { notices }: RolloutView): Concern[] {
  const { run, queued, requested, stable, history, spec } = cursor;
  const stopped = run?.kind === 'rollback' || run?.phase === 'halted';
  if (!run || !requested || (!stopped && !requested.abortedRun)) return [];
  const { commit } = (stopped ? run : requested).change;
  const number = history.find(({ hash }) => hash === requested.revision)?.number;
  const asked = requested.revision === null ? 'the removal' : `revision ${number}`;
  const stillAsked = !queued && requested.revision !== stable && !notices.some(({ kind }) => kind === 'promotion');
  const inGit = stillAsked
    ? `Git still asks for ${asked}, since commit ${requested.change.commit.slice(0, 7)}.`
    : queued &&
      `Git now asks for commit ${queued.change.commit.slice(0, 7)}, which is ${queued.heldBackBy ? 'held back' : 'queued'}.`;
  const why = stopped ? run.reason : `Run ${requested.abortedRun} was aborted before it began.`;
  const canRestore = stable !== undefined && targetOf(spec).canRollBack && !run.forPins;
  const isOffStable = (entry: ClusterEntry): boolean => !entry.pin && ![null, stable].includes(revisionOf(entry));
  const remedies = [
    ...(canRestore && stillAsked ? (['undo'] as const) : []),
    ...(queued && !queued.heldBackBy ? [] : (['retry'] as const)),
    ...(canRestore && (run.phase === 'halted' || run.onlyWave) && [...cursor.ledger.values()].some(isOffStable)
      ? (['abort'] as const)
      : []),
  ];
  const cause = run.kind !== 'rollback' ? 'halted' : isOpen(run) ? 'rollingBack' : 'rolledBack';
  return [{ cause, reason: why ?? '', inGit, run: run.number, commit, remedies }];
}

/** Names the cluster to look at first, and says whether it may be skipped. */
function aboutCluster(cursor: Cursor, cluster: string | undefined): Pick<Concern, 'cluster' | 'remedies'> {
  const { run, ledger } = cursor;
  const entry = cluster === undefined ? undefined : ledger.get(cluster);
  const maySkip = run && isOpen(run) && entry && !isLastCanary(cursor, run, entry);
  return { cluster, ...(maySkip && { remedies: ['skip'] }) };
}

function clusterConcerns(cursor: Cursor, { run, policies = [] }: RolloutView): Concern[] {
  const about = (
    cause: Concern['cause'],
    test: (entry: ClusterEntry) => unknown,
    describe: (members: Member[]) => string,
  ): Concern[] => {
    const members: Member[] = [];
    for (const member of cursor.ledger) if (test(member[1])) members.push(member);
    const [cluster] = members.map(([name]) => name).sort();
    return cluster ? [{ cause, reason: describe(members), ...aboutCluster(cursor, cluster), run: run?.number }] : [];
  };
  const namesOf = (members: Member[]): string => someNames(members.map(([name]) => name));
  const causeInRun = run?.kind === 'rollback' ? 'notRestored' : run?.phase === 'completed' ? 'leftBehind' : 'tolerated';
  const cameLate = (entry: ClusterEntry): boolean =>
    !entry.inRun || (cursor.run?.phase === 'completed' && !!groupOfCluster(cursor.run, entry)?.catchUp);
  const failedLate = (entry: ClusterEntry): boolean => isFailure(entry) && cameLate(entry);
  // A halt has a concern of its own, which says what failed then.
  const failedInRun = (entry: ClusterEntry): boolean => isFailure(entry) && !cameLate(entry) && run?.phase !== 'halted';
  const violating = [...new Set(policies.flatMap(({ nonCompliant }) => nonCompliant.map(({ cluster }) => cluster)))];
  return [
    ...about(causeInRun, failedInRun, describeFailing),
    ...about(
      'failing',
      (entry) => !failedInRun(entry) && (entry.evidence?.failing || failedLate(entry)),
      describeFailing,
    ),
    ...about(
      'leftovers',
      ({ evidence }) => evidence?.leftovers,
      (members) => `Not everything could be removed from ${namesOf(members)}.`,
    ),
    ...about(
      cursor.paused && cursor.spec.selfHeal ? 'driftInPause' : 'drift',
      ({ assignment }) => assignment?.drift && !healsDrift(cursor),
      (members) => `Changed on the hub by someone else, and left so: ${namesOf(members)}.`,
    ),
    ...violating
      .sort()
      .slice(0, 1)
      .map((cluster): Concern => {
        const reason = `${plural(violating.length, 'cluster')} NonCompliant: ${someNames(violating)}.`;
        return { cause: 'nonCompliant', reason, cluster };
      }),
  ];
}

/** What holds a later wave is no concern yet. */
function holdsOnCurrentWave({ run }: Cursor, view: RolloutView): Hold[] {
  const waves = view.run?.waves ?? [];
  const current = waves.find(({ phase }) => phase === 'running') ?? waves.find(({ phase }) => phase === 'waiting');
  const wave = run && current && wavesOf(run)[current.number - 1];
  return run && wave ? groupsOf(run, wave).flatMap(({ holds }) => holds) : [];
}

function waitConcerns(cursor: Cursor, view: RolloutView): Concern[] {
  const { run, queued, paused, blocked, fleetHold, lateHolds = [], adoption, gates } = cursor;
  const open = run && isOpen(run) ? run : undefined;
  const runHolds = open ? [...open.holds, ...holdsOnCurrentWave(cursor, view)] : [];
  const isHeld = runHolds.length + lateHolds.length > 0;
  const [failed] = isHeld ? clustersWhere(cursor, (entry) => isFailure(entry) || entry.evidence?.unwellSince) : [];
  const culprit = aboutCluster(cursor, failed);
  const holds = [
    ...[blocked ?? [], fleetHold ?? []].flat().map((hold) => holdConcern(hold)),
    ...runHolds.map((hold) => ({ ...holdConcern(hold, open?.number), ...culprit })),
    ...lateHolds.map((hold) => ({ ...holdConcern(hold), ...culprit })),
    ...(queued?.holds ?? []).map((hold) => ({
      ...holdConcern(hold, queued?.number),
      ...(queued?.heldBackBy && { cause: 'heldBack' as const }),
    })),
  ];
  const isToldElsewhere = ({ cause, rollout, window, until }: Concern): boolean =>
    (cause === 'approval' && gates.length > 0) ||
    (cause === 'pause' && !rollout) ||
    // A hold that names no window only says more about the one before it.
    (cause === 'window' && !window && until === undefined);
  const pause = paused && `Paused by ${paused.by}${paused.reason ? ` (${paused.reason})` : ''}.`;
  return [
    ...gates.map(gateConcern),
    ...(pause ? [{ cause: 'pause', reason: pause, since: paused.at } as const] : []),
    ...view.notices.toReversed().map(({ kind, reason, change, stuck }, age): Concern => {
      // A newer commit may be the fix for an older one that is stuck.
      const promotion = {
        cause: stuck && age === 0 ? 'stuckPromotion' : 'promotion',
        rollout: cursor.spec.promoteFrom,
      } as const;
      return { ...(kind === 'pins' ? { cause: 'wrongPin' } : promotion), reason, commit: change.commit };
    }),
    ...holds.filter((concern) => !isToldElsewhere(concern)),
    ...(adoption === 'answered' ? [{ cause: 'adopted', reason: ADOPTION_NOTES.answered } as const] : []),
  ];
}

/** Lists every failure of a rollout and everything that it waits for, as far as its cursor tells. */
export function concernsOf(cursor: Cursor, view: RolloutView): Concern[] {
  const all = [...stopConcern(cursor, view), ...clusterConcerns(cursor, view), ...waitConcerns(cursor, view)];
  const reasons = new Set<string>();
  return all.filter(({ reason, gate }) => gate || (!reasons.has(reason) && reasons.add(reason)));
}

export const briefly = (concern: Concern): Concern => ({
  ...concern,
  reason: clip(concern.reason, LIMITS.reasonChars),
});
