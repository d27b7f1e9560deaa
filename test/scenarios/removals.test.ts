import { describe, expect, it } from 'vitest';
import { canaryFirst, deployment, freeze, perGroup, placement, rollout } from '../support/config-files.ts';
import { FILES, named, onV1, type Story } from '../support/story.ts';

const deleted = (story: Story) =>
  story.writes.filter((write) => write.endsWith('=none')).map((write) => write.split('=')[0]);
const gates = async (story: Story, key = story.key) => (await story.view(key)).gates.map(({ kind }) => kind);

/** The Placement, with a typo that leaves one group's clusters out. */
function without(group: string, groups: string[], options = {}) {
  const edited = placement(groups, options);
  Object.assign(edited.spec.predicates[0].requiredClusterSelector.labelSelector, {
    matchExpressions: [{ key: 'group', operator: 'NotIn', values: [group] }],
  });
  return { [FILES.placement]: edited };
}

async function drain(story: Story, clusters: string[], every = '2500ms') {
  for (const cluster of clusters) {
    story.leave(cluster);
    await story.wait(every);
  }
}

describe('a slow drain', () => {
  const fleet = named('p', 64);

  it('deletes nothing during a deny window, and then asks', async () => {
    const windows = [{ kind: 'Deny', from: '2027-01-01', to: '2027-01-04T12:00:00' }];
    const story = await onV1({ groups: { prod: fleet }, strategy: perGroup(), spec: { windows } });
    await drain(story, fleet.slice(0, 61));
    await story.wait('4h');
    expect(deleted(story)).toEqual([]);
    expect(await gates(story)).toEqual(['fleetChange']);
  });

  it('stops at a quarter of the fleet, however slow, and counts afresh after the approval', async () => {
    const story = await onV1({ groups: { prod: fleet }, strategy: perGroup() });
    await drain(story, fleet.slice(0, 20), '20m');
    expect(deleted(story)).toEqual(fleet.slice(0, 16));
    expect((await story.view(story.key)).gates[0].reason).toMatch(
      /lose 4 clusters .* on top of 16 in the last 24 hours/,
    );
    await story.press(story.check('approval: fleet change', (await story.run()).change), 'approve');
    await story.wait('10s');
    await drain(story, fleet.slice(20, 22), '5m');
    expect(deleted(story).sort()).toEqual(fleet.slice(0, 22));
  });

  it('is forgotten after a day', async () => {
    const story = await onV1({ groups: { prod: named('p', 12) }, strategy: perGroup() });
    await drain(story, ['p01', 'p02', 'p03'], '3m');
    await story.wait('24h');
    await drain(story, ['p04', 'p05'], '3m');
    expect(deleted(story)).toHaveLength(5);
  });

  it('is not made of clusters that go offline and return', async () => {
    const story = await onV1({ groups: { prod: named('p', 8) }, strategy: perGroup(), tolerant: false });
    for (const offline of [true, false]) {
      for (const name of named('p', 7)) story.hub.setOffline(name, offline);
      await story.wait('7m');
    }
    await drain(story, ['p01'], '3m');
    expect(story.writes).toEqual(['p01=none']);
  });
});

describe('a removal', () => {
  it.each([
    ['every rollout', {}],
    ['its group', { groups: ['prod'] }],
    ['the labels that it had', { clusterSelector: { matchLabels: { group: 'prod' } } }],
  ])('waits out a freeze on %s, and says so', async (_, scope) => {
    const story = await onV1({ groups: { prod: named('p', 8) }, strategy: perGroup() });
    await story.merge(freeze({ from: '2027-01-01', to: '2027-01-04T11:00:00', ...scope }));
    story.leave('p01');
    await story.wait('1h');
    expect(story.writes).toEqual([]);
    expect((await story.view(story.key)).notes.join()).toMatch(/The removal from p01 waits. Closed by a deny window/);
    await story.wait('1h');
    expect(story.writes).toEqual(['p01=none']);
  });

  it('that waits out a freeze does not hold a run up', async () => {
    const story = await onV1({ groups: { prod: named('p', 8) }, strategy: perGroup() });
    await story.merge(freeze({ from: '2027-01-01', clusterSelector: { matchLabels: { region: 'eu' } } }));
    story.behave('p02=v2', 'progressing');
    await story.release('v2');
    await story.wait('5s');
    story.leave('p02');
    await story.wait('2m');
    expect(story.checks().run).toBe('success');
    expect(deleted(story)).toEqual([]);
  });
});

describe('an edit of the Placement', () => {
  const groups = { canary: ['lab'], west: named('w', 9), asia: ['a1', 'a2'] };
  const names = Object.keys(groups);

  it('deletes nothing until someone approves, however few clusters it loses', async () => {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst) });
    await story.merge(without('asia', names));
    await story.wait('1h');
    expect(story.writes).toEqual([]);
    await story.press(story.check('approval: fleet change'), 'approve');
    await story.wait('10s');
    expect(deleted(story)).toEqual(['a1', 'a2']);
    story.leave('w01');
    await story.wait('3m');
    expect(deleted(story)).toEqual(['a1', 'a2', 'w01']);
  });

  it('asks nothing more once the typo is reverted', async () => {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst) });
    await story.merge(without('asia', names));
    await story.wait('5m');
    await story.merge({ [FILES.placement]: placement(names) });
    await story.wait('5m');
    expect([story.writes, await gates(story)]).toEqual([[], []]);
  });

  it('asks also for a cluster that was offline at the time', async () => {
    const story = await onV1({ groups: { ...groups, asia: ['a1'] }, strategy: perGroup(canaryFirst), tolerant: false });
    story.hub.setOffline('a1');
    await story.merge(without('asia', names, { tolerant: false }));
    await story.wait('1h');
    story.hub.setOffline('a1', false);
    await story.wait('20m');
    expect([story.writes, await gates(story)]).toEqual([[], ['fleetChange']]);
  });

  it('asks when a merge drops a placement', async () => {
    const story = await onV1({ groups, strategy: perGroup() });
    story.hub.addCluster('depot', { 'in-depots': 'yes' });
    const both = story.document(perGroup(), { placementRefs: [{ name: 'stores' }, { name: 'depots' }] });
    await story.merge({ ...both, 'rollouts/depots.json': placement([], { name: 'depots' }) });
    await story.wait('2m');
    await story.merge(story.document());
    await story.wait('20m');
    expect([story.writes, await gates(story)]).toEqual([['depot=v1'], ['fleetChange']]);
  });
});

describe('a commit that waits at a weakened gate', () => {
  const groups = { canary: ['lab'], west: named('w', 9), asia: ['a1'] };
  const names = Object.keys(groups);
  const cart = (tag: string) => ({
    'rollouts/cart/rollout.json': rollout(perGroup(), {}, 'cart'),
    'rollouts/cart/manifests/deployment.json': deployment(tag, 'cart'),
  });
  const onHub = (story: Story) => JSON.stringify(story.hub.get('Placement', 'apps', 'stores')?.spec).includes('NotIn');

  async function weakened() {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst, { requireApproval: ['asia'] }) });
    await story.merge(cart('c1'));
    await story.wait('2m');
    story.writes = [];
    const merge = await story.merge({ ...story.document(perGroup(canaryFirst)), ...without('asia', names) });
    await story.wait('30m');
    return { story, merge };
  }

  it('keeps its Placement off the hub, for every rollout, until it is approved', async () => {
    const { story } = await weakened();
    expect([onHub(story), story.writes, await gates(story, 'apps/cart')]).toEqual([false, [], []]);
    await story.comment('/rollwave approve apps/web');
    await story.wait('3m');
    expect([onHub(story), story.writes]).toEqual([true, []]);
    expect([await gates(story), await gates(story, 'apps/cart')]).toEqual([['fleetChange'], ['fleetChange']]);
  });

  it('keeps back a later edit of the Placement too, and a release that may rely on it', async () => {
    const { story } = await weakened();
    await story.merge({ ...without('west', names), ...cart('c2') });
    await story.wait('30m');
    expect([onHub(story), story.writes]).toEqual([false, []]);
    expect((await story.view('apps/cart')).run?.message).toMatch(/weakened gate of apps\/web is approved/);
  });

  it('keeps the work on a cluster that has left, since the edit may select it again', async () => {
    const { story } = await weakened();
    story.hub.setLabels('w01', {});
    await story.wait('30m');
    await story.comment('/rollwave approve apps/cart');
    await story.wait('3m');
    const work = () => story.hub.get('ManifestWork', 'w01', 'apps.cart');
    expect(work()).toBeDefined();
    expect((await story.view('apps/cart')).notes.join()).toContain('The removal from w01 waits. The edit of Placement');
    await story.merge({ ...story.document(), [FILES.placement]: placement(names) });
    await story.merge(story.document(perGroup(canaryFirst, { requireApproval: ['asia'] })));
    await story.wait('15m');
    expect(work()).toBeUndefined();
  });

  it('lets new clusters have stable meanwhile, and holds nothing once it is reverted', async () => {
    const { story } = await weakened();
    story.join('new', 'west');
    await story.wait('3m');
    expect(story.writes.splice(0).sort()).toEqual(['new=c1', 'new=v1']);
    await story.merge({ ...story.document(), [FILES.placement]: placement(names), ...cart('c2') });
    await story.wait('1m');
    expect(story.writes).toHaveLength(12);
    expect([onHub(story), await gates(story)]).toEqual([false, []]);
  });
});

it('a loss that waited for approval still waits after the table is lost and recovered', async () => {
  const fleet = { canary: ['lab'], west: named('w', 9), asia: ['a1', 'a2'] };
  const story = await onV1({ groups: fleet, strategy: perGroup(canaryFirst) });
  const typo = placement(Object.keys(fleet));
  Object.assign(typo.spec.predicates[0].requiredClusterSelector.labelSelector, {
    matchExpressions: [{ key: 'group', operator: 'NotIn', values: ['asia'] }],
  });
  await story.merge({ [FILES.placement]: typo });
  await story.wait('10m');
  expect(story.writes).toEqual([]);
  story.restoreTable([]);
  await story.wait('5m');
  await story.recoverTable();
  await story.wait('10m');
  expect(story.writes).toEqual([]);
});
