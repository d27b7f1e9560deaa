import type { Merge } from '../repo.ts';
import { finding } from './checks.ts';
import type { Commit } from './facts.ts';

/** Whether the revision that this merge's files give the other rollout has been stable there. */
function isProven({ lives }: Commit, { rollouts, broken }: Merge, other: string) {
  const { stables = [], tags } = lives.get(other) ?? {};
  const asked = rollouts[other];
  return broken !== other && !asked?.removed && [...stables].some((hash) => tags?.get(hash) === asked?.workload.tag);
}

/** Clusters get only a run's revision or one that has been stable, so it is enough to judge each run as it appears. */
export function unprovenRun(commit: Commit) {
  const { life, run, before, cursor, edition, authors, git, tag, stage } = commit;
  const { promoteFrom } = edition;
  if (!promoteFrom || run.kind !== 'rollout' || run.number === before?.run?.number) return undefined;
  const returns = run.revision === cursor.stable;
  if (run.forPins ? returns : life.unguarded.has(run.revision)) return undefined;
  const head = authors.orderOf(git.latest?.merge.commit ?? '');
  const proven = authors.merges.slice(0, head + 1).flatMap((merge, order) => {
    const asked = merge.rollouts[life.name];
    const asks = !asked?.removed && merge.broken !== life.name && asked?.workload.tag === tag;
    // A return to its own stable needs no proof.
    return asks && (returns || isProven(commit, merge, promoteFrom)) ? order : [];
  });
  if (proven.length === 0)
    return finding('promotion-needs-proof', `${tag} runs, and no commit that has it has passed in ${promoteFrom}.`);
  const order = proven.find((each) => each >= life.promotedTo);
  if (order === undefined) return finding('promotion-never-back', `${tag} runs after a later commit was promoted.`);
  life.promotedTo = order;
  stage.note('commit promoted', tag, life.name);
  return undefined;
}
