import { toFile } from '../github/source.ts';
import type { ConfigSource, SourceFile } from '../ports/config-source.ts';
import { plainText } from '../report/text.ts';
import type { GitRepo } from '../sandbox/github/git-repo.ts';
import { CliFailure } from './failure.ts';

const DEFAULT_BASES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master'];

export function commitSource(git: GitRepo, commit: string): ConfigSource {
  let listing: ReturnType<GitRepo['entries']> | undefined;
  return {
    async list(folder: string): Promise<SourceFile[]> {
      listing ??= git.entries(commit, true);
      return (await listing)
        .filter(({ path, type }) => type !== 'tree' && (folder === '' || `${path}/`.startsWith(`${folder}/`)))
        .map(toFile);
    },
    async read({ id, path }: SourceFile): Promise<Uint8Array> {
      const object = await git.object(id);
      if (!object)
        throw new CliFailure(`This checkout lacks ${plainText(path)} as it is at ${commit}. Run "git fetch".`);
      return object.bytes;
    },
  };
}

/** Finds the commit that the checkout would be merged into, and their common ancestor. */
export async function findFork(git: GitRepo, ref: string | undefined): Promise<{ base: string; ancestor: string }> {
  const names = ref === undefined ? DEFAULT_BASES : [ref];
  const base = (await Promise.all(names.map((name) => git.resolve(name)))).find((commit) => commit !== undefined);
  if (!base)
    throw new CliFailure(`There is no commit at ${plainText(names.join(', '))}. Name the branch with --base.`, 2);
  const head = await git.resolve('HEAD');
  const ancestor = head && (await git.mergeBase(base, head));
  if (ancestor) return { base, ancestor };
  throw new CliFailure('The checkout shares no history with its base. If it is shallow, run "git fetch --unshallow".');
}
