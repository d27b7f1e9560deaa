import { all, perGroup } from '../support/config-files.ts';
import { figure, heading, seconds } from './figures.ts';
import { ASSUMPTIONS, bill, Metered, manifestOf, rolloutFiles, type Used } from './metered.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

const calls = ({ table, hub, github }: Used) => `${table} to the table, ${hub} to the hub, ${github} to GitHub`;

async function manyRollouts() {
  const world = new Metered();
  world.tuning.lingerMs = 3_000;
  const fleet = world.fleet(1, 1);
  // Each simulated function holds its own copy of the repo's index, so a thousand at once would nearly fill the heap.
  for (let count = 200; count <= 1_000; count += 200) {
    await world.merge({ ...fleet, ...rolloutFiles(count, all()) }, 4.5 * MINUTE);
  }
  await world.expectAll('Succeeded', 1_000);
  const ticks = [];
  for (let minute = 0; minute < 10; minute++) ticks.push(await world.measure(() => world.clock.advance(MINUTE)));
  ticks.sort((a, b) => a.table + a.hub - (b.table + b.hub));
  figure('a tick with 1,000 idle rollouts, calls', calls(ticks[4] as Used));
  figure('the tick that also sweeps for drift', calls(ticks[9] as Used));
  let writes = 0;
  world.hub.onWrite(() => writes++);
  const { blobReads } = await world.measure(() => world.merge(manifestOf(7, 'v2'), MINUTE));
  figure('a merge that changes 1 file of 1 of them', `${blobReads} files read, ${writes} hub write`);
}

async function longRun() {
  const world = new Metered();
  await world.merge({ ...world.fleet(1_000, 10), ...rolloutFiles(1, perGroup({ minSuccessTime: '179s' })) }, HOUR);
  const used = await world.measure(() => world.merge(manifestOf(0, 'v2'), 33 * MINUTE));
  await world.expectAll('Succeeded', 1);
  figure('a 30-minute run over 1,000 clusters', bill(used, 1));
  figure('its GitHub writes, for 10 waves', used.githubWrites);
}

export async function benchCalls() {
  heading(`Calls and bills. ${ASSUMPTIONS}`);
  await manyRollouts();
  await longRun();
}

const busiestKeys = (units: Map<string, number>) =>
  [...units]
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3)
    .map(([key, most]) => `${Math.round(most)} on ${key}`)
    .join(', ');

async function atScale(title: string, clusters: number, rollouts: number, minSuccessTime: string, thenMs: number) {
  const world = new Metered();
  const github = world.github.enforceLimits();
  const fleet = world.fleet(clusters, 10, 63);
  // The tick counts the clusters, by which a function knows how many rollouts it can take.
  await world.merge(fleet, 2 * MINUTE);
  const used = await world.measure(() => world.merge(rolloutFiles(rollouts, perGroup({ minSuccessTime })), thenMs));
  await world.expectAll('Succeeded', rollouts);
  const check = Math.max(...world.github.checkRuns.map(({ summary }) => Buffer.byteLength(summary)));
  const answer = await world.get('/api/rollouts/apps/app-0');
  heading(title);
  figure('largest item (limit 409,600 bytes)', world.largest.item);
  figure('largest check summary (limit 65,535 bytes)', check);
  figure("a rollout's view as JSON (limit 6 MB)", Buffer.byteLength(JSON.stringify(answer)));
  figure('longest invocation (limit 900 s)', seconds(world.largest.invocationMs));
  figure(`most invocations at once (limit ${world.concurrency})`, world.largest.invocations);
  figure('most write units in a second, on one partition key (limit 1,000)', busiestKeys(world.busiest.writeUnits));
  figure('most read units in a second, on one partition key (limit 3,000)', busiestKeys(world.busiest.readUnits));
  figure('GitHub writes so far (limit 500 an hour)', used.githubWrites);
  figure('requests that GitHub refused', github.refused);
}

export async function benchLimits() {
  await atScale('10,000 clusters with 63-character names, in the sandbox', 10_000, 1, '100s', 25 * MINUTE);
  await atScale('200 rollouts at once over 2,000 clusters, in the sandbox', 2_000, 200, '10s', 5 * MINUTE);
}
