import { namespace, ref } from '../objects.ts';

export const AGENT = { namespace: 'open-cluster-management-agent', name: 'klusterlet-work-sa' };

const RBAC = 'rbac.authorization.k8s.io';
const WORK = 'work.open-cluster-management.io';
const AGGREGATE = { 'open-cluster-management.io/aggregate-to-work': 'true' };
const READ = 'get list watch';
const ALL = `${READ} create update patch delete`;

/** An API group, then resources, verbs and perhaps names, each separated by spaces. */
type Right = [group: string, resources: string, verbs: string, names?: string];

/** What the agent may apply, beyond Kubernetes' `admin` role. It gets these by aggregation. */
const TO_APPLY: Right[] = [
  ['', 'namespaces', 'create update patch delete'],
  ['admissionregistration.k8s.io', 'mutatingwebhookconfigurations', `${READ} create update patch`],
  ['admissionregistration.k8s.io', 'validatingwebhookconfigurations', `${READ} create update patch`],
  ['apiextensions.k8s.io', 'customresourcedefinitions', `${READ} create update delete`],
  ['monitoring.coreos.com', 'servicemonitors', ALL],
  ['oauth.openshift.io', 'oauthclients', ALL],
  [RBAC, 'clusterrolebindings rolebindings', ALL],
  [RBAC, 'clusterroles roles', `${ALL} escalate bind`],
  ['scheduling.k8s.io', 'priorityclasses', ALL],
];
const TO_KEEP_BOOKS: Right[] = [
  ['', 'serviceaccounts', 'impersonate'],
  ['authorization.k8s.io', 'subjectaccessreviews', 'create'],
  [WORK, 'appliedmanifestworks', ALL],
  [WORK, 'appliedmanifestworks/finalizers', 'update'],
  [WORK, 'appliedmanifestworks/status', 'update patch'],
];
const EVENTS = ['', 'events.k8s.io'].map((group): Right => [group, 'events', 'create update patch']);
const IN_OWN_NAMESPACE: Right[] = [
  ['', 'configmaps', ALL],
  ['', 'pods', 'get'],
  ['apps', 'replicasets', 'get'],
  ['coordination.k8s.io', 'leases', `${READ} create update patch`],
  ...EVENTS,
];
const IN_KUBE_SYSTEM: Right[] = [['', 'configmaps', READ, 'extension-apiserver-authentication']];
const ON_HUB: Right[] = [
  [WORK, 'manifestworks', `${READ} update patch`],
  [WORK, 'manifestworks/status', 'update patch'],
  ...EVENTS,
];

type Account = typeof AGENT;

/** A ClusterRole, or with a namespace a Role. */
export function role(name: string, rights: Right[], namespace?: string) {
  const rules = rights.map(([group, resources, verbs, names]) => ({
    apiGroups: [group],
    resources: resources.split(' '),
    verbs: verbs.split(' '),
    resourceNames: names?.split(' '),
  }));
  return { ...ref(`${RBAC}/v1`, namespace ? 'Role' : 'ClusterRole', name, namespace), rules };
}

/** A ClusterRole whose rights the work agent gets by aggregation. */
export const aggregatedRole = (name: string, rights: Right[]) => ({
  ...role(name, rights),
  metadata: { name, labels: AGGREGATE },
});

export const binding = ({ kind, metadata }: ReturnType<typeof role>, account: Account) => ({
  ...ref(`${RBAC}/v1`, `${kind}Binding`, `${account.name}:${metadata.name}`, metadata.namespace),
  roleRef: { apiGroup: RBAC, kind, name: metadata.name },
  subjects: [{ kind: 'ServiceAccount', ...account }],
});

/** The work agent's service account on a managed cluster, with the rights that a default klusterlet gives it. */
export function agentOnCluster() {
  const bound = [
    { ...role('work-agent:aggregate', []), aggregationRule: { clusterRoleSelectors: [{ matchLabels: AGGREGATE }] } },
    role('work-agent', TO_KEEP_BOOKS),
    role('work-agent', IN_OWN_NAMESPACE, AGENT.namespace),
    role('work-agent', IN_KUBE_SYSTEM, 'kube-system'),
  ];
  return [
    namespace(AGENT.namespace),
    ref('v1', 'ServiceAccount', AGENT.name, AGENT.namespace),
    aggregatedRole('work-agent:execution', TO_APPLY),
    ...bound,
    ...[...bound, role('admin', [])].map((each) => binding(each, AGENT)),
  ];
}

/** Its identity on the hub. A real one has a client certificate with the same rights. */
export function agentOnHub(cluster: string) {
  const rights = role('work-agent', ON_HUB, cluster);
  const account = { namespace: cluster, name: AGENT.name };
  return [ref('v1', 'ServiceAccount', account.name, cluster), rights, binding(rights, account)];
}
