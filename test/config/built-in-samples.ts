/** The loader and a real API server must agree on these. Every wrong value is 4711, or holds "hunter". */

const object = (apiVersion, kind, fields = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'sample', namespace: 'default' },
  ...fields,
});
const core = (kind, fields) => object('v1', kind, fields);
const rbac = (kind, fields) => object('rbac.authorization.k8s.io/v1', kind, fields);

const labels = { app: 'web' };
const action = { exec: { command: ['true'] } };
const probe = { initialDelaySeconds: 1, periodSeconds: 1, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 1 };
const container = {
  name: 'web',
  image: 'web:1',
  command: ['serve'],
  args: ['80'],
  env: [{ name: 'PORT', value: '80' }],
  envFrom: [{ configMapRef: { name: 'a' } }],
  ports: [{ name: 'http', containerPort: 80, hostPort: 80 }],
  resources: { limits: { cpu: 1, memory: '1Gi' }, requests: { cpu: 0.5 } },
  volumeMounts: [{ name: 'tmp', mountPath: '/tmp', readOnly: true }],
  livenessProbe: { ...probe, httpGet: { port: 80, httpHeaders: [{ name: 'a', value: 'b' }] } },
  readinessProbe: { httpGet: { port: 'http' } },
  startupProbe: action,
  lifecycle: { postStart: action, preStop: action },
  securityContext: {
    runAsUser: 1,
    runAsGroup: 1,
    runAsNonRoot: true,
    privileged: false,
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
  },
};
const plain = { containers: [{ name: 'web', image: 'web:1' }] };
const pod = {
  containers: [container],
  initContainers: [{ name: 'first', image: 'web:1' }],
  hostNetwork: false,
  automountServiceAccountToken: false,
  volumes: [{ name: 'tmp', emptyDir: {} }],
  imagePullSecrets: [{ name: 'a' }],
  nodeSelector: labels,
  tolerations: [{ key: 'a', value: 'b' }],
  terminationGracePeriodSeconds: 1,
  securityContext: { runAsUser: 1, runAsGroup: 1, fsGroup: 1, runAsNonRoot: true },
};
const selector = { matchLabels: labels, matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] };
const pods = (spec) => ({ selector, template: { metadata: { labels, annotations: labels }, spec } });
const job = {
  backoffLimit: 1,
  completions: 1,
  parallelism: 1,
  ttlSecondsAfterFinished: 1,
  template: { spec: { ...plain, restartPolicy: 'Never' } },
};
const backend = (port) => ({ service: { name: 'web', port } });
const rules = [{ apiGroups: [''], resources: ['pods'], resourceNames: ['a'], verbs: ['get'] }];
const binding = { subjects: [{ kind: 'User', name: 'a' }], roleRef: { kind: 'ClusterRole', name: 'view' } };
const clusterWide = { metadata: { name: 'sample' } };

/** One of each kind that the loader knows, with every field that it checks. */
export const VALID = [
  core('ConfigMap', { data: { a: '1' }, binaryData: { b: 'YQ==' }, immutable: false }),
  core('Secret', { data: { a: 'YQ==' }, stringData: { b: '1' }, type: 'Opaque', immutable: false }),
  core('Namespace', { ...clusterWide, spec: {} }),
  core('PersistentVolumeClaim', { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: 1 } } } }),
  core('Pod', { spec: plain }),
  core('Service', {
    spec: { type: 'NodePort', selector: labels, ports: [{ name: 'a', port: 80, targetPort: 'http', nodePort: 30080 }] },
  }),
  core('ServiceAccount', {
    secrets: [{ name: 'a' }],
    imagePullSecrets: [{ name: 'a' }],
    automountServiceAccountToken: true,
  }),
  object('apps/v1', 'DaemonSet', { spec: pods(plain) }),
  object('apps/v1', 'Deployment', { spec: { ...pods(pod), replicas: 1 } }),
  object('apps/v1', 'StatefulSet', { spec: { ...pods(plain), replicas: 1 } }),
  object('batch/v1', 'CronJob', { spec: { schedule: '0 0 * * *', suspend: false, jobTemplate: { spec: job } } }),
  object('batch/v1', 'Job', { spec: job }),
  object('networking.k8s.io/v1', 'Ingress', {
    spec: {
      defaultBackend: backend({ name: 'http' }),
      rules: [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend: backend({ number: 80 }) }] } }],
    },
  }),
  object('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: selector } }),
  rbac('ClusterRole', { ...clusterWide, rules }),
  rbac('ClusterRoleBinding', { ...clusterWide, ...binding }),
  rbac('Role', { rules }),
  rbac('RoleBinding', binding),
];

export const ACCEPTED = [
  ...VALID.map((manifest) => [manifest.kind, manifest] as const),
  [
    'an aggregated role',
    rbac('ClusterRole', { ...clusterWide, aggregationRule: { clusterRoleSelectors: [selector] } }),
  ],
  ['nulls', core('ConfigMap', { data: { a: null }, binaryData: null })],
  ['base64 over several lines', core('Secret', { data: { a: 'YWJj\r\nZA==\n', b: '', c: 'YR==' } })],
  ['a number for a port that may be a name', core('Service', { spec: { ports: [{ port: 80, targetPort: 8080 }] } })],
] as const;

const withContainer = (fields) =>
  object('apps/v1', 'Deployment', { spec: pods({ containers: [{ ...plain.containers[0], ...fields }] }) });

export const REFUSED = [
  ...VALID.map((manifest) => [`${manifest.kind} has no field "extra"`, { ...manifest, extra: 'hunter' }] as const),
  ['"stringdata"', core('Secret', { stringdata: { a: 'hunter' } })],
  ...VALID.filter(({ apiVersion }) => apiVersion === 'apps/v1').map(
    (manifest) =>
      [
        "the selector's label",
        { ...manifest, spec: { ...manifest.spec, selector: { matchLabels: { app: 'hunter' } } } },
      ] as const,
  ),
  ['data.port', core('ConfigMap', { data: { port: 4711 } })],
  ['data.country', core('ConfigMap', { data: { country: false } })],
  ['data.nested', core('ConfigMap', { data: { nested: { a: 'hunter' } } })],
  ['stringData.pin', core('Secret', { stringData: { pin: 4711 } })],
  ...['hunter2', 'hunter 2', 'hunter-_', 'hunter=A', 'hunter2=\n='].map(
    (a) => ['data.a', core('Secret', { data: { a } })] as const,
  ),
  ['env[0].value', withContainer({ env: [{ name: 'A', value: 4711 }] })],
  ['env is not a list', withContainer({ env: { A: 'hunter' } })],
  ['args[1]', withContainer({ args: ['--port', 4711] })],
  ['command is not a list', withContainer({ command: 'hunter' })],
  ['containerPort', withContainer({ ports: [{ containerPort: '4711' }] })],
  ['spec.ports[0].port', core('Service', { spec: { ports: [{ port: '4711' }] } })],
  [
    'spec.selector.matchLabels',
    core('Service', { spec: { selector: { matchLabels: labels }, ports: [{ port: 80 }] } }),
  ],
] as const;
