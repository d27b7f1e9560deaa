import { formatTime, plural } from '../core/base/prose.ts';
import { doneIn } from '../core/view/run.ts';
import type { RunView } from '../core/view/types.ts';
import { type Check, isUnfinished } from '../ports/github.ts';
import {
  answerSection,
  aroundTable,
  commandText,
  failureTable,
  gateSection,
  holdSection,
  listSection,
  prose,
  tableSection,
  titleText,
} from './markdown.ts';
import { progressState } from './plan-comment.ts';
import {
  type ButtonAction,
  buttons,
  canRetry,
  checkIdentity,
  holdPhase,
  isOpen,
  type RenderedCheck,
  type RunContext,
} from './rendered-check.ts';
import { isUnderway, type ShownWave, shownWaves, waveChecks } from './wave-checks.ts';
import { failures, proofText, rolloutUrl, runSubject, tally, WAVE_WORDS } from './wording.ts';

const WAVE_TABLE_BYTES = 12_000;

const COMMAND_HELP = {
  pause: ['', 'starts no more clusters'],
  resume: ['', 'starts clusters again'],
  abort: ['', 'ends the run and rolls back now'],
  retry: ['', 'tries this revision again, without rewriting healthy clusters'],
  skip: ['CLUSTER', 'goes on without that cluster'],
  expedite: ['REASON', 'skips windows, the queue and soaks, never the canary or health'],
} as const;

/** A rollback restores every cluster at once, so it has no checks for waves. */
export function runChecks(run: RunView, context: RunContext = {}): RenderedCheck[] {
  return [runCheck(run, context), ...(run.kind === 'rollback' ? [] : waveChecks(run, context))];
}

function runCheck(run: RunView, context: RunContext): RenderedCheck {
  const state = stateOf(run, context);
  const { gates = [], answers = [], notes = [], paused = false, revertPullRequest } = context;
  const waves = shownWaves(run);
  const holds = isOpen(run, context) ? run.holds : [];
  const actions = actionsOf(run, context);
  const failed = failures(run.counts);
  const before = [
    `**${prose(run.message, 1_500)}**`,
    overview(run),
    proofLink(run, context),
    revertLink(revertPullRequest),
  ];
  const after = [
    gateSection(gates, run.rollout),
    holdSection(holds),
    run.kind === 'rollback' ? '' : waveTable(waves),
    listSection('Notes', notes, (note) => prose(note), 5),
    answerSection(answers),
    commandSection(run, actions),
  ];
  const milestone = (answers.at(-1)?.id ?? 0) + waves.filter((wave) => !isUnderway(wave)).length;
  // An approval's own comment and its gate's check say enough.
  const answer = answers.findLast(({ command }) => !(command?.action === 'approve' && command.accepted));
  const alerts = [state === 'failure', failed > 0, answer?.id];
  return {
    key: 'run',
    brief: `${progressState({ run, paused, awaitingApproval: gates.length > 0 })}: ${tally(run.counts)}`,
    milestone,
    alert: alerts.some(Boolean) ? alerts : undefined,
    phase: [
      [run.phase, milestone, actions, revertPullRequest],
      [gates.map(({ id }) => id), holdPhase(holds)],
      isUnfinished(state) ? failed > 0 : [failed, run.counts.deferred, doneIn(run.counts) === run.counts.total],
    ],
    check: {
      commit: run.change.commit,
      ...checkIdentity(
        { rollout: run.rollout, run: run.number },
        context.publicUrl,
        run.kind === 'rollback' ? 'rollback' : undefined,
      ),
      state,
      title: titleText(run.message),
      summary: aroundTable(before, failureTable(run.waves), after),
      ...buttons(actions),
    },
  };
}

function stateOf(run: RunView, context: RunContext): Check['state'] {
  if (isOpen(run, context)) return run.phase === 'running' ? 'in_progress' : 'queued';
  if (run.phase === 'halted' || run.phase === 'rolledBack') return 'failure';
  if (run.phase !== 'completed') return 'cancelled';
  return run.status === 'Failed' ? 'failure' : 'success';
}

function actionsOf(run: RunView, context: RunContext): ButtonAction[] {
  if (run.phase === 'halted') return ['retry', 'abort'];
  if (run.onlyWave && !context.ended) return run.phase === 'completed' ? ['retry', 'abort'] : ['abort'];
  if (!isOpen(run, context)) return canRetry(run) ? ['retry'] : [];
  if (run.kind === 'rollback') return [];
  return run.phase === 'queued' ? ['abort'] : [context.paused ? 'resume' : 'pause', 'abort'];
}

function overview(run: RunView): string {
  const ended = run.endedAt === undefined ? '' : `, ended ${formatTime(run.endedAt)}`;
  const undoes = run.undoes === undefined ? '' : ` It undoes run ${run.undoes}.`;
  const totals = run.counts.total === 0 ? '' : ` ${plural(run.counts.total, 'cluster')}: ${tally(run.counts)}.`;
  return `Run ${run.number}, ${prose(runSubject(run))}, created ${formatTime(run.createdAt)}${ended}.${undoes}${totals}`;
}

function proofLink({ proof }: RunView, { repoUrl, publicUrl }: RunContext): string {
  if (!proof) return '';
  const url = repoUrl ? `${repoUrl}/commit/${proof.commit}/checks` : rolloutUrl(publicUrl, proof.rollout);
  const text = prose(proofText(proof));
  return `It was proven by ${url ? `[${text}](${url})` : text}.`;
}

function revertLink(pullRequest: number | undefined): string {
  return pullRequest === undefined ? '' : `Git still asks for the undone change. Merge #${pullRequest} to revert it.`;
}

function waveTable(waves: readonly ShownWave[]): string {
  const rows = waves.map((wave) => [prose(wave.label, 150), WAVE_WORDS[wave.phase], tally(wave.counts)]);
  const table = { heading: 'Waves', columns: ['Wave', 'State', 'Clusters'], rows, total: rows.length };
  return tableSection(table, WAVE_TABLE_BYTES);
}

function commandSection(run: RunView, actions: readonly ButtonAction[]): string {
  const commands: (keyof typeof COMMAND_HELP)[] = actions.filter((action) => action !== 'approve');
  if (run.kind !== 'rollback' && (run.phase === 'running' || run.phase === 'halted')) commands.push('skip');
  if (run.kind !== 'rollback' && run.status === 'Progressing') commands.push('expedite');
  return listSection('Commands for a comment on the pull request', commands, (action) => {
    const [argument, effect] = COMMAND_HELP[action];
    const does = action === 'abort' && run.onlyWave ? 'restores the other waves too' : effect;
    return `${commandText(action, run.rollout, argument)} ${does}`;
  });
}
