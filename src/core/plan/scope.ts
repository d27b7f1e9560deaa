import { contentHash } from '../base/json.ts';
import type { PlacementDocument, Problem, RepoIndex } from '../model/desired.ts';
import { rolloutKey } from '../model/spec.ts';
import { type Merge, nextIndex } from '../repo-index/next-index.ts';
import type { Plan, Warning } from './plan.ts';

type Loaded = Pick<Merge, 'rollouts' | 'placements' | 'freeze' | 'problems'>;

export interface Scope extends Pick<Plan, 'errors' | 'inherited' | 'changed' | 'warnings'> {
  before: RepoIndex;
  after: RepoIndex;
  placements: PlacementDocument[];
}

function indexAfter(previous: RepoIndex | undefined, config: Loaded, commit: string): RepoIndex {
  const change = { commit, title: '', at: 0 };
  const todo = { wake: [], apply: [], report: [] };
  return nextIndex(previous && { ...previous, todo }, { ...config, change, linear: true, withdrawn: new Set() });
}

function repoWarnings(before: RepoIndex, after: RepoIndex, placements: PlacementDocument[]): Warning[] {
  const edited = placements.map(({ file, line, ...placement }): Warning => {
    const key = rolloutKey(placement);
    const message = `Placement ${key} ${key in before.placements ? 'changes' : 'is new in Git'}, and is applied to the hub on merge. Clusters that it gains get the workload at once, and those that it loses have it deleted; a large move waits for approval.`;
    return { code: 'ChangedPlacement', message, at: { file, line } };
  });
  const kept = after.result.kept
    .filter(({ rollout }) => !before.result.kept.some((old) => old.rollout === rollout))
    .filter(({ rollout }) => !after.result.problems.some((problem) => problem.rollout === rollout))
    .map(
      ({ rollout, reason }): Warning => ({
        code: 'NotDeleted',
        message: `${rollout} is missing, but is not removed. ${reason}`,
      }),
    );
  const freeze: Warning = { code: 'ChangedFreeze', message: 'The freeze changes, and it binds every rollout.' };
  return [...(contentHash(before.freeze) === contentHash(after.freeze) ? [] : [freeze]), ...edited, ...kept];
}

/**
 * Computes the next index as `revise` would, first for the base branch and then for the merge. `stored` is the
 * deployment's own index, which remembers the rollouts that are broken on the base branch.
 */
export function scopeOfMerge(
  stored: RepoIndex | undefined,
  base: Loaded,
  merged: Loaded,
  touched: ReadonlySet<string>,
): Scope {
  const before = indexAfter(stored, base, 'base');
  const after = indexAfter(before, merged, 'merge');
  const identity = ({ file, cause, rollout }: Problem): string => JSON.stringify([file, cause, rollout]);
  const known = new Set(base.problems.map(identity));
  const isInherited = (problem: Problem): boolean => known.has(identity(problem)) && !touched.has(problem.file);
  const placements = after.todo.apply.flatMap((key) => after.placements[key] ?? []);
  const staysRemoved = (key: string): boolean => !before.rollouts[key]?.revision && !after.rollouts[key]?.revision;
  return {
    before,
    after,
    placements,
    errors: after.result.problems.filter((problem) => !isInherited(problem)),
    inherited: after.result.problems.filter(isInherited),
    changed: after.todo.wake.filter((key) => !staysRemoved(key)).sort(),
    warnings: repoWarnings(before, after, placements),
  };
}
