import { type ApiServer, startControllerManager } from '../../real/servers/control-plane.ts';
import { prepareHub } from '../../real/servers/kube.ts';
import { readOcmCrd } from '../../real/servers/kube-crds.ts';
import type { Processes } from '../../real/servers/processes.ts';
import { KubeClient } from '../kube-client.ts';
import { clusterSet, namespace } from '../objects.ts';
import type { Ocm } from '../requirements.ts';
import { startController } from './ocm-program.ts';
import { startWebhook } from './webhook.ts';

const NAMESPACE = 'open-cluster-management-hub';
const CRDS = [
  'addonplacementscores',
  'managedclustersetbindings',
  'managedclustersets',
  'manifestworkreplicasets',
  'managedclusters',
  'manifestworks',
  'placementdecisions',
  'placements',
];

const asOf11 = (crd: object) =>
  JSON.parse(JSON.stringify(crd), (key, value) => (key === 'feedbackScrapeType' ? undefined : value));

/** Makes a hub of an API server: OCM's CRDs, controllers and webhook, and Rollwave's service account. */
export async function startHub(processes: Processes, ocm: Ocm, server: ApiServer) {
  const hub = new KubeClient(server.adminKubeconfig);
  processes.onStop(() => hub.close());
  const crds = CRDS.map(readOcmCrd).map((crd) => (ocm.version === '1.1' ? asOf11(crd) : crd));
  const { kubeconfig, kubeconfigFile } = await prepareHub(processes, server, crds);
  await hub.create(namespace(NAMESPACE));
  await processes.until('the hub takes a ManagedClusterSet', () => hub.create(clusterSet()));
  await startControllerManager(processes, server, ['garbage-collector-controller', 'namespace-controller']);
  const flags = { kubeconfig: server.adminKubeconfigFile, namespace: NAMESPACE };
  await startController(processes, 'placement', [ocm.placement, 'controller'], flags);
  await startController(processes, 'work-manager', [ocm.work, 'manager'], {
    ...flags,
    'feature-gates': 'ManifestWorkReplicaSet=true',
  });
  await startWebhook(processes, ocm, server, hub);
  return { kubeconfig, kubeconfigFile, adminKubeconfig: server.adminKubeconfig };
}
