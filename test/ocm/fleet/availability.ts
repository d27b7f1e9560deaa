import { OFFLINE_TAINT } from '../../../src/hub/works/resources.ts';
import type { KubeClient } from '../kube-client.ts';
import { managedCluster } from '../objects.ts';

/** Does what the hub's registration controller does when a cluster's lease is renewed, or has run out. */
export async function markAvailable(hub: KubeClient, cluster: string, available: boolean) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const state = available
    ? { status: 'True', reason: 'ManagedClusterAvailable' }
    : { status: 'Unknown', reason: 'ManagedClusterLeaseUpdateStopped' };
  const condition = { type: 'ManagedClusterConditionAvailable', ...state, message: '', lastTransitionTime: now };
  await hub.setStatus(managedCluster(cluster), { conditions: [condition] });
  const taints = available ? null : [{ key: OFFLINE_TAINT.unreachable, effect: 'NoSelect', timeAdded: now }];
  await hub.patch(managedCluster(cluster), { spec: { taints } });
}
