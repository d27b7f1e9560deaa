import { perGroup, placement } from '../support/config-files.ts';
import { figure, heading } from './figures.ts';
import { ASSUMPTIONS, bill, Metered, manifestOf, rolloutFiles } from './metered.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
/** A resting rollout's slowest timer is this long, so a shorter sample would leave its wakes out. */
const SAMPLE_HOURS = 6;
const CLUSTERS = 500;
const OFFLINE = Array.from({ length: 10 }, (_, at) => `cluster-${at * 51}`);

const gigabytes = (bytes: number) => `${(bytes / 1e9).toFixed(2)} GB`;

/** Installs 5 KB works everywhere, takes 2% of the clusters offline, and releases a revision that those then lack. */
async function fleetWithOffline(rollouts: number, strategy: object, tolerant: boolean) {
  const world = new Metered();
  world.fleet(CLUSTERS, 10);
  const groups = Array.from({ length: 10 }, (_, wave) => `wave-${wave}`);
  const files = { 'rollouts/placement.json': placement(groups, { tolerant }), ...rolloutFiles(rollouts, strategy, 5) };
  await world.merge(files, 10 * MINUTE);
  await world.expectAll('Succeeded', rollouts);
  for (const cluster of OFFLINE) world.hub.setOffline(cluster);
  await world.merge(Object.assign({}, ...Array.from({ length: rollouts }, (_, at) => manifestOf(at, 'v2'))), 2 * HOUR);
  return world;
}

/** Every minute another cluster drops, or the one that dropped three minutes ago returns. */
async function flap(world: Metered, hours: number) {
  const others = Array.from({ length: CLUSTERS }, (_, at) => `cluster-${at}`).filter((name) => !OFFLINE.includes(name));
  const nth = (at: number) => others[(at * 37) % others.length] ?? '';
  for (let minute = 0; minute < hours * 60; minute++) {
    if (minute % 2 === 0) world.hub.setOffline(nth(minute / 2 + 1));
    else world.hub.setOffline(nth((minute - 1) / 2), false);
    await world.clock.advance(MINUTE);
  }
}

/** Every minute a pod restarts on another cluster, in every rollout, and is ready again after 20 s. */
async function restartPods(world: Metered, hours: number) {
  let restarting = '';
  world.hub.behaviour = (cluster) => (cluster === restarting ? 'progressing' : 'healthy');
  for (let minute = 0; minute < hours * 60; minute++) {
    const cluster = `cluster-${1 + ((minute * 37) % 50)}`;
    for (const [now, forMs] of [
      [cluster, 20_000],
      ['', 40_000],
    ] as const) {
      restarting = now;
      world.hub.reevaluate(cluster);
      await world.clock.advance(forMs);
    }
  }
}

async function month(tolerant: boolean) {
  const world = await fleetWithOffline(40, perGroup({}, { offline: 'Defer' }), tolerant);
  const kind = tolerant ? 'with tolerations' : 'without tolerations';
  const toMonth = (30 * 24) / SAMPLE_HOURS;
  const quiet = await world.measure(() => world.clock.advance(SAMPLE_HOURS * HOUR));
  figure(`a month, ${kind}`, bill(quiet, toMonth));
  figure(
    '  and one cluster dropping or returning each minute',
    bill(await world.measure(() => flap(world, SAMPLE_HOURS)), toMonth),
  );
  if (tolerant)
    figure(
      '  or 40 works becoming unready for a moment each minute',
      bill(await world.measure(() => restartPods(world, SAMPLE_HOURS)), toMonth),
    );
  await world.expectAll('Succeeded', 40);
  for (const cluster of OFFLINE) world.hub.setOffline(cluster, false);
  await world.clock.advance(2 * MINUTE);
  world.expectOnHub('v2', OFFLINE, 40);
}

async function bytesWhileWaiting(name: string, strategy: object, status: string) {
  const world = await fleetWithOffline(1, strategy, true);
  const { hubBytes } = await world.measure(() => world.clock.advance(SAMPLE_HOURS * HOUR));
  await world.expectAll(status, 1);
  figure(`read from the hub a day, ${name}`, gigabytes((hubBytes * 24) / SAMPLE_HOURS));
}

export async function benchCost() {
  heading(`40 rollouts x ${CLUSTERS} clusters, of which ${OFFLINE.length} are offline and behind. ${ASSUMPTIONS}`);
  await month(true);
  await month(false);
  heading(`One rollout of 5 KB works x ${CLUSTERS} clusters that waits on offline ones, with the tick's own reads`);
  await bytesWhileWaiting('in an open run', perGroup({ progressDeadline: 'None' }), 'Progressing');
  await bytesWhileWaiting('after its run', perGroup({}, { offline: 'Defer' }), 'Succeeded');
}
