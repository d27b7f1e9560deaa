import { z } from 'zod';
import type { Change } from '../core/model/revision.ts';
import type { Repo } from '../ports/github.ts';
import type { Clock } from '../ports/system.ts';
import type { Api } from './api.ts';
import { statusOf, unless } from './errors.ts';
import { type Pull, pullNumbered, pullsAt, time, user } from './pulls.ts';
import { createSources } from './source.ts';

export const objectSchema = z.object({ sha: z.string() });
const VISIBILITY_REMEMBERED_MS = 60_000;

const linksSchema = z.object({ tree: objectSchema, parents: z.array(objectSchema) });
const refSchema = z.object({ object: objectSchema });
const comparisonSchema = z.object({ merge_base_commit: objectSchema });
const commitSchema = z.object({
  author: user,
  commit: z.object({ message: z.string(), committer: z.object({ date: time }) }),
});

function pollHead(api: Api, branch: string): Repo['head'] {
  let last: { etag: string; commit: string } | undefined;
  return async () => {
    // An overlapping call may replace `last`, and a 304 speaks of the tag that this one sent.
    const sent = last;
    const parameters = { ref: `heads/${branch}`, headers: sent && { 'if-none-match': sent.etag } };
    try {
      const { data, headers } = await api.exchange('GET /repos/{owner}/{repo}/git/ref/{ref}', parameters, refSchema);
      last = headers.etag ? { etag: headers.etag, commit: data.object.sha } : undefined;
      return data.object.sha;
    } catch (error) {
      const status = statusOf(error);
      if (status === 304 && sent) return sent.commit;
      if (status !== 404 && status !== 409) throw error;
      // 409 is a repository with no commit. A repository that we cannot see gives the same 404 as a missing branch.
      await api.call('GET /repos/{owner}/{repo}', {}, z.object({ id: z.number() }));
      return undefined;
    }
  };
}

/** GitHub words the subjects of merge commits and squashes like this. */
const NUMBER_IN_SUBJECT = /^Merge pull request #(\d{1,9}) |\(#(\d{1,9})\)$/;

/**
 * GitHub links a commit to its pull request only some time after the merge. Anyone can write a number in a message, so
 * the pull request has to name the commit too.
 */
async function pullNamedIn(api: Api, subject: string, commit: string): Promise<Pull | undefined> {
  const [, merge, squash] = NUMBER_IN_SUBJECT.exec(subject) ?? [];
  const number = merge ?? squash;
  const pull = number === undefined ? undefined : await pullNumbered(api, Number(number));
  return pull?.merge_commit_sha === commit ? pull : undefined;
}

async function describe(api: Api, branch: string, commit: string): Promise<Change> {
  const isMerged = (pull: Pull | undefined): boolean => !!pull?.merged_at && pull.base.ref === branch;
  const merged = (await pullsAt(api, commit)).filter(isMerged);
  const linked = merged.find((pull) => pull.merge_commit_sha === commit) ?? merged[0];
  if (linked?.merged_at && linked.user?.login) {
    return { commit, title: linked.title, author: linked.user.login, pullRequest: linked.number, at: linked.merged_at };
  }
  const found = await api.call('GET /repos/{owner}/{repo}/commits/{ref}', { ref: commit, per_page: 1 }, commitSchema);
  const subject = found.commit.message.split(/\r?\n/, 1).join('');
  const pull = linked ?? [await pullNamedIn(api, subject, commit)].find(isMerged);
  const author = pull?.user?.login ?? found.author?.login;
  return {
    commit,
    title: pull?.title ?? subject,
    ...(author && { author }),
    ...(pull && { pullRequest: pull.number }),
    at: pull?.merged_at ?? found.commit.committer.date,
  };
}

async function mergeBase(api: Api, commit: string, other: string): Promise<string | undefined> {
  if (commit === other) return commit;
  const parameters = { basehead: `${other}...${commit}`, per_page: 1 };
  const comparison = await unless(
    [404],
    api.call('GET /repos/{owner}/{repo}/compare/{basehead}', parameters, comparisonSchema),
  );
  if (comparison) return comparison.merge_base_commit.sha;
  // The 404 means lost history only if the newer commit can be seen.
  await readCommit(api, commit);
  return undefined;
}

export function readCommit(api: Api, commit: string): Promise<z.infer<typeof linksSchema>> {
  return api.call('GET /repos/{owner}/{repo}/git/commits/{commit_sha}', { commit_sha: commit }, linksSchema);
}

/** GitHub counts an enterprise's internal repo as private. */
function pollVisibility(api: Api, clock: Pick<Clock, 'now'>): Repo['isPublic'] {
  let last: { isPublic: boolean; until: number } | undefined;
  return async () => {
    if (!last || clock.now() >= last.until) {
      const repo = await api.call('GET /repos/{owner}/{repo}', {}, z.object({ private: z.boolean() }));
      last = { isPublic: !repo.private, until: clock.now() + VISIBILITY_REMEMBERED_MS };
    }
    return last.isPublic;
  };
}

export function createRepo(api: Api, branch: string, clock: Pick<Clock, 'now'>): Repo {
  return {
    head: pollHead(api, branch),
    isPublic: pollVisibility(api, clock),
    source: createSources(api),
    describe: (commit) => describe(api, branch, commit),
    parentOf: async (commit) => (await readCommit(api, commit)).parents[0]?.sha,
    descendsFrom: async (commit, ancestor) => (await mergeBase(api, commit, ancestor)) === ancestor,
    mergeBase: (one, other) => mergeBase(api, one, other),
  };
}
