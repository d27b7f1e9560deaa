import { describe, expect, it } from 'vitest';
import { canaryFirst, deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { CLUSTERS, cart, Owners, owner, search, web } from '../support/owners.ts';
import { named } from '../support/story.ts';

const GATED = perGroup(canaryFirst, { requireApproval: ['prod'] });
const DEFERRING = perGroup(canaryFirst, { offline: 'Defer' });
const ORPHANS = { manifestWorkTemplate: { deleteOption: { propagationPolicy: 'Orphan' } } };
const needsWeb = { dependsOn: ['web'] };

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

  it('stays when it is moved back by a merge that is queued behind the run which drops it', async () => {
    const queues = { onNewRevision: 'Queue' };
    const story = await Owners.with({ ...before, ...owner('web', [web, cart], queues) });
    await story.merge({
      ...owner('web', [web], queues),
      ...owner('shop', [search, cart], {}, perGroup({}, { requireApproval: ['canary'] })),
    });
    await story.wait('5m');
    await story.merge({
      ...owner('web', [deployment('v2'), cart], queues),
      ...owner('shop', [search], {}, perGroup({}, { requireApproval: ['canary'] })),
    });
    await story.wait('10m');
    await story.comment('/rollwave approve apps/web');
    await story.wait('5m');
    expect([story.deleted, story.imageOf(web, 'p2')]).toEqual([[], 'v2']);
  });

  it('stays when the giver is rolled back past the release that added it', async () => {
    const story = await Owners.with({ ...owner('web', [web]), ...owner('shop', [search]) });
    await story.merge(owner('web', [web, cart], {}, GATED));
    await story.wait('1m');
    await story.merge({
      ...owner('web', [deployment('v2')], {}, GATED),
      ...owner('shop', [search, cart], { notBefore: '2027-01-05' }),
    });
    await story.wait('1m');
    await story.comment('/rollwave abort apps/web');
    await story.wait('5m');
    expect([(await story.run()).kind, story.deleted, story.imageOf(cart, 'lab')]).toEqual(['rollback', [], 'c1']);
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

  it('an object that the giver orphaned survives the rollback of its receiver', async () => {
    const story = await Owners.with({ ...owner('web', [web, cart], ORPHANS), ...owner('shop', [search]) });
    await story.merge({ ...owner('web', [web], ORPHANS), ...owner('shop', [deployment('s2-bad', 'search'), cart]) });
    await story.wait('1h');
    expect((await story.view('apps/shop')).run?.kind).toBe('rollback');
    expect(story.deleted).toEqual([]);
  });

  it('a cluster that was offline during a move to a dependent rollout catches up', async () => {
    const story = await Owners.with({
      ...owner('web', [web, cart], {}, DEFERRING),
      ...owner('shop', [search], needsWeb, DEFERRING),
    });
    story.hub.setOffline('p1');
    await story.merge({ ...owner('web', [web], {}, DEFERRING), ...owner('shop', [search, cart], needsWeb, DEFERRING) });
    await story.wait('10m');
    story.hub.setOffline('p1', false);
    await story.wait('3h');
    expect(story.ownersOf(cart, 'p1')).toEqual(['shop']);
  });

  it('moves in two merges to a rollout that depends on the giver', async () => {
    const soaking = perGroup({ ...canaryFirst, minSuccessTime: '10m' });
    const story = await Owners.with({ ...owner('web', [web, cart]), ...owner('shop', [search], needsWeb) });
    await story.merge(owner('shop', [search, cart], needsWeb, soaking));
    await story.wait('2m');
    await story.merge(owner('web', [web]));
    await story.wait('3h');
    expect(story.ownersOf(cart, 'p1')).toEqual(['shop']);
  });

  it('is refused if it crosses another, and both were copied in an earlier merge', async () => {
    const story = await Owners.with({
      ...owner('web', [web, cart]),
      ...owner('shop', [search, deployment('t1', 'till')]),
    });
    await story.comment('/rollwave pause apps/web');
    await story.comment('/rollwave pause apps/shop');
    await story.wait('10s');
    const till = deployment('t1', 'till');
    await story.merge({ ...owner('web', [web, cart, search]), ...owner('shop', [search, till, cart]) });
    await story.wait('1m');
    await story.merge({ ...owner('web', [web, search]), ...owner('shop', [till, cart]) });
    await story.wait('1m');
    expect(await story.problems()).toEqual([
      expect.stringMatching(/would wait for each other/),
      expect.stringMatching(/would wait for each other/),
    ]);
  });

  it('does not wait for a third rollout that has copied it, and that waits for the giver', async () => {
    const till = deployment('t1', 'till');
    const other = deployment('o1', 'other');
    const story = await Owners.with({ ...before, ...owner('pay', [other, till]) });
    await story.comment('/rollwave pause apps/web');
    await story.wait('10s');
    await story.merge(moved());
    await story.wait('5m');
    await story.merge({ ...owner('web', [web, till]), ...owner('pay', [other, cart]) });
    await story.wait('1m');
    await story.comment('/rollwave resume apps/web');
    await story.wait('10m');
    expect([await story.problems(), story.deleted]).toEqual([[], []]);
    expect([story.ownersOf(cart, 'p2').sort(), story.ownersOf(till, 'p2')]).toEqual([['pay', 'shop'], ['web']]);
  });

  it('stays when the receiver moves it between steps before the agent has seen the giver let go', async () => {
    const story = await Owners.with(before);
    await story.merge(owner('web', [web, cart], {}, GATED));
    const move = await story.merge({ ...moved(), ...owner('web', [web], {}, GATED) });
    await story.wait('1m');
    await story.comment('/rollwave approve apps/shop');
    await story.wait('5m');
    const steps = ['search', 'cart'].map((name) => ({ name, manifests: [`./${name}`] }));
    const split = await story.merge({
      ...owner('shop', []),
      'rollouts/shop/rollout.json': rollout(GATED, { manifests: undefined, ordered: true, steps }, 'shop'),
      'rollouts/shop/search/search.json': deployment('s2', 'search'),
      'rollouts/shop/cart/cart.json': cart,
    });
    await story.wait('2m');
    story.behave('p1=v1', 'silent');
    story.behave('p1=s2', 'progressing');
    await story.comment('/rollwave approve apps/web', { on: move });
    await story.wait('1m');
    await story.comment('/rollwave approve apps/shop', { on: split });
    await story.wait('1m');
    story.behave('p1=v1', 'healthy');
    await story.wait('1m');
    story.behave('p1=s2', 'healthy');
    await story.wait('5m');
    expect([await story.problems(), story.deleted]).toEqual([[], []]);
    expect(story.ownersOf(cart, 'p1')).toEqual(['cart']);
  });

  it('times out, and says what to do, where two rollouts come to wait for each other over two merges', async () => {
    const till = deployment('t1', 'till');
    const story = await Owners.with({ ...before, ...owner('shop', [search, till]) });
    await story.comment('/rollwave pause apps/web');
    await story.wait('10s');
    await story.merge(owner('web', [web]));
    await story.wait('1m');
    await story.merge({ ...owner('web', [web, till]), ...owner('shop', [search, cart]) });
    await story.wait('1m');
    await story.comment('/rollwave resume apps/web');
    await story.wait('1h');
    const events = [...(await story.view('apps/web')).events, ...(await story.view('apps/shop')).events];
    expect(JSON.stringify(events)).toMatch(
      /takes over Deployment .*, but waits for this rollout in turn. Put that back/,
    );
    expect(story.deleted).toEqual([]);
    await story.merge(owner('web', [web, cart, till]));
    await story.wait('10m');
    await story.comment('/rollwave retry apps/shop', {
      on: await story.merge(owner('shop', [deployment('s2', 'search'), cart])),
    });
    await story.wait('10m');
    expect([story.deleted, story.ownersOf(till, 'p2'), story.ownersOf(cart, 'p2')]).toEqual([
      [],
      ['web'],
      ['shop', 'web'],
    ]);
  });

  it('says how to go on where its giver is broken, and the receiver depends on that', async () => {
    const halting = perGroup({ ...canaryFirst, progressDeadline: '5m' });
    const story = await Owners.with({ ...owner('web', [web, cart], {}, halting), ...owner('shop', [search]) });
    await story.merge(owner('web', [deployment('v2-bad'), cart], {}, halting));
    await story.wait('10m');
    await story.merge({ ...owner('web', [deployment('v3')], {}, halting), ...owner('shop', [search, cart], needsWeb) });
    await story.wait('1m');
    expect((await story.view('apps/shop')).run?.message).toContain('Abort apps/web to restore it');
    await story.comment('/rollwave abort apps/web');
    await story.wait('1m');
    await story.comment('/rollwave retry apps/web');
    await story.wait('10m');
    expect([story.deleted, story.ownersOf(cart, 'lab'), story.imageOf(web, 'lab')]).toEqual([[], ['shop'], 'v3']);
  });

  it('moves to a rollout that depends on the giver through a third', async () => {
    const till = deployment('t1', 'till');
    const story = await Owners.with({ ...owner('web', [web, cart, till]), ...owner('shop', [search]) });
    await story.merge({
      ...owner('web', [web]),
      ...owner('shop', [search, till], needsWeb),
      ...owner('pay', [cart], { dependsOn: ['shop'] }),
    });
    await story.wait('1m');
    await story.merge(owner('shop', [deployment('s2', 'search'), till], needsWeb));
    await story.wait('20m');
    expect([await story.problems(), story.deleted]).toEqual([[], []]);
    expect([story.ownersOf(cart, 'p2'), story.ownersOf(till, 'p2')]).toEqual([['pay'], ['shop']]);
  });

  it("long after a move, a new cluster does not wait at the giver's gate", async () => {
    const story = await Owners.with({ ...owner('web', [web, cart]), ...owner('shop', [search], needsWeb) });
    await story.merge({ ...owner('web', [web]), ...owner('shop', [search, cart], needsWeb) });
    await story.wait('10m');
    await story.merge({
      ...owner('web', [web], {}, GATED),
      ...owner('shop', [deployment('s2', 'search'), cart], needsWeb),
    });
    await story.wait('10m');
    story.join('new', 'prod');
    await story.wait('1h');
    expect(story.ownersOf(cart, 'new')).toEqual(['shop']);
  });

  it('a mistyped field in one rollout does not stop another that drops an object', async () => {
    const story = await Owners.with({ ...owner('web', [web, cart]), ...owner('shop', [search]) });
    await story.merge(owner('shop', [search], { revisionHistoryLimt: 5 }));
    await story.wait('1m');
    await story.merge(owner('web', [deployment('v2')]));
    await story.wait('10m');
    expect(story.writes).toContain('p1=v2');
  });
});

describe('orphaning', () => {
  it('an object that one merge orphans and the next drops stays, if both are read together', async () => {
    const story = await Owners.with(owner('web', [web, cart]));
    story.faults.loseWebhooks = true;
    await story.merge(owner('web', [web, cart], ORPHANS));
    await story.merge(owner('web', [web]));
    await story.wait('10m');
    expect(story.deleted).toEqual([]);
  });

  it('an orphaning reaches a cluster that was offline for more than revisionHistoryLimit releases', async () => {
    const story = await Owners.with(owner('web', [web, cart], {}, DEFERRING));
    story.hub.setOffline('p1');
    await story.merge(owner('web', [web, cart], ORPHANS, DEFERRING));
    for (const tag of named('v', 11)) {
      await story.wait('2m');
      await story.merge(owner('web', [deployment(tag)], {}, DEFERRING));
    }
    await story.wait('2m');
    story.hub.setOffline('p1', false);
    await story.wait('15m');
    expect(story.deleted).toEqual([]);
  });
});
