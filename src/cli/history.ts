import { IGNORE_FILE } from '../config/files/ignore-file.ts';
import { resolvePath } from '../config/files/paths.ts';
import type { LoadOptions } from '../config/load.ts';
import { COMMITS_REPLAYED, replay } from '../config/replay.ts';
import type { Json } from '../core/base/json.ts';
import { toFile } from '../github/source.ts';
import { type ConfigSource, isListedAt, type SourceFile } from '../ports/config-source.ts';
import { plainText } from '../report/text.ts';
import { runGit } from '../sandbox/github/git-process.ts';
import { GitRepo } from '../sandbox/github/git-repo.ts';
import { CliFailure } from './failure.ts';

const MAIN_BRANCHES = ['main', 'master'];
export const DEFAULT_BASES = ['origin/HEAD', ...MAIN_BRANCHES.map((name) => `origin/${name}`), ...MAIN_BRANCHES];

export function commitSource(git: GitRepo, commit: string): ConfigSource {
  let listing: Promise<SourceFile[]> | undefined;
  return {
    async list(path: string): Promise<SourceFile[]> {
      listing ??= git.entries(commit, true).then((all) => all.filter(({ type }) => type !== 'tree').map(toFile));
      return (await listing).filter((file) => isListedAt(path, file));
    },
    async read({ id, path }: SourceFile): Promise<Uint8Array> {
      const object = await git.object(id);
      if (!object)
        throw new CliFailure(`This checkout lacks ${plainText(path)} as it is at ${commit}. Run "git fetch".`);
      return object.bytes;
    },
  };
}

export async function firstCommitOf(git: GitRepo, refs: string[]): Promise<string | undefined> {
  return (await Promise.all(refs.map((name) => git.resolve(name)))).find((commit) => commit !== undefined);
}

/** Gives the memo that a deployment would have at `commit`, as far as the last commits to the config tell. */
export async function memoAt(
  dir: string,
  git: GitRepo,
  commit: string,
  options: LoadOptions,
): Promise<Json | undefined> {
  const paths = [resolvePath('.', options.root) || '.', IGNORE_FILE].map((path) => `:(literal)${path}`);
  const log = await runGit(dir, [
    'rev-list',
    '--first-parent',
    `--max-count=${COMMITS_REPLAYED}`,
    commit,
    '--',
    ...paths,
  ]);
  const commits = [...new Set([commit, ...log.split('\n').filter(Boolean)])];
  const sources = commits.map((each) => commitSource(git, each));
  return replay(sources, options).catch((error: unknown) => {
    // A partial clone may lack the files of old commits.
    if (!(error instanceof CliFailure)) throw error;
    console.error(`Earlier commits are not taken into account. ${error.message}`);
    return undefined;
  });
}

/** Gives the memo for what is merged already. The commits of a branch that is not merged yet do not count. */
export async function memoOfCheckout(dir: string, options: LoadOptions): Promise<Json | undefined> {
  // Only the top folder of a repository can be what a deployment reads.
  const git = await GitRepo.open(dir).catch(() => undefined);
  try {
    const head = await git?.resolve('HEAD');
    if (!git || !head) return undefined;
    const onMain = MAIN_BRANCHES.includes((await git.currentBranch()) ?? '');
    const base = onMain ? undefined : await firstCommitOf(git, DEFAULT_BASES);
    return await memoAt(dir, git, (base && (await git.mergeBase(base, head))) || head, options);
  } finally {
    await git?.close();
  }
}
