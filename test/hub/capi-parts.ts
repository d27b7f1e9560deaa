import type { JsonObject } from '../../src/core/base/json.ts';
import { timestamp } from '../../src/sandbox/hub/objects.ts';

type Version = 'v1beta1' | 'v1beta2';

/** Each condition is `Type=Status`. */
export const conditionsOf = (text: string) =>
  text.split(' ').map((word) => {
    const [type = '', status = ''] = word.split('=');
    return { type, status, lastTransitionTime: timestamp(0) };
  });

/**
 * The status of a pool that wants three nodes and has no Machines, as with EKS and AKS. In v1beta2 its own counts call
 * every replica ready and up to date, whatever the nodes say.
 */
export function poolStatus(version: Version, readyNodes: number, observedGeneration = 1): JsonObject {
  const [phase, ready] = readyNodes === 3 ? ['Running', 'True'] : ['ScalingUp', 'False'];
  const byNodes = { conditions: conditionsOf(`Ready=${ready}`), ...(readyNodes > 0 && { readyReplicas: readyNodes }) };
  const common = { observedGeneration, phase, replicas: 3 };
  return version === 'v1beta1'
    ? { ...common, ...byNodes }
    : { ...common, readyReplicas: 3, availableReplicas: 3, upToDateReplicas: 3, deprecated: { v1beta1: byNodes } };
}

/** The status of a MachineDeployment that wants three Machines. */
export function deploymentStatus(version: Version, upToDate: number, observedGeneration = 1): JsonObject {
  const field = version === 'v1beta1' ? 'updatedReplicas' : 'upToDateReplicas';
  return { observedGeneration, replicas: 3, readyReplicas: 3, [field]: upToDate };
}

/** An EKS control plane stays ready while it is updated, and has neither replicas nor a RollingOut condition. */
export function eksStatus(updating: boolean): JsonObject {
  return { ready: true, conditions: conditionsOf(`Ready=True EKSControlPlaneUpdating=${updating ? 'True' : 'False'}`) };
}
