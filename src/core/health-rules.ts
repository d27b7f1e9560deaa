import type { JsonObject } from './json.ts';
import { CRD, groupKind, identifyManifest } from './manifest.ts';

// An expression that errors yields False on the agent, and Progressing=False reads as success. So every field
// is reached through has(), also in messages. Counts are absent from a status while they are zero.

function present(path: string): string {
  const keys = path.split('.');
  return keys.map((_, index) => `has(object.${keys.slice(0, index + 1).join('.')})`).join(' && ');
}

const field = (path: string, fallback: string): string => `(${present(path)} ? object.${path} : ${fallback})`;
/** Only behind `SEEN`, which has found `status`. Each work carries its rules, so they are kept short. */
const count = (name: string): string => `(has(object.status.${name}) ? object.status.${name} : 0)`;
const flag = (path: string): string => field(path, 'false');

// A new CRD has `conditions: null`.
const HAS_CONDITIONS = `${present('status.conditions')} && object.status.conditions != null`;
const condition = (type: string, key: string, value: string): string =>
  `has(c.type) && c.type == '${type}' && has(c.${key}) && c.${key} == '${value}'`;
const anyCondition = (test: string): string => `(${HAS_CONDITIONS} && object.status.conditions.exists(c, ${test}))`;
const conditionMessage = (test: string, fallback: string): string => {
  const explained = `${test} && has(c.message)`;
  return `(${anyCondition(explained)} ? object.status.conditions.filter(c, ${explained})[0].message : '${fallback}')`;
};

/** A state of the object, and what to tell a person about it. Both are CEL. */
type State = [when: string, message: string];

interface KindHealth {
  /** Progressing while any holds. */
  waiting: State[];
  /** Degraded while any holds. */
  failed: State[];
}

const GENERATION = '(has(object.metadata.generation) ? object.metadata.generation : 0)';
const WANTED = field('spec.replicas', '1');
const UNSEEN = "'Its controller has not seen this change yet'";
const SEEN = `${present('status.observedGeneration')} && object.status.observedGeneration >= ${GENERATION}`;

function short(have: string, want: string, what: string): State {
  return [`${have} < ${want}`, `string(${have}) + ' of ' + string(${want}) + ' ${what}'`];
}

const OLD_PODS: State = [
  `${count('replicas')} > ${count('updatedReplicas')}`,
  `'Old pods still running: ' + string(${count('replicas')} - ${count('updatedReplicas')})`,
];

const DEADLINE_EXCEEDED = condition('Progressing', 'reason', 'ProgressDeadlineExceeded');
const REPLICA_FAILURE = condition('ReplicaFailure', 'status', 'True');

const deployment: KindHealth = {
  waiting: [
    [`!(${SEEN})`, UNSEEN],
    [
      `${flag('spec.paused')} && ${count('updatedReplicas')} < ${WANTED}`,
      "'It is paused: unset spec.paused to update its pods'",
    ],
    // A quota or an admission webhook may refuse pods for a while; the Deployment's own deadline decides.
    [
      `${count('updatedReplicas')} < ${WANTED} && ${anyCondition(REPLICA_FAILURE)}`,
      conditionMessage(REPLICA_FAILURE, 'Its pods cannot be created'),
    ],
    short(count('updatedReplicas'), WANTED, 'pods are updated'),
    OLD_PODS,
    short(count('availableReplicas'), WANTED, 'pods are available'),
  ],
  failed: [
    [
      `${SEEN} && ${anyCondition(DEADLINE_EXCEEDED)}`,
      `'ProgressDeadlineExceeded: ' + ${conditionMessage(REPLICA_FAILURE, 'its new pods did not become available; check their image, probes and events')}`,
    ],
  ],
};

// Under OnDelete the controller replaces no pod, so waiting for updated ones would never end.
const ROLLING = `${field('spec.updateStrategy.type', "''")} != 'OnDelete'`;
const whenRolling = ([when, message]: State): State => [`${ROLLING} && ${when}`, message];

const statefulSet: KindHealth = {
  waiting: [
    [`!(${SEEN})`, UNSEEN],
    whenRolling(
      short(
        count('updatedReplicas'),
        `(${WANTED} - ${field('spec.updateStrategy.rollingUpdate.partition', '0')})`,
        'pods are updated',
      ),
    ),
    [`${count('replicas')} > ${WANTED}`, "'It is scaling down'"],
    short(count('readyReplicas'), WANTED, 'pods are ready'),
    // Servers before Kubernetes 1.22 do not report it.
    short(field('status.availableReplicas', count('readyReplicas')), WANTED, 'pods are available'),
  ],
  failed: [],
};

const daemonSet: KindHealth = {
  waiting: [
    [`!(${SEEN})`, UNSEEN],
    whenRolling(short(count('updatedNumberScheduled'), count('desiredNumberScheduled'), 'nodes have the updated pod')),
    short(count('numberAvailable'), count('desiredNumberScheduled'), 'nodes have an available pod'),
  ],
  failed: [],
};

const JOB_FAILED = condition('Failed', 'status', 'True');
const JOB_UNFINISHED = `!${anyCondition(condition('Complete', 'status', 'True'))}`;

const job: KindHealth = {
  waiting: [
    [`${JOB_UNFINISHED} && ${flag('spec.suspend')}`, "'It is suspended: unset spec.suspend to run it'"],
    [
      JOB_UNFINISHED,
      `'It has not completed; pods running: ' + string(${field('status.active', '0')}) + ', failed: ' + string(${field('status.failed', '0')})`,
    ],
  ],
  failed: [[anyCondition(JOB_FAILED), conditionMessage(JOB_FAILED, 'It failed; check the logs of its pods')]],
};

const NAMES_REFUSED = condition('NamesAccepted', 'status', 'False');

const definition: KindHealth = {
  waiting: [[`!${anyCondition(condition('Established', 'status', 'True'))}`, "'It is not established yet'"]],
  failed: [[anyCondition(NAMES_REFUSED), conditionMessage(NAMES_REFUSED, 'Its names conflict with another CRD')]],
};

// Argo writes observedGeneration as a string.
const ARGO_SEEN = `string(${field('status.observedGeneration', "''")}) == string(${GENERATION})`;
const ARGO_PHASE = field('status.phase', "'Progressing'");
const ARGO_MESSAGE = `${ARGO_PHASE} + (${present('status.message')} ? ': ' + object.status.message : '')`;

const argoRollout: KindHealth = {
  waiting: [
    [`!(${ARGO_SEEN})`, UNSEEN],
    [`${ARGO_PHASE} != 'Healthy'`, ARGO_MESSAGE],
  ],
  failed: [[`${ARGO_SEEN} && ${ARGO_PHASE} == 'Degraded'`, ARGO_MESSAGE]],
};

const COMPLIANCE = field('status.compliant', "''");
const WAIT = 'rollwave.dev/wait-for-compliance';
const PATIENT = `(has(object.metadata.annotations) && '${WAIT}' in object.metadata.annotations && object.metadata.annotations['${WAIT}'] == 'true')`;

/** `generation` is the status field that names what was evaluated. While `settling` holds, NonCompliant is no failure. */
function policyTemplate(generation: string, settling: string): KindHealth {
  const evaluated = `${field(`status.${generation}`, '-1')} >= ${GENERATION}`;
  return {
    waiting: [
      [`!(${evaluated})`, "'The policy controller has not evaluated this change yet'"],
      [`${COMPLIANCE} != 'Compliant'`, "'It is not Compliant yet'"],
    ],
    failed: [[`${evaluated} && ${COMPLIANCE} == 'NonCompliant' && !(${settling})`, "'It is NonCompliant'"]],
  };
}

// A ConfigurationPolicy is enforced as it is evaluated, well within the grace period. Installing an operator takes minutes.
const configurationPolicy = policyTemplate('lastEvaluatedGeneration', PATIENT);
const operatorPolicy = policyTemplate(
  'observedGeneration',
  `${PATIENT} || ${field('spec.remediationAction', "''")} in ['enforce', 'Enforce']`,
);

function rule(name: string, states: State[], otherwise: string): JsonObject {
  return {
    condition: name,
    type: 'CEL',
    celExpressions: [states.map(([when]) => `(${when})`).join(' || ') || 'false'],
    messageExpression: [...states.map(([when, message]) => `(${when}) ? (${message}) : `), `'${otherwise}'`].join(''),
  };
}

const KINDS: ReadonlyMap<string, KindHealth> = new Map([
  ['apps/Deployment', deployment],
  ['apps/StatefulSet', statefulSet],
  ['apps/DaemonSet', daemonSet],
  ['batch/Job', job],
  [CRD, definition],
  ['argoproj.io/Rollout', argoRollout],
  ['policy.open-cluster-management.io/ConfigurationPolicy', configurationPolicy],
  ['policy.open-cluster-management.io/OperatorPolicy', operatorPolicy],
]);

/**
 * OCM `conditionRules` that tell when an object is ready, or undefined if it is ready as soon as it exists. `variants`
 * is its manifest as written and as each override leaves it, and `among` is all the manifests of its rollout.
 */
export function healthRulesFor(
  variants: readonly JsonObject[],
  among: readonly JsonObject[],
): JsonObject[] | undefined {
  const health = KINDS.get(groupKind(identifyManifest(variants[0] ?? {}, among)));
  return (
    health && [rule('Progressing', health.waiting, 'Ready'), rule('Degraded', health.failed, 'No failure reported')]
  );
}
