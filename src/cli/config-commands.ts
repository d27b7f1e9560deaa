import { type Command, InvalidArgumentError, Option } from 'commander';
import { type FeatureGates, parseFeatureGates } from '../config/feature-gates.ts';
import { LIMITS } from '../core/base/limits.ts';
import { messageOf } from '../ports/system.ts';
import type { ConfigOptions, RenderOptions } from './config-check.ts';
import type { SchemaOptions } from './schema.ts';
import { wholeNumber } from './whole-number.ts';

function featureGates(text: string): FeatureGates {
  try {
    return parseFeatureGates(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function featureGatesOption(): Option {
  return new Option('--feature-gates <gates>', 'such as ClusterUpgradeGroup=true')
    .env('ROLLWAVE_FEATURE_GATES')
    .argParser(featureGates)
    .default(parseFeatureGates(''), 'all off');
}

function pairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as KEY=VALUE.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

function offline(command: Command): Command {
  return command
    .argument('[DIR]', 'the config repo', '.')
    .option('--root <folder>', 'the folder in it that holds the rollouts', 'rollouts')
    .option('--work-manifest-bytes <n>', "the hub's limit for one work", wholeNumber, LIMITS.workManifestBytes)
    .addOption(featureGatesOption())
    .option('--json', 'print JSON');
}

export function registerConfigCommands(program: Command): void {
  program
    .command('init')
    .description('Start a config repo with one rollout. No file is overwritten')
    .argument('[DIR]', 'the folder, which need not exist', '.')
    .addHelpText('after', '\nExample:\n  rollwave init fleet-config')
    .action(async (dir: string) => {
      await (await import('./init.ts')).init(dir);
    });

  program
    .command('schema')
    .description('Print the JSON Schema of one kind, or of all, for an editor')
    .argument('[KIND]', 'such as ManifestWorkRollout')
    .option('--out <folder>', 'write a file for each kind there instead')
    .option('--json', 'print JSON, as it does anyway')
    .addHelpText('after', '\nExample:\n  rollwave schema PolicySet\n  rollwave schema --out .rollwave/schemas')
    .action(async (kind: string | undefined, options: SchemaOptions) => {
      (await import('./schema.ts')).schema(kind, options);
    });

  offline(program.command('validate'))
    .description('Check a config repo, offline')
    .addHelpText('after', '\nExample:\n  rollwave validate ~/fleet-config')
    .action(async (dir: string, options: ConfigOptions) => {
      await (await import('./config-check.ts')).validate(dir, options);
    });

  offline(program.command('render'))
    .description('Print the ManifestWorks that the rollouts would write, offline')
    .option('--cluster <name>', 'apply overrides and variables as for this cluster')
    .option('--label <key=value>', 'a label of that cluster; repeatable', pairs)
    .option('--claim <key=value>', 'a claim of that cluster; repeatable', pairs)
    .addHelpText(
      'after',
      "\nExample:\n  rollwave render --json | jq '.[].metadata.name'\n  rollwave render --cluster asia-01 --label region=asia",
    )
    .action(async (dir: string, options: RenderOptions) => {
      await (await import('./config-check.ts')).render(dir, options);
    });
}
