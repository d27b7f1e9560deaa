import type { RunPhase } from '../../core/model/run.ts';
import type { NextStep } from '../../core/view/next-steps.ts';
import type { Urgency } from '../../core/view/remedies.ts';
import type { RunView, WavePhase, WaveView } from '../../core/view/types.ts';
import { failures, WAVE_WORDS } from '../../report/wording.ts';

export type Tone = 'bad' | 'held' | 'busy' | 'good' | 'idle';

export interface Badge {
  tone: Tone;
  label: string;
}

export const PHASE_BADGES: Readonly<Record<RunPhase, Badge>> = {
  queued: { tone: 'idle', label: 'queued' },
  pending: { tone: 'held', label: 'pending' },
  running: { tone: 'busy', label: 'rolling out' },
  completed: { tone: 'good', label: 'completed' },
  halted: { tone: 'bad', label: 'halted' },
  rolledBack: { tone: 'bad', label: 'rolled back' },
  superseded: { tone: 'idle', label: 'superseded' },
};

const WAVE_TONES: Readonly<Record<WavePhase, Tone>> = {
  waiting: 'idle',
  running: 'busy',
  passed: 'good',
  failed: 'bad',
  cancelled: 'idle',
  skipped: 'idle',
  notReached: 'idle',
};

export function waveBadge({ phase, counts, holds }: WaveView, { kind }: RunView): Badge {
  if (phase === 'passed' && kind === 'rollback') return { tone: 'held', label: 'restored' };
  if (phase === 'passed' && failures(counts) > 0) return { tone: 'held', label: 'passed with failures' };
  if (phase === 'waiting' && holds.length > 0) return { tone: 'held', label: 'held' };
  return { tone: WAVE_TONES[phase], label: WAVE_WORDS[phase] };
}

export const URGENCY_TONES: Readonly<Record<Urgency, Tone>> = { failure: 'bad', needsPerson: 'held', byItself: 'busy' };

/** The tones `bad` and `held` mean that the rollout needs a person's attention. */
export function rolloutBadge(run: Pick<RunView, 'kind' | 'phase'> | undefined, step: NextStep | undefined): Badge {
  if (step) return { tone: URGENCY_TONES[step.urgency], label: step.label };
  if (!run) return { tone: 'idle', label: 'not started' };
  if (run.kind === 'rollback') return PHASE_BADGES.rolledBack;
  if (run.kind === 'rollout') return PHASE_BADGES[run.phase];
  return run.phase === 'completed' ? { tone: 'idle', label: 'withdrawn' } : { tone: 'busy', label: 'withdrawing' };
}
