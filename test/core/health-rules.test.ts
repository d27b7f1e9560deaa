import { evaluate } from '@marcbachmann/cel-js';
import { describe, expect, it } from 'vitest';
import { healthRulesFor } from '../../src/core/health-rules.ts';
import { CRD } from '../../src/core/manifest.ts';

/** The agent's numbers are CEL integers, which this library takes as bigints. */
const asIntegers = (value) =>
  JSON.parse(JSON.stringify(value), (_, inner) => (typeof inner === 'number' ? BigInt(inner) : inner));

function judge(groupKind, spec, status, annotations = undefined) {
  const [group, kind] = groupKind.split('/');
  const object = asIntegers({ metadata: { generation: 2, annotations }, spec, status });
  const [progressing, degraded] = healthRulesFor([{ apiVersion: `${group}/v1`, kind }], []).map((rule) => {
    const result = rule.celExpressions.every((expression) => evaluate(expression, { object }));
    return { result, message: evaluate(rule.messageExpression, { object, result }) };
  });
  if (degraded.result) return `failed: ${degraded.message}`;
  return progressing.result ? `waiting: ${progressing.message}` : 'healthy';
}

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
  const states = {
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
