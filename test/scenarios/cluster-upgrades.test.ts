import { describe, expect, it } from 'vitest';
import { upgradeHash } from '../../src/core/upgrades/targets.ts';
import { deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import { classOf, EVERY_MOVE, FILE, namespace, onV2, UpgradeStory } from '../support/upgrade-story.ts';

describe('a ClusterClass upgrade', () => {
  it('goes target by target, with rolloutDelay between clusters and at most maxRollouts not ready', async () => {
    const story = new UpgradeStory();
    story.topologies.set('prod-1=v2', 'rolling').set('prod-2=v2', 'rolling');
    await story.upgrade('v2', { maxRollouts: 2, rolloutDelay: '20s' });
    await story.wait('5m');
    expect(story.writes).toEqual(EVERY_MOVE.slice(0, 4));
    const times = [...story.writtenAt.values()];
    expect(Math.min(...times.slice(1).map((at, index) => at - (times[index] ?? 0)))).toBeGreaterThanOrEqual(20_000);

    story.recover('prod-1=v2');
    story.recover('prod-2=v2');
    await story.wait('3m');
    expect(story.writes).toEqual(EVERY_MOVE);
    expect(await story.run()).toMatchObject({
      status: 'Succeeded',
      revision: upgradeHash('v2'),
      waves: [{ name: 'stage' }, { name: 'prod' }],
    });
    expect(story.checks().run).toBe('success');
  });

  it('halts on a failure, and moves nothing back', async () => {
    const story = await onV2();
    story.topologies.set('stage-2=v3', 'failing');
    await story.upgrade('v3');
    await story.wait('15m');
    expect(story.writes).toEqual(['stage-1=v3', 'stage-2=v3']);
    expect(await story.run()).toMatchObject({ kind: 'rollout', phase: 'halted', status: 'Failed' });
    expect(JSON.stringify(story.check('run'))).toContain('the templates of the class cannot be applied');
  });

  it('moves back the clusters that a halted run reached when the old class is merged', async () => {
    const story = await onV2();
    story.topologies.set('stage-2=v3', 'failing');
    await story.upgrade('v3');
    await story.wait('10m');
    await story.upgrade('v2');
    await story.wait('3m');
    expect(story.writes).toEqual(['stage-1=v3', 'stage-2=v3', 'stage-1=v2', 'stage-2=v2']);
    expect((await story.run()).status).toBe('Succeeded');
  });

  it('moves nothing back on an abort, nor gives a newcomer the class before it', async () => {
    const story = await onV2();
    story.topologies.set('v3', 'rolling');
    await story.upgrade('v3');
    await story.wait('10s');
    await story.comment('/rollwave abort');
    await story.wait('2m');
    story.add('prod-4');
    await story.wait('15m');
    expect(story.writes).toEqual(['stage-1=v3']);
    expect((await story.run()).phase).toBe('halted');
  });

  it('skips a cluster after maxFailures refused attempts, and goes on', async () => {
    const story = new UpgradeStory();
    story.hub.clusterApi.addClass({ namespace, name: 'aws', infrastructure: 'AWSClusterTemplate' });
    story.add('stage-0', { classRef: { name: 'aws' } });
    const { request } = story.hub.transport;
    let attempts = 0;
    story.hub.transport.request = (sent) => {
      if (sent.method === 'PATCH' && sent.path.includes('/stage-0')) attempts++;
      return request(sent);
    };
    await story.upgrade('v2', { maxFailures: 3 });
    await story.wait('15m');
    expect(story.writes).toEqual(EVERY_MOVE);
    expect(attempts).toBe(3);
    expect(await story.run()).toMatchObject({ phase: 'completed', status: 'Failed' });
    expect(JSON.stringify(await story.run())).toContain('not compatible');
  });

  it('times out on a cluster whose controller never answers, though it was ready on its old class', async () => {
    const story = new UpgradeStory();
    story.topologies.set('v2', 'silent');
    await story.upgrade('v2', {}, { progressDeadline: '10m' });
    await story.wait('9m');
    expect((await story.states())['stage-1']).toBe('progressing');
    await story.wait('5m');
    expect((await story.states())['stage-1']).toBe('timedOut');
    expect(story.writes).toEqual(['stage-1=v2']);
    expect((await story.run()).phase).toBe('halted');
  });

  it('picks up after a crash just as a patch lands, and moves each cluster once', async () => {
    const story = new UpgradeStory();
    story.hub.onWrite(({ name }) => name === 'stage-2' && story.crash());
    await story.upgrade('v2');
    await story.wait('10s');
    expect(story.writes).toEqual(EVERY_MOVE.slice(0, 2));
    await story.wait('10m');
    expect(story.writes).toEqual(EVERY_MOVE);
    expect((await story.run()).status).toBe('Succeeded');
  });

  it('waits for a class that does not exist, and says so', async () => {
    const story = new UpgradeStory();
    await story.upgrade('v4');
    await story.wait('3m');
    expect(story.writes).toEqual([]);
    expect(JSON.stringify(story.check('run'))).toContain('is not on the hub');
    story.hub.clusterApi.addClass({ namespace, name: 'v4' });
    await story.wait('3m');
    expect((await story.run()).status).toBe('Succeeded');
  });

  it('reports a cluster without a topology, and moves the others', async () => {
    const story = new UpgradeStory();
    story.add('prod-plain', { classRef: undefined });
    await story.upgrade('v2');
    await story.wait('3m');
    expect(story.writes).toEqual(EVERY_MOVE);
    expect((await story.view(story.key)).notes).toEqual([expect.stringMatching(/no spec.topology.*prod-plain/)]);
    expect(JSON.stringify(story.check('run'))).toMatch(/topology.*plain/);
  });

  it('moves a cluster that appears later, but not one whose class someone changed by hand', async () => {
    const story = await onV2();
    story.moveByHand('prod-1', 'v3');
    await story.wait('15m');
    story.add('prod-4');
    await story.wait('15m');
    expect(story.writes).toEqual(['prod-4=v2']);
  });

  it("leaves a cluster that is changed by hand during a newcomer's run", async () => {
    const story = await onV2();
    story.topologies.set('stage-3=v2', 'rolling');
    story.add('stage-3');
    await story.wait('12m');
    story.moveByHand('prod-1', 'v3');
    await story.wait('3m');
    story.recover('stage-3=v2');
    await story.wait('10m');
    expect(story.writes).toEqual(['stage-3=v2']);
    expect((await story.run()).phase).toBe('completed');
  });

  it('goes by the targets of the merge that changes the class', async () => {
    const story = await onV2();
    const targets = [
      { name: 'frozen', clusterName: 'stage-1', doNotDeploy: true },
      { name: 'first', clusterName: 'prod-2' },
      { name: 'stage', clusterSelector: { matchLabels: { env: 'stage' } } },
    ];
    await story.upgrade('v3', {}, {}, { targets });
    await story.wait('10m');
    expect(story.writes).toEqual(['prod-2=v3', 'stage-2=v3']);
  });

  it('needs an approver to widen a target past a gate, but none to leave a cluster out', async () => {
    const story = new UpgradeStory();
    const [stage, prod] = ['stage', 'prod'].map((env) => ({ name: env, clusterSelector: { matchLabels: { env } } }));
    const gated = (className: string, targets: object[]) =>
      story.upgrade(className, {}, { requireApproval: ['prod'] }, { approvers: ['on-call'], targets });
    const first = await gated('v2', [stage, prod]);
    await story.wait('3m');
    await gated('v2', [{ name: 'frozen', clusterName: 'prod-2', doNotDeploy: true }, stage, prod]);
    await story.wait('1m');
    await story.comment('/rollwave approve prod', { on: first });
    await story.wait('5m');
    expect(story.writes.splice(0)).toEqual(EVERY_MOVE.filter((move) => move !== 'prod-2=v2'));

    await gated('v3', [{ name: 'stage', clusterSelector: {} }, prod]);
    await story.wait('10m');
    expect(story.writes).toEqual([]);
    expect((await story.view(story.key)).gates).toMatchObject([{ kind: 'weakenedGate' }]);
  });

  it('holds a rollout that depends on it, cluster by cluster', async () => {
    const story = new UpgradeStory();
    story.join('stage-1', 'canary');
    story.topologies.set('stage-1=v2', 'rolling');
    await story.upgrade('v2');
    await story.merge({
      [FILES.placement]: placement(['canary']),
      'rollouts/shop/rollout.json': rollout(perGroup(), { dependsOn: ['web'] }, 'shop'),
      'rollouts/shop/manifests/deployment.json': deployment('v1'),
    });
    await story.wait('5m');
    expect(story.fleet()).toEqual({});
    story.recover('stage-1=v2');
    await story.wait('5m');
    expect(story.fleet()).toEqual({ 'stage-1': 'v1' });
  });

  it('cannot take the name of a rollout whose works are still there', async () => {
    const story = new UpgradeStory();
    story.join('a', 'canary');
    const files = { [FILES.rollout]: rollout(perGroup()), [FILES.manifest]: deployment('v1') };
    await story.merge({ [FILES.placement]: placement(['canary']), ...files });
    await story.wait('3m');
    await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
    const { commit } = await story.upgrade('v2');
    await story.wait('3m');
    expect(JSON.stringify(story.github.latestChecks(commit))).toContain('cannot become a ClusterUpgradeGroup');
    expect(story.hub.list('Cluster').map(classOf)).not.toContain('v2');
    expect(story.fleet()).toEqual({ a: 'v1' });
  });

  it('stops when its feature gate is turned off', async () => {
    const story = await onV2();
    story.tuning.featureGates.ClusterUpgradeGroup = false;
    story.add('prod-4');
    await story.wait('20m');
    expect(story.writes).toEqual([]);
    expect(JSON.stringify(await story.view(story.key))).toContain('Upgrades are switched off');
    story.tuning.featureGates.ClusterUpgradeGroup = true;
    await story.wait('20m');
    expect(story.writes).toEqual(['prod-4=v2']);
  });

  it('deletes and changes nothing when it is removed from Git', async () => {
    const story = await onV2();
    const before = story.hub.list('Cluster');
    await story.merge({ [FILE]: null });
    await story.wait('5m');
    expect(await story.run()).toMatchObject({ kind: 'withdrawal', phase: 'completed' });
    expect(story.hub.list('Cluster')).toEqual(before);
  });

  it('does nothing while its feature gate is off, and says how to turn it on', async () => {
    const story = new UpgradeStory(false);
    const { commit } = await story.upgrade('v2');
    await story.wait('3m');
    expect(story.writes).toEqual([]);
    expect(JSON.stringify(story.github.latestChecks(commit))).toContain('ClusterUpgradeGroup=true');
  });
});

describe('an upgrade whose table is lost or restored', () => {
  const REST = ['stage-2=v3', 'prod-1=v3', 'prod-2=v3', 'prod-3=v3'];

  async function abortedAndLost(older = false) {
    const story = await onV2();
    const backup = older ? story.table.dump() : [];
    await story.upgrade('v3', { rolloutDelay: '1m' });
    await story.wait('10s');
    await story.comment('/rollwave abort');
    await story.wait('2m');
    expect(story.writes).toEqual(['stage-1=v3']);
    story.restoreTable(backup);
    await story.wait('15m');
    expect(story.writes).toEqual([]);
    return story;
  }

  it.each([
    ['an empty', false],
    ['an older', true],
  ])('does not resume after an abort with %s table, until someone approves', async (_, older) => {
    const story = await abortedAndLost(older);
    expect((await story.run()).message).toMatch(/already on stage-1.*may have been stopped/);
    await story.press(story.check('approval: adoption'), 'approve');
    await story.wait('10m');
    expect(story.writes).toEqual(REST);
    expect((await story.run()).status).toBe('Succeeded');
  });

  it('is halted by a recovery, and goes on with a retry', async () => {
    const story = await abortedAndLost();
    expect(await story.recoverTable()).toMatchObject([{ outcome: 'recovered' }]);
    await story.wait('5m');
    expect([(await story.run()).phase, story.writes]).toEqual(['halted', []]);
    expect(await story.recoverTable()).toMatchObject([{ outcome: 'intact' }]);
    await story.comment('/rollwave retry');
    await story.wait('10m');
    expect(story.writes).toEqual(REST);
  });

  it.each([true, false])('needs nobody when it had finished (recovered: %s)', async (recovered) => {
    const story = await onV2();
    story.restoreTable([]);
    if (recovered) await story.recoverTable();
    await story.wait('5m');
    expect([(await story.run()).status, story.writes]).toEqual(['Succeeded', []]);
  });

  it.each([
    ['Supersede', '30s'],
    ['Queue', '30s'],
    ['Queue', '0s'],
  ])('moves no cluster back to an older class (%s, backup after %s)', async (onNewRevision, backupAfter) => {
    const story = new UpgradeStory();
    await story.upgrade('v2', { rolloutDelay: '20s' }, {}, { onNewRevision });
    await story.wait(backupAfter);
    const backup = story.table.dump();
    await story.wait('5m');
    await story.upgrade('v3', {}, {}, { onNewRevision });
    await story.wait('5m');
    story.restoreTable(backup);
    story.github.outage(backupAfter !== '0s');
    await story.wait('5m');
    story.github.outage(false);
    await story.wait('10m');
    expect(story.writes).toEqual([]);
    expect(await story.run()).toMatchObject({ revision: upgradeHash('v3'), status: 'Succeeded' });
  });

  it('is not suspected when the class that the fleet began on is merged after a halted first run', async () => {
    const story = new UpgradeStory();
    story.topologies.set('stage-2=v2', 'failing');
    await story.upgrade('v2');
    await story.wait('5m');
    await story.upgrade('v1');
    await story.wait('3m');
    expect(story.writes).toEqual(['stage-1=v2', 'stage-2=v2', 'stage-1=v1', 'stage-2=v1']);
    expect((await story.run()).status).toBe('Succeeded');
  });

  it('is not suspected because a cluster is created on the class during a run', async () => {
    const story = new UpgradeStory();
    await story.upgrade('v2', { rolloutDelay: '20s' });
    await story.wait('10s');
    story.add('prod-4', { classRef: { name: 'v2' } });
    await story.wait('5m');
    expect([(await story.run()).status, story.writes]).toEqual(['Succeeded', EVERY_MOVE]);
  });
});
