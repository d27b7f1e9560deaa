import { formatDuration } from '../core/base/duration.ts';
import type { RunPhase } from '../core/model/run.ts';
import { doneIn } from '../core/view/run.ts';
import type { ClusterView, HoldView, RunView, WavePhase, WaveView } from '../core/view/types.ts';
import { columns, type Line, progressBar, type Span, STATE_TONES, type Tone, toned } from './terminal-layout.ts';
import {
  changeLine,
  failures,
  holdText,
  isFailing,
  proofText,
  runSubject,
  STATE_WORDS,
  tally,
  WAVE_WORDS,
} from './wording.ts';

const LISTED_PER_WAVE = 10;

const WAVE_MARKS: Readonly<Record<WavePhase, [Tone, string]>> = {
  waiting: ['dim', '○'],
  running: ['cyan', '●'],
  passed: ['green', '✓'],
  failed: ['red', '✗'],
  cancelled: ['dim', '–'],
  skipped: ['dim', '–'],
  notReached: ['dim', '–'],
};

const PHASES: Readonly<Record<RunPhase, [Tone, string]>> = {
  queued: ['dim', 'queued'],
  pending: ['yellow', 'pending'],
  running: ['cyan', 'running'],
  completed: ['green', 'completed'],
  halted: ['red', 'halted'],
  rolledBack: ['red', 'rolled back'],
  superseded: ['dim', 'superseded'],
};

export function phaseSpan(phase: RunPhase, failed = false): Span {
  return phase === 'completed' && failed ? toned('red', 'completed with failures') : toned(...PHASES[phase]);
}

export function runLines(run: RunView, now: number): Line[] {
  const age = `${formatDuration(now - (run.endedAt ?? run.createdAt))} ago`;
  const timing =
    run.endedAt === undefined
      ? `created ${age}`
      : `took ${formatDuration(run.endedAt - run.createdAt)}, ended ${age} (history)`;
  const rows = columns(
    run.waves.map((wave) => waveRow(wave, run)),
    '  ',
  );
  const phase = phaseSpan(run.phase, run.status === 'Failed');
  return [
    [toned('bold', `Run ${run.number}`), `  ${runSubject(run)}  `, phase, toned('dim', `  ${timing}`)],
    ['  ', toned('dim', `${run.kind === 'rollback' ? 'undoes ' : ''}${changeLine(run.change)}`)],
    ...(run.proof ? [['  ', toned('dim', `proven by ${proofText(run.proof)}`)]] : []),
    ['  ', run.message],
    ...run.holds.map((hold) => holdLine(hold, now, '  ')),
    ...(rows.length > 0 ? [[]] : []),
    ...run.waves.flatMap((wave, at) => [rows[at] ?? [], ...waveDetails(wave, now)]),
  ];
}

function waveRow({ number, name, phase, counts }: WaveView, { kind }: RunView): (Span | Line)[] {
  const [tone, mark] = phase === 'passed' && failures(counts) > 0 ? (['yellow', '!'] as const) : WAVE_MARKS[phase];
  return [
    [toned(tone, mark), ` ${number} ${name}`],
    progressBar(counts, kind),
    `${doneIn(counts)}/${counts.total}`,
    toned(tone, WAVE_WORDS[phase]),
    toned('dim', counts.succeeded === counts.total || counts.waiting === counts.total ? '' : tally(counts)),
  ];
}

function waveDetails({ clusters, counts, holds }: WaveView, now: number): Line[] {
  const indent = '      ';
  const notable = clusters.filter((each) => isFailing(each) || (each.state === 'progressing' && each.reason));
  const listed = notable.slice(0, LISTED_PER_WAVE);
  const left = failures(counts) - listed.filter(isFailing).length;
  return [
    ...holds.map((hold) => holdLine(hold, now, indent)),
    ...columns(
      listed.map((cluster) => clusterRow(cluster, now)),
      indent,
    ),
    ...(left > 0 ? [[indent, toned('dim', `and ${left} more failing`)]] : []),
  ];
}

function clusterRow({ name, state, reason = '', until }: ClusterView, now: number): (Span | Line)[] {
  const timer = until === undefined || until <= now ? '' : `(${formatDuration(until - now)} left)`;
  return [name, toned(STATE_TONES[state], STATE_WORDS[state]), [reason && `${reason} `, toned('dim', timer)]];
}

function holdLine(hold: HoldView, now: number, indent: string): Line {
  const waitMs = (hold.until ?? now) - now;
  const near = waitMs > 0 && waitMs < 366 * 86_400_000;
  return [
    indent,
    toned('yellow', 'Held: '),
    holdText(hold),
    toned('dim', near ? `  in ${formatDuration(waitMs)}` : ''),
  ];
}
