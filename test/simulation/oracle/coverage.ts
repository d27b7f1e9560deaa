import { HOLD_KINDS } from '../../../src/core/model/hold.ts';
import { accepts, type Commit } from './facts.ts';

/** Counts what a cursor shows to have happened. It judges nothing. */
export function countOutcomes(commit: Commit) {
  const { stage, before, cursor, run, life, git, lives } = commit;
  const receives = (merge: string) =>
    git.handovers.some((it) => it.receiver === life.name && it.state.merge.commit === merge);
  const isEarly = git.handovers.some(
    ({ giver, receiver }) => giver === life.name && !lives.get(receiver)?.cursor?.stable,
  );
  const shown = (of: typeof before) => [
    ...[of?.run, ...(of?.ended ?? [])].map((each) => `run ${each?.phase}|${each?.number}`),
    ...[of?.run, ...(of?.ended ?? [])].flatMap((each) =>
      each && ['halted', 'rolledBack'].includes(each.phase) && receives(each.change.commit)
        ? `receiver stopped|${each.number}`
        : [],
    ),
    ...(of?.run?.forPins ? [`run for pins|${of.run.number}`] : []),
    ...[...(of?.ledger ?? [])].flatMap(([name, { carriedOver }]) =>
      carriedOver ? `cluster carried over|${name}` : [],
    ),
    ...(of?.gates ?? []).map(({ kind, id }) => `gate: ${kind}|${id}`),
    ...(of?.blocked ? [`hold: ${HOLD_KINDS[of.blocked.cause]}|`] : []),
    ...(of?.queued?.holds.length ? [`run queued|${of.queued.number}`] : []),
    ...(of?.run?.kind === 'withdrawal' ? [`withdrawal ${of.run.phase}|`] : []),
    ...[of?.run, ...(of?.run?.groups ?? [])].flatMap(
      (each) => each?.holds.map(({ cause }) => `hold: ${HOLD_KINDS[cause]}|`) ?? [],
    ),
    ...[...(of?.ledger ?? [])].flatMap(([name, { state }]) =>
      state === 'deferred' || state === 'timedOut'
        ? `cluster ${state === 'deferred' ? state : 'timed out'}|${name}`
        : [],
    ),
  ];
  const known = new Set(shown(before));
  for (const fact of new Set(shown(cursor)))
    if (!known.has(fact)) stage.note(...(fact.split('|') as [string, string]), life.name);
  const isBehind = commit.edition.promoteFrom && git.latest?.rollouts.get(life.name)?.workload?.tag !== commit.tag;
  if (isBehind && run.kind === 'rollout' && run.phase === 'running')
    stage.note('promoted behind the head', commit.tag, life.name);
  if (run.kind === 'withdrawal' && isEarly && accepts(commit, 'approve'))
    stage.note('withdrawal approved early', '', life.name);
  for (const { id, command, message } of cursor.events)
    if (command && id > (before?.counters.event ?? 0))
      stage.note(command.accepted ? `accepted: ${command.action}` : 'command refused', message, life.name);

  const ledger = [...cursor.ledger].map(
    ([name, { inRun, assignment, state, presence }]) =>
      `${name}:${inRun?.group ?? '-'}:${assignment ? `${life.tags.get(assignment.revision) ?? 'none'}@${assignment.sequence.join('.')}` : '-'}:${state}:${presence.is}`,
  );
  const holds = [
    cursor.blocked,
    cursor.fleetHold,
    run.holds,
    ...run.groups.map((group) => group.holds),
    cursor.gates,
  ].flat();
  const reasons = [...new Set(holds.flatMap((hold) => hold?.reason ?? []))].join(' ');
  const position = `${run.kind} ${run.number} ${commit.tag} ${run.phase}, edition ${commit.edition.number}`;
  const waves = run.groups.map(({ placement, name, catchUp }) => `${placement}/${catchUp ? 'late' : name}`);
  stage.log(`[${life.name}] saved: ${position} [${waves}] ${ledger.join(' ')} ${reasons}`);
}
