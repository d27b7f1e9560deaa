// What is on a cluster, and is it all right? These stories go on after the run has ended.
import { describe, expect, it } from 'vitest';
import { all, canaryFirst, deployment, perGroup, rollout } from '../support/config-files.ts';
import { FILES, named, onV1, type Story } from '../support/story.ts';

const groups = { canary: ['a'], rest: ['b', 'c', 'd'] };
const ROLLOUT = '/api/rollouts/apps/web';

async function atRest(setting: object = {}) {
  const story = await onV1({ groups, strategy: perGroup(canaryFirst, { failureStrategy: 'AbortAll' }), ...setting });
  await story.wait('20m');
  story.notices.length = 0;
  return story;
}

const webOn = async (story: Story, cluster: string) => (await story.get(`/api/clusters/${cluster}`)).rollouts[0];
const namesOf = async (story: Story, query: string) =>
  (await story.get(`/api/clusters?${query}`)).clusters.map(({ name }) => name);
const workers = (story: Story) => story.invocations.filter(({ name }) => name === 'advance').length;
const revisionOnHub = (story: Story, cluster: string) => story.work(cluster).metadata.labels['rollwave.dev/revision'];

describe("a cluster's view", () => {
  it('gives its connection, its labels, and what each rollout has assigned and runs there', async () => {
    const story = await atRest();
    await story.merge({
      'rollouts/db/rollout.json': rollout(all(), {}, 'db'),
      'rollouts/db/manifests/db.json': deployment('v1', 'db'),
    });
    await story.wait('5s');
    const { stable } = await story.get(ROLLOUT);
    expect(await story.get('/api/clusters/b')).toMatchObject({
      ...{
        name: 'b',
        online: true,
        since: expect.any(Number),
        labels: { group: 'rest' },
        states: ['healthy'],
        stale: false,
      },
      rollouts: [
        { rollout: 'apps/db', health: 'healthy' },
        { rollout: 'apps/web', assigned: stable, running: stable, health: 'healthy' },
      ],
    });
  });

  it('knows a cluster that has no rollout, and suggests names for one that it does not know', async () => {
    const story = await atRest();
    story.hub.addCluster('spare-17');
    await story.wait('1m');
    expect(await story.get('/api/clusters/Spare-17')).toMatchObject({ name: 'spare-17', online: true, rollouts: [] });
    for (const [name, hint] of [
      ['17', 'in their name: spare-17.'],
      ['constructor', 'lists them'],
    ]) {
      const response = await story.page(`/api/clusters/${name}`);
      expect([response.status, (await response.json()).error]).toEqual([404, expect.stringContaining(hint)]);
    }
  });

  it('says that an offline cluster still runs the old revision, although its work has the new one', async () => {
    const story = await atRest({ strategy: perGroup({ progressDeadline: '2m', maxFailures: 1 }) });
    const old = revisionOnHub(story, 'c');
    story.hub.setOffline('c');
    story.behave('c', 'silent');
    await story.release('v2');
    await story.wait('5m');
    expect(story.fleet().c).toBe('v2');
    expect(await webOn(story, 'c')).toMatchObject({
      assigned: revisionOnHub(story, 'c'),
      running: old,
      health: 'unknown',
      states: ['offline', 'behind'],
    });
    story.hub.setOffline('c', false);
    story.behave('c', 'healthy');
    await story.wait('2m');
    expect(await webOn(story, 'c')).toMatchObject({ running: revisionOnHub(story, 'c'), states: ['healthy'] });
  });

  it('does not count a revision that the cluster has refused as running', async () => {
    const story = await atRest({ strategy: perGroup(canaryFirst) });
    const old = revisionOnHub(story, 'a');
    story.behave('a=v2', 'rejected');
    await story.release('v2');
    await story.wait('2m');
    expect(await webOn(story, 'a')).toMatchObject({
      running: old,
      health: 'failing',
      reason: expect.stringContaining('was not applied'),
    });
  });

  it('says that a cluster may have part of a revision whose later step failed, until stable is back', async () => {
    const story = await atRest({ strategy: perGroup(canaryFirst) });
    const steps = ['db', 'api', 'ui'].map((name) => ({ name, manifests: [`./${name}`] }));
    const ship = (...tags: string[]) =>
      story.merge({
        [FILES.rollout]: rollout(perGroup(canaryFirst), { manifests: undefined, ordered: true, steps }),
        ...Object.fromEntries(
          steps.map(({ name }, at) => [
            FILES.rollout.replace('rollout.json', `${name}/it.json`),
            deployment(tags[at], name),
          ]),
        ),
        [FILES.manifest]: null,
      });
    await ship('d1', 'a1', 'u1');
    await story.wait('10m');
    const { stable } = await story.get(ROLLOUT);
    await ship('d2', 'a2-bad', 'u2');
    await story.wait('10m');
    const { assigned, running, partly } = await webOn(story, 'a');
    expect([assigned === stable, running, partly]).toEqual([false, stable, assigned]);
    await story.comment('/rollwave abort apps/web');
    await story.wait('10m');
    expect(await webOn(story, 'a')).not.toHaveProperty('partly');
    const { records } = await story.get('/api/audit?cluster=a&limit=4');
    expect(records.map(({ message }) => message).reverse()).toEqual([
      'Assigned revision 3.',
      'Began to apply revision 3.',
      'Assigned revision 2.',
      'Applied revision 2.',
    ]);
  });

  it('does not vouch for a work that was changed by hand, or go on calling it failing', async () => {
    const story = await atRest({ spec: { selfHeal: false } });
    story.behave('b', 'degraded');
    await story.wait('10m');
    story.hub.edit('ManifestWork', 'b', 'apps.web', (work) => {
      work.spec.workload.manifests[0].spec.replicas = 9;
    });
    story.hub.delete('ManifestWork', 'c', 'apps.web');
    await story.wait('3m');
    expect([await webOn(story, 'b'), await webOn(story, 'c'), story.gauges.failing]).toMatchObject([
      { health: 'unknown', states: ['drifted'] },
      { health: 'none', running: null, states: ['behind', 'drifted'] },
      0,
    ]);
  });

  it('shows a pin, a hold with its next step, and a revision that a halt has left', async () => {
    const pins = [{ clusters: ['d'], reason: 'Stocktaking' }];
    const story = await atRest({ strategy: perGroup(canaryFirst, { requireApproval: ['rest'] }), spec: { pins } });
    await story.release('v2');
    await story.wait('1m');
    expect(await webOn(story, 'd')).toMatchObject({ states: ['pinned'], pin: { reason: 'Stocktaking' } });
    expect(await webOn(story, 'b')).toMatchObject({
      states: ['waiting'],
      hold: { commands: [expect.stringMatching(/^rollwave approve apps\/web \S+ --run 2$/)] },
    });
    story.behave('a', 'degraded');
    await story.wait('3m');
    story.behave('a', 'healthy');
    await story.wait('3m');
    expect([(await story.run()).phase, (await webOn(story, 'a')).states]).toEqual(['halted', ['ahead']]);
  });

  it('takes the same few reads of the table, however many rollouts there are', async () => {
    const story = await atRest();
    const readsOfView = async () => {
      const { get, query, range } = story.table.calls;
      await story.get('/api/clusters/b');
      const after = story.table.calls;
      return after.get + after.query + after.range - get - query - range;
    };
    await readsOfView();
    const withOne = await readsOfView();
    const more = named('app', 30).map((name) => ({
      [`rollouts/${name}/rollout.json`]: rollout(all(), {}, name),
      [`rollouts/${name}/manifests/it.json`]: deployment('v1', name),
    }));
    await story.merge(Object.assign({}, ...more));
    await story.wait('10s');
    // The tick has yet to index these, so the view reads some of them and names the rest.
    expect((await story.get('/api/clusters/b')).outdated).toHaveLength(27);
    expect(await readsOfView()).toBe(withOne + 6);
    await story.wait('4m');
    expect((await story.get('/api/clusters/b')).rollouts).toHaveLength(31);
    expect([withOne, await readsOfView()]).toEqual([5, 5]);
  });

  it('is whole again after the notes are lost', async () => {
    const story = await atRest();
    const { rollouts, labels } = await story.get('/api/clusters/b');
    story.table.load(story.table.dump().filter(({ pk }) => pk !== 'notes'));
    await story.wait('1m');
    expect(await story.get('/api/clusters/b')).toMatchObject({ online: true, rollouts, labels });
  });
});

describe('after the run', () => {
  it.each([true, false])(
    'a cluster shows as offline within a minute, and wakes nothing (tolerations: %s)',
    async (tolerant) => {
      const story = await atRest({ tolerant });
      const [before, wentAt] = [workers(story), story.clock.now()];
      story.hub.setOffline('c');
      await story.wait('1m');
      expect(await story.get('/api/clusters/c')).toMatchObject({
        online: false,
        since: wentAt,
        rollouts: [{ health: 'unknown' }],
      });
      expect((await story.get(ROLLOUT)).now.counts).toEqual({ total: 4, healthy: 3, offline: 1 });
      expect(story.gauges).toMatchObject({ offline: 1, failing: 0 });
      await story.wait('2h');
      const returnedAt = story.clock.now();
      story.hub.setOffline('c', false);
      await story.wait('1m');
      expect(await story.get('/api/clusters/c')).toMatchObject({
        online: true,
        since: returnedAt,
        states: ['healthy'],
      });
      expect([workers(story), story.notices]).toEqual([before, []]);
    },
  );

  // Kubernetes reports a Deployment whose pods all crash after its rollout as merely not ready.
  it.each(['degraded', 'progressing'] as const)(
    'clusters that stay %s fail within ten minutes, with one notification',
    async (behaviour) => {
      const story = await atRest();
      const { asEnded, run } = await story.get(ROLLOUT);
      for (const cluster of ['b', 'c', 'd']) {
        story.behave(cluster, behaviour);
        await story.wait('3s');
      }
      await story.wait('9m50s');
      expect(await namesOf(story, 'state=failing')).toEqual(['b', 'c', 'd']);
      expect(await webOn(story, 'b')).toMatchObject({
        health: 'failing',
        reason: expect.stringContaining('Deployment shop/web'),
      });
      expect((await story.get('/api/rollouts')).rollouts[0].nextStep).toMatchObject({
        ...{
          urgency: 'failure',
          reason: expect.stringMatching(/^Failing on b: Deployment .* Also failing: c, d\.$/),
          commands: ['rollwave clusters b'],
        },
      });
      expect(story.gauges).toEqual({ offline: 0, failing: 3, failingIn: { 'apps/web': 3 } });
      const awake = workers(story);
      await story.wait('3h');
      expect([story.notices, story.writes, workers(story) - awake]).toEqual([
        ['degraded'],
        [],
        expect.toSatisfy((more) => more <= 1),
      ]);
      expect(await story.get(ROLLOUT)).toMatchObject({ asEnded, run });

      for (const cluster of ['b', 'c', 'd']) story.behave(cluster, 'healthy');
      await story.wait('2m');
      expect([await namesOf(story, 'state=failing'), story.gauges.failing, story.notices]).toEqual([
        [],
        0,
        ['degraded'],
      ]);
      expect((await story.get(ROLLOUT)).events.at(-1).message).toBe('Healthy again: b, c, d.');
    },
  );

  it('finds a failure of more clusters than the tick reads one by one', async () => {
    const many = named('store', 40);
    const story = await atRest({ groups: { all: many }, strategy: all() });
    for (const cluster of many) story.behave(cluster, 'progressing');
    await story.wait('10m');
    expect([story.gauges.failing, story.notices]).toEqual([40, ['degraded']]);
  });

  it('finds a failure that the hub can no longer replay', async () => {
    const story = await atRest();
    story.behave('b', 'degraded');
    await story.wait('1s');
    story.hub.dropWatches({ expire: true });
    await story.wait('9m59s');
    expect([await namesOf(story, 'state=failing'), story.notices]).toEqual([['b'], ['degraded']]);
  });

  it('starts no worker for a restart that is over in a moment, and tells nobody of one that takes a few minutes', async () => {
    const story = await atRest();
    const before = workers(story);
    for (const lasting of ['70s', '4m']) {
      story.behave('b', 'progressing');
      await story.wait(lasting);
      story.behave('b', 'healthy');
      await story.wait('15m');
      if (lasting === '70s') expect(workers(story)).toBe(before);
    }
    expect([story.notices, (await webOn(story, 'b')).states]).toEqual([[], ['healthy']]);
  });

  it('starts no worker although every tick finds some other cluster restarting', async () => {
    const story = await atRest();
    const before = workers(story);
    for (let minute = 0; minute < 30; minute++) {
      const cluster = groups.rest[minute % 3];
      story.behave(cluster, 'progressing');
      await story.wait('1m');
      story.behave(cluster, 'healthy');
    }
    expect(workers(story)).toBe(before);
  });

  it('finds a pod that keeps crashing, although it is ready for a moment after each start', async () => {
    const story = await atRest();
    for (let start = 0; start < 4; start++) {
      story.behave('b', 'healthy');
      await story.wait('5s');
      story.behave('b', 'progressing');
      await story.wait('142s');
    }
    expect(story.notices).toEqual(['degraded']);
  });

  it('tells of a cluster that flaps once, and again only after it has been well for a while', async () => {
    const story = await atRest();
    for (const wellFor of ['3m', '3m', '30m', '3m']) {
      story.behave('b', 'degraded');
      await story.wait('3m');
      expect(await namesOf(story, 'state=failing')).toEqual(['b']);
      story.behave('b', 'healthy');
      await story.wait(wellFor);
    }
    expect(story.notices).toEqual(['degraded', 'degraded']);
  });

  it('tells again of a cluster that fails soon after recovering and then stays so', async () => {
    const story = await atRest();
    for (const behaviour of ['degraded', 'healthy', 'degraded'] as const) {
      story.behave('b', behaviour);
      await story.wait('4m');
    }
    expect(story.notices).toEqual(['degraded']);
    await story.wait('12m');
    expect(story.notices).toEqual(['degraded', 'degraded']);
  });

  it('tells of an outage that spreads every five minutes, and leaves no cluster out', async () => {
    const many = named('store', 10);
    const story = await atRest({ groups: { all: many }, strategy: all() });
    for (const cluster of many) {
      story.behave(cluster, 'degraded');
      await story.wait('1m');
    }
    await story.wait('10m');
    expect(story.notices).toEqual(['degraded', 'degraded', 'degraded']);
    expect((await story.get(ROLLOUT)).events.flatMap(({ clusters = [] }) => clusters).sort()).toEqual(many.toSorted());
  });

  it('tells once of a cluster on which every rollout fails', async () => {
    const story = await atRest();
    const more = named('app', 5).map((name) => ({
      [`rollouts/${name}/rollout.json`]: rollout(all(), {}, name),
      [`rollouts/${name}/manifests/it.json`]: deployment('v1', name),
    }));
    await story.merge(Object.assign({}, ...more));
    await story.wait('20m');
    story.notices.length = 0;
    for (const [cluster, notices] of [
      ['b', 1],
      ['c', 2],
    ] as const) {
      story.behave(cluster, 'degraded');
      await story.wait('8m');
      expect([Object.keys(story.gauges.failingIn).length, story.notices.length]).toEqual([6, notices]);
    }
  });

  it('tells of a cluster that was mended after a halt and fails again', async () => {
    const story = await atRest({ strategy: perGroup(canaryFirst) });
    story.behave('a=v2', 'degraded');
    await story.release('v2');
    for (const behaviour of ['healthy', 'degraded'] as const) {
      await story.wait('1h');
      story.behave('a=v2', behaviour);
    }
    await story.wait('10m');
    expect(story.notices).toEqual(['started', 'failed', 'degraded']);
    expect((await story.get(ROLLOUT)).nextSteps.map(({ label }) => label)).toEqual(['halted', 'failing']);
  });

  it('does not lose sight of an unready cluster that drops and returns', async () => {
    const story = await atRest();
    story.behave('b', 'progressing');
    await story.wait('4m');
    story.hub.setOffline('b');
    await story.wait('1h');
    expect(story.notices).toEqual([]);
    story.hub.setOffline('b', false);
    await story.wait('7m');
    expect([await namesOf(story, 'state=failing'), story.notices]).toEqual([['b'], ['degraded']]);
  });

  it('tells of a cluster that fails on stable while a run waits before it, but not again of those that stop a run', async () => {
    const story = await atRest({ strategy: perGroup(canaryFirst, { requireApproval: ['rest'] }) });
    await story.release('v2');
    await story.wait('10m');
    story.behave('c', 'degraded');
    await story.wait('10m');
    await story.release('v3-bad');
    await story.wait('30m');
    expect(story.notices).toEqual(['started', 'approvalNeeded', 'degraded', 'started', 'failed']);
    expect(await namesOf(story, 'state=failing')).toEqual(['a', 'c']);
  });

  it("keeps a run's record as it ended, while clusters catch up, join and are pinned", async () => {
    const story = await atRest({ strategy: perGroup({}, { offline: 'Defer' }) });
    story.hub.setOffline('d');
    await story.release('v2');
    await story.wait('5m');
    const { asEnded } = await story.get(ROLLOUT);
    expect(asEnded).toMatchObject({ phase: 'completed', counts: { succeeded: 3, deferred: 1 } });
    story.hub.setOffline('d', false);
    story.join('e', 'rest');
    await story.merge(story.document(undefined, { pins: [{ clusters: ['b'], reason: 'Stocktaking' }] }));
    await story.wait('5m');
    const later = await story.get(ROLLOUT);
    expect([later.asEnded, later.now.counts]).toEqual([asEnded, { total: 5, healthy: 4, pinned: 1 }]);
  });

  it('gives each cluster one revision after a rollback, and does not call one offline that has returned', async () => {
    const story = await atRest({ strategy: perGroup(canaryFirst, { failureStrategy: 'AbortAll', offline: 'Defer' }) });
    const stable = revisionOnHub(story, 'a');
    story.hub.setOffline('d');
    await story.release('v2-bad');
    await story.wait('10m');
    story.hub.setOffline('d', false);
    await story.wait('1m');
    const { now } = await story.get(ROLLOUT);
    expect(now.clusters).toEqual(
      ['a', 'b', 'c', 'd'].map((name) => ({
        name,
        assigned: stable,
        running: stable,
        health: 'healthy',
        states: ['healthy'],
      })),
    );
  });

  it('says how old a view is, and warns once the hub has been out of reach for some minutes', async () => {
    const story = await atRest();
    const paths = ['/api/clusters', '/api/clusters/a', '/api/rollouts', ROLLOUT];
    const ages = () =>
      Promise.all(paths.map(async (path) => story.get(path).then(({ observedAt, stale }) => ({ observedAt, stale }))));
    const [{ observedAt }] = await ages();
    expect(story.clock.now() - observedAt).toBeLessThanOrEqual(60_000);
    expect(await ages()).toEqual(paths.map(() => ({ observedAt, stale: false })));
    story.hub.setOutage(true);
    await story.wait('5m');
    expect(await ages()).toEqual(paths.map(() => ({ observedAt, stale: true })));
    for (const path of ['/', '/clusters', '/clusters/a', '/rollouts/apps/web'])
      expect(await (await story.page(path)).text()).toMatch(/has not looked at the hub since.*rollwave doctor/s);
  });
});

describe('the list of clusters', () => {
  it('filters by name, label, rollout and state, and says what is wrong with a filter', async () => {
    const story = await atRest();
    story.hub.addCluster('spare', { group: 'none' });
    story.hub.setOffline('d');
    await story.wait('1m');
    const expected = {
      'name=A': ['a', 'spare'],
      'labels=group%3Drest': ['b', 'c', 'd'],
      'labels=in-stores,+group+!%3D+rest': ['a'],
      'labels=group+in+(canary,+none),!in-stores': ['spare'],
      'rollout=apps/web&state=healthy': ['a', 'b', 'c'],
      'state=Offline&name=': ['d'],
      'rollout=nothing': [],
      'after=c': ['d', 'spare'],
    };
    for (const [query, names] of Object.entries(expected)) expect(await namesOf(story, query), query).toEqual(names);
    await expect(namesOf(story, 'state=broken')).rejects.toThrow('state: Expected one of failing, ');
    await expect(namesOf(story, 'labels=a:b')).rejects.toThrow('labels: Expected a selector such as');
  });

  const stage = (name: string, spec: object, strategy: object) => ({
    [`rollouts/${name}.json`]: rollout(strategy, { manifests: ['./shop'], targetNamespace: name, ...spec }, name),
  });
  const shop = (tag: string) => ({
    'rollouts/shop/it.json': { ...deployment(tag, 'shop'), metadata: { name: 'shop' } },
  });

  it('does not call a change held because a later one is stuck in staging', async () => {
    const story = await atRest();
    await story.merge({
      ...stage('staging', {}, all()),
      ...stage('prod', { promoteFrom: 'staging' }, perGroup({ minSuccessTime: '1h' })),
      ...shop('v1'),
    });
    await story.wait('5m');
    await story.merge(shop('v2-bad'));
    await story.wait('5m');
    const [{ changes }] = (await story.get('/api/rollouts')).promotions;
    expect(changes[1].stages[1]).toEqual({ rollout: 'apps/prod', state: 'rollingOut', running: 1, total: 4 });
  });

  it('says how far each change has come from staging to production', async () => {
    const story = await atRest();
    await story.merge({
      ...stage('dev', {}, all()),
      ...stage('staging', { promoteFrom: 'dev' }, all()),
      ...stage('prod', { promoteFrom: 'staging' }, perGroup({}, { requireApproval: ['rest'] })),
      ...shop('v1'),
    });
    for (const tag of ['v2', 'v3-bad']) {
      await story.wait('5m');
      await story.merge(shop(tag));
    }
    await story.wait('5m');
    const [{ rollouts, changes }, another] = (await story.get('/api/rollouts')).promotions;
    expect([rollouts, another]).toEqual([['apps/dev', 'apps/staging', 'apps/prod'], undefined]);
    expect(changes.map(({ stages }) => stages.map(({ state, running }) => `${state} ${running}`))).toEqual([
      ['stopped 4', 'waiting 0', 'waiting 0'],
      ['passed 0', 'passed 4', 'rollingOut 1'],
      ['passed 0', 'passed 0', 'superseded 0'],
    ]);
    expect((await story.get('/api/rollouts/apps/staging')).nextSteps).toMatchObject([
      { urgency: 'needsPerson', commands: ['rollwave status apps/dev'] },
    ]);

    // A revert has the revisions of the older commit, which does not come back to life with them.
    await story.merge(shop('v1'));
    await story.wait('5m');
    const [reverted] = (await story.get('/api/rollouts')).promotions;
    expect(reverted.changes.map(({ stages }) => stages.map(({ state, running }) => `${state} ${running}`))).toEqual([
      ['passed 4', 'passed 4', 'rollingOut 1'],
      ['stopped 0', 'superseded 0', 'superseded 0'],
      ['passed 0', 'passed 0', 'superseded 0'],
      ['passed 0', 'passed 0', 'superseded 0'],
    ]);
  });
});
