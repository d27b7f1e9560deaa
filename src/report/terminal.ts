import { formatTime, plural } from '../core/base/prose.ts';
import type { AuditEvent } from '../core/model/event.ts';
import { doneIn } from '../core/view/run.ts';
import type { Overview, RolloutLine, RolloutStatus } from '../core/view/status.ts';
import type { RolloutView } from '../core/view/types.ts';
import {
  ageLines,
  promotionLines,
  revisionLabel,
  statesSpan,
  stepLines,
  type TerminalOptions,
  URGENCY_TONES,
} from './terminal-fleet.ts';
import { columns, headings, type Line, paint, progressBar, type Span, stack, toned } from './terminal-layout.ts';
import { policyBlocks } from './terminal-policies.ts';
import { phaseSpan, runLines } from './terminal-run.ts';
import { besideRun, changeLine, fleetTally, notesBeside, runsText } from './wording.ts';

const CLUSTERS_LISTED = 10;

export function renderOverview(overview: Overview, { colour = false }: TerminalOptions = {}): string {
  const { rollouts, commit, problems, promotions, clusters } = overview;
  const empty = commit === null ? 'Rollwave has not read the branch yet.' : `No rollouts at ${commit.slice(0, 7)}.`;
  const heading = headings('ROLLOUT', 'REVISION', 'STATE', 'WAVES', 'CLUSTERS', 'MESSAGE');
  const blocks = [
    rollouts.length > 0 ? columns([heading, ...rollouts.map(summaryRow)]) : [[empty]],
    problems.map(({ file, line, cause, fix }) => [`${file}:${line}: ${cause} ${fix}`]),
    ...promotions.map(promotionLines),
    [
      ...(clusters.total > 0 ? [[`${plural(clusters.total, 'cluster')}: ${fleetTally(clusters)}.`]] : []),
      ...ageLines(overview),
    ],
  ];
  return paint(stack(blocks), colour);
}

function summaryRow(line: RolloutLine): (Span | Line)[] {
  const { rollout, run, nextStep, now } = line;
  if (!run) return [rollout, '-', summaryState(line), '', '', nextStep?.reason ?? ''];
  const open = run.status === 'Progressing';
  return [
    rollout,
    revisionLabel(run.revision, run.revisionNumber),
    summaryState(line),
    `${run.wavesPassed}/${run.waves}`,
    open
      ? [
          ...progressBar(run.counts, run.kind),
          ` ${doneIn(run.counts)}/${run.counts.total}`,
          ...besideRun(now).map((text) => `, ${text}`),
        ]
      : fleetTally(now),
    nextStep && !run.message.includes(nextStep.reason) ? nextStep.reason : run.message,
  ];
}

function summaryState({ run, withdrawn, paused, awaitingApproval, nextStep }: RolloutLine): Line {
  if (withdrawn) return [toned('dim', 'withdrawn')];
  const flags = [paused && 'paused', awaitingApproval && 'needs approval'].filter(
    (flag) => flag && flag !== nextStep?.label,
  );
  const ofRun = run
    ? [run.kind === 'rollout' ? '' : toned('yellow', `${run.kind} `), phaseSpan(run.phase, run.status === 'Failed')]
    : [toned('dim', 'no run')];
  return [
    ...(nextStep ? [toned(URGENCY_TONES[nextStep.urgency], nextStep.label)] : ofRun),
    ...flags.map((flag) => toned('yellow', `, ${flag}`)),
  ];
}

/** An open run lists its own clusters, so only what it does not know of is listed beside it. */
function nowLines({ rollout, now, history, run }: RolloutStatus): Line[] {
  if (now.counts.total === 0) return [];
  const quiet = run?.status === 'Progressing' ? ['healthy', 'waiting', 'progressing'] : ['healthy'];
  const notable = now.clusters.filter(({ states }) => !quiet.includes(states[0] ?? ''));
  const rows = notable.slice(0, CLUSTERS_LISTED).map((cluster) => {
    const runs = runsText(cluster, (hash) => revisionLabel(hash, history.find((each) => each.hash === hash)?.number));
    return [cluster.name, statesSpan(cluster.states), `runs ${runs}`, cluster.reason ?? cluster.hold ?? ''];
  });
  const more = notable.length - rows.length;
  return [
    [toned('bold', 'Now'), `  ${fleetTally(now.counts)}`],
    ...columns(rows, '  '),
    ...(more > 0 ? [[toned('dim', `  and ${more} more: rollwave clusters --rollout ${rollout}`)]] : []),
  ];
}

export function renderRollout(status: RolloutStatus, options: TerminalOptions & { now: number }): string {
  const { undone, asEnded, run, queued } = status;
  const runs = [undone, asEnded ?? run, queued].filter((each) => each !== undefined);
  const blocks = [
    [...header(status), ...ageLines(status)],
    ...(runs.length > 0 ? runs.map((each) => runLines(each, options.now)) : [[['No run yet.']]]),
    nowLines(status),
    ...policyBlocks(status.policies),
    ...status.nextSteps.map((step) => stepLines(step, options)),
    notesBeside(status).map((note) => [toned('dim', 'Note: '), note]),
  ];
  return paint(stack(blocks), options.colour ?? false);
}

function header({ rollout, kind, stable, history }: RolloutView): Line[] {
  const number = history.find(({ hash }) => hash === stable)?.number;
  const stableText = stable === undefined ? 'no stable revision' : `stable revision ${revisionLabel(stable, number)}`;
  return [[toned('bold', rollout), toned('dim', `  ${kind}, ${stableText}`)]];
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
