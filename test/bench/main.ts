import { cpus } from 'node:os';
import { Argument, program } from 'commander';
import { wholeNumber } from '../../src/cli/options.ts';
import { benchCalls, benchLimits } from './calls.ts';
import { benchColdStart } from './cold-start.ts';
import { benchCost } from './cost.ts';
import { benchDecision } from './decision.ts';
import { benchFleet, type Shape } from './fleet.ts';
import { benchGitHubBudget } from './github-budget.ts';
import { benchLoader } from './loader.ts';
import { benchPlanner } from './planner.ts';
import { benchRender } from './render.ts';
import { benchSweep } from './sweep.ts';
import { benchViews } from './views.ts';

// The simulated deployments come last, so that their heap does not slow the timed ones.
const BENCHMARKS = {
  fleet: (options: Omit<Shape, 'rollouts' | 'waves'>) => benchFleet({ ...options, rollouts: 1, waves: 10 }),
  many: (options: Omit<Shape, 'rollouts' | 'waves'>) =>
    benchFleet({ ...options, rollouts: 40, clusters: 50, waves: 5 }),
  'cold-start': benchColdStart,
  render: benchRender,
  loader: benchLoader,
  planner: benchPlanner,
  decision: benchDecision,
  sweep: benchSweep,
  calls: benchCalls,
  cost: benchCost,
  limits: benchLimits,
  views: benchViews,
  'github-budget': benchGitHubBudget,
};

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
program
  .name('npm run bench --')
  .addArgument(new Argument('[benchmarks...]', 'all by default').choices(Object.keys(BENCHMARKS)))
  .option('--clusters <N>', 'for fleet', wholeNumber, 1_000)
  .option('--kilobytes <N>', 'the size of a work, for fleet and many', wholeNumber, 5)
  .option('--rounds <N>', 'for fleet and many', wholeNumber, 3)
  .addHelpText(
    'after',
    "\nOCM_WORK_BIN adds OCM's controller to fleet and many. BENCH_PROFILE_DIR saves Rollwave's CPU profiles.\nBENCH_CHART names a chart's folder for render. BENCH_CASES is a pattern that picks the cases of loader.",
  )
  .parse();

console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const [name, run] of Object.entries(BENCHMARKS)) {
  if (program.args.length === 0 || program.args.includes(name)) await run(program.opts());
}
