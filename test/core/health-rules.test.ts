import { readFileSync } from 'node:fs';
import { parse } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { healthRulesFor } from '../../src/core/works/health/rules.ts';
import { CRD } from '../../src/core/works/manifest.ts';
import { fixturePath, haveFixtures } from '../support/fixtures.ts';

/** The agent's whole numbers are CEL integers, which this library takes as bigints. */
const asIntegers = (value) =>
  JSON.parse(JSON.stringify(value), (_, inner) => (Number.isSafeInteger(inner) ? BigInt(inner) : inner));

const programs = new Map();
function evaluate(expression, variables) {
  if (!programs.has(expression)) programs.set(expression, parse(expression));
  return programs.get(expression)(variables);
}

/** Runs every rule and every message, as the agent does, and throws if one errors. */
function verdictOn(live, rules = healthRulesFor([live], [])) {
  const object = asIntegers(live);
  const [progressing, degraded, reported] = (rules ?? []).map((rule) => {
    const result = rule.celExpressions.every((expression) => evaluate(expression, { object }));
    return { result, message: evaluate(rule.messageExpression, { object, result }) };
  });
  if (degraded?.result) return `failed: ${degraded.message}`;
  if (progressing?.result) return `waiting: ${progressing.message}`;
  return reported?.result === false ? `silent: ${reported.message}` : 'healthy';
}

function objectOf(groupKind, spec = undefined, status = undefined, metadata = {}) {
  const [group, kind] = groupKind.split('/');
  return {
    apiVersion: group ? `${group}/v1` : 'v1',
    kind,
    metadata: { name: 'db', namespace: 'shop', generation: 2, ...metadata },
    spec,
    status,
  };
}

const judge = (groupKind, spec, status, annotations = undefined) =>
  verdictOn(objectOf(groupKind, spec, status, { annotations }));
const conditionsOf = (variants, among = []) => healthRulesFor(variants, among)?.map((rule) => rule.condition);

const CONFIGURATION_POLICY = 'policy.open-cluster-management.io/ConfigurationPolicy';

describe('generated health rules', () => {
  const three = { replicas: 3 };
  const ready = { observedGeneration: 2, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3 };
  const nodes = { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 };
  const late = { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' };
  const quota = { type: 'ReplicaFailure', status: 'True', message: 'exceeded quota' };
  const onDelete = { ...three, updateStrategy: { type: 'OnDelete' } };
  const partition = { ...three, updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 2 } } };
  const is = (type, status = 'True', message = undefined) => ({ conditions: [{ type, status, message }] });
  const backOff = (reason, message = undefined) => [{ name: 'app', state: { waiting: { reason, message } } }];
  const replicas = [
    ['healthy', three, ready],
    ['healthy', { replicas: 0 }, { observedGeneration: 2 }],
    ['waiting: Its controller', three, { ...ready, observedGeneration: 1 }],
    ['waiting: 2 of 3 pods are available', three, { ...ready, availableReplicas: 2 }],
    ['waiting: It is scaling down', three, { ...ready, replicas: 4 }],
    ['waiting: exceeded quota', three, { observedGeneration: 2, conditions: [quota] }],
  ];
  const states = {
    'apps/ReplicaSet': replicas,
    '/ReplicationController': replicas,
    '/Pod': [
      ['healthy', {}, { phase: 'Running', ...is('Ready') }],
      ['healthy', {}, { phase: 'Succeeded', observedGeneration: 1, ...is('Ready', 'False') }],
      ['waiting', {}, { phase: 'Running', observedGeneration: 1, ...is('Ready') }],
      ['waiting', {}, { observedGeneration: 1, containerStatuses: backOff('ImagePullBackOff') }],
      ['waiting: no nodes', {}, { phase: 'Pending', ...is('PodScheduled', 'False', 'no nodes') }],
      ['waiting: It is not ready', {}, { phase: 'Pending', containerStatuses: backOff('ContainerCreating') }],
      ['failed: Container app: ErrImagePull: no tag', {}, { containerStatuses: backOff('ErrImagePull', 'no tag') }],
      ['failed: Container app: CrashLoopBackOff', {}, { initContainerStatuses: backOff('CrashLoopBackOff') }],
      ['failed: low on memory', {}, { phase: 'Failed', message: 'low on memory' }],
      ['failed: It failed', {}, { phase: 'Failed' }],
    ],
    'apiregistration.k8s.io/APIService': [
      ['healthy', {}, is('Available')],
      ['waiting: no endpoints', {}, is('Available', 'False', 'no endpoints')],
    ],
    'apps/Deployment': [
      ['healthy', three, ready],
      ['healthy', { replicas: 0 }, { observedGeneration: 2 }],
      ['healthy', { ...three, paused: true }, ready],
      ['waiting: Its controller', three, { ...ready, observedGeneration: 1, conditions: [late] }],
      ['waiting: 1 of 3 pods are updated', three, { ...ready, replicas: 4, updatedReplicas: 1 }],
      ['waiting: Old pods still running: 1', three, { ...ready, replicas: 4 }],
      ['waiting: 0 of 3 pods are available', three, { ...ready, availableReplicas: undefined }],
      ['waiting: It is paused', { ...three, paused: true }, { ...ready, updatedReplicas: undefined }],
      ['waiting: exceeded quota', three, { observedGeneration: 2, conditions: [{ type: 'Progressing' }, quota] }],
      ['failed: ProgressDeadlineExceeded: its new pods', three, { ...ready, updatedReplicas: 1, conditions: [late] }],
      ['failed: ProgressDeadlineExceeded: exceeded quota', three, { observedGeneration: 2, conditions: [late, quota] }],
    ],
    'apps/StatefulSet': [
      ['healthy', three, ready],
      ['healthy', { replicas: 0 }, { observedGeneration: 2 }],
      ['healthy', partition, { ...ready, updatedReplicas: 1 }],
      ['healthy', onDelete, { ...ready, updatedReplicas: undefined }],
      ['waiting: Its controller', three, { ...ready, observedGeneration: 1 }],
      ['waiting: 0 of 1 pods are updated', partition, { ...ready, updatedReplicas: undefined }],
      ['waiting: 2 of 3 pods are ready', onDelete, { ...ready, readyReplicas: 2 }],
      ['waiting: 2 of 3 pods are available', three, { ...ready, availableReplicas: 2 }],
      ['waiting: It is scaling down', three, { ...ready, replicas: 4 }],
    ],
    'apps/DaemonSet': [
      ['healthy', {}, nodes],
      ['healthy', {}, { observedGeneration: 2, desiredNumberScheduled: 0 }],
      ['healthy', onDelete, { ...nodes, updatedNumberScheduled: undefined }],
      ['waiting: Its controller', {}, { ...nodes, observedGeneration: 1 }],
      ['waiting: 1 of 3 nodes have the updated', {}, { ...nodes, updatedNumberScheduled: 1 }],
      ['waiting: 0 of 3 nodes have an available', {}, { ...nodes, numberAvailable: undefined }],
    ],
    'batch/Job': [
      ['healthy', {}, is('Complete')],
      ['waiting: It has not completed; pods running: 1, failed: 2', {}, { active: 1, failed: 2 }],
      ['waiting: It is suspended', { suspend: true }, is('Suspended')],
      ['failed: backoff limit', {}, is('Failed', 'True', 'backoff limit')],
      ['failed: It failed', {}, is('Failed')],
    ],
    [CRD]: [
      ['healthy', {}, is('Established')],
      ['waiting: It is not established', {}, is('Established', 'False')],
      ['waiting: It is not established', {}, { conditions: null }],
      ['failed: in use', {}, is('NamesAccepted', 'False', 'in use')],
    ],
    [CONFIGURATION_POLICY]: [
      ['healthy', {}, { lastEvaluatedGeneration: 2, compliant: 'Compliant' }],
      ['waiting: The policy controller', {}, { lastEvaluatedGeneration: 1, compliant: 'Compliant' }],
      ['waiting: The policy controller', {}, { lastEvaluatedGeneration: 1, compliant: 'NonCompliant' }],
      ['waiting: The policy controller', {}, { compliant: 'Compliant' }],
      ['waiting: It is not Compliant', {}, { lastEvaluatedGeneration: 2 }],
      ['waiting: It is not Compliant', {}, { lastEvaluatedGeneration: 2, compliant: 'Terminating' }],
      ['failed: It is NonCompliant', {}, { lastEvaluatedGeneration: 2, compliant: 'NonCompliant' }],
    ],
    'policy.open-cluster-management.io/OperatorPolicy': [
      ['healthy', {}, { observedGeneration: 2, compliant: 'Compliant' }],
      ['waiting: The policy controller', {}, { observedGeneration: 1, compliant: 'Compliant' }],
      ['waiting: It is not', { remediationAction: 'enforce' }, { observedGeneration: 2, compliant: 'NonCompliant' }],
      ['failed', { remediationAction: 'inform' }, { observedGeneration: 2, compliant: 'NonCompliant' }],
    ],
    'argoproj.io/Rollout': [
      ['healthy', three, { observedGeneration: '2', phase: 'Healthy' }],
      ['waiting: Its controller', three, { observedGeneration: '1', phase: 'Healthy' }],
      ['waiting: Its controller', three, { observedGeneration: '1', phase: 'Degraded' }],
      [
        'waiting: Paused: CanaryPauseStep',
        three,
        { observedGeneration: '2', phase: 'Paused', message: 'CanaryPauseStep' },
      ],
      ['healthy', three, { ...ready, observedGeneration: '7bcdbf7bd9', ...is('Available') }],
      ['waiting', three, { ...ready, observedGeneration: '7bcdbf7bd9', updatedReplicas: 1, ...is('Available') }],
      ['failed: Degraded', three, { observedGeneration: '2', phase: 'Degraded' }],
    ],
  };

  it('wait for a NonCompliant policy that asks for it', () => {
    const status = { lastEvaluatedGeneration: 2, compliant: 'NonCompliant' };
    const verdict = (annotations) => judge(CONFIGURATION_POLICY, {}, status, annotations).split(':')[0];
    expect([{ 'rollwave.dev/wait-for-compliance': 'true' }, { other: 'true' }].map(verdict)).toEqual([
      'waiting',
      'failed',
    ]);
  });

  describe.each(Object.entries(states))('%s', (kind, cases) => {
    it.each([...cases, ['waiting', undefined, undefined], ['waiting', {}, {}]])(
      'is %s (%#)',
      (expected, spec, status) => {
        expect(judge(kind, spec, status).slice(0, expected.length)).toBe(expected);
      },
    );
  });
});

it('keeps the rules short, since every work carries them', () => {
  const size = (kind) => JSON.stringify(healthRulesFor([objectOf(kind)], [])).length;
  expect(size('apps/Deployment')).toBeLessThan(2500);
  expect(size('example.com/Database')).toBeLessThan(4200);
});

it.each(['/ConfigMap', '/Service', 'batch/CronJob', 'networking.k8s.io/Ingress'])('gives a %s no rules', (kind) => {
  expect(conditionsOf([objectOf(kind)])).toBeUndefined();
});

describe('a StatefulSet with a pod that is not ready', () => {
  function message(revisions, [replicas, readyReplicas, currentReplicas, updatedReplicas], spec = {}) {
    const [currentRevision, updateRevision] = revisions.split(' to ');
    const counts = Object.entries({ replicas, readyReplicas, currentReplicas, updatedReplicas }).filter(([, n]) => n);
    const status = { observedGeneration: 2, currentRevision, updateRevision, ...Object.fromEntries(counts) };
    return judge('apps/StatefulSet', { replicas: 3, ...spec }, status);
  }
  const partition = (at) => ({ updateStrategy: { rollingUpdate: { partition: at } } });

  it('names the pod and the command that frees it', () => {
    expect(message('v1 to v1', [3, 2, 2, 2])).toBe(
      'waiting: Pod shop/db-2 is not ready on an earlier revision, and Kubernetes does not replace such a pod. ' +
        'If it stays so, run: kubectl delete pod -n shop db-2',
    );
  });

  // The counts are those of all, ready, current and updated pods.
  it.each([
    ['db-1', 'a rollback after one pod got through', 'v1 to v1', [3, 2, 1, 1], {}],
    ['db-0', 'a rollback of one replica', 'v1 to v1', [1, 0, 0, 0], { replicas: 1 }],
    ['db-7', 'a rollback with other ordinals', 'v1 to v1', [3, 2, 2, 2], { ordinals: { start: 5 } }],
    ['db-2', 'a rollback above a partition', 'v1 to v1', [3, 2, 2, 2], partition(2)],
    ['db-2', 'a fix after a bad release', 'v1 to v3', [3, 2, 2, 0], {}],
    ['db-1', 'a fix after one pod got through', 'v1 to v3', [3, 2, 1, 0], {}],
    ['db-0', 'a fix after a bad first install', 'v1 to v2', [1, 0, 1, 0], {}],
    ['db-1', 'a fix after half a first install', 'v1 to v2', [2, 1, 2, 0], {}],
    ['db-0', 'a second fix after a bad first install', 'v1 to v3', [1, 0, 0, 0], {}],
    [undefined, 'a first install', 'v1 to v1', [1, 0, 1, 1], {}],
    [undefined, 'an ordinary update', 'v1 to v2', [3, 2, 2, 1], {}],
    [undefined, 'a rollback once the pod was deleted', 'v1 to v1', [3, 2, 3, 3], {}],
    [undefined, 'a fix once the pod was deleted', 'v1 to v3', [3, 2, 1, 1], {}],
    [undefined, 'an update that any pod may be holding', 'v1 to v2', [3, 2, 3, 0], {}],
    [undefined, 'a rollback that removes the pod', 'v1 to v1', [4, 3, 3, 3], {}],
    [undefined, 'a rollback below a partition', 'v1 to v1', [3, 2, 1, 1], partition(2)],
    [undefined, 'a parallel rollback', 'v1 to v1', [3, 2, 2, 2], { podManagementPolicy: 'Parallel' }],
    [undefined, 'a rollback under OnDelete', 'v1 to v1', [3, 2, 2, 2], { updateStrategy: { type: 'OnDelete' } }],
  ])('names %s in %s', (pod, _, revisions, counts, spec) => {
    const verdict = message(revisions, counts, spec);
    expect(verdict).toMatch(/^waiting/);
    expect(verdict.match(/delete pod -n shop (.*)/)?.[1]).toBe(pod);
  });
});

describe('a Service that is a LoadBalancer on some cluster', () => {
  const variants = [objectOf('/Service'), objectOf('/Service', { type: 'LoadBalancer' })];

  it.each([
    ['healthy', 'ClusterIP', { loadBalancer: {} }],
    ['healthy', 'LoadBalancer', { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } }],
    ['healthy', 'LoadBalancer', { loadBalancer: { ingress: [{ hostname: 'lb.example.com' }] } }],
    ['waiting: Its load balancer has no address yet', 'LoadBalancer', { loadBalancer: {} }],
    ['waiting: Its load balancer has no address yet', 'LoadBalancer', undefined],
  ])('is %s as a %s (%#)', (expected, type, status) => {
    expect(verdictOn(objectOf('/Service', { type }, status), healthRulesFor(variants, []))).toBe(expected);
  });
});

describe('a claim', () => {
  const CLAIM = '/PersistentVolumeClaim';
  const among = [
    objectOf('storage.k8s.io/StorageClass', undefined, undefined, { name: 'eager' }),
    {
      ...objectOf('storage.k8s.io/StorageClass', undefined, undefined, { name: 'lazy' }),
      volumeBindingMode: 'WaitForFirstConsumer',
    },
  ];

  it.each([
    ['healthy', 'Bound', {}, undefined],
    ['failed', 'Lost', {}, undefined],
    ['silent: It is not bound', 'Pending', {}, undefined],
    ['silent: It is not bound', 'Pending', { storageClassName: 'other' }, { team: 'shop' }],
    ['healthy', 'Pending', { storageClassName: 'lazy' }, undefined],
    ['waiting', 'Pending', { storageClassName: 'lazy' }, { 'volume.kubernetes.io/selected-node': 'a' }],
    ['waiting', 'Pending', {}, { 'volume.kubernetes.io/storage-provisioner': 'a' }],
    ['waiting', 'Pending', {}, { 'volume.beta.kubernetes.io/storage-provisioner': 'a' }],
    ['waiting', 'Pending', { storageClassName: 'eager' }, undefined],
    ['waiting', 'Pending', { storageClassName: '' }, undefined],
    ['waiting', 'Pending', { volumeName: 'disk' }, undefined],
  ])('is %s while %s with %j', (expected, phase, spec, annotations) => {
    const live = objectOf(CLAIM, spec, { phase }, { annotations });
    expect(verdictOn(live, healthRulesFor([objectOf(CLAIM, spec)], among))).toMatch(new RegExp(`^${expected}`));
  });

  it('keeps the Reported rule unless every variant is known to wait for a consumer', () => {
    const [lazy, other] = ['lazy', 'other'].map((storageClassName) => objectOf(CLAIM, { storageClassName }));
    expect(conditionsOf([lazy], among)).not.toContain('RollwaveReported');
    expect(conditionsOf([lazy, other], among)).toContain('RollwaveReported');
  });
});

describe('a custom resource', () => {
  const KIND = 'example.com/Database';
  const says = (statement, more = {}) => {
    const [type, status] = statement.split('=');
    return { type, status, ...more };
  };
  const has = (...conditions) => ({ conditions: conditions.map((it) => (typeof it === 'string' ? says(it) : it)) });
  const UNSEEN = 'waiting: Its controller has not seen this change yet';

  it.each([
    ['silent: It reports no status', undefined],
    ['silent: It reports no status', null],
    ['silent: It reports no status', {}],
    ['healthy', { endpoint: 'db.shop' }],
    ['healthy', { observedGeneration: 2, ...has('Ready=True', 'Stalled=False', 'Degraded=False') }],
    ['healthy', has('Installed=True', 'DependenciesInstalled=True', 'NodeUnhealthy=False', 'NotReady=False')],
    ['healthy', has('Ready=True', says('Installed=True', { observedGeneration: 1 }))],
    ['healthy', has(says('Progressing=True', { reason: 'NewReplicaSetAvailable' }))],
    ['healthy', { observedGeneration: '2', phase: 'Running' }],
    ['healthy', { observedGeneration: '7bcdbf7bd9', ready: true }],
    ['healthy', { observedGeneration: '85755749670000000000000' }],
    ['healthy', { phase: 'FailedOver' }],
    ['healthy', has(says('Degraded=False', { reason: 'NoError' }), { type: 'Failed', reason: 'Timeout' })],
    ['healthy', { status: 'Reconciled without error' }],
    [UNSEEN, { observedGeneration: -1 }],
    [UNSEEN, { observedGeneration: '1', ...has('Ready=True') }],
    [UNSEEN, has(says('Ready=True', { observedGeneration: 1 }))],
    ['waiting: phase=Failed', { observedGeneration: 1, phase: 'Failed' }],
    ['waiting: Stalled=True', { observedGeneration: 1, ...has('Stalled=True') }],
    ['waiting: Stalled=True', has(says('Stalled=True', { observedGeneration: '1' }))],
    ['waiting: Ready=False: no quorum', has('Degraded=False', says('Ready=False', { message: 'no quorum' }))],
    ['waiting: ready=unknown: Probing', has(says('ready=unknown', { reason: 'Probing' }))],
    ['waiting: Synced=False', has('Ready=True', 'Synced=False')],
    ['waiting: Reconciling=True', has('Ready=True', 'Reconciling=True')],
    ['waiting: FetchFailed=True', has('FetchFailed=True')],
    ['waiting: Progressing=True: Deploying', has('Available=True', says('Progressing=True', { reason: 'Deploying' }))],
    ['waiting: syncStatus=Failed', { syncStatus: 'Failed' }],
    ['waiting: Bound=False: AttachError', has(says('Bound=False', { reason: 'AttachError' }))],
    ['waiting: ready=false', { ready: false }],
    ['healthy', { ready: '3/3', phase: 'Running' }],
    ['waiting: state=PENDING: in a queue', { state: 'PENDING', message: 'in a queue' }],
    ['waiting: ResolvedRefs=False', { parents: [has('Accepted=True'), has('ResolvedRefs=False')] }],
    ['waiting: Accepted=False', { ancestors: [has('Accepted=False')] }],
    [UNSEEN, { parents: [has(says('Accepted=True', { observedGeneration: 1 }))] }],
    [
      'failed: Stalled=True: RetriesExceeded: Failed to install',
      has('Ready=False', says('Stalled=True', { reason: 'RetriesExceeded', message: 'Failed to install\nLogs:' })),
    ],
    ['failed: Degraded=True', { observedGeneration: 'abc123', ...has('Available=True', 'Degraded=True') }],
    [
      'failed: Progressing=False: ProgressDeadlineExceeded',
      has(says('Progressing=False', { reason: 'ProgressDeadlineExceeded' })),
    ],
    ['failed: phase=Failed: NoDisk', { phase: 'Failed', reason: 'NoDisk' }],
    ['failed: state=CREATE_FAILED', { state: 'CREATE_FAILED' }],
  ])('is %s (%#)', (expected, status) => {
    expect(judge(KIND, {}, status)).toBe(expected);
  });

  it('is not ready while it is being deleted', () => {
    const live = objectOf(KIND, {}, has('Ready=True'), { deletionTimestamp: '2026-01-01T00:00:00Z' });
    expect(verdictOn(live)).toBe('waiting: It is being deleted');
  });

  it.each([
    [false, { name: 'v1', schema: { openAPIV3Schema: { properties: { spec: {} } } } }],
    [true, { name: 'v1', schema: { openAPIV3Schema: { properties: { status: {} } } } }],
    [true, { name: 'v1', subresources: { status: {} } }],
    [true, { name: 'v2' }],
  ])('is expected to report (%s) by its CRD version %j', (expected, version) => {
    const definition = objectOf(CRD, { group: 'example.com', names: { kind: 'Database' }, versions: [version] });
    expect(conditionsOf([objectOf(KIND)], [definition])).toEqual([
      'Progressing',
      'Degraded',
      ...(expected ? ['RollwaveReported'] : []),
    ]);
  });

  it('gets a verdict, and a message for it, whatever the shape of its status', () => {
    const word = fc.constantFrom('Ready', 'Stalled', 'True', 'False', 'Failed', 'Pending', '1', '-1', '', 1, 2, 1.5);
    const anything = fc.oneof({ arbitrary: word, weight: 3 }, fc.jsonValue({ maxDepth: 2 }));
    const shaped = (fields) =>
      fc.oneof({ arbitrary: fc.record(fields, { requiredKeys: [] }), weight: 5 }, { arbitrary: anything, weight: 1 });
    const listOf = (entry) => fc.oneof({ arbitrary: fc.array(entry, { maxLength: 3 }), weight: 3 }, entry);
    const common = { status: anything, reason: anything, message: anything, observedGeneration: anything };
    const conditions = listOf(shaped({ type: anything, ...common }));
    const parents = listOf(shaped({ conditions }));
    const status = shaped({ ...common, conditions, parents, phase: anything, state: anything, ready: anything });
    fc.assert(
      fc.property(status, fc.constantFrom(2, undefined), (live, generation) => {
        expect(verdictOn(objectOf(KIND, {}, live, { generation }))).toMatch(/^(healthy$|\w+: .)/s);
      }),
      { numRuns: 2000 },
    );
  });
});

describe.runIf(haveFixtures("the health rules' test on Argo CD's cases"))("Argo CD's labelled resources", () => {
  it('are mostly stopped if degraded and passed if healthy, with no rule error', () => {
    const judged = readFileSync(fixturePath('fixtures', 'health-cases.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .map(({ label, object }) => ({ label, object, stopped: /^(waiting|failed)/.test(verdictOn(object)) }))
      .filter(({ object }) => Object.keys(object.status ?? {}).length > 0);
    const stoppedShare = (wanted) => {
      const cases = judged.filter(({ label }) => label === wanted);
      return cases.filter(({ stopped }) => stopped).length / cases.length;
    };
    expect(stoppedShare('Degraded')).toBeGreaterThanOrEqual(0.65);
    expect(1 - stoppedShare('Healthy')).toBeGreaterThanOrEqual(0.96);
  });
});
