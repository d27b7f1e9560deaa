import { HOLD_KINDS } from '../../../src/core/model/hold.ts';
import type { Commit } from './facts.ts';

/** Counts what a cursor shows to have happened. It judges nothing. */
export function countOutcomes({ stage, before, cursor, run }: Commit) {
  const shown = (of: typeof before) => [
    ...[of?.run, ...(of?.ended ?? [])].map((each) => `run ${each?.phase}|${each?.number}`),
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
  for (const fact of new Set(shown(cursor))) if (!known.has(fact)) stage.note(...(fact.split('|') as [string, string]));
  for (const { id, command } of cursor.events)
    if (command && id > (before?.counters.event ?? 0))
      stage.note(command.accepted ? `accepted: ${command.action}` : 'command refused');

  const ledger = [...cursor.ledger].map(
    ([name, { inRun, assignment, state, presence }]) =>
      `${name}:${inRun?.group ?? '-'}:${assignment?.revision?.slice(0, 4)}@${assignment?.sequence.join('.')}:${state}:${presence.is}`,
  );
  const holds = [cursor.blocked ?? [], run.holds, ...run.groups.map((group) => group.holds)].flat();
  stage.log(`saved: ${run.kind} ${run.number} ${run.phase} ${ledger.join(' ')} ${holds.map(({ reason }) => reason)}`);
}
