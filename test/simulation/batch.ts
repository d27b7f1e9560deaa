import { once } from 'node:events';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import { CHECKS, type Check, checkOf } from './oracle/checks.ts';
import type { Sabotage } from './sabotage.ts';
import { buildWithout, REMOVALS } from './safeguards.ts';
import type { Setting } from './stage.ts';

export interface Share extends Setting {
  seeds: number[];
  sabotage?: Sabotage;
  trace?: boolean;
}

export interface Outcome {
  seed: number;
  violation: string | undefined;
  counts: Record<string, number>;
  /** Of the trace. */
  digest: string;
  trace: string[];
}

interface Batch extends Share {
  jobs?: number;
  /** The bundle is built without the safeguard that this check guards. */
  without?: Check;
  /** Returning true ends the batch. */
  onOutcome?(outcome: Outcome): boolean | undefined;
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export const seedsFrom = (first: number, count: number) => Array.from({ length: count }, (_, at) => first + at);

export function describeFailure(
  { seed, violation }: Outcome,
  { sabotage, without, world, except }: Partial<Batch> = {},
) {
  const flags = [
    (sabotage ?? without) && `--without ${sabotage ?? without}`,
    world && `--world ${world}`,
    except && `--except ${except.join(' ')}`,
  ];
  const replay = [`npm run simulate -- --seed ${seed} --trace`, ...flags.filter(Boolean)].join(' ');
  return `Seed ${seed}: ${violation}\n  Replay: ${replay}`;
}

export function totals(outcomes: readonly Outcome[]) {
  const sums: Record<string, number> = {};
  for (const { counts } of outcomes)
    for (const [what, count] of Object.entries(counts)) sums[what] = (sums[what] ?? 0) + count;
  return sums;
}

/** Runs seeds on threads, from a bundle: a test runner's module loader would slow every call between two files. */
export async function runBatch({ seeds, jobs = 1, onOutcome, without, ...options }: Batch) {
  // Inside the project, so that the bundle finds its packages.
  await mkdir(path('../../.cache'), { recursive: true });
  const folder = await mkdtemp(path('../../.cache/simulation-'));
  const outfile = join(folder, 'worker.mjs');
  const outcomes: Outcome[] = [];
  const workers: Worker[] = [];
  const stop = () => Promise.all(workers.map((worker) => worker.terminate()));
  try {
    const entryPoints = [path('worker.ts')];
    const plugins = without ? [buildWithout(REMOVALS[without])] : [];
    await build({ entryPoints, outfile, plugins, bundle: true, platform: 'node', format: 'esm', packages: 'external' });
    for (let job = 0; job < Math.min(jobs, seeds.length); job++) {
      const workerData: Share = { ...options, seeds: seeds.filter((_, at) => at % jobs === job) };
      const worker = new Worker(outfile, {
        workerData,
        execArgv: [],
        resourceLimits: { maxYoungGenerationSizeMb: 192 },
      });
      workers.push(worker);
      worker.on('message', (outcome: Outcome) => {
        outcomes.push(outcome);
        if (onOutcome?.(outcome)) void stop();
      });
    }
    await Promise.all(workers.map((worker) => once(worker, 'exit')));
    return outcomes;
  } finally {
    await stop();
    await rm(folder, { recursive: true });
  }
}

/** Takes one safeguard out, and gives the first seed in which its own check notices. No other check may end a seed. */
export async function catchRemoval(check: Check, { seeds, jobs }: Pick<Batch, 'seeds' | 'jobs'>) {
  const isCaught = ({ violation = '' }: Outcome) => checkOf(violation) === check;
  const except = (Object.keys(CHECKS) as Check[]).filter((other) => other !== check);
  const outcomes = await runBatch({
    seeds,
    jobs,
    except,
    without: check,
    world: REMOVALS[check].world,
    onOutcome: isCaught,
  });
  return outcomes.find(isCaught);
}
