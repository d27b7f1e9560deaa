import { describe, expect, it } from 'vitest';
import { canaryFirst, deployment, perGroup, placement } from '../support/config-files.ts';
import { CLUSTERS, cart, Owners, owner, search } from '../support/owners.ts';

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

  it('do not go on changing it once one of them has been rolled back', async () => {
    const gated = perGroup(canaryFirst, { requireApproval: ['prod'] });
    const story = await Owners.with({ ...owner('web', [cart]), ...owner('shop', [cart, search]) });
    const both = await story.merge({
      ...owner('web', [other], {}, gated),
      ...owner('shop', [other, deployment('bad', 'search')]),
    });
    await story.wait('10m');
    await story.comment('/rollwave approve apps/web');
    await story.wait('1h');
    expect([story.imageOf(cart, 'p1'), story.checks(both).run]).toEqual(['c1', 'in_progress']);
    expect((await story.run()).message).toMatch(/apps\/shop still has the old Deployment shop\/cart.*was stopped/);
    await story.merge(owner('shop', [other, search]));
    await story.wait('5m');
    expect([story.imageOf(cart, 'p1'), story.checks(both).run]).toEqual(['c2', 'success']);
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

  it('the rollout that has an object on a cluster can still release it after another has failed there', async () => {
    const story = await Owners.with(owner('web', [cart]));
    story.hub.addCluster('t1', { 'in-tills': 'yes' });
    story.hub.setLabels('p1', { 'in-stores': 'yes', group: 'prod', 'in-tills': 'yes' });
    await story.merge({
      'rollouts/tills.json': placement([], { name: 'tills' }),
      ...owner('till', [deployment('other', 'cart')], {
        placementRefs: [{ name: 'tills', rolloutStrategy: perGroup({ maxFailures: 1 }) }],
      }),
    });
    await story.wait('10m');
    await story.merge(owner('web', [deployment('c2', 'cart')]));
    await story.wait('10m');
    expect(story.checks().run).toBe('success');
  });
});
