import { availableParallelism } from 'node:os';
import { Command, Option } from 'commander';
import { wholeNumber } from '../../src/cli/options.ts';
import { groupBy } from '../../src/core/base/group-by.ts';
import { describeFailure, runBatch, seedsFrom, totals } from './batch.ts';
import { CHECKS, type Check, checkOf } from './oracle/checks.ts';
import { SABOTAGES, type Sabotage } from './sabotage.ts';
import { EXPECTED, type Setting, WORLDS } from './stage.ts';

const options = new Command('npm run simulate --')
  .description('Runs the pipeline through seeded faults on virtual time, and checks its invariants.')
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 2_000)
  .option('--from <seed>', 'the first of them', wholeNumber, 1)
  .option('--seed <seed>', 'run only this one', wholeNumber)
  .option('--jobs <count>', 'how many threads to use', wholeNumber, availableParallelism())
  .option('--trace', 'print all that happens')
  .addOption(new Option('--world <kind>', 'give every seed this kind of world').choices(WORLDS))
  .addOption(new Option('--except <checks...>', 'go on past the findings of these checks').choices(Object.keys(CHECKS)))
  .addOption(
    new Option('--without <safeguard>', 'take a safeguard away, to see it missed').choices([
      ...SABOTAGES,
      ...Object.keys(CHECKS),
    ]),
  )
  .parse()
  .opts<
    Setting & { seeds: number; from: number; seed?: number; jobs: number; trace?: boolean; without?: Sabotage | Check }
  >();

const seeds = options.seed === undefined ? seedsFrom(options.from, options.seeds) : [options.seed];
const startedAt = performance.now();
const sabotage = SABOTAGES.find((each) => each === options.without);
const without = sabotage ? undefined : (options.without as Check | undefined);
const setting = { sabotage, without, world: options.world, except: options.except };
let done = 0;
const outcomes = await runBatch({
  seeds,
  jobs: Math.max(1, options.jobs),
  trace: options.trace,
  ...setting,
  onOutcome(outcome) {
    for (const line of outcome.trace.splice(0)) console.log(line);
    if (outcome.violation) console.log(describeFailure(outcome, setting));
    if (++done % 1_000 === 0) console.log(`${done} of ${seeds.length} seeds run`);
    return false;
  },
});

const sums = totals(outcomes);
for (const what of seeds.length > 1 ? new Set([...EXPECTED, ...Object.keys(sums)]) : [])
  console.log(`${String(sums[what] ?? 0).padStart(9)}  ${what}`);
const failures = outcomes.filter(({ violation }) => violation).sort((a, b) => a.seed - b.seed);
for (const [check, failed] of groupBy(failures, ({ violation = '' }) => checkOf(violation))) {
  const first = failed.slice(0, 5).map(({ seed }) => seed);
  console.log(`${String(failed.length).padStart(9)}  failed ${check}, first in ${first.join(', ')}`);
}
const passed = outcomes.length - failures.length;
console.log(`${passed} of ${seeds.length} seeds passed, in ${((performance.now() - startedAt) / 1000).toFixed(1)} s.`);
process.exitCode = passed === seeds.length ? 0 : 1;
