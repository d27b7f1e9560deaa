import type { Loose } from '../../agent/rig.ts';
import { type ApiServer, startControllerManager } from '../../real/servers/control-plane.ts';
import { readOcmCrd } from '../../real/servers/kube-crds.ts';
import type { Processes } from '../../real/servers/processes.ts';
import { KubeClient } from '../kube-client.ts';
import { CLUSTER_SET, managedCluster, namespace, ref, work } from '../objects.ts';
import type { Ocm } from '../requirements.ts';
import { markAvailable } from './availability.ts';
import { AGENT, agentOnCluster, agentOnHub } from './klusterlet-rights.ts';
import { startNodes } from './nodes.ts';
import { startController } from './ocm-program.ts';
import { policyPrerequisites, startPolicyController } from './policy-controller.ts';

/** Tests play the autoscaler themselves, and the nodes send no heartbeats. */
const CONTROLLERS = ['*', '-horizontal-pod-autoscaler-controller', '-node-lifecycle-controller'];

async function register(hub: KubeClient, name: string) {
  const labels = { group: name, 'in-stores': 'yes', 'cluster.open-cluster-management.io/clusterset': CLUSTER_SET };
  await hub.create(namespace(name));
  await hub.create({ ...managedCluster(name), metadata: { name, labels }, spec: { hubAcceptsClient: true } });
  await markAvailable(hub, name, true);
  for (const object of agentOnHub(name)) await hub.create(object);
}

/** Delivers one work and takes it away again, which needs the agent and both of its aggregated roles. */
async function tryAgent(processes: Processes, hub: KubeClient, name: string) {
  const probe = work(name, 'probe', [ref('v1', 'ConfigMap', 'probe', 'default')]);
  await hub.create(probe);
  await processes.until(`the agent of ${name} applies a work`, async () => {
    const { status } = await hub.get(probe);
    return status.conditions.some((each: Loose) => each.type === 'Applied' && each.status === 'True');
  });
  await hub.delete(probe);
  await processes.until(`the agent of ${name} removes a work`, async () => !(await hub.get(probe)));
}

/** Makes a managed cluster of an API server: Kubernetes' controllers, two nodes, and OCM's work agent and policy controller. */
export async function startManagedCluster(processes: Processes, ocm: Ocm, hubServer: ApiServer, server: ApiServer) {
  const { name, adminKubeconfig } = server;
  const [hub, cluster] = [hubServer, server].map((each) => new KubeClient(each.adminKubeconfig));
  for (const client of [hub, cluster]) processes.onStop(() => client.close());
  await register(hub, name);
  // The garbage collector looks for new kinds only twice a minute, so the CRDs come before it.
  for (const object of [readOcmCrd('appliedmanifestworks'), ...agentOnCluster(), ...policyPrerequisites()])
    await cluster.create(object);
  await startControllerManager(processes, server, CONTROLLERS);
  await startNodes(cluster);

  const agentKubeconfig = await server.kubeconfigOf(AGENT.namespace, AGENT.name);
  const agentPid = await startController(processes, `${name}-agent`, [ocm.work, 'agent'], {
    kubeconfig: processes.save(`${name}/agent.kubeconfig`, agentKubeconfig),
    namespace: AGENT.namespace,
    'spoke-cluster-name': name,
    'agent-id': name,
    'workload-source-driver': 'kube',
    'workload-source-config': processes.save(`${name}/hub.kubeconfig`, await hubServer.kubeconfigOf(name, AGENT.name)),
    'status-sync-interval': '2s',
    'hub-kube-api-qps': 200,
    'hub-kube-api-burst': 400,
  });
  await startPolicyController(processes, ocm, server, cluster);
  await processes.until(`the roles of ${name} are aggregated`, async () => {
    const roles = ['admin', 'work-agent:aggregate'].map((role) =>
      cluster.get(ref('rbac.authorization.k8s.io/v1', 'ClusterRole', role)),
    );
    const [admin, aggregate] = await Promise.all(roles);
    return JSON.stringify(admin.rules).includes('"deployments/status"') && aggregate.rules.length > 0;
  });
  await tryAgent(processes, hub, name);
  return { adminKubeconfig, agentKubeconfig, agentPid };
}
