import { type JsonObject, objectsAt, textAt, valueAt } from '../../core/base/json.ts';
import { CRD, groupKind, isCustom, type ManifestId } from '../../core/works/manifest.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';

/** A user's own account of what the controller of a kind reports. */
export interface SimulatedStatus {
  kind: string;
  name?: string;
  healthy: JsonObject;
  failing?: JsonObject;
}

type Controller = (object: JsonObject, failing: boolean) => JsonObject;

const CAUSE = 'The simulated cluster makes it fail';

const condition = (type: string, holds: boolean, reason = type, message = ''): JsonObject => ({
  type,
  status: holds ? 'True' : 'False',
  reason,
  message,
});

/** Kubernetes leaves a count out of a status while it is zero. */
const counts = (all: Record<string, number>): JsonObject =>
  Object.fromEntries(Object.entries(all).filter(([, count]) => count !== 0));

const seen = (object: JsonObject): JsonObject => ({ observedGeneration: valueAt(object, 'metadata', 'generation') });

const replicated: Controller = (object, failing) => {
  const replicas = Number(valueAt(object, 'spec', 'replicas') ?? 1);
  const ready = failing ? 0 : replicas;
  const updatedReplicas = valueAt(object, 'spec', 'paused') === true ? 0 : replicas;
  return { ...seen(object), ...counts({ replicas, updatedReplicas, readyReplicas: ready, availableReplicas: ready }) };
};

const deployment: Controller = (object, failing) => ({
  ...replicated(object, failing),
  conditions: [
    condition('Available', !failing, failing ? 'MinimumReplicasUnavailable' : 'MinimumReplicasAvailable'),
    condition('Progressing', !failing, failing ? 'ProgressDeadlineExceeded' : 'NewReplicaSetAvailable'),
  ],
});

const daemonSet: Controller = (object, failing) => ({
  ...seen(object),
  ...{ desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1, numberMisscheduled: 0 },
  ...(failing ? { numberReady: 0, numberUnavailable: 1 } : { numberReady: 1, numberAvailable: 1 }),
});

const job: Controller = (object, failing): JsonObject => {
  if (valueAt(object, 'spec', 'suspend') === true) return { conditions: [condition('Suspended', true)] };
  const completed = objectsAt(object, 'status', 'conditions').some(({ type }) => type === 'Complete');
  if (failing && !completed)
    return { failed: 1, conditions: [condition('Failed', true, 'BackoffLimitExceeded', CAUSE)] };
  return { succeeded: valueAt(object, 'spec', 'completions') ?? 1, conditions: [condition('Complete', true)] };
};

const pod: Controller = (object, failing): JsonObject => {
  const ends = ['Never', 'OnFailure'].includes(textAt(object, 'spec', 'restartPolicy'));
  if (ends) return failing ? { phase: 'Failed', message: CAUSE } : { phase: 'Succeeded' };
  const state = failing ? { waiting: { reason: 'CrashLoopBackOff', message: CAUSE } } : { running: {} };
  const containers = objectsAt(object, 'spec', 'containers');
  return {
    phase: 'Running',
    conditions: [condition('Ready', !failing)],
    containerStatuses: containers.map(({ name }) => ({ name, ready: !failing, state })),
  };
};

const customResource: Controller = (object, failing) => ({
  ...seen(object),
  conditions: failing
    ? [condition('Ready', false, 'Degraded', CAUSE), condition('Degraded', true, 'Degraded', CAUSE)]
    : [condition('Ready', true)],
});

const ADDRESS = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };

const CONTROLLERS: Readonly<Record<string, Controller>> = {
  'apps/Deployment': deployment,
  'apps/StatefulSet': replicated,
  'apps/ReplicaSet': replicated,
  'apps/DaemonSet': daemonSet,
  'batch/Job': job,
  '/Pod': pod,
  '/ReplicationController': replicated,
  'argoproj.io/Rollout': (object, failing) => ({
    ...replicated(object, failing),
    phase: failing ? 'Degraded' : 'Healthy',
  }),
  '/Namespace': () => ({ phase: 'Active' }),
  '/PersistentVolumeClaim': () => ({ phase: 'Bound' }),
  '/Service': (object) => (textAt(object, 'spec', 'type') === 'LoadBalancer' ? ADDRESS : { loadBalancer: {} }),
  'networking.k8s.io/Ingress': () => ADDRESS,
  'apiregistration.k8s.io/APIService': () => ({ conditions: [condition('Available', true)] }),
  [CRD]: () => ({ conditions: [condition('NamesAccepted', true), condition('Established', true)] }),
};

/**
 * Gives the status that the object's controller would settle on, or undefined for a kind that has none. Policy
 * templates have a controller of their own.
 */
export function objectStatus(
  id: ManifestId,
  object: JsonObject,
  failing: boolean,
  given: readonly SimulatedStatus[],
): JsonObject | undefined {
  if (id.group === POLICY_GROUP) return undefined;
  const own = given.find(({ kind, name = id.name }) => kind === id.kind && name === id.name);
  const status = failing ? own?.failing : own?.healthy;
  if (status) return { ...seen(object), ...status };
  return (CONTROLLERS[groupKind(id)] ?? (isCustom(id) ? customResource : undefined))?.(object, failing);
}
