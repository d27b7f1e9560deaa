import { formatDuration } from '../core/base/duration.ts';
import { plural } from '../core/base/prose.ts';
import { leastDuration, type Plan, type RolloutPlan, warningsOf } from '../core/plan/plan.ts';
import { startsRun } from '../core/plan/rollout-change.ts';

const CHANGE_WORDS: Readonly<Record<RolloutPlan['change'], string>> = {
  new: 'a new rollout',
  revision: 'a new revision',
  revert: 'a return to the stable revision',
  removed: 'removed',
  pins: 'changed pins',
  settings: 'new settings',
  placement: 'a changed Placement',
};

export const AGAINST_WORDS: Readonly<Record<RolloutPlan['against'], string>> = {
  stable: 'Changes against stable',
  base: 'Changes against the base branch (no stable revision is known)',
  nothing: 'New resources',
};

export const ORPHANED = 'Orphaned: left on the clusters, and no longer managed';
export const INHERITED = 'Already broken on the base branch';

export function rolloutFacts({ strategy, notes, dryRunPassed }: RolloutPlan): string[] {
  return [...strategy, ...notes, ...(dryRunPassed ? ['The hub accepted its works in a strict dry run.'] : [])];
}

export function planHeadline(plan: Plan): string {
  const warnings = warningsOf(plan).length;
  const terms = [
    plan.errors.length > 0 && plural(plan.errors.length, 'error'),
    plan.changed.length > 0 && `${plural(plan.changed.length, 'rollout')} changed`,
    plan.changed.length + plan.errors.length === 0 &&
      (plan.unchecked.length > 0 ? 'No change found' : 'No rollout changes'),
    warnings > 0 && plural(warnings, 'warning'),
    plan.unchecked.length > 0 && 'not fully checked',
    plan.depth === 'validation' && 'validation only',
  ];
  return terms.filter(Boolean).join(', ');
}

/** Gives `a new revision, 12 clusters in 3 waves, at least 15m`, for example. */
export function rolloutHeadline(plan: RolloutPlan): string {
  // Without a run, the waves are those of the next one. A return to stable says in a note what it writes.
  if ((!startsRun(plan.change) && !plan.clusters) || plan.change === 'revert') return CHANGE_WORDS[plan.change];
  const inWaves = plan.waves.reduce((total, wave) => total + wave.clusters.length, 0);
  const { changed = inWaves, unchanged = 0, pinned = 0 } = plan.clusters ?? {};
  const waves = plan.waves.length > 0 ? ` in ${plural(plan.waves.length, 'wave')}` : '';
  const partial = `${changed} of ${plural(changed + unchanged + pinned, 'cluster')} ${changed === 1 ? 'changes' : 'change'}${waves}`;
  const terms = [
    CHANGE_WORDS[plan.change],
    unchanged + pinned > 0 ? partial : inWaves > 0 && `${plural(inWaves, 'cluster')}${waves}`,
    leastDuration(plan) > 0 && `at least ${formatDuration(leastDuration(plan))}`,
  ];
  return terms.filter(Boolean).join(', ');
}
