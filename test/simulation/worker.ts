import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import type { Outcome, Share } from './batch.ts';
import { simulate } from './simulate.ts';

const { seeds, sabotage, trace: traced, ...setting } = workerData as Share;
// Every abort and every injected fault builds an error. A replay with a trace has the stacks.
if (!traced) Error.stackTraceLimit = 0;
for (const seed of seeds) {
  const { violation, counts, trace } = await simulate(seed, setting, sabotage);
  const digest = createHash('sha1').update(trace.join('\n')).digest('hex');
  parentPort?.postMessage({ seed, violation, counts, digest, trace: traced ? trace : [] } satisfies Outcome);
  await nextTurn();
}
