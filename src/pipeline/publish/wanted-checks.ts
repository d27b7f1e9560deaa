import { formatTime } from '../../core/base/prose.ts';
import type { AuditEvent } from '../../core/model/event.ts';
import type { Gate } from '../../core/model/hold.ts';
import type { RolloutView, RunView } from '../../core/view/types.ts';
import { type Check, isWaiting } from '../../ports/github.ts';
import type { RenderedCheck, RunContext } from '../../report/rendered-check.ts';
import { runChecks } from '../../report/run-checks.ts';
import { gateCheck, lateAnswersCheck, noticeCheck } from '../../report/side-checks.ts';
import { digest } from '../../report/wording.ts';
import type { JobContext, SavedView } from './job.ts';

export interface WantedCheck {
  key: string;
  run?: number;
  check: Check;
  brief: string;
  isRunCheck: boolean;
  /** A final check will not change again. */
  final: boolean;
  phase: string;
  content: string;
  alert?: string;
  milestone: number;
  /** This many waves of the check's run have yet to end, whether or not they have a check. */
  wavesLeft?: number;
}

/** Past this many drifts, something is fighting Rollwave, and a write for each would never end. */
const DRIFTS_SHOWN = 3;

function hasEnded({ phase }: RunView): boolean {
  return phase === 'halted' || phase === 'rolledBack' || phase === 'superseded';
}

/** The checks of these runs stay as they ended. */
export function endedRuns({ view, ended }: SavedView): RunView[] {
  const runs = new Map<number, RunView>();
  for (const run of [...(view.run && hasEnded(view.run) ? [view.run] : []), ...ended]) runs.set(run.number, run);
  return [...runs.values()].sort((a, b) => a.number - b.number);
}

/** Older runs come first, which `isOlderCheckOfSameName` relies on. */
export function wantedChecks(saved: SavedView, { reported, github, tuning: { publicUrl } }: JobContext): WantedCheck[] {
  const { view } = saved;
  const ended = endedRuns(saved);
  const live = [view.run, view.queued]
    .filter((run) => run !== undefined)
    .filter((run) => !ended.some(({ number }) => number === run.number));
  const commands = view.events.filter(({ command }) => command !== undefined);

  const ofRun = (run: RunView, context: RunContext): WantedCheck[] => {
    const revert =
      run.kind === 'rollback' ? reported.reverts.find(({ commit }) => commit === run.change.commit) : undefined;
    const checks = runChecks(run, {
      ...context,
      publicUrl,
      repoUrl: github.repoUrl,
      revertPullRequest: revert?.pullRequest,
    });
    // A completed check takes no progress updates, so drift has to count as a change of its phase.
    const drifted = !context.ended && driftsSince(run, view).length > 0;
    const wavesLeft = checks.filter(({ key, check }) => key !== 'run' && isWaiting(check.state)).length;
    return checks
      .filter((each) => !each.onlyIfPosted || keyOf(each, run.number) in reported.checks)
      .map((each) => (drifted && each.key === 'run' ? { ...each, phase: [each.phase, context.notes] } : each))
      .map((rendered) => ({ ...want(rendered, run.number, context.ended), wavesLeft }));
  };
  const ofEnded = ended
    .filter(({ number }) => !reported.concluded.includes(number))
    .flatMap((run) => ofRun(run, { ended: true, answers: answersDuring(run, commands) }));
  const ofLive = live.flatMap((run) => ofRun(run, liveContext(view, run, commands)));
  const gates = view.gates.filter((gate) => !live.some((run) => isWaveGate(gate, run)));
  const halted = ended.find(({ number }) => number === view.run?.number);
  const late = commands.filter(({ at }) => at > (halted?.endedAt ?? Number.POSITIVE_INFINITY));
  return [
    ...ofEnded,
    ...ofLive,
    ...gates.map((gate) => want(gateCheck(view.rollout, gate, publicUrl))),
    ...view.notices.map((notice) => want(noticeCheck(view.rollout, notice, publicUrl))),
    ...(halted && late.length > 0 ? [want(lateAnswersCheck(halted, late, publicUrl))] : []),
  ];
}

function isWaveGate(gate: Gate, run: RunView): boolean {
  return gate.run === run.number && run.waves.some(({ id }) => id === gate.wave);
}

/** A completed run takes commands until it is replaced, so its answers do not stop at its end. */
function answersDuring(run: RunView, commands: readonly AuditEvent[]): AuditEvent[] {
  const end = run.phase === 'completed' ? undefined : run.endedAt;
  return commands.filter(({ at, run: target }) =>
    end === undefined ? target === run.number : at >= run.createdAt && at <= end,
  );
}

function driftsSince({ phase, endedAt = 0 }: RunView, { events }: RolloutView): AuditEvent[] {
  return phase === 'completed' ? events.filter(({ type, at }) => type === 'drift' && at >= endedAt) : [];
}

function notesFor(run: RunView, view: RolloutView): string[] {
  const drifts = driftsSince(run, view);
  if (drifts.length > DRIFTS_SHOWN) {
    return [
      'Something keeps changing this rollout on the hub. "rollwave history" lists each time; this check does not.',
    ];
  }
  return [...view.notes, ...drifts.map(({ at, message }) => `Drift at ${formatTime(at)}: ${message}`).reverse()];
}

function liveContext(view: RolloutView, run: RunView, commands: readonly AuditEvent[]): RunContext {
  const current = run === view.run;
  return {
    paused: view.paused !== undefined,
    gates: view.gates.filter((gate) => isWaveGate(gate, run)),
    // The current run also answers for presses on the buttons of older ones.
    answers: commands.filter((event) => event.run === run.number || (current && event.at >= run.createdAt)),
    notes: current ? notesFor(run, view) : [],
  };
}

function keyOf({ key, check }: RenderedCheck, run: number | undefined): string {
  return `${run ?? ''}:${check.commit.slice(0, 12)}:${key}`;
}

function want(rendered: RenderedCheck, run?: number, final = false): WantedCheck {
  const { key, check, brief, phase, alert, milestone = 0 } = rendered;
  return {
    key: keyOf(rendered, run),
    run,
    check,
    brief,
    isRunCheck: key === 'run',
    final,
    phase: digest([check.state, check.externalId, phase]),
    content: digest(check),
    alert: alert === undefined ? undefined : digest(alert),
    milestone,
  };
}
