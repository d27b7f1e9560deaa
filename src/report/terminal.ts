import { formatTime } from '../core/base/prose.ts';
import type { AuditEvent } from '../core/model/event.ts';
import type { Gate } from '../core/model/hold.ts';
import { doneIn } from '../core/view/run.ts';
import type { RolloutSummary, RolloutView } from '../core/view/types.ts';
import { columns, headings, type Line, paint, progressBar, type Span, stack, toned } from './terminal-layout.ts';
import { policyBlocks } from './terminal-policies.ts';
import { phaseSpan, runLines } from './terminal-run.ts';
import { changeLine, NOTICE_WORDS, shortHash } from './wording.ts';

export interface TerminalOptions {
  colour?: boolean;
}

export function renderSummaries(
  summaries: readonly RolloutSummary[],
  { colour = false }: TerminalOptions = {},
): string {
  const rows = summaries.toSorted((a, b) => (a.rollout < b.rollout ? -1 : 1)).map(summaryRow);
  return paint(columns([headings('ROLLOUT', 'REVISION', 'STATE', 'WAVES', 'CLUSTERS', 'MESSAGE'), ...rows]), colour);
}

function summaryRow(summary: RolloutSummary): (Span | Line)[] {
  const { rollout, run, notice } = summary;
  if (!run) return [rollout, '-', summaryState(summary), ...(notice ? ['', '', notice.reason] : [])];
  return [
    rollout,
    run.revision === null ? '-' : revisionLabel(run.revision, run.revisionNumber),
    summaryState(summary),
    `${run.wavesPassed}/${run.waves}`,
    [...progressBar(run.counts), ` ${doneIn(run.counts)}/${run.counts.total}`],
    run.message,
  ];
}

function summaryState({
  run,
  withdrawn,
  paused,
  awaitingApproval,
  nonCompliant,
  pinned,
  notice,
}: RolloutSummary): Line {
  if (withdrawn) return [toned('dim', 'withdrawn')];
  const flags = [
    paused && 'paused',
    awaitingApproval && 'needs approval',
    !!notice && NOTICE_WORDS[notice.kind].toLowerCase(),
    !!pinned && `${pinned} pinned`,
    !!nonCompliant && `${nonCompliant} NonCompliant`,
  ].filter((flag) => flag !== false);
  return [
    run && run.kind !== 'rollout' ? toned('yellow', `${run.kind} `) : '',
    run ? phaseSpan(run.phase, run.status === 'Failed') : toned('dim', 'no run'),
    ...flags.map((flag) => toned('yellow', `, ${flag}`)),
  ];
}

function revisionLabel(hash: string, number: number | undefined): string {
  return number === undefined ? shortHash(hash) : `${number} (${shortHash(hash)})`;
}

export function renderRollout(view: RolloutView, { now, colour = false }: TerminalOptions & { now: number }): string {
  const runs = [view.undone, view.run, view.queued].filter((run) => run !== undefined);
  const blocks = [
    header(view),
    ...(runs.length > 0 ? runs.map((run) => runLines(run, now)) : [[['No run yet.']]]),
    ...policyBlocks(view.policies),
    ...view.gates.map((gate) => gateLines(gate, view)),
    view.notices.map(({ reason }) => [toned('yellow', 'Held: '), reason]),
    view.notes.map((note) => [toned('dim', 'Note: '), note]),
  ];
  return paint(stack(blocks), colour);
}

function header({ rollout, kind, stable, history, paused }: RolloutView): Line[] {
  const number = history.find(({ hash }) => hash === stable)?.number;
  const stableText = stable === undefined ? 'no stable revision' : `stable revision ${revisionLabel(stable, number)}`;
  const title = [toned('bold', rollout), toned('dim', `  ${kind}, ${stableText}`)];
  if (!paused) return [title];
  const why = paused.reason ? `: ${paused.reason}` : '';
  return [title, [toned('yellow', 'Paused'), ` by ${paused.by} at ${formatTime(paused.at)}${why}`]];
}

function gateLines({ id, kind, reason, approvers }: Gate, { rollout }: RolloutView): Line[] {
  return [
    [toned('yellow', 'Waiting for approval: '), reason],
    [toned('dim', `  Approvers: ${approvers.join(', ') || 'anyone with write access'}`)],
    [`  rollwave approve ${rollout} ${id}`],
    ...(kind === 'upgrade' ? [[toned('dim', '  For every rollout: rollwave approve --all-upgrades')]] : []),
  ];
}

export function renderHistory(view: RolloutView, { colour = false }: TerminalOptions = {}): string {
  const revisions = view.history.map(({ number, hash, outcome, change }) => [
    revisionLabel(hash, number),
    [phaseSpan(outcome), hash === view.stable ? toned('bold', ', stable') : ''],
    formatTime(change.at),
    changeLine(change),
  ]);
  const events = view.events.map(eventRow);
  const blocks = [
    header(view),
    revisions.length > 0
      ? columns([headings('REVISION', 'OUTCOME', 'MERGED', 'CHANGE'), ...revisions])
      : [['No revisions yet.']],
    events.length > 0 ? columns([headings('WHEN', 'RUN', 'WHO', 'WHAT'), ...events]) : [],
  ];
  return paint(stack(blocks), colour);
}

function eventRow({ at, run, type, message, command }: AuditEvent): (Span | Line)[] {
  const who = command ? `${command.actor.login} (${command.actor.via})` : toned('dim', 'rollwave');
  const what: Line = command
    ? [command.accepted ? toned('bold', `${command.action}: `) : toned('red', `${command.action} refused: `), message]
    : [type === 'failed' ? toned('red', message) : message];
  return [toned('dim', formatTime(at)), `${run ?? '-'}`, who, what];
}
