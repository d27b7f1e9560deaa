import type { Desired, RepoIndex } from '../model/desired.ts';
import type { Change } from '../model/revision.ts';

/*
 * GitHub may name a commit's pull request only after the commit has been read. The index lists such commits, so that
 * `revise` asks again, and their runs then gain the pull request and its author.
 */

/** A commit that has no pull request after this long was pushed to the branch. */
const LINKED_WITHIN_MS = 300_000;
const COMMITS_AWAITED = 5;

export function changesOf({ change, specChange, selectionChange, candidates = [] }: Desired): Change[] {
  return [change, specChange, ...(selectionChange ? [selectionChange] : []), ...candidates.map((each) => each.change)];
}

/** Gives `change` itself unless one of `later` knows more of its commit. The time stays, because runs are ordered by it. */
export function completed(change: Change, later: readonly Change[]): Change {
  if (change.pullRequest !== undefined) return change;
  const known = later.find(
    ({ commit, pullRequest, undescribed }) =>
      commit === change.commit && (pullRequest !== undefined || (change.undescribed && !undescribed)),
  );
  const { at, coauthors } = change;
  return known ? { ...known, at, ...(coauthors && { coauthors }) } : change;
}

/** Adds the commits among `read` that lack a pull request, and drops those that no rollout's change comes from. */
export function withUnlinked(index: RepoIndex, before: RepoIndex['unlinked'], read: Change[], now: number): RepoIndex {
  const changes = Object.values(index.rollouts).flatMap(changesOf);
  const lacking = new Set(changes.flatMap(({ commit, pullRequest }) => (pullRequest === undefined ? commit : [])));
  const all = { ...before };
  for (const { commit } of read) all[commit] ??= now;
  const undescribed = new Set(changes.flatMap(({ commit, undescribed }) => (undescribed ? commit : [])));
  const awaited = Object.entries(all)
    .filter(([commit]) => lacking.has(commit))
    .filter(([commit], at, { length }) => at >= length - COMMITS_AWAITED || undescribed.has(commit));
  return { ...index, unlinked: awaited.length > 0 ? Object.fromEntries(awaited) : undefined };
}

function withAnswers(desired: Desired, answers: readonly Change[]): Desired {
  if (changesOf(desired).every((change) => completed(change, answers) === change)) return desired;
  const { change, specChange, selectionChange, weakenedBy, candidates } = desired;
  const weakeners = answers.flatMap(({ author, commit }) =>
    author && Object.values(weakenedBy ?? {}).includes(commit) ? [[author.toLowerCase(), commit]] : [],
  );
  return {
    ...desired,
    change: completed(change, answers),
    specChange: completed(specChange, answers),
    ...(selectionChange && { selectionChange: completed(selectionChange, answers) }),
    ...(candidates && { candidates: candidates.map((each) => ({ ...each, change: completed(each.change, answers) })) }),
    ...(weakenedBy && { weakenedBy: { ...Object.fromEntries(weakeners), ...weakenedBy } }),
  };
}

/** Takes in what GitHub now says of the unlinked commits, and wakes the rollouts that gain by it. */
export function withLinks(index: RepoIndex, answers: readonly Change[], now: number): RepoIndex {
  const rollouts = Object.fromEntries(
    Object.entries(index.rollouts).map(([key, it]) => [key, withAnswers(it, answers)]),
  );
  const gained = Object.keys(rollouts).filter((key) => rollouts[key] !== index.rollouts[key]);
  const open = Object.entries(index.unlinked ?? {}).filter(
    ([commit, readAt]) => now - readAt < LINKED_WITHIN_MS || !answers.some((answer) => answer.commit === commit),
  );
  const todo = { ...index.todo, wake: [...new Set([...index.todo.wake, ...gained])] };
  return withUnlinked({ ...index, rollouts, todo }, Object.fromEntries(open), [], now);
}
