import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { contentHash } from '../../src/core/base/json.ts';
import { startDev } from '../support/process.ts';

const run = promisify(execFile);
const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

/**
 * The source of an earlier commit, with this checkout's packages. `@octokit/plugin-throttling` is among the
 * `devDependencies` only because commit 394ca53 imports it.
 */
async function ensureRelease(commit: string) {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'rollwave');
  // Each checkout has its own copy, because the link to node_modules goes when its checkout does.
  const folder = join(cache, `release-${commit}-${contentHash(CHECKOUT).slice(0, 8)}`);
  if (existsSync(folder)) return folder;
  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(join(cache, 'fetching-'));
  try {
    const [archive, tree] = [join(scratch, 'release.tar'), join(scratch, 'tree')];
    await run('git', ['archive', '--prefix=tree/', '--output', archive, commit], { cwd: CHECKOUT }).catch((cause) => {
      throw new Error(`This test needs commit ${commit}, which a shallow clone may lack.`, { cause });
    });
    await run('tar', ['xf', archive], { cwd: scratch });
    await symlink(join(CHECKOUT, 'node_modules'), join(tree, 'node_modules'));
    await rename(tree, folder).catch((error) => {
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  return folder;
}

/** Starts `rollwave dev` as it was at an earlier commit, in a process of its own. */
export async function startRelease(commit: string, args: string[]) {
  return startDev(args, ['--import', 'tsx'], join(await ensureRelease(commit), 'src/cli/main.ts'));
}
