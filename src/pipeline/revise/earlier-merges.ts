import type { Config } from '../../config/load.ts';
import type { Change } from '../../core/model/revision.ts';
import type { EarlierMerge } from '../../core/repo-index/next-index.ts';
import type { Repo } from '../../ports/github.ts';

/** A merge queue lands a few pull requests at once. Past this many commits, older changes are credited to a later one. */
const MOST_COMMITS = 20;

/** The other pull requests that were merged between `known` and `head`, newest first, each as its last commit left the config. */
export async function earlierMerges(
  repo: Repo,
  load: (commit: string) => Promise<Config>,
  head: Change,
  known: string,
): Promise<EarlierMerge[]> {
  const merges: EarlierMerge[] = [];
  const seen = new Set([undefined, head.pullRequest]);
  let commit = await repo.parentOf(head.commit);
  for (let walked = 0; commit !== undefined && commit !== known && walked < MOST_COMMITS; walked += 1) {
    const change = await repo.describe(commit);
    if (!seen.has(change.pullRequest)) merges.push({ ...(await load(commit)), change });
    seen.add(change.pullRequest);
    commit = await repo.parentOf(commit);
  }
  return merges;
}
