import { describe, expect, it } from 'vitest';
import { canaryFirst, deployment, perGroup } from '../support/config-files.ts';
import { CAREFUL, cart, Owners, owner, search } from '../support/owners.ts';

const GATED = perGroup(canaryFirst, { requireApproval: ['prod'] });

describe('a renamed rollout', () => {
  const renamed = (spec: object = {}, strategy: object = CAREFUL) => ({
    ...owner('web', []),
    ...owner('shop', [cart], spec, strategy),
  });

  it('keeps its objects although the withdrawal is approved early', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(renamed({}, GATED));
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
    await story.merge(owner('web', [cart], { approvers: ['on-call'] }, GATED));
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

  it('asks at the old gate for a cluster that has moved behind it since the rename', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [cart], {}, GATED));
    await story.wait('1m');
    await story.merge(renamed({ windows: [{ kind: 'Deny', from: '2027-01-01', to: '2027-01-04T12:00:00' }] }));
    await story.wait('10m');
    story.hub.setLabels('lab', { 'in-stores': 'yes', group: 'prod' });
    await story.wait('4h');
    expect(story.writes).toEqual([]);
    await story.comment('/rollwave approve apps/shop prod');
    await story.wait('5m');
    expect(story.writes).toEqual(['lab=c1', 'p1=c1', 'p2=c1']);
  });

  it('asks there too while the old name has yet to learn of the move', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [cart], {}, GATED));
    await story.wait('1m');
    const opensAt = '2027-01-04T12:00:00';
    await story.merge(renamed({ windows: [{ kind: 'Deny', from: '2027-01-01', to: opensAt }] }));
    await story.clock.advance(Date.parse(`${opensAt}Z`) - story.clock.now() - 2_000);
    story.hub.setLabels('lab', { 'in-stores': 'yes', group: 'prod' });
    await story.wait('1h');
    expect(story.writes).toEqual([]);
  });

  it('asks once if it has the same gate', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [cart], {}, GATED));
    await story.wait('1m');
    await story.merge(renamed({}, GATED));
    await story.wait('1m');
    await story.comment('/rollwave approve apps/shop');
    await story.wait('1m');
    expect(story.writes).toHaveLength(3);
  });

  it('does not fight the old name over an object that a later release changes', async () => {
    const story = await Owners.with(owner('web', [cart]));
    const rename = await story.merge(renamed());
    await story.wait('2m');
    story.writes = [];
    await story.merge(owner('shop', [deployment('c2', 'cart')]));
    await story.wait('1h');
    expect(story.writes).toEqual([]);
    expect((await story.view('apps/shop')).run?.message).toMatch(
      /apps\/web still has the old Deployment shop\/cart.*Approve/,
    );
    expect((await story.run()).message).toMatch(/deletes only what apps\/shop does not take over/);
    await story.comment('/rollwave approve apps/web', { on: rename });
    await story.wait('5m');
    expect([story.deleted, story.imageOf(cart, 'p2'), story.ownersOf(cart, 'p2')]).toEqual([[], 'c2', ['shop']]);
  });

  it('asks before it sends out a release that was rolled back under the old name', async () => {
    const bad = deployment('c2-bad', 'cart');
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [bad]));
    await story.wait('10m');
    story.writes = [];
    await story.merge({ ...owner('web', []), ...owner('shop', [bad]) });
    await story.wait('1h');
    expect(story.writes).toEqual([]);
    await story.comment('/rollwave approve apps/shop');
    await story.wait('5s');
    expect(story.writes).toEqual(['lab=c2-bad']);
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

  it("a second rename does not get a release past the first name's gate", async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [deployment('c2', 'cart')], {}, GATED));
    await story.wait('2m');
    await story.merge({ ...owner('web', []), ...owner('shpo', [deployment('c2', 'cart')]) });
    await story.wait('5m');
    expect(story.writes.filter((write) => write.startsWith('p'))).toEqual([]);
    await story.merge({ ...owner('shpo', []), ...owner('shop', [deployment('c2', 'cart')]) });
    await story.wait('5m');
    expect(story.writes.filter((write) => write.startsWith('p'))).toEqual([]);
  });

  it("a run of the second name stays at the first name's gate when a third name is queued behind it", async () => {
    const queues = { onNewRevision: 'Queue' };
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [deployment('c2', 'cart')], {}, GATED));
    await story.wait('2m');
    await story.merge({ ...owner('web', []), ...owner('shpo', [deployment('c2', 'cart')], queues) });
    await story.wait('5m');
    await story.merge({ ...owner('shpo', [search], queues), ...owner('shop', [deployment('c2', 'cart')]) });
    await story.wait('5m');
    expect(story.writes.filter((write) => write.startsWith('p'))).toEqual([]);
  });

  it("the new name's run stays at the old name's gate when the old name is merged back beside it", async () => {
    const story = await Owners.with(owner('web', [cart]));
    const gated = owner('web', [deployment('c2', 'cart')], {}, GATED);
    await story.merge(gated);
    await story.wait('2m');
    await story.merge({ ...owner('web', []), ...owner('shop', [deployment('c2', 'cart')]) });
    await story.wait('5m');
    await story.merge(gated);
    await story.wait('5m');
    expect(story.writes.filter((write) => write.startsWith('p'))).toEqual([]);
  });

  it("the second name's open run does not wait for a first name that has been withdrawn and forgotten", async () => {
    const queues = { onNewRevision: 'Queue' };
    const story = await Owners.with(owner('web', [cart]));
    const second = await story.merge({ ...owner('web', []), ...owner('shpo', [search, cart], queues, GATED) });
    await story.wait('2m');
    await story.comment('/rollwave approve apps/web');
    await story.merge({ ...owner('shpo', [search], queues, GATED), ...owner('shop', [cart]) });
    await story.wait('10m');
    await story.merge({ 'README.md': 'Any merge lets the index forget a withdrawn rollout.' });
    await story.wait('1m');
    expect(Object.keys((await story.store.readIndex()).index.rollouts)).not.toContain('apps/web');
    await story.comment('/rollwave approve apps/shpo', { on: second });
    await story.wait('5m');
    expect([story.deleted, story.ownersOf(search, 'p1')]).toEqual([[], ['shpo']]);
  });

  it('a rename in two merges (copy, then delete) does not get a release past the gate', async () => {
    const story = await Owners.with(owner('web', [cart]));
    await story.merge(owner('web', [deployment('c2', 'cart')], {}, GATED));
    await story.wait('2m');
    await story.merge(owner('shop', [deployment('c2', 'cart')]));
    await story.wait('5m');
    expect(story.writes.filter((write) => write.startsWith('p'))).toEqual([]);
  });
});
