// Commit 394ca53, the release with format version 1, wrote these fixtures in its own test world. Each holds the table,
// the hub, the merges and the views that the release gave, at one moment: in the middle of a rollback, a withdrawal,
// an adoption, two ClusterClass upgrades and a rollout with steps; at a group's gate and at a large fleet change; after
// a halt; and in a hub outage. The comment above each group of tests describes its moment.
// The fixtures are never regenerated, because no later version can write what that release wrote. The tests do not
// look inside the cursor, so that they hold whatever shape a later version gives it.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseDuration } from '../../src/core/base/duration.ts';
import type { Command } from '../../src/core/model/command.ts';
import { createExtensions } from '../../src/plugins/extensions.ts';
import { handlersOf } from '../../src/plugins/hooks.ts';
import type { HookRequest } from '../../src/plugins/protocol.ts';
import { parseExtensions, registeredNames } from '../../src/plugins/registry.ts';
import type { Behaviour } from '../../src/sandbox/hub/agent-status.ts';
import type { StoredObject } from '../../src/sandbox/hub/objects.ts';
import { asFiles, deployment, tagOf } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import { World } from '../support/world.ts';

const WEB = 'apps/web';
const REGISTRY = parseExtensions('plugins: [{ name: smoke, endpoint: "127.0.0.1:1" }]');

const read = (name: string) =>
  JSON.parse(readFileSync(new URL(`../fixtures/format-1/${name}.json`, import.meta.url), 'utf8'));

/** The image tag of a work, or the class of a Cluster API cluster. */
const contentOf = (object: StoredObject | undefined) =>
  tagOf(object) ?? /"classRef":\{"name":"([^"]*)"/.exec(JSON.stringify(object?.spec ?? {}))?.[1];

/**
 * Today's code, deployed over a fixture. Every agent that is online answers as healthy as soon as the hub is restored,
 * so a test that wants a cluster to stay unhealthy says so before it waits.
 */
class Upgraded extends World {
  /** Every write to a work or a Cluster, even one that changes nothing, as `cluster=tag` or `cluster=none`. */
  readonly writes: string[] = [];
  /** The clusters that the plugin was asked to validate. */
  readonly validated: string[] = [];
  #commands = 0;

  constructor(name: string) {
    const saved = read(name);
    super({ featureGates: { ClusterUpgradeGroup: true }, registered: registeredNames(REGISTRY) }, saved);
    for (const files of saved.merges) this.github.merge({ files });
    if (saved.forcePush) this.github.forcePush(saved.forcePush);
    this.hub.onWrite(({ verb, kind, namespace, name, after }) => {
      const content = verb === 'delete' ? 'none' : contentOf(after);
      if (kind === 'ManifestWork') this.writes.push(`${namespace}=${content}`);
      if (kind === 'Cluster') this.writes.push(`${name}=${content}`);
    });
  }

  override portsFor(invocation: Parameters<World['portsFor']>[0]) {
    const ports = super.portsFor(invocation);
    const handlers = handlersOf({ name: 'smoke', version: '1', rollout: {} });
    const extensions = createExtensions(REGISTRY, ports, {
      plugin: () => ({
        call: async (method, request, signal) => {
          if (method.startsWith('Validate')) this.validated.push((request as HookRequest).metadata?.clusterName ?? '');
          return handlers[method](request, signal);
        },
        disconnect() {},
      }),
      prometheus: () => expect.unreachable('No fixture has a metric gate.'),
    });
    return { ...ports, extensions };
  }

  async wait(duration: string) {
    await this.clock.advance(parseDuration(duration) ?? Number.NaN);
    expect(this.bugs).toEqual([]);
  }

  async command(action: Command['action'], run: number, argument?: string) {
    const actor = { login: 'on-call', via: 'cli' as const, canWrite: true, teams: [] };
    await this.store.wake(WEB, { id: `command-${++this.#commands}`, action, argument, run, actor });
  }

  /** Sets how agents answer, by `cluster=tag`. All others are healthy. */
  behave(behaviours: Record<string, Behaviour>) {
    this.hub.behaviour = (cluster, work) => behaviours[`${cluster}=${tagOf(work)}`] ?? 'healthy';
    this.hub.reevaluate();
  }

  /** The tags of each cluster's works. */
  fleet() {
    const fleet: Record<string, string> = {};
    for (const { metadata } of this.hub.list('ManifestWork')) {
      const cluster = metadata.namespace ?? '';
      fleet[cluster] = this.hub.list('ManifestWork', cluster).map(tagOf).sort().join(' ');
    }
    return fleet;
  }

  /** The state of each cluster in the current run. */
  async states(rollout = WEB) {
    const clusters = (await this.view(rollout)).run?.waves.flatMap((wave) => wave.clusters) ?? [];
    return Object.fromEntries(clusters.map(({ name, state }) => [name, state]));
  }

  /**
   * The state of each check of one run, by the last part of its name. The fixtures hold no checks, so one that had
   * concluded before the upgrade is missing.
   */
  checks(run: number, rollout = WEB) {
    const own = this.github.checkRuns.filter(({ externalId }) => externalId.split('&')[0] === `${rollout}?run=${run}`);
    return Object.fromEntries(own.map(({ name, state }) => [name.split(' / ').at(-1), state]));
  }
}

/**
 * Adds what the release's views lacked: no cluster is pinned or carried over, a completed run made its revision stable,
 * a later revision replaced that, and a halted run has a record.
 */
function withLaterFields(view) {
  const later = (key, value) => (key === 'counts' && 'total' in value ? { ...value, pinned: 0, unchanged: 0 } : value);
  const stable = view.history.find(({ hash }) => hash === view.stable);
  const replacing = (record) => (record.run > stable?.run ? { ...record, replaces: stable.hash } : record);
  const asEnded = view.run.phase === 'halted' && expect.objectContaining({ message: view.run.message });
  const history = view.history
    .map(replacing)
    .map((record) =>
      record.outcome === 'completed' || record.hash === view.stable
        ? { ...record, madeStableBy: { run: record.run, commit: record.change.commit } }
        : record,
    );
  return { ...JSON.parse(JSON.stringify(view), later), history, notices: [], pins: [], ...(asEnded && { asEnded }) };
}

test.each([
  'rollback',
  'halted',
  'withdrawal',
  'adoption',
  'upgrade',
  'upgrade-of-new-clusters',
  'waiting-gate',
  'fleet',
  'hub-outage',
  'steps-and-dependency',
])('%s gives the views that the release gave, before any worker runs', async (name) => {
  const world = new Upgraded(name);
  const { views } = read(name);
  expect(Object.keys(views)).toContain(WEB);
  for (const [rollout, view] of Object.entries(views)) expect(await world.view(rollout)).toEqual(withLaterFields(view));
});

// v2 is being rolled back to v1, with a deadline of 7 minutes, and v3 is queued behind that. The canary is restored,
// v2 never reached `untouched`, and the other clusters are named after what has become of them in the rollback.
describe('a rollback', () => {
  test('writes only the cluster that it still owed, and fails its check at its own deadline', async () => {
    const world = new Upgraded('rollback');
    // The canary has passed, so it stays succeeded although it is no longer ready.
    world.behave({ 'canary=v1': 'progressing', 'failed=v1': 'degraded', 'unwritten=v1': 'progressing' });
    await world.wait('7m');
    expect(world.writes).toEqual(['unwritten=v1']);
    expect(await world.states()).toEqual({
      canary: 'succeeded',
      failed: 'failed',
      ignored: 'ignored',
      offline: 'deferred',
      unwritten: 'progressing',
    });
    expect(world.checks(3)).toEqual({ rollback: 'in_progress' });
    await world.wait('2m');
    expect(world.checks(3)).toEqual({ rollback: 'failure' });
  });

  test('passes once its clusters recover, and then the queued revision goes out', async () => {
    const world = new Upgraded('rollback');
    world.hub.setOffline('offline', false);
    await world.wait('10m');
    // The last wave starts as one. The cluster that this version has written before is not read first, so it leads.
    const lastWave = ['unwritten', 'failed', 'ignored', 'offline', 'untouched'].map((name) => `${name}=v3`);
    expect(world.writes).toEqual(['unwritten=v1', 'canary=v3', ...lastWave]);
    expect(world.checks(3)).toEqual({ rollback: 'success' });
    expect(world.checks(4)).toMatchObject({ [WEB]: 'success' });
  });
});

// Run 2 has halted, because e1 timed out on v2. The canary has v2 as well, and w1 has v1.
describe('a halted run', () => {
  test('writes nothing by itself, and warns that the new defaults would try its files again', async () => {
    const world = new Upgraded('halted');
    await world.wait('20m');
    expect(world.writes).toEqual([]);
    expect((await world.view(WEB)).gates).toMatchObject([
      { kind: 'upgrade', reason: expect.stringContaining('last run of these files failed') },
    ]);
  });

  test('is rolled back by an abort that comes before the run for the new defaults', async () => {
    const world = new Upgraded('halted');
    await world.command('abort', 2);
    await world.wait('10m');
    expect(world.writes).toEqual(['canary=v1', 'e1=v1']);
    expect(world.checks(3)).toEqual({ rollback: 'success' });
  });

  test('is rolled back by an abort of the run for the new defaults', async () => {
    const world = new Upgraded('halted');
    await world.wait('10m');
    await world.command('abort', 3);
    await world.wait('10m');
    expect(world.writes).toEqual(['canary=v1', 'e1=v1']);
  });
});

// The withdrawal is approved. The canary's work is gone, e1's agent has yet to remove its own, and w1 waits.
describe('a withdrawal', () => {
  test('deletes nothing more until the wave has soaked', async () => {
    const world = new Upgraded('withdrawal');
    await world.wait('1m');
    expect(world.writes).toEqual([]);
    expect(await world.states()).toEqual({ canary: 'succeeded', e1: 'soaking', w1: 'waiting' });
  });

  test('finishes without a second approval', async () => {
    const world = new Upgraded('withdrawal');
    await world.wait('10m');
    expect([world.writes, world.fleet()]).toEqual([['w1=none'], {}]);
    expect(world.checks(2)).toMatchObject({ [WEB]: 'success', 'wave 3: west': 'success' });
  });
});

// The adoption is approved and both clusters have Rollwave's work beside the old set's. The canary is soaking, and
// prod's agent has not answered.
describe('an adoption', () => {
  const deleteOldSet = (world: Upgraded) => {
    for (const cluster of ['canary', 'prod']) world.hub.delete('ManifestWork', cluster, 'web-x7k2p');
  };

  test('writes nothing, and calls the old set safe to delete once every cluster has answered', async () => {
    const world = new Upgraded('adoption');
    await world.wait('20m');
    expect(world.writes).toEqual([]);
    expect(await world.view(WEB)).toMatchObject({ adoption: 'answered', gates: [] });
    expect(world.checks(1)).toMatchObject({ [WEB]: 'success' });
  });

  test('ends when the old set is deleted, and then asks before the new defaults reach any cluster', async () => {
    const world = new Upgraded('adoption');
    await world.wait('10m');
    deleteOldSet(world);
    await world.wait('10m');
    const { adoption, gates } = await world.view(WEB);
    expect([adoption, gates, world.writes]).toMatchObject([undefined, [{ kind: 'upgrade' }], []]);
    expect(world.fleet()).toEqual({ canary: 'v1', prod: 'v1' });
  });

  test('holds a change back until the old set is deleted', async () => {
    const world = new Upgraded('adoption');
    const changed = read('adoption').merges[0][FILES.rollout].replace('web:v1', 'web:v2');
    world.github.merge({ files: { [FILES.rollout]: changed } });
    await world.wait('20m');
    expect(world.writes).toEqual([]);
    deleteOldSet(world);
    await world.wait('10m');
    expect(world.fleet()).toEqual({ canary: 'v2', prod: 'v2' });
  });
});

// The clusters move to the class v2, five minutes apart. The hub refused stage-1 until it was given up on, stage-2 is
// done, prod-1 was started 30 seconds ago, prod-2 waits, and prod-plain has no topology.
describe('a ClusterClass upgrade', () => {
  test('keeps the delay before its next cluster', async () => {
    const world = new Upgraded('upgrade');
    await world.wait('4m');
    expect(world.writes).toEqual([]);
    expect(await world.states()).toMatchObject({ 'prod-1': 'succeeded', 'prod-2': 'waiting' });
  });

  test('moves the last cluster, and not the one that it gave up on, although the hub would now allow that', async () => {
    const world = new Upgraded('upgrade');
    world.hub.clusterApi.addClass({ namespace: 'apps', name: 'aws' });
    await world.wait('20m');
    expect(world.writes).toEqual(['prod-2=v2']);
    expect((await world.view(WEB)).run).toMatchObject({ number: 1, phase: 'completed', status: 'Failed' });
    expect(world.checks(1)).toMatchObject({ [WEB]: 'failure', 'wave 2: prod': 'success' });
  });
});

// The upgrade to v2 had finished, and Rollwave began run 2 for two new clusters: stage-2 is moving, and prod-2 waits.
describe('a ClusterClass upgrade of new clusters', () => {
  test('moves the last new cluster, and leaves a cluster whose class someone changes by hand', async () => {
    const world = new Upgraded('upgrade-of-new-clusters');
    world.hub.edit('Cluster', 'apps', 'prod-1', ({ spec }) =>
      Object.assign(spec?.topology ?? {}, { classRef: { name: 'v1' } }),
    );
    await world.wait('20m');
    expect(world.writes).toEqual(['prod-2=v2']);
    expect((await world.view(WEB)).run).toMatchObject({ number: 2, phase: 'completed' });
  });
});

// Run 2 is expedited past its soak of an hour. The canary has v2, east waits for approval, and the rollout is paused.
// East is e1, `offline` and `skipped`. West is `left`, which has left the Placement, and `deleted` and `edited`, whose
// works have drifted. `new` joined the canary group too late for its wave, and has no work yet.
describe('a run at a gate', () => {
  test('writes nothing while it is paused', async () => {
    const world = new Upgraded('waiting-gate');
    const { run, gates, notes, paused } = await world.view(WEB);
    await world.wait('30m');
    expect(world.writes).toEqual([]);
    expect(await world.view(WEB)).toMatchObject({ run, gates, notes, paused });
  });

  test('mends the fleet when it is resumed, and finishes when it is approved', async () => {
    const world = new Upgraded('waiting-gate');
    await world.command('resume', 2);
    await world.wait('10m');
    expect(world.writes.splice(0).sort()).toEqual(['deleted=v1', 'edited=v1', 'left=none', 'new=v1']);

    await world.command('approve', 2, 'east');
    await world.wait('10m');
    expect(world.writes.splice(0)).toEqual(['e1=v2', 'deleted=v2', 'edited=v2', 'new=v2']);
    expect(world.checks(2)).toMatchObject({ [WEB]: 'success', 'wave 4: catch-up': 'success' });

    world.hub.setOffline('offline', false);
    await world.wait('10m');
    expect(world.writes).toEqual(['offline=v2']);
  });
});

// Run 1 has finished. The loss of p1 to p4 was approved during a pause, but p5 left too before the pause ended, so the
// loss of all five waits for approval. So does a commit by `intern` that adds an approver; an earlier one was approved.
describe('a large fleet change', () => {
  const lost = (...clusters: string[]) => clusters.map((cluster) => `${cluster}=none`);

  test('deletes nothing by itself, and keeps both gates', async () => {
    const world = new Upgraded('fleet');
    const { gates, notes } = await world.view(WEB);
    world.advance(WEB);
    await world.wait('30m');
    expect(world.writes).toEqual([]);
    expect(await world.view(WEB)).toMatchObject({ gates, notes });
  });

  test('is made when it is approved', async () => {
    const world = new Upgraded('fleet');
    const { gates } = await world.view(WEB);
    await world.command('approve', 1, gates.find(({ kind }) => kind === 'fleetChange')?.id);
    await world.wait('10m');
    expect(world.writes).toEqual(lost('p1', 'p2', 'p3', 'p4', 'p5'));
    expect(world.fleet()).toEqual({ p6: 'v1' });
  });

  test('is made without asking again when it goes back to the one that was approved', async () => {
    const world = new Upgraded('fleet');
    world.hub.setLabels('p5', { 'in-stores': 'yes', group: 'prod' });
    await world.wait('20m');
    expect(world.writes).toEqual(lost('p1', 'p2', 'p3', 'p4'));
  });
});

// The table was lost and recovered with the fleet on v3, so the hub's sequences are far ahead of the lease. One merge
// then asked for v4 and put prod before the canary, and the hub went down before the Placement was steady.
describe('a run that has not begun in a hub outage', () => {
  test('waits for the hub, and then goes in the order of the changed Placement', async () => {
    const world = new Upgraded('hub-outage');
    world.hub.setOutage(true);
    await world.wait('5m');
    expect((await world.view(WEB)).run).toMatchObject({ phase: 'pending', holds: [{ kind: 'hub' }, {}] });
    world.hub.setOutage(false);
    await world.wait('10m');
    expect(world.writes).toEqual(['p1=v4', 'canary=v4']);
    expect(world.checks(2)).toMatchObject({ [WEB]: 'success' });
  });
});

// One force push changed `database`, which has the steps schema and server, and `web`, which depends on it; it also
// dropped `legacy`. Cluster a has all of v2, and soaks with the plugin's verdict stored. Clusters b and c are at the
// first step: b still has the second step of v1, and c is new and has neither that step nor `web`.
describe('steps, a dependency and a rollout that vanished', () => {
  test('write nothing while the first step is not ready', async () => {
    const world = new Upgraded('steps-and-dependency');
    world.behave({ 'b=schema-v2': 'progressing', 'c=schema-v2': 'progressing' });
    await world.wait('8m');
    expect(world.writes).toEqual([]);
    expect(await world.states()).toEqual({ a: 'succeeded', b: 'waiting', c: 'waiting' });
  });

  test('finish in order, without asking the plugin again about a cluster that it has passed', async () => {
    const world = new Upgraded('steps-and-dependency');
    await world.wait('15m');
    const writesTo = (cluster: string) => world.writes.filter((write) => write.startsWith(cluster));
    expect(['a', 'b', 'c'].map(writesTo)).toEqual([[], ['b=server-v2', 'b=v2'], ['c=server-v2', 'c=v2']]);
    expect(world.validated).toEqual(['b', 'c']);
    for (const rollout of [WEB, 'apps/database'])
      expect(world.checks(2, rollout)).toMatchObject({ [rollout]: 'success' });
  });

  test('do not take a later commit for the removal of the rollout that vanished', async () => {
    const world = new Upgraded('steps-and-dependency');
    world.github.merge({ files: asFiles({ [FILES.manifest]: deployment('v3') }) });
    await world.wait('20m');
    expect(world.fleet().a).toBe('legacy schema-v2 server-v2 v3');
    expect(await world.view('apps/legacy')).toMatchObject({ gates: [], run: { number: 1, status: 'Succeeded' } });
  });
});

test('replaces a summary of format 1 once, and is not woken for it by each sweep', async () => {
  const world = new Upgraded('halted');
  await world.wait('15m');
  const workers = () => world.invocations.filter(({ name }) => name === 'advance').length;
  const before = workers();
  await world.wait('1h');
  expect([workers() - before, world.writes]).toEqual([0, []]);
});
