import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../core/base/duration.ts';
import { DEFAULT_TUNING } from '../ports/tuning.ts';
import { featureGatesOption } from './config-commands.ts';
import { DEV_URL } from './connection.ts';
import type { DevOptions } from './dev.ts';
import { port } from './whole-number.ts';

function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError('Write it like 30s or 2m.');
  return ms;
}

export function registerSandboxCommands(program: Command): void {
  program
    .command('dev')
    .description('Run the whole pipeline on loopback. A commit on the current branch of --repo counts as a merge')
    .requiredOption('--repo <DIR>', 'a local git repository')
    .option('--kubeconfig <FILE>', 'use this hub; without it, a hub and 30 clusters are simulated')
    .addOption(new Option('--fleet <FILE>', 'the ManagedClusters to simulate instead').conflicts('kubeconfig'))
    .option('--port <N>', 'the port to listen on; 0 takes a free one', port, Number(new URL(DEV_URL).port))
    .option('--state <DIR>', 'keep state here, so that it survives a restart or a kill')
    .option('--root <FOLDER>', 'the folder of the repository that holds the rollouts', DEFAULT_TUNING.root)
    .addOption(
      new Option('--grace <DURATION>', 'how long a failing cluster counts as progressing')
        .argParser(duration)
        .default(DEFAULT_TUNING.graceMs, '30s'),
    )
    .addOption(featureGatesOption())
    .option('--extensions <FILE>', 'the plugins and Prometheus servers that rollouts may name')
    .option('--recover', 'first rebuild the state from the works on the hub')
    .addHelpText('after', '\nExample:\n  rollwave dev --repo ./fleet-config')
    .action(async (options: DevOptions) => {
      await (await import('./dev.ts')).dev(options);
    });

  program
    .command('demo')
    .description('Merge pull requests in an example repo, and watch them roll out to a simulated fleet')
    .addHelpText('after', '\nExample:\n  rollwave demo')
    .action(async () => {
      await (await import('./demo/demo.ts')).demo();
    });
}
