import { spawnSync } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { plainText } from '../report/text.ts';
import { CliFailure } from './failure.ts';

/** Runs git with every path taken literally. `failure` replaces git's own error message. */
function git(dir: string, args: string[], { input, failure }: { input?: string; failure?: string } = {}): string {
  const result = spawnSync('git', ['-C', dir, '--literal-pathspecs', ...args], {
    input,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (result.error) throw new CliFailure(`Could not run git: ${result.error.message}`);
  if (result.status !== 0) throw new CliFailure(failure ?? `git ${args[0]} failed: ${plainText(result.stderr.trim())}`);
  return result.stdout;
}

function paths(dir: string, args: string[]): Set<string> {
  return new Set(git(dir, args).split('\0').filter(Boolean));
}

export function checkoutRoot(dir: string): string {
  const failure = `${dir} is not in a git checkout. Run this in the config repo, or give --dir.`;
  return git(dir, ['rev-parse', '--show-toplevel'], { failure }).replace(/\r?\n$/, '');
}

/** Makes `files` what they were at `commit`, and stages that. It changes nothing if uncommitted work would be lost. */
export function restoreFiles(root: string, commit: string, files: string[]): { file: string; removed: boolean }[] {
  const failure = `This checkout does not have commit ${plainText(commit)}. Run "git fetch" (with --unshallow if it is shallow).`;
  if (!/^[0-9a-f]{40,64}$/.test(commit)) throw new CliFailure(failure);
  git(root, ['cat-file', '-e', `${commit}^{commit}`], { failure });

  const diff = ['diff', '--name-only', '--no-renames', '-z'];
  const tracked = paths(root, ['ls-files', '-z']);
  const edited = new Set([...paths(root, diff), ...paths(root, [...diff, '--cached'])]);
  const untracked = (file: string): boolean =>
    !tracked.has(file) && lstatSync(join(root, file), { throwIfNoEntry: false }) !== undefined;
  const unsaved = files.filter((file) => edited.has(file) || untracked(file));
  if (unsaved.length > 0) {
    const names = plainText(unsaved.join(', '));
    throw new CliFailure(
      `Nothing was changed, because these have uncommitted changes: ${names}. Commit or stash them.`,
    );
  }

  const differing = paths(root, [...diff, commit, 'HEAD', '--']);
  const changed = files.filter((file) => differing.has(file));
  if (changed.length === 0) return [];
  const fromInput = ['--pathspec-from-file=-', '--pathspec-file-nul'];
  git(root, ['restore', `--source=${commit}`, '--staged', '--worktree', ...fromInput], { input: changed.join('\0') });
  const kept = paths(root, ['ls-files', '-z']);
  return changed.map((file) => ({ file, removed: !kept.has(file) }));
}
