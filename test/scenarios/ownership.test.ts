import { describe, expect, it } from 'vitest';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { canaryFirst, deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { FILES, Story } from '../support/story.ts';

const CAREFUL = perGroup({ ...canaryFirst, progressDeadline: '5m' }, { failureStrategy: 'AbortAll' });
const CLUSTERS = ['lab', 'p1', 'p2'];
const [cart, search] = [deployment('c1', 'cart'), deployment('s1', 'search')];

/** The files of a rollout that delivers these manifests, or with none their removal. */
function owner(name: string, manifests: object[], spec: object = {}, strategy: object = CAREFUL) {
  const list = { apiVersion: 'v1', kind: 'List', items: manifests };
  return {
    [`rollouts/${name}/rollout.json`]: manifests.length > 0 ? rollout(strategy, spec, name) : null,
    [`rollouts/${name}/manifests/all.json`]: manifests.length > 0 ? list : null,
  };
}

/** The stories here judge by the objects on the clusters. */
class Owners extends Story {
  /** Each object that a cluster has deleted, as `cluster:name`. */
  readonly deleted: string[] = [];

  static async with(files: object, tolerant = true) {
    const story = new Owners({ groups: { canary: ['lab'], prod: ['p1', 'p2'] }, strategy: CAREFUL });
    for (const name of CLUSTERS)
      story.hub.cluster(name).onChange = (id, object) => void (object || story.deleted.push(`${name}:${id.name}`));
    await story.merge({ [FILES.placement]: placement(['canary', 'prod'], { tolerant }), ...files });
    await story.wait('3m');
    story.writes = [];
    return story;
  }

  /** The rollouts whose works own the object on a cluster. */
  ownersOf(manifest, cluster: string) {
    const owners = this.hub.cluster(cluster).find(identifyManifest(manifest))?.owners ?? [];
    return [...owners].map((name) => name.split('.').at(-1)).sort();
  }

  imageOf(manifest, cluster: string) {
    return /"image":"[^"]*:([^"]*)"/.exec(
      JSON.stringify(this.hub.cluster(cluster).read(identifyManifest(manifest))),
    )?.[1];
  }

  async problems() {
    return (await this.store.readIndex()).index.result.problems.map(({ rollout, cause }) => `${rollout}: ${cause}`);
  }
}

describe('an object that moves to another rollout', () => {
  const before = { ...owner('web', [deployment('v1'), cart]), ...owner('shop', [search]) };
  const moved = (other: object = search, spec: object = {}) => ({
    ...owner('web', [deployment('v1')]),
    ...owner('shop', [other, cart], spec),
  });

  it('is never deleted, and ends with the receiver', async () => {
    const story = await Owners.with(before);
    await story.merge(moved());
    await story.wait('5m');
    expect(story.deleted).toEqual([]);
    for (const name of CLUSTERS) expect(story.ownersOf(cart, name)).toEqual(['shop']);
    expect(story.checks()).toMatchObject({ run: 'success', 'apps/shop': 'success' });
  });

  it('stays when the receiver is rolled back, and moves when that is mended', async () => {
    const story = await Owners.with(before);
    story.behave('p2', 'progressing');
    await story.merge(moved(deployment('s2', 'search')));
    await story.wait('2h');
    expect((await story.view('apps/shop')).run?.kind).toBe('rollback');
    expect((await story.run()).message).toMatch(
      /Waiting until apps\/shop, which takes over Deployment shop\/cart, is stable/,
    );
    expect([story.deleted, story.ownersOf(cart, 'lab')]).toEqual([[], ['web']]);
    story.behave('p2', 'healthy');
    await story.merge(moved(deployment('s3', 'search')));
    await story.wait('5m');
    expect([story.deleted, story.ownersOf(cart, 'p2')]).toEqual([[], ['shop']]);
  });

  it('stays when the receiver gets it in one merge, and the giver drops it in the next', async () => {
    const story = await Owners.with(before);
    await story.merge(owner('shop', [search, cart], {}, perGroup(canaryFirst, { requireApproval: ['prod'] })));
    await story.wait('1m');
    await story.merge(owner('web', [deployment('v1')]));
    await story.wait('1h');
    expect([story.deleted, story.ownersOf(cart, 'p1')]).toEqual([[], ['web']]);
  });

  it('moves to a rollout that depends on the giver', async () => {
    const story = await Owners.with(before);
    await story.merge(moved(search, { dependsOn: ['web'] }));
    await story.wait('10m');
    expect([story.deleted, story.ownersOf(cart, 'p2')]).toEqual([[], ['shop']]);
  });

  it('is deleted only where the receiver does not select the cluster', async () => {
    const story = await Owners.with(owner('web', [deployment('v1'), cart]));
    story.hub.setLabels('p1', { 'in-stores': 'yes', group: 'prod', 'in-tills': 'yes' });
    const tills = { 'rollouts/tills.json': placement([], { name: 'tills' }) };
    await story.merge({
      ...tills,
      ...owner('web', [deployment('v1')]),
      ...owner('shop', [cart], { placementRefs: [{ name: 'tills' }] }),
    });
    await story.wait('10m');
    expect([story.deleted, story.ownersOf(cart, 'p1')]).toEqual([['lab:cart', 'p2:cart'], ['shop']]);
  });

  it.each([
    [
      'changes too',
      { ...moved(), ...owner('shop', [search, deployment('c2', 'cart')]) },
      /shop: Deployment shop\/cart moves here from apps\/web, and changes/,
    ],
    [
      'would be orphaned there',
      moved(search, { manifestWorkTemplate: { deleteOption: { propagationPolicy: 'Orphan' } } }),
      /shop: .* and changes/,
    ],
    [
      'crosses another',
      { ...owner('web', [deployment('v1'), search]), ...owner('shop', [cart]) },
      /would wait for each other/,
    ],
    [
      'may be in a broken file',
      { ...moved(), 'rollouts/shop/manifests/all.json': '{ "kind": ' },
      /web: It drops Deployment shop\/cart, which may have moved/,
    ],
    [
      'is in a file that nothing delivers',
      { ...owner('web', [deployment('v1')]), 'rollouts/shop/cart.json': cart },
      /web: It drops Deployment shop\/cart, .*rollouts\/shop\/cart.json/,
    ],
  ])('is refused, for both rollouts, if it %s', async (_, files, problem) => {
    const story = await Owners.with(before);
    await story.merge(files);
    await story.wait('20m');
    expect([story.writes, story.deleted]).toEqual([[], []]);
    expect((await story.problems()).join('\n')).toMatch(problem);
    await story.merge({ ...before, ...moved(), 'rollouts/shop/cart.json': null });
    await story.wait('5m');
    expect([story.deleted, story.ownersOf(cart, 'p2')]).toEqual([[], ['shop']]);
  });

  it('may be crossed by another once its receiver is stable, and not before', async () => {
    const story = await Owners.with(before);
    await story.comment('/rollwave pause apps/shop');
    await story.merge(moved());
    await story.wait('1m');
    const crossed = { ...owner('web', [deployment('v1'), search]), ...owner('shop', [cart]) };
    await story.merge(crossed);
    await story.wait('1m');
    expect((await story.problems()).join()).toMatch(/would wait for each other/);
    await story.store.wake('apps/shop', {
      id: 'resume',
      action: 'resume',
      actor: { login: 'on-call', via: 'table', canWrite: true, teams: [] },
    });
    await story.wait('5m');
    await story.merge({ 'README.md': 'Read again.' });
    await story.wait('5m');
    expect([story.deleted, story.ownersOf(cart, 'p1'), story.ownersOf(search, 'p1')]).toEqual([[], ['shop'], ['web']]);
  });

  it('stays on a cluster that passes from one rollout to another, until that has it', async () => {
    const gated = {
      placementRefs: [{ name: 'tills' }],
      windows: [{ kind: 'Deny', from: '2027-01-04T09:10:00', to: '2027-01-04T12:00:00' }],
    };
    const story = await Owners.with({
      ...owner('web', [cart]),
      ...owner('till', [cart], gated),
      'rollouts/tills.json': placement([], { name: 'tills' }),
    });
    story.hub.addCluster('t1', { 'in-tills': 'yes' });
    await story.wait('20m');
    story.hub.setLabels('p1', { 'in-tills': 'yes' });
    await story.wait('1h');
    expect(story.ownersOf(cart, 'p1')).toEqual(['web']);
    await story.wait('2h');
    expect([story.deleted, story.ownersOf(cart, 'p1')]).toEqual([[], ['till']]);
  });
});

describe('a renamed rollout', () => {
  const renamed = (spec: object = {}, strategy: object = CAREFUL) => ({
    ...owner('web', []),
    ...owner('shop', [cart], spec, strategy),
  });
  const gated = perGroup(canaryFirst, { requireApproval: ['prod'] });

  it('keeps its objects although the withdrawal is approved early', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(renamed({}, gated));
    await story.wait('10s');
    await story.comment('/rollwave approve apps/web');
    await story.wait('2h');
    expect([story.deleted, story.ownersOf(cart, 'lab'), story.ownersOf(cart, 'p1')]).toEqual([
      [],
      ['shop', 'web'],
      ['web'],
    ]);
    await story.comment('/rollwave approve apps/shop');
    await story.wait('5m');
    expect([story.deleted, story.ownersOf(cart, 'p1')]).toEqual([[], ['shop']]);
    expect(story.hub.list('ManifestWork').map(({ metadata }) => metadata.name)).toEqual([
      'apps.shop',
      'apps.shop',
      'apps.shop',
    ]);
  });

  it.each([true, false])('keeps them on a cluster that is offline throughout (tolerated: %s)', async (tolerant) => {
    const deferring = perGroup(canaryFirst, { offline: 'Defer' });
    const story = await Owners.with(owner('web', [cart], {}, deferring), tolerant);
    story.hub.setOffline('p1');
    await story.merge(renamed({}, deferring));
    await story.wait('10s');
    await story.comment('/rollwave approve apps/web');
    await story.wait('2h');
    expect([story.ownersOf(cart, 'p1'), story.ownersOf(cart, 'p2')]).toEqual([['web'], ['shop']]);
    expect((await story.run()).message).toMatch(/The workload is still on p1/);
    story.hub.setOffline('p1', false);
    await story.wait('15m');
    expect([story.deleted, story.ownersOf(cart, 'p1'), (await story.run()).phase]).toEqual([[], ['shop'], 'completed']);
  });

  it('asks the old approvers at the old gate, though it has none of its own', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [cart], { approvers: ['on-call'] }, gated));
    await story.wait('1m');
    await story.merge(renamed());
    await story.wait('10s');
    await story.comment('/rollwave approve apps/shop', { by: 'developer' });
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=c1']);
    await story.comment('/rollwave approve apps/shop prod');
    await story.wait('1m');
    expect(story.writes).toEqual(['lab=c1', 'p1=c1', 'p2=c1']);
  });

  it('asks once if it has the same gate', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [cart], {}, gated));
    await story.wait('1m');
    await story.merge(renamed({}, gated));
    await story.wait('1m');
    await story.comment('/rollwave approve apps/shop');
    await story.wait('1m');
    expect(story.writes).toHaveLength(3);
  });

  it('obeys the old window', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(
      owner('web', [cart], { windows: [{ kind: 'Deny', to: '2027-01-04T12:00:00', groups: ['prod'] }] }),
    );
    await story.wait('1m');
    await story.merge(renamed());
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=c1']);
    await story.wait('2h');
    expect(story.writes).toHaveLength(3);
  });

  it('obeys the old pause', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.comment('/rollwave pause');
    await story.merge(renamed());
    await story.wait('1h');
    expect(story.writes).toEqual([]);
    await story.comment('/rollwave resume apps/web');
    await story.wait('2m');
    expect(story.writes).toHaveLength(3);
  });
});

describe('two rollouts that have one object', () => {
  const other = deployment('c2', 'cart');

  it('are both refused if they give it different content through one Placement', async () => {
    const story = await Owners.with({ ...owner('web', [cart]), ...owner('shop', [other]) });
    expect(story.hub.list('ManifestWork')).toEqual([]);
    expect(await story.problems()).toEqual(
      [
        expect.stringMatching(/^apps\/shop: Rollout apps\/web also gives/),
        expect.stringMatching(/^apps\/web: /),
      ].sort(),
    );
  });

  it('leave the first free to release when the second brings the difference', async () => {
    const story = await Owners.with(owner('web', [cart, search]));
    await story.merge({ ...owner('shop', [other]), ...owner('web', [cart, deployment('s2', 'search')]) });
    await story.wait('5m');
    expect([story.imageOf(cart, 'p1'), story.imageOf(search, 'p1')]).toEqual(['c1', 's2']);
    expect(await story.problems()).toHaveLength(1);
  });

  it('may change it together, although their runs differ for a while', async () => {
    const story = await Owners.with({ ...owner('web', [cart]), ...owner('shop', [cart]) });
    await story.merge({ ...owner('web', [other]), ...owner('shop', [other]) });
    await story.wait('5m');
    expect(story.checks()).toMatchObject({ run: 'success', 'apps/shop': 'success' });
    expect(story.imageOf(cart, 'p2')).toBe('c2');
  });

  describe('through different Placements', () => {
    const tills = (manifest: object) => ({
      'rollouts/tills.json': placement([], { name: 'tills' }),
      ...owner('till', [manifest], {
        placementRefs: [{ name: 'tills', rolloutStrategy: perGroup({ maxFailures: 1 }) }],
      }),
    });
    const inBoth = { 'in-stores': 'yes', group: 'prod', 'in-tills': 'yes' };

    it('fail the later one on a cluster that both select, which keeps its content', async () => {
      const story = await Owners.with(owner('web', [cart]));
      story.hub.addCluster('t1', { 'in-tills': 'yes' });
      story.hub.setLabels('p1', inBoth);
      await story.merge(tills(other));
      await story.wait('5m');
      expect(story.writes).toEqual(['t1=c2']);
      const { run } = await story.view('apps/till');
      expect([run?.status, run?.waves[0].clusters[0]]).toMatchObject([
        'Failed',
        {
          name: 'p1',
          state: 'failed',
          reason: expect.stringContaining('Rollout apps/web gives this cluster Deployment shop/cart'),
        },
      ]);
      await story.merge(owner('web', [cart, search]));
      await story.wait('5m');
      expect([story.checks().run, story.imageOf(cart, 'p1')]).toEqual(['success', 'c1']);
    });

    it('never both write a cluster when one merge adds them', async () => {
      const story = await Owners.with({});
      story.hub.setLabels('p1', inBoth);
      await story.merge({ ...owner('web', [cart]), ...tills(other) });
      await story.wait('10m');
      expect(story.ownersOf(cart, 'p1')).toHaveLength(1);
    });

    it('hold a cluster that joins the second one later, until it has left the first', async () => {
      const story = await Owners.with({ ...owner('web', [cart]), ...tills(other) });
      story.hub.addCluster('t1', { 'in-tills': 'yes' });
      await story.wait('3m');
      story.hub.setLabels('p1', inBoth);
      await story.wait('20m');
      expect([story.imageOf(cart, 'p1'), story.checks()['apps/till']]).toEqual(['c1', 'failure']);
      story.hub.setLabels('p1', { 'in-tills': 'yes' });
      await story.wait('20m');
      expect([story.imageOf(cart, 'p1'), story.ownersOf(cart, 'p1'), story.deleted]).toEqual(['c2', ['till'], []]);
    });

    it('do not wait for each other where they share no cluster', async () => {
      const story = await Owners.with({ ...owner('web', [cart, search]), ...tills(other) });
      story.hub.addCluster('t1', { 'in-tills': 'yes' });
      await story.wait('3m');
      await story.comment('/rollwave pause apps/till');
      await story.merge(owner('web', [search]));
      await story.wait('10s');
      expect(story.deleted).toEqual(CLUSTERS.map((name) => `${name}:cart`));
    });
  });
});
