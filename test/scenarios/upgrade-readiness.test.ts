import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../src/core/base/json.ts';
import { type Kind, RESOURCES } from '../../src/sandbox/hub/objects.ts';
import { deploymentStatus, eksStatus, poolStatus } from '../hub/capi-parts.ts';
import { EVERY_MOVE, namespace, onV2, UpgradeStory } from '../support/upgrade-story.ts';

const STEADY = {
  MachinePool: poolStatus('v1beta2', 3),
  MachineDeployment: deploymentStatus('v1beta2', 3),
  AWSManagedControlPlane: eksStatus(false),
};

/** `stage-1` is an EKS cluster with a pool and a deployment, none of which its own conditions reflect. */
function withParts() {
  const story = new UpgradeStory();
  const name = 'stage-1';
  for (const [kind, status] of Object.entries(STEADY)) {
    const spec = kind === 'AWSManagedControlPlane' ? {} : { clusterName: name, replicas: 3 };
    story.hub.create({ kind: kind as Kind, metadata: { namespace, name }, spec, status });
  }
  const { group: apiGroup, kind } = RESOURCES.AWSManagedControlPlane;
  story.hub.edit('Cluster', namespace, name, ({ spec = {} }) =>
    Object.assign(spec, { controlPlaneRef: { apiGroup, kind, name } }),
  );
  const report = (part: Kind, status: JsonObject) =>
    story.hub.edit(part, namespace, name, (object) => Object.assign(object, { status }));
  return { story, report };
}

const shown = async (story: UpgradeStory) => JSON.stringify(await story.view(story.key));

describe("a cluster's control plane and workers", () => {
  it.each([
    ['MachinePool', poolStatus('v1beta2', 1), 'Ready is False'],
    ['MachineDeployment', deploymentStatus('v1beta2', 1), '1 of 3 replicas are up to date'],
    ['AWSManagedControlPlane', eksStatus(true), 'EKSControlPlaneUpdating is True'],
  ] as const)('keep it from passing while a %s rolls, even one that begins late', async (kind, rolling, reason) => {
    const { story, report } = withParts();
    await story.upgrade('v2');
    await story.wait('6s');
    expect(await story.states()).toMatchObject({ 'stage-1': 'soaking' });
    report(kind, rolling);
    await story.wait('20m');
    expect(story.writes).toEqual(['stage-1=v2']);
    expect(await shown(story)).toContain(`${kind} stage-1: ${reason}`);
    report(kind, STEADY[kind]);
    await story.wait('3m');
    expect([story.writes, (await story.run()).status]).toEqual([EVERY_MOVE, 'Succeeded']);
  });

  it('time it out when a pool never gets its nodes', async () => {
    const { story, report } = withParts();
    report('MachinePool', poolStatus('v1beta2', 0));
    await story.upgrade('v2', {}, { progressDeadline: '10m' });
    await story.wait('15m');
    expect([story.writes, (await story.run()).phase]).toEqual([['stage-1=v2'], 'halted']);
  });

  it('fail it when the control plane has failed', async () => {
    const { story, report } = withParts();
    report('AWSManagedControlPlane', { ready: false, failureMessage: 'unexpected FAILED state' });
    await story.upgrade('v2');
    await story.wait('5m');
    expect(await story.run()).toMatchObject({ phase: 'halted', message: expect.stringContaining('FAILED state') });
  });

  it('keep it from passing when the control plane is gone', async () => {
    const { story } = withParts();
    story.hub.delete('AWSManagedControlPlane', namespace, 'stage-1');
    await story.upgrade('v2');
    await story.wait('5m');
    expect(story.writes).toEqual(['stage-1=v2']);
    expect(await shown(story)).toContain('AWSManagedControlPlane stage-1: It has not been found');
  });

  it.each(Object.keys(STEADY) as Kind[])('hold the run, with what to grant, while no %s may be read', async (kind) => {
    const { story } = withParts();
    story.hub.deny('list', kind);
    await story.upgrade('v2');
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect(await shown(story)).toMatch(RegExp(`permission to list ${RESOURCES[kind].plural}.*hub-rbac-cluster-api`));
    story.hub.deny('list', kind, false);
    await story.wait('5m');
    expect(story.writes).toEqual(EVERY_MOVE);
  });
});

/** A class that is edited while it is paused stays unreconciled, and Cluster API then fails all its clusters. */
function pause(story: UpgradeStory, name: string, { edited = false } = {}) {
  story.hub.edit('ClusterClass', namespace, name, ({ metadata, spec = {} }) => {
    metadata.annotations = { 'cluster.x-k8s.io/paused': '' };
    if (edited) spec.variables = [];
  });
  return () => story.hub.edit('ClusterClass', namespace, name, ({ metadata }) => delete metadata.annotations);
}

describe('a class that cannot be used', () => {
  it('holds a run from its start while it is paused', async () => {
    const story = new UpgradeStory();
    const unpause = pause(story, 'v2');
    await story.upgrade('v2', {}, { progressDeadline: '10m' });
    await story.wait('30m');
    expect(story.writes).toEqual([]);
    expect(new Set(Object.values(await story.states()))).toEqual(new Set(['waiting']));
    expect((await story.run()).message).toContain('apps/v2 is paused. Remove its annotation');
    unpause();
    await story.wait('3m');
    expect([story.writes, (await story.run()).status]).toEqual([EVERY_MOVE, 'Succeeded']);
  });

  it('holds a run while its variables cannot be discovered', async () => {
    const story = new UpgradeStory();
    const conditions = [{ type: 'VariablesReady', status: 'False', message: 'the extension does not answer' }];
    story.hub.edit('ClusterClass', namespace, 'v2', ({ status = {} }) => Object.assign(status, { conditions }));
    await story.upgrade('v2');
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect((await story.run()).message).toMatch(/apps\/v2 is not reconciled.*the extension does not answer/);
  });

  it.each([false, true])('stops further clusters midway, and fails none (unreconciled: %s)', async (edited) => {
    const story = new UpgradeStory();
    story.topologies.set('stage-2=v2', 'rolling');
    await story.upgrade('v2');
    await story.wait('30s');
    const unpause = pause(story, 'v2', { edited });
    story.recover('stage-2=v2');
    await story.wait('20m');
    expect(story.writes).toEqual(EVERY_MOVE.slice(0, 2));
    expect(await story.run()).toMatchObject({ phase: 'running', message: expect.stringContaining('is paused') });
    expect(await story.states()).toMatchObject({ 'stage-1': 'succeeded', 'prod-1': 'waiting' });
    unpause();
    await story.wait('5m');
    expect([story.writes, (await story.run()).status]).toEqual([EVERY_MOVE, 'Succeeded']);
  });

  it('does not keep clusters from being moved back off it, and does hold a move back onto it', async () => {
    const story = await onV2();
    await story.upgrade('v3', { rolloutDelay: '1m' });
    await story.wait('10s');
    pause(story, 'v3', { edited: true });
    const unpause = pause(story, 'v2');
    await story.upgrade('v2');
    await story.wait('5m');
    expect(story.writes).toEqual(['stage-1=v3']);
    expect((await story.run()).message).toContain('apps/v2 is paused');
    unpause();
    await story.wait('3m');
    expect([story.writes, (await story.run()).status]).toEqual([['stage-1=v3', 'stage-1=v2'], 'Succeeded']);
  });

  it('holds its own run, and not the run that it is queued behind', async () => {
    const story = new UpgradeStory();
    await story.upgrade('v2', { rolloutDelay: '20s' }, {}, { onNewRevision: 'Queue' });
    await story.wait('5s');
    pause(story, 'v3');
    await story.upgrade('v3', { rolloutDelay: '20s' }, {}, { onNewRevision: 'Queue' });
    await story.wait('10m');
    expect(story.writes).toEqual(EVERY_MOVE);
    expect((await story.run()).message).toContain('apps/v3 is paused');
  });

  it('holds a cluster that appears after the run', async () => {
    const story = await onV2();
    const unpause = pause(story, 'v2');
    story.add('prod-4');
    await story.wait('15m');
    expect(story.writes).toEqual([]);
    expect(await shown(story)).toContain('apps/v2 is paused');
    unpause();
    await story.wait('15m');
    expect(story.writes).toEqual(['prod-4=v2']);
  });
});
