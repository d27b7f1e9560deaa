import {
  anyCondition,
  bind,
  CONDITIONS,
  condition,
  conditionMessage,
  count,
  equals,
  field,
  GENERATION,
  type KindHealth,
  present,
  type State,
  UNSEEN,
} from './cel.ts';

export const WANTED = field('object.spec.replicas', '1');
export const PODS = count('replicas');
export const UPDATED = count('updatedReplicas');
export const AVAILABLE = count('availableReplicas');
const READY = count('readyReplicas');

const OBSERVED = field('s.observedGeneration', '-1');
const unseen: State = { when: `${OBSERVED} < ${GENERATION}`, message: UNSEEN };
const scalingDown: State = { when: `${PODS} > ${WANTED}`, message: "'It is scaling down'" };

function tooFew(have: string, want: string, what: string): State {
  return { when: `${have} < ${want}`, message: `string(${have}) + ' of ' + string(${want}) + ' ${what}'` };
}

const REPLICA_FAILURE = condition('ReplicaFailure', 'status', 'True');

/** A quota or an admission webhook may refuse pods only for a while, so a deadline decides whether it is a failure. */
const podsRefused = (have: string): State => ({
  when: `${have} < ${WANTED} && ${anyCondition(REPLICA_FAILURE)}`,
  message: conditionMessage(REPLICA_FAILURE, 'Its pods cannot be created'),
  explains: true,
});

export const deployment: KindHealth = {
  waiting: [
    unseen,
    {
      when: `${UPDATED} < ${WANTED} && ${field('object.spec.paused', 'false')}`,
      message: "'It is paused: unset spec.paused to update its pods'",
      explains: true,
    },
    podsRefused(UPDATED),
    tooFew(UPDATED, WANTED, 'pods are updated'),
    { when: `${PODS} > ${UPDATED}`, message: `'Old pods still running: ' + string(${PODS} - ${UPDATED})` },
    tooFew(AVAILABLE, WANTED, 'pods are available'),
  ],
  failed: [
    {
      when: `${OBSERVED} >= ${GENERATION} && ${anyCondition(condition('Progressing', 'reason', 'ProgressDeadlineExceeded'))}`,
      message: `'ProgressDeadlineExceeded: ' + ${conditionMessage(REPLICA_FAILURE, 'its new pods did not become available; check their image, probes and events')}`,
    },
  ],
  shared: [WANTED, PODS, UPDATED, CONDITIONS],
};

/** A ReplicationController reports the same fields. */
export const replicaSet: KindHealth = {
  waiting: [unseen, podsRefused(AVAILABLE), scalingDown, tooFew(AVAILABLE, WANTED, 'pods are available')],
  shared: [WANTED, AVAILABLE, CONDITIONS],
};

// Under OnDelete the controller replaces no pod, so waiting for updated ones would never end.
const ROLLING = `(${field('object.spec.updateStrategy.type', "''")} != 'OnDelete')`;
const whenRolling = (state: State): State => ({ ...state, when: `${ROLLING} && ${state.when}` });

const PARTITION = field('object.spec.updateStrategy.rollingUpdate.partition', '0');
const CURRENT = count('currentReplicas');
const ROLLED_BACK = `(${field('s.currentRevision', "''")} == ${field('s.updateRevision', "''")})`;

// The controller replaces pods from the highest ordinal down, and stops at one that is not ready. So the pods that an
// abandoned revision never reached come first, and their number is the stuck pod's index. After a rollback they count
// as updated. After a fix they count as current, and nothing is updated until the stuck pod has gone.
// A first install has only current pods. It creates them from the lowest ordinal up, so the ready ones come first.
// The index is -1 where no pod is stuck, or where the counts do not tell which one is.
const STUCK_INDEX = `(${ROLLED_BACK} ? ${UPDATED} : ${UPDATED} > 0 ? -1 : ${CURRENT} < ${PODS} ? ${CURRENT} :
  ${READY} == 0 || ${PODS} < ${WANTED} ? ${READY} : -1)`;
const STUCK_POD = `object.metadata.name + '-' + string(${field('object.spec.ordinals.start', '0')} + ${STUCK_INDEX})`;
const NAMESPACE = field('object.metadata.namespace', "''");

// Under the Parallel policy the controller does not wait for a stuck pod. A pod below the partition would come back as
// it was.
const stuckPod: State = whenRolling({
  when: `${READY} < ${PODS} && ${PODS} <= ${WANTED} && ${STUCK_INDEX} >= ${PARTITION} && ${STUCK_INDEX} < ${PODS} &&
    !(${equals('object.spec.podManagementPolicy', "'Parallel'")})`,
  message: bind(
    'p',
    STUCK_POD,
    `'Pod ' + ${NAMESPACE} + '/' + p + ' is not ready on an earlier revision, and Kubernetes does not replace such a pod. If it stays so, run: kubectl delete pod -n ' + ${NAMESPACE} + ' ' + p`,
  ),
  explains: true,
});

export const statefulSet: KindHealth = {
  waiting: [
    unseen,
    stuckPod,
    whenRolling(tooFew(UPDATED, `${WANTED} - ${PARTITION}`, 'pods are updated')),
    scalingDown,
    tooFew(READY, WANTED, 'pods are ready'),
    // Servers before Kubernetes 1.22 do not report `availableReplicas`.
    tooFew(field('s.availableReplicas', READY), WANTED, 'pods are available'),
  ],
  shared: [STUCK_INDEX, ROLLING, PARTITION, NAMESPACE, WANTED, PODS, UPDATED, CURRENT, READY],
};

const NODES = count('desiredNumberScheduled');
const UPDATED_NODES = count('updatedNumberScheduled');

export const daemonSet: KindHealth = {
  waiting: [
    unseen,
    whenRolling(tooFew(UPDATED_NODES, NODES, 'nodes have the updated pod')),
    tooFew(count('numberAvailable'), NODES, 'nodes have an available pod'),
  ],
  shared: [NODES, UPDATED_NODES],
};

const JOB_FAILED = condition('Failed', 'status', 'True');

export const job: KindHealth = {
  waiting: [
    {
      when: field('object.spec.suspend', 'false'),
      message: "'It is suspended: unset spec.suspend to run it'",
      explains: true,
    },
    {
      when: `!${anyCondition(condition('Complete', 'status', 'True'))}`,
      message: `'It has not completed; pods running: ' + string(${count('active')}) + ', failed: ' + string(${count('failed')})`,
    },
  ],
  failed: [
    { when: anyCondition(JOB_FAILED), message: conditionMessage(JOB_FAILED, 'It failed; check the logs of its pods') },
  ],
};

// Kubelets before Kubernetes 1.34 report no generation.
const POD_BEHIND = `has(s.observedGeneration) && s.observedGeneration < ${GENERATION}`;
const CONTAINERS = `(${field('s.initContainerStatuses', '[]')} + ${field('s.containerStatuses', '[]')})`;
const CANNOT_RUN = `${present('c.state.waiting.reason')} && c.state.waiting.reason.matches('BackOff|Err|Invalid')`;

export const pod: KindHealth = {
  waiting: [
    {
      when: `!(${equals('s.phase', "'Succeeded'")}) && (${POD_BEHIND} || !${anyCondition(condition('Ready', 'status', 'True'))})`,
      message: conditionMessage(equals('c.status', "'False'"), 'It is not ready'),
    },
  ],
  failed: [
    {
      when: `!(${POD_BEHIND}) && ${CONTAINERS}.exists(c, ${CANNOT_RUN})`,
      message: `${CONTAINERS}.map(c, ${CANNOT_RUN}, 'Container ' + ${field('c.name', "''")} + ': ' +
        c.state.waiting.reason + (has(c.state.waiting.message) ? ': ' + c.state.waiting.message : ''))[0]`,
    },
    { when: equals('s.phase', "'Failed'"), message: field('s.message', "'It failed; check its logs'") },
  ],
  shared: [CONTAINERS],
};
