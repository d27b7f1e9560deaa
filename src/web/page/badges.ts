import type { RunPhase } from '../../core/model/run.ts';
import type { RolloutSummary, RunView, WavePhase, WaveView } from '../../core/view/types.ts';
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

export function waveBadge({ phase, counts, holds }: WaveView): Badge {
  if (phase === 'passed' && failures(counts) > 0) return { tone: 'held', label: 'passed with failures' };
  if (phase === 'waiting' && holds.length > 0) return { tone: 'held', label: 'held' };
  return { tone: WAVE_TONES[phase], label: WAVE_WORDS[phase] };
}

type RolloutState = Pick<RolloutSummary, 'paused' | 'awaitingApproval' | 'notice'> & {
  run?: Pick<RunView, 'kind' | 'phase' | 'status' | 'counts'>;
};

/** The tones `bad` and `held` mean that the rollout needs a person's attention. */
export function rolloutBadge({ run, paused, awaitingApproval, notice }: RolloutState): Badge {
  const open = run?.status === 'Progressing';
  if (run?.kind === 'rollback') {
    if (run.status === 'Failed') return { tone: 'bad', label: 'rollback failed' };
    return { tone: 'bad', label: open ? 'rolling back' : 'rolled back' };
  }
  if (run?.status === 'Failed') {
    return run.phase === 'completed' ? { tone: 'bad', label: 'completed with failures' } : PHASE_BADGES[run.phase];
  }
  if (awaitingApproval) return { tone: 'held', label: 'needs approval' };
  if (paused) return { tone: 'held', label: 'paused' };
  if (notice?.kind === 'pins') return { tone: 'held', label: 'a pin is wrong' };
  if (notice && !open) return { tone: 'busy', label: 'waiting for promotion' };
  if (!run) return { tone: 'idle', label: 'not started' };
  if (open && failures(run.counts) > 0) return { tone: 'held', label: 'rolling out with failures' };
  if (run.kind !== 'withdrawal') return PHASE_BADGES[run.phase];
  return open ? { tone: 'busy', label: 'withdrawing' } : { tone: 'idle', label: 'withdrawn' };
}
