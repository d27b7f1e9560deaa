import { LIMITS } from '../base/limits.ts';
import { clip, plural, someNames } from '../base/prose.ts';
import { type ClusterEntry, describeFailing, isFailure, type Member } from '../model/cluster-entry.ts';
import { type Cursor, clustersWhere, healsDrift } from '../model/cursor.ts';
import type { Gate, Hold } from '../model/hold.ts';
import { isOpen } from '../model/run.ts';
import { targetOf } from '../model/target.ts';
import { groupsOf, wavesOf } from '../waves/run-waves.ts';
import type { Concern, RolloutView } from './types.ts';

export const ADOPTION_NOTES = {
  writing: 'Keep the old ManifestWorkReplicaSet for now: not every cluster has answered that it is healthy.',
  answered: 'Every cluster has answered, so the old ManifestWorkReplicaSet is safe to delete. Changes wait for that.',
};

/** `run` is the run that the hold binds. A hold on late clusters has none. */
export function holdConcern({ cause, reason, until, rollout, window }: Hold, run?: number): Concern {
  return { cause, reason, until, rollout, window, run };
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
    : undefined;
  const why = stopped ? run.reason : `Run ${requested.abortedRun} was aborted before it began.`;
  const canRestore = stable !== undefined && targetOf(spec).canRollBack && !run.forPins;
  const remedies = [
    ...(canRestore && stillAsked ? (['undo'] as const) : []),
    ...(queued ? [] : (['retry'] as const)),
    ...(canRestore && (run.phase === 'halted' || run.onlyWave) ? (['abort'] as const) : []),
  ];
  const cause = run.kind !== 'rollback' ? 'halted' : isOpen(run) ? 'rollingBack' : 'rolledBack';
  return [{ cause, reason: why ?? '', inGit, run: run.number, commit, remedies }];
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
    return cluster ? [{ cause, reason: describe(members), cluster, run: run?.number }] : [];
  };
  const namesOf = (members: Member[]): string => someNames(members.map(([name]) => name));
  const ofRun = run?.kind === 'rollback' ? 'notRestored' : run?.phase === 'completed' ? 'leftBehind' : 'tolerated';
  const violating = [...new Set(policies.flatMap(({ nonCompliant }) => nonCompliant.map(({ cluster }) => cluster)))];
  return [
    ...about(ofRun, (entry) => isFailure(entry) && run?.phase !== 'halted', describeFailing),
    ...about('failing', (entry) => entry.evidence?.failing && !isFailure(entry), describeFailing),
    ...about(
      'leftovers',
      ({ evidence }) => evidence?.leftovers,
      (members) => `Not everything could be removed from ${namesOf(members)}.`,
    ),
    ...about(
      'drift',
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
  const ofRun = open ? [...open.holds, ...holdsOnCurrentWave(cursor, view)] : [];
  const [failed] =
    ofRun.length > 0 ? clustersWhere(cursor, (entry) => isFailure(entry) || entry.evidence?.unwellSince) : [];
  const holds = [
    ...[blocked ?? [], fleetHold ?? []].flat().map((hold) => holdConcern(hold)),
    ...ofRun.map((hold) => ({ ...holdConcern(hold, open?.number), cluster: failed })),
    ...lateHolds.map((hold) => holdConcern(hold)),
    ...(queued?.holds ?? []).map((hold) => ({
      ...holdConcern(hold, queued?.number),
      ...(queued?.heldBackBy && { cause: 'heldBack' as const }),
    })),
  ];
  const isToldElsewhere = ({ cause, rollout, window, until }: Concern): boolean =>
    (cause === 'approval' && gates.length > 0) ||
    (cause === 'pause' && !rollout) ||
    // This only adds the outlook to the window before it.
    (cause === 'window' && !window && until === undefined);
  const pause = paused && `Paused by ${paused.by}${paused.reason ? ` (${paused.reason})` : ''}.`;
  return [
    ...gates.map(gateConcern),
    ...(pause ? [{ cause: 'pause', reason: pause, since: paused.at } as const] : []),
    ...view.notices.toReversed().map(({ kind, reason, change }): Concern => {
      const promotion = { cause: 'promotion', rollout: cursor.spec.promoteFrom } as const;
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
