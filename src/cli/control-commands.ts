import type { Command } from 'commander';
import { ACTIONS, type Action } from '../core/model/command.ts';
import { DEFAULT_TUNING } from '../ports/tuning.ts';
import { withTable, withUrl } from './connection.ts';
import type { ControlOptions } from './control.ts';
import type { UndoOptions } from './undo.ts';
import { wholeNumber } from './whole-number.ts';

const HELP: Record<Action, { does: string; argument: string; example: string }> = {
  approve: { does: 'Open the gate that a run waits at', argument: '[GROUP]', example: 'apps/storefront europe' },
  pause: { does: 'Start no more clusters', argument: '[REASON]', example: '--all "payments incident"' },
  resume: { does: 'End a pause', argument: '[REASON]', example: 'apps/storefront' },
  abort: { does: 'End the run and roll back now', argument: '[REASON]', example: 'apps/storefront "errors are up"' },
  retry: { does: 'Run a failed revision again', argument: '[REASON]', example: 'apps/storefront' },
  skip: { does: 'Stop waiting for one cluster', argument: 'CLUSTER', example: 'apps/storefront store-017' },
  expedite: {
    does: 'Let one run skip windows, queue and soak, but not the canary or health',
    argument: 'REASON',
    example: 'apps/storefront "fixes the checkout outage"',
  },
};

function registerAction(program: Command, action: Action): void {
  const { does, argument, example } = HELP[action];
  const command = withUrl(program.command(action))
    .description(does)
    .usage(`[options] [NAMESPACE/NAME] ${argument}`)
    .argument('[words...]')
    .option('--run <n>', 'act only on this run (default: the current one)', wholeNumber)
    .option('--timeout <seconds>', 'how long to wait for the answer; 0 sends and leaves', wholeNumber, 90)
    .addHelpText('after', `\nExample:\n  GITHUB_TOKEN=$(gh auth token) rollwave ${action} ${example}`)
    .action(async (words: string[], options: ControlOptions) => {
      await (await import('./control.ts')).control(action, words, options);
    });
  if (action === 'approve') {
    command.option('--all-upgrades', 'in every rollout, the gate that an upgrade of Rollwave raised, and no other');
  }
  if (action === 'pause' || action === 'resume') command.option('--all', 'every rollout');
  if (action === 'pause' || action === 'resume' || action === 'abort') withTable(command);
}

export function registerControlCommands(program: Command): void {
  for (const action of ACTIONS) registerAction(program, action);
  withTable(withUrl(program.command('undo')))
    .description("Restore a rollout's files in a checkout to the last good revision, for you to commit")
    .argument('[NAMESPACE/NAME]', 'may be left out when there is one rollout')
    .option('--to <n>', 'restore this revision, by its number in "rollwave history"', wholeNumber)
    .option('--dir <dir>', 'the checkout of the config repo', '.')
    .option('--root <folder>', 'the folder of the repo that holds the rollouts', DEFAULT_TUNING.root)
    .addHelpText('after', '\nExample:\n  rollwave undo apps/storefront --to 4')
    .action(async (name: string | undefined, options: UndoOptions) => {
      await (await import('./undo.ts')).undo(name, options);
    });
}
