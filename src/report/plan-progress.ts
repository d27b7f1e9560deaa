import { plural } from '../core/base/prose.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import { prose } from './markdown.ts';
import { rolloutUrl } from './wording.ts';

/** What a row of the comment shows. A stored summary has it all. */
export type Progress = Pick<RolloutSummary, 'rollout' | 'paused' | 'awaitingApproval'> & {
  run: NonNullable<RolloutSummary['run']>;
};

export function progressState({ run: { kind, phase, status }, paused, awaitingApproval }: Progress): string {
  if (phase === 'superseded') return 'Superseded';
  if (phase === 'halted') return 'Halted';
  if (phase === 'rolledBack') return 'Rolling back';
  if (phase === 'queued') return 'Queued';
  if (phase === 'completed') {
    const done = { rollout: 'Rolled out', rollback: 'Rolled back', withdrawal: 'Withdrawn' }[kind];
    return status === 'Failed' ? `${done}, with failures` : done;
  }
  if (kind === 'rollback') return 'Rolling back';
  if (paused) return 'Paused';
  if (awaitingApproval) return 'Waiting for approval';
  if (phase === 'pending') return 'Waiting to start';
  return kind === 'rollout' ? 'Rolling out' : 'Withdrawing';
}

export function progressCells(progress: Progress, publicUrl: string | undefined): [state: string, detail: string] {
  const { rollout, run } = progress;
  const url = rolloutUrl(publicUrl, rollout);
  const state = progressState(progress);
  // A running message counts clusters, and would be out of date at once.
  const detail =
    run.phase === 'running'
      ? `${run.wavesPassed} of ${plural(run.waves, 'wave')} passed, for ${plural(run.counts.total, 'cluster')}.`
      : prose(run.message, 300);
  return [url ? `[${state}](${url})` : state, detail];
}
