import { availableParallelism } from 'node:os';
import { Argument, Command } from 'commander';
import { wholeNumber } from '../../src/cli/options.ts';
import { catchRemoval, seedsFrom } from './batch.ts';
import { CHECKS, type Check } from './oracle/checks.ts';

const all = Object.keys(CHECKS) as Check[];
const command = new Command('npm run simulate:safeguards --')
  .description('Takes each safeguard out in turn, and runs seeds until its check notices.')
  .addArgument(new Argument('[checks...]', 'only these').choices(all))
  .option('--seeds <count>', 'how many seeds to try for each', wholeNumber, 2_000)
  .parse();

const seeds = seedsFrom(1, command.opts().seeds);
for (const check of command.args.length > 0 ? (command.args as Check[]) : all) {
  const caught = await catchRemoval(check, { seeds, jobs: availableParallelism() });
  console.log(caught ? `Seed ${caught.seed}: ${caught.violation}` : `Nothing noticed that ${check} was taken out.`);
  if (!caught) process.exitCode = 1;
}
