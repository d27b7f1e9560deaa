import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

export interface ScratchRepo {
  dir: string;
  /** Writes the files, deleting those given as null, and commits. Returns the commit. */
  commit(files: Record<string, string | null>, message?: string): Promise<string>;
  close(): Promise<void>;
}

/** Makes a throwaway git repository with one commit on `main`. It takes nothing from the user's git settings. */
export async function scratchRepo(): Promise<ScratchRepo> {
  const dir = await mkdtemp(join(tmpdir(), 'rollwave-'));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  const env = { ...Object.fromEntries(inherited), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=developer', '-c', 'user.email=developer@example.com'];
  const git = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)('git', [...identity, ...args], { cwd: dir, env })).stdout.trim();

  async function commit(files: Record<string, string | null>, message = 'Change the config'): Promise<string> {
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(dir, path)), { recursive: true });
      await (text === null ? rm(join(dir, path), { force: true }) : writeFile(join(dir, path), text));
    }
    await git('add', '--all');
    await git('commit', '--quiet', '--allow-empty', '--message', message);
    return git('rev-parse', 'HEAD');
  }

  await git('init', '--quiet', '--initial-branch=main');
  await commit({ 'README.md': 'What runs on the fleet.\n' }, 'Start the config repo');
  return { dir, commit, close: () => rm(dir, { recursive: true, force: true }) };
}
