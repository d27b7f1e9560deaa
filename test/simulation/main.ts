import { availableParallelism } from 'node:os';
import { Command, Option } from 'commander';
import { wholeNumber } from '../../src/cli/options.ts';
import { describeFailure, runBatch, seedsFrom, totals } from './batch.ts';
import { SABOTAGES, type Sabotage } from './sabotage.ts';
import { EXPECTED } from './stage.ts';

const options = new Command('npm run simulate --')
  .description('Runs the pipeline through seeded faults on virtual time, and checks its invariants.')
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 2_000)
  .option('--from <seed>', 'the first of them', wholeNumber, 1)
  .option('--seed <seed>', 'run only this one', wholeNumber)
  .option('--jobs <count>', 'how many threads to use', wholeNumber, availableParallelism())
  .option('--trace', 'print all that happens')
  .addOption(new Option('--without <safeguard>', 'take a safeguard away, to see it missed').choices(SABOTAGES))
  .parse()
  .opts<{ seeds: number; from: number; seed?: number; jobs: number; trace?: boolean; without?: Sabotage }>();

const seeds = options.seed === undefined ? seedsFrom(options.from, options.seeds) : [options.seed];
const startedAt = performance.now();
let done = 0;
const outcomes = await runBatch({
  seeds,
  jobs: Math.max(1, options.jobs),
  trace: options.trace,
  sabotage: options.without,
  onOutcome(outcome) {
    for (const line of outcome.trace.splice(0)) console.log(line);
    if (outcome.violation) console.log(describeFailure(outcome, options.without));
    if (++done % 1_000 === 0) console.log(`${done} of ${seeds.length} seeds run`);
    return false;
  },
});

const sums = totals(outcomes);
for (const what of seeds.length > 1 ? new Set([...EXPECTED, ...Object.keys(sums)]) : [])
  console.log(`${String(sums[what] ?? 0).padStart(9)}  ${what}`);
const passed = outcomes.filter(({ violation }) => !violation).length;
console.log(`${passed} of ${seeds.length} seeds passed, in ${((performance.now() - startedAt) / 1000).toFixed(1)} s.`);
process.exitCode = passed === seeds.length ? 0 : 1;
