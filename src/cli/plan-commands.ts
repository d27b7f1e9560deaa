import type { Command } from 'commander';
import { LIMITS } from '../core/base/limits.ts';
import { featureGatesOption } from './config-commands.ts';
import type { PlanOptions } from './plan.ts';
import { wholeNumber } from './whole-number.ts';

export function registerPlanCommands(program: Command): void {
  program
    .command('plan')
    .description('Show what merging this checkout, uncommitted changes included, would do to the fleet')
    .argument('[DIR]', 'the config repo', '.')
    .option('--base <ref>', 'what it would be merged into (default: origin/HEAD, main or master)')
    .option('--url <url>', "Rollwave's address, for stable revisions and open runs (default: ROLLWAVE_URL, else none)")
    .option('--kubeconfig <file>', 'the hub, for waves and the dry run')
    .option('--root <folder>', 'the folder that holds the rollouts', 'rollouts')
    .option('--work-manifest-bytes <n>', "the hub's limit for one work", wholeNumber, LIMITS.workManifestBytes)
    .addOption(featureGatesOption())
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  rollwave plan --base origin/main --kubeconfig hub.yaml')
    .action(async (dir: string, options: PlanOptions) => {
      await (await import('./plan.ts')).plan(dir, options);
    });
}
