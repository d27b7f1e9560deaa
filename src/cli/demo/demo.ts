import type { Log } from '../../ports/system.ts';
import { startSandbox } from '../../sandbox/sandbox.ts';
import { scratchRepo } from '../../sandbox/scratch-repo.ts';
import { CliFailure } from '../failure.ts';
import { interrupted } from '../interrupted.ts';
import { terminalLog } from '../terminal-log.ts';
import { Story } from './story.ts';

/** Agents answer at different moments, so that a wave can be seen filling up. */
function agentDelayMs(cluster: string): number {
  return 300 + Number(cluster.slice(-2)) * 80;
}

export async function demo(): Promise<void> {
  const stopping = interrupted();
  const log: Log = { info: () => undefined, warn: () => undefined, error: terminalLog().error };
  const repo = await scratchRepo();
  try {
    const tuning = { graceMs: 1_000, saveIntervalMs: 200 };
    const sandbox = await startSandbox({ repoDir: repo.dir, port: 0, log, agentDelayMs, tuning });
    try {
      const told = sandbox.hub && new Story(sandbox, sandbox.hub).tell(stopping).then(() => true);
      if (!(await Promise.race([told, stopping]))) throw new CliFailure('');
      console.log('\nThat was the demo. To roll out changes of your own, start with "rollwave init".');
      if (!process.stdout.isTTY || !process.stdin.isTTY) return;
      console.log(`It stays up to be explored, until Ctrl-C:\n  Status page   ${sandbox.url}`);
      console.log(
        `  Command line  npx rollwave history --url ${sandbox.url}\n  Config repo   ${repo.dir} (a commit there rolls out)`,
      );
      await stopping;
    } finally {
      await sandbox.close();
    }
  } finally {
    await repo.close();
  }
}
