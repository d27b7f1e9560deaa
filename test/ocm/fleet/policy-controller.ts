import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { ApiServer } from '../../real/servers/control-plane.ts';
import { minimalCrd } from '../../real/servers/kube-crds.ts';
import { freePorts, type Processes } from '../../real/servers/processes.ts';
import { fixturePath } from '../../support/fixtures.ts';
import type { KubeClient } from '../kube-client.ts';
import { configurationPolicy, namespace, POLICY_NAMESPACE } from '../objects.ts';
import type { Ocm } from '../requirements.ts';

const readCrd = (plural: string) => parse(readFileSync(fixturePath('policy-crds', `${plural}.yaml`), 'utf8'));

/** The controller reads these kinds of Operator Lifecycle Manager to evaluate a valid OperatorPolicy. */
const OLM_VERSIONS = {
  CatalogSource: 'v1alpha1',
  ClusterServiceVersion: 'v1alpha1',
  InstallPlan: 'v1alpha1',
  OperatorGroup: 'v1',
  Subscription: 'v1alpha1',
};
const olmCrds = () =>
  Object.entries(OLM_VERSIONS).map(([kind, version]) =>
    minimalCrd({ group: 'operators.coreos.com', version, kind, plural: `${kind.toLowerCase()}s` }),
  );

/** What the controller needs on its cluster. Like OCM's policy add-on, it gives the work agent no right to policies. */
export const policyPrerequisites = () => [
  ...olmCrds(),
  ...['configurationpolicies', 'operatorpolicies'].map(readCrd),
  namespace(POLICY_NAMESPACE),
];

/** Starts OCM's config-policy-controller, and waits until it evaluates a policy. A real one has every right too. */
export async function startPolicyController(processes: Processes, ocm: Ocm, server: ApiServer, cluster: KubeClient) {
  const { name } = server;
  const [metricsPort, probePort] = await freePorts(2);
  // As on a real cluster, it watches the namespace that is named after the cluster, and POLICY_NAMESPACE by default.
  const variables = [
    `KUBECONFIG=${server.adminKubeconfigFile}`,
    `WATCH_NAMESPACE=${name}`,
    'OSDK_FORCE_RUN_MODE=local',
  ];
  processes.launch(`${name}-policy-controller`, ['env', ...variables, ocm.policy, 'controller'], {
    'cluster-name': name,
    'leader-elect': false,
    'enable-operator-policy': true,
    'metrics-bind-address': `127.0.0.1:${metricsPort}`,
    'health-probe-bind-address': `127.0.0.1:${probePort}`,
  });
  const probe = configurationPolicy('probe', 'inform', namespace(POLICY_NAMESPACE));
  await cluster.create(probe);
  await processes.until(
    `the policy controller of ${name} evaluates a policy`,
    async () => (await cluster.get(probe)).status?.compliant === 'Compliant',
  );
  await cluster.delete(probe);
}
