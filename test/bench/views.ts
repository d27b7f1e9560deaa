import { all } from '../support/config-files.ts';
import { figure, heading, seconds } from './figures.ts';
import { ASSUMPTIONS, bill, Metered, rolloutFiles } from './metered.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const [ROLLOUTS, CLUSTERS] = [200, 2_000];
/** A resting rollout's slowest timer is this long, so a shorter sample would leave its wakes out. */
const SAMPLE_HOURS = 6;

async function readViews(world: Metered, cluster: string) {
  const paths = {
    "a cluster's view": `/api/clusters/${cluster}`,
    'the first page of the clusters': '/api/clusters',
    'the rollouts': '/api/rollouts',
    'the overview page': '/',
    'the same, with one cluster found': `/?q=${cluster}`,
    'the fleet page': '/clusters',
  };
  for (const [name, path] of Object.entries(paths)) {
    let bytes = 0;
    const read = async () => {
      bytes = (await (await world.page(path)).arrayBuffer()).byteLength;
    };
    await read();
    const started = performance.now();
    const { table, readUnits } = await world.measure(read);
    const took = Math.round(performance.now() - started);
    figure(name, `${Math.round(bytes / 1_000)} KB, ${table} reads of ${readUnits} units in all, ${took} ms`);
  }
}

export async function benchViews() {
  const world = new Metered();
  await world.merge(world.fleet(CLUSTERS, 10, 63), 2 * MINUTE);
  const names = world.hub.list('ManagedCluster').map(({ metadata }) => metadata.name);
  for (const name of names.slice(0, CLUSTERS / 50)) world.hub.setOffline(name);
  await world.merge(rolloutFiles(ROLLOUTS, all({}, { offline: 'Defer' })), 2 * HOUR);
  await world.expectAll('Succeeded', ROLLOUTS);
  heading(`${ROLLOUTS} rollouts x ${CLUSTERS} clusters, of which 2% are offline and behind. ${ASSUMPTIONS}`);
  const month = await world.measure(() => world.clock.advance(SAMPLE_HOURS * HOUR));
  figure('a month', bill(month, (30 * 24) / SAMPLE_HOURS));
  figure('read from the hub a day', `${((month.hubBytes * 24) / SAMPLE_HOURS / 1e9).toFixed(1)} GB`);
  const failing = names.slice(-3);
  await readViews(world, failing[0]);

  heading('The same, once every rollout fails on three clusters');
  world.hub.behaviour = (cluster) => (failing.includes(cluster) ? 'degraded' : 'healthy');
  const failedAt = world.clock.now();
  for (const name of failing) world.hub.reevaluate(name);
  while (Object.keys(world.gauges.failingIn).length < ROLLOUTS) await world.clock.advance(10_000);
  figure('until the metrics have every failure', seconds(world.clock.now() - failedAt));
  await world.clock.advance(3 * MINUTE);
  await readViews(world, failing[0]);
  figure('largest item (limit 409,600 bytes)', world.largest.item);
}
