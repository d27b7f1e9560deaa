import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { messageOf } from '../ports/system.ts';
import { registerConfigCommands } from './config-commands.ts';
import { registerControlCommands } from './control-commands.ts';
import { CliFailure } from './failure.ts';
import { registerOperatorCommands } from './operator-commands.ts';
import { registerPlanCommands } from './plan-commands.ts';
import { registerReadCommands } from './read-commands.ts';
import { registerSandboxCommands } from './sandbox-commands.ts';
import { registerTakeoverCommands } from './takeover-commands.ts';

/** Runs one command line, and returns its exit code: 0 for success, 1 for a finding or failure, 2 for wrong usage. */
export async function runCli(args: string[]): Promise<number> {
  const { version } = createRequire(import.meta.url)('rollwave/package.json') as { version: string };
  const program = new Command('rollwave')
    .description('Roll a merged pull request out to Open Cluster Management clusters, wave by wave.')
    .version(version)
    .showHelpAfterError('Run it with --help for the usage and an example.')
    .addHelpText('after', '\nExample:\n  rollwave init fleet-config')
    .exitOverride();
  // Each command imports what it needs when it runs, so that no command pays for another's libraries.
  registerConfigCommands(program);
  registerPlanCommands(program);
  registerSandboxCommands(program);
  registerReadCommands(program);
  registerControlCommands(program);
  registerTakeoverCommands(program);
  registerOperatorCommands(program);
  try {
    await program.parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (messageOf(error) !== '') console.error(`rollwave: ${messageOf(error)}`);
    return error instanceof CliFailure ? error.exitCode : 1;
  }
}
