import type { ConfigSource, SourceFile } from '../ports/config-source.ts';
import { plainText } from '../report/text.ts';
import { runGit } from '../sandbox/github/git-process.ts';
import { GitRepo } from '../sandbox/github/git-repo.ts';
import { CliFailure } from './failure.ts';

const DEFAULT_BASES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master'];
const SYMLINK_MODE = '120000';

/** Reads the commits of a checkout, and changes nothing in it. */
export interface History {
  resolve(ref: string): Promise<string | undefined>;
  /** Finds the commit that the checkout would be merged into, and their common ancestor. */
  fork(base: string | undefined): Promise<{ base: string; ancestor: string }>;
  source(commit: string): ConfigSource;
  close(): Promise<void>;
}

function commitSource(git: GitRepo, commit: string): ConfigSource {
  let listing: ReturnType<GitRepo['entries']> | undefined;
  return {
    async list(folder: string): Promise<SourceFile[]> {
      listing ??= git.entries(commit, true);
      return (await listing)
        .filter(({ path, type }) => type !== 'tree' && (folder === '' || `${path}/`.startsWith(`${folder}/`)))
        .map(({ path, sha: id, size = 0, mode, type }) => ({
          path,
          id,
          size,
          type: type === 'commit' ? 'submodule' : mode === SYMLINK_MODE ? 'symlink' : 'file',
        }));
    },
    async read({ id, path }: SourceFile): Promise<Uint8Array> {
      const object = await git.object(id);
      if (!object)
        throw new CliFailure(`This checkout lacks ${plainText(path)} as it is at ${commit}. Run "git fetch".`);
      return object.bytes;
    },
  };
}

export async function openHistory(dir: string): Promise<History> {
  const git = await GitRepo.open(dir).catch((error: Error) => Promise.reject(new CliFailure(error.message, 2)));
  const resolve = (ref: string): Promise<string | undefined> =>
    runGit(dir, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]).catch(() => undefined);

  async function fork(ref: string | undefined): Promise<{ base: string; ancestor: string }> {
    const names = ref === undefined ? DEFAULT_BASES : [ref];
    const base = (await Promise.all(names.map(resolve))).find((commit) => commit !== undefined);
    if (!base)
      throw new CliFailure(`There is no commit at ${plainText(names.join(', '))}. Name the branch with --base.`, 2);
    const head = await resolve('HEAD');
    const ancestor = head && (await git.mergeBase(base, head));
    if (ancestor) return { base, ancestor };
    throw new CliFailure(
      'The checkout shares no history with its base. If it is shallow, run "git fetch --unshallow".',
    );
  }

  return { resolve, fork, source: (commit) => commitSource(git, commit), close: () => git.close() };
}
