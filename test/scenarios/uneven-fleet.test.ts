// Hotfixes and pins in a fleet that earlier releases have left uneven: some stores are offline, late or failing.
import { describe, expect, it } from 'vitest';
import { reviewing } from '../plan/review.ts';
import { canaryFirst, deployment, perGroup } from '../support/config-files.ts';
import { cart, Owners, owner, web } from '../support/owners.ts';
import { having, hotfix, label, stores } from '../support/stores.ts';
import { named, type Story } from '../support/story.ts';

const TOLERANT = { ...canaryFirst, maxFailures: '50%', progressDeadline: '5m' };
const ABORTING = perGroup(TOLERANT, { failureStrategy: 'AbortAll' });

async function release(story: Story, tag: string, wait = '15m') {
  await story.release(tag);
  await story.wait(wait);
}

async function edit(story: Story, strategy: object, spec: object, wait = '15m') {
  const merged = await story.merge(story.document(strategy, spec));
  await story.wait(wait);
  return merged;
}

const stableOf = async (story: Story) => (await story.view(story.key)).stable?.slice(0, 7);

describe('a hotfix', () => {
  it.each([true, false])(
    'does not wait for an offline store that a rollback wrote to (tolerant: %s)',
    async (tolerant) => {
      const strategy = { ...ABORTING, offline: 'Defer' };
      const story = await stores(strategy, { tolerant });
      story.hub.setOffline('e01');
      await story.wait('1m');
      await release(story, 'v2');
      await release(story, 'bad');
      await release(story, 'v2');
      await edit(story, strategy, hotfix('fix', 'w02'), '24h');
      expect([having(story, 'fix'), (await story.run()).message]).toEqual([['w02'], expect.stringMatching(/^Rolled/)]);
    },
  );

  it('is not rolled back for a store of its region that was failing before', async () => {
    const story = await stores(ABORTING);
    story.behave('w04', 'degraded');
    await release(story, 'v2');
    expect((await story.run()).phase).toBe('completed');
    await edit(story, ABORTING, hotfix('fix', 'w02'));
    expect([having(story, 'fix'), (await story.view(story.key)).undone?.message]).toEqual([['w02'], undefined]);
  });

  it('is not stopped by failures in another region that the last release tolerated', async () => {
    const strategy = perGroup({ ...TOLERANT, maxFailures: '10%' });
    const story = await stores(strategy, { groups: { canary: ['lab'], east: named('e', 40), west: named('w', 4) } });
    for (const name of ['e01', 'e02']) story.hub.setOffline(name);
    await release(story, 'v2');
    expect((await story.run()).phase).toBe('completed');
    await edit(story, strategy, hotfix('fix', 'w02'));
    expect([having(story, 'fix'), (await story.run()).message]).toEqual([['w02'], expect.stringMatching(/^Rolled/)]);
  });

  it('does not wait at the gate of a healthy store that got stable after a rollback', async () => {
    const strategy = { ...ABORTING, requireApproval: ['east'] };
    const story = await stores(strategy);
    await release(story, 'v2', '2m');
    await story.comment('/rollwave approve');
    await story.wait('5m');
    await release(story, 'bad');
    story.join('e05', 'east');
    await story.wait('2h');
    expect(story.fleet().e05).toBe('v2');
    await story.release('v2', story.document(strategy, hotfix('fix', 'w02')));
    await story.wait('15m');
    expect([having(story, 'fix'), (await story.view(story.key)).gates]).toEqual([['w02'], []]);
  });

  it('has a plan that promises no more than the run keeps', async () => {
    const strategy = perGroup(TOLERANT, { requireApproval: ['east'] });
    const story = await reviewing({ strategy });
    label(story, 'west-1', { store: 'west-1' });
    story.hub.setOffline('east-1');
    await release(story, 'v2', '2m');
    await story.comment('/rollwave approve');
    await story.wait('15m');
    const pull = await story.propose(story.document(strategy, hotfix('fix', 'west-1')));
    expect(story.planOf(pull).summary).toContain('No gate, window or soak applies to the 3 clusters');
    await story.land(pull);
    await story.wait('30m');
    expect(having(story, 'fix')).toEqual(['west-1']);
  });
});

describe('a pin', () => {
  it('does not open the gate of a wave again that has passed', async () => {
    const slow = { ...canaryFirst, minSuccessTime: '10m' };
    const story = await stores(perGroup(slow));
    await release(story, 'v2', '25m');
    const pins = [{ clusterSelector: { matchLabels: { group: 'east' } }, reason: 'Stocktaking' }];
    await edit(story, perGroup(slow, { requireApproval: ['east'] }), { pins });
    expect([(await story.run()).phase, (await story.view(story.key)).gates]).toEqual(['completed', []]);
  });

  it('does not take a release past the gate of the group that it holds', async () => {
    const strategy = perGroup(canaryFirst, { requireApproval: ['east'] });
    const story = await stores(strategy, { spec: { approvers: ['on-call'] } });
    const pins = [{ clusterSelector: { matchLabels: { group: 'east' } }, reason: 'Stocktaking' }];
    await story.release('v2', story.document(strategy, { approvers: ['on-call'], pins }));
    await story.wait('15m');
    expect(having(story, 'v2')).toEqual(['lab']);
  });

  it('that ends on an offline store does not keep the next release in the queue', async () => {
    const strategy = perGroup(TOLERANT, { offline: 'Defer' });
    const spec = { onNewRevision: 'Queue', pins: [{ clusters: ['w02'], reason: 'Refit', until: '2027-01-04' }] };
    const story = await stores(strategy, { spec });
    story.hub.setOffline('w02');
    await release(story, 'v2', '24h');
    await release(story, 'v3', '24h');
    expect([having(story, 'v3').length, (await story.run()).message]).toEqual([8, expect.stringMatching(/^Rolled/)]);
  });

  it.each([
    ['to a revision', true],
    ['that is lifted', false],
  ])('%s still moves its store when a release supersedes its run and fails', async (_, toRevision) => {
    const strategy = perGroup(canaryFirst);
    const story = await stores(strategy);
    const pin = { clusters: ['w02'], reason: 'Old scanners' };
    const revision = await stableOf(story);
    if (!toRevision) await edit(story, strategy, { pins: [pin] });
    await release(story, 'v2');
    const windows = [{ kind: 'Allow', schedule: '0 2 * * *', duration: '3h', groups: ['west'] }];
    await edit(story, strategy, { windows, ...(toRevision && { pins: [{ ...pin, revision }] }) });
    expect(await story.run()).toMatchObject({ forPins: true, phase: 'running' });
    await release(story, 'bad', '48h');
    expect(story.fleet().w02).toBe(toRevision ? 'v1' : 'v2');
  });

  it('by label lets the last store go when its label is removed, and holds no release', async () => {
    const story = await stores(ABORTING);
    label(story, 'e01', { hold: 'yes' });
    await edit(story, ABORTING, { pins: [{ clusterSelector: { matchLabels: { hold: 'yes' } }, reason: 'Refit' }] });
    label(story, 'e01', { hold: undefined });
    await story.wait('15m');
    await release(story, 'v2', '1h');
    expect(having(story, 'v2')).toHaveLength(9);
  });

  it('does not let a rollback bring its group a revision that was never approved there', async () => {
    const strategy = { ...ABORTING, requireApproval: ['west'] };
    const story = await stores(strategy);
    const pins = [{ clusterSelector: { matchLabels: { group: 'west' } }, reason: 'Stocktaking' }];
    await edit(story, strategy, { pins });
    await release(story, 'v2');
    await edit(story, strategy, {});
    story.writes = [];
    await release(story, 'bad');
    expect(story.writes.filter((write) => write.startsWith('w'))).toEqual([]);
  });
});

it('a pass with an earlier revision does not make stable one that could start nowhere', async () => {
  const lenient = perGroup({ maxFailures: '100%', progressDeadline: '1m' });
  const story = await Owners.with({ ...owner('web', [web], {}, lenient), ...owner('cart', [cart]) });
  const { stable } = await story.view('apps/web');
  story.behave('lab=c2', 'degraded');
  await story.merge({
    ...owner('cart', [deployment('c2', 'cart')]),
    ...owner('web', [deployment('v2')], { dependsOn: ['cart'] }, lenient),
  });
  await story.wait('30m');
  expect(await story.view('apps/web')).toMatchObject({
    stable,
    run: { phase: 'halted', message: expect.stringContaining('healthy nowhere') },
  });
});
