import { describe, expect, it } from 'vitest';
import type { PartRole } from '../../src/core/upgrades/parts.ts';
import { classRecord } from '../../src/hub/capi/cluster-record.ts';
import { partRecord } from '../../src/hub/capi/part-record.ts';
import { conditionsOf, deploymentStatus, eksStatus, poolStatus } from './capi-parts.ts';

const metadata = { namespace: 'fleet', name: 'x', uid: 'u', resourceVersion: '1', generation: 1 };
const THREE = { replicas: 3 };
const AUTOSCALED = { annotations: { 'cluster.x-k8s.io/replicas-managed-by': 'external-autoscaler' } };

function verdict(role: PartRole, spec: object, status: object | undefined, changes: object = {}) {
  const { health } = partRecord(role, 'Kind', { metadata: { ...metadata, ...changes }, spec, status });
  return health.state === 'healthy' ? 'healthy' : `${health.state} ${health.code} ${health.reason}`;
}

describe.each(['v1beta1', 'v1beta2'] as const)('workers in %s', (version) => {
  const pool = (status: object | undefined, spec: object = THREE, changes = {}) =>
    verdict('machinePool', spec, status, changes);
  const steady = poolStatus(version, 3);

  it('are healthy when steady, scaled to zero, or sized by an outside autoscaler', () => {
    const empty = { observedGeneration: 1, phase: 'Running' };
    expect([
      pool(steady),
      pool(empty, { replicas: 0 }),
      pool({ ...steady, phase: 'Scaling' }, { replicas: 1 }, AUTOSCALED),
      verdict('machineDeployment', THREE, deploymentStatus(version, 3)),
      verdict('machineDeployment', { replicas: 0 }, { ...empty, conditions: conditionsOf('Ready=False') }),
    ]).toEqual(Array(5).fill('healthy'));
  });

  it('are not healthy in a pool that lacks nodes, has too many, or has not answered', () => {
    expect(pool(poolStatus(version, 2))).toMatch(/^progressing Upgrading Kind x: Ready is False/);
    expect(pool(steady, { replicas: 2 })).toMatch(/has 3 replicas, and wants 2/);
    expect(pool({ ...steady, phase: 'Provisioned' })).toMatch(/phase is Provisioned/);
    expect(pool(steady, THREE, { deletionTimestamp: 'now' })).toMatch(/being deleted/);
    expect(pool(steady, THREE, { generation: 2 })).toMatch(/^progressing AwaitingController .* generation 2/);
    expect(pool(undefined)).toMatch(/^progressing AwaitingController/);
    expect(pool({ ...steady, replicas: 'three' })).toMatch(/^progressing AwaitingController/);
  });

  it('are not healthy in an autoscaled pool whose new nodes have not joined, though Ready is still true', () => {
    const conditions = conditionsOf('Ready=True');
    const noNodes = version === 'v1beta1' ? { readyReplicas: undefined } : { deprecated: { v1beta1: { conditions } } };
    expect(pool({ ...steady, ...noNodes, phase: 'Scaling' }, THREE, AUTOSCALED)).toMatch(/0 of 3 replicas are ready/);
  });

  it('are not healthy in a MachineDeployment that is rolling or lacks a ready Machine', () => {
    expect(verdict('machineDeployment', THREE, deploymentStatus(version, 1))).toMatch(/1 of 3 replicas are up to date/);
    const broken = { ...deploymentStatus(version, 3), readyReplicas: 2 };
    expect(verdict('machineDeployment', THREE, broken)).toMatch(/2 of 3 replicas are ready/);
  });
});

it("fails a pool on v1beta1's failureMessage, but not on the deprecated copy that v1beta2 never clears", () => {
  const failed = { ...poolStatus('v1beta1', 0), failureMessage: 'no capacity' };
  expect(verdict('machinePool', THREE, failed)).toBe('failed TerminalFailure Kind x has failed: no capacity');
  const deprecated = { v1beta1: { readyReplicas: 3, failureMessage: 'no capacity' } };
  expect(verdict('machinePool', THREE, { ...poolStatus('v1beta2', 3), deprecated })).toBe('healthy');
});

describe('a control plane', () => {
  const kubeadm = { observedGeneration: 1, replicas: 3, readyReplicas: 3, upToDateReplicas: 3 };
  const aks = (ready: string) => ({ ready: true, version: 'v1.33.4', conditions: conditionsOf(`Ready=${ready}`) });

  it.each([
    ['of kubeadm', THREE, { ...kubeadm, conditions: conditionsOf('Available=True RollingOut=False') }, /^healthy/],
    ['that does not count updated replicas', THREE, { ready: true, replicas: 3, readyReplicas: 3 }, /^healthy/],
    ['of EKS', { version: 'v1.33.1' }, { ...eksStatus(false), version: '1.33' }, /^healthy/],
    ['of AKS, which has upgraded itself', { version: 'v1.33.1' }, aks('True'), /^healthy/],
    ['of EKS that is updating', {}, eksStatus(true), /EKSControlPlaneUpdating is True/],
    ['of EKS that has failed', {}, { ready: false, failureMessage: 'FAILED state' }, /^failed TerminalFailure/],
    ['of AKS that is updating', {}, aks('False'), /Ready is False/],
    ['of AKS that has no conditions', {}, { ready: false }, /status.ready is false/],
    ['on an older version', { version: 'v1.34.0' }, aks('True'), /runs v1.33.4, and wants v1.34.0/],
    ['that rolls without saying so', THREE, { replicas: 4, readyReplicas: 4, updatedReplicas: 1 }, /1 of 4 .* up to/],
    ['that is available with a dead member', THREE, { ...kubeadm, readyReplicas: 2 }, /2 of 3 replicas are ready/],
    ['that is behind its spec', THREE, { ...kubeadm, observedGeneration: 0 }, /AwaitingController/],
    ['without a status', {}, undefined, /AwaitingController/],
  ])('%s', (_, spec, status, expected) => {
    expect(verdict('controlPlane', spec, status)).toMatch(expected);
  });
});

describe('a ClusterClass', () => {
  const problem = (text: string | undefined, changes: object = {}) =>
    classRecord({
      metadata: { ...metadata, ...changes },
      status: { observedGeneration: 1, conditions: text ? conditionsOf(text) : undefined },
    }).problem;

  it.each(['VariablesReady=True RefVersionsUpToDate=False', 'VariablesReconciled=True'])(
    'is usable with %s',
    (text) => {
      expect(problem(text)).toBeUndefined();
    },
  );

  it.each([
    ['VariablesReady=False', {}, /not reconciled.*VariablesReady is False/],
    ['VariablesReconciled=False', {}, /not reconciled.*VariablesReconciled is False/],
    [undefined, {}, /not reconciled/],
    ['VariablesReady=True', { generation: 2 }, /not reconciled.*generation 2/],
    ['VariablesReady=True', { annotations: { 'cluster.x-k8s.io/paused': '' } }, /is paused. Remove its annotation/],
    ['VariablesReady=True', { deletionTimestamp: 'now' }, /is not on the hub/],
  ])('is not usable with %s and %j', (text, changes, expected) => {
    expect(problem(text, changes)).toMatch(expected);
  });
});
