import type { Plan, RolloutPlan, Warning } from '../core/plan/plan.ts';

const WITHHELD = 'The details may name clusters, and this repo is public. "rollwave plan" shows them.';

/** Keeps each item of `full` that `fromGit` has too, word for word, and withholds the text of the others. */
function withhold<T>(full: readonly T[], fromGit: readonly T[], withoutText: (item: T) => T): T[] {
  const known = new Set(fromGit.map((item) => JSON.stringify(item)));
  return full.map((item) => (known.has(JSON.stringify(item)) ? item : withoutText(item)));
}

function publicWarnings(full: readonly Warning[], fromGit: readonly Warning[] = []): Warning[] {
  return withhold(full, fromGit, ({ code, at }) => ({ code, at, message: WITHHELD }));
}

function publicRollout(full: RolloutPlan, fromGit: RolloutPlan | undefined): RolloutPlan {
  const { rollout, change, clusters, against, strategy, deleted, orphaned, dryRunPassed } = full;
  return {
    ...{ rollout, change, clusters, against, strategy, deleted, orphaned, dryRunPassed },
    waves: full.waves.map((wave) => ({ ...wave, clusters: wave.clusters.map(() => '') })),
    holds: full.holds.length > 0 ? [WITHHELD] : [],
    variants: fromGit?.variants ?? [],
    warnings: publicWarnings(full.warnings, fromGit?.warnings),
    notes: [
      ...full.notes.filter((note) => fromGit?.notes.includes(note)),
      'This repo is public, so no cluster is named, and no override or variable is applied. "rollwave plan" shows all.',
    ],
  };
}

/**
 * Gives a plan that anyone may read. `fromGit` is the same plan made without sight of any cluster, and supplies the
 * text. `full` supplies the findings and the numbers, so the check passes or fails as it would in a private repo.
 */
export function publicPlan(full: Plan, fromGit: Plan): Plan {
  const problems = (which: 'errors' | 'inherited'): Plan['errors'] =>
    withhold(full[which], fromGit[which], ({ file, line, rollout }) => ({
      ...{ file, line, rollout },
      cause: 'The hub or its clusters would not accept this.',
      fix: WITHHELD,
    }));
  return {
    depth: full.depth,
    changed: full.changed,
    errors: problems('errors'),
    inherited: problems('inherited'),
    rollouts: full.rollouts.map((rollout, at) => publicRollout(rollout, fromGit.rollouts[at])),
    warnings: publicWarnings(full.warnings, fromGit.warnings),
    unchecked: [...new Set(withhold(full.unchecked, fromGit.unchecked, () => `Something on the hub. ${WITHHELD}`))],
  };
}
