import type { Json, JsonObject } from '../../src/core/base/json.ts';

/** An object before and after an edit, and the fields for which an API server refuses it. */
export interface Edit {
  before: JsonObject;
  after: JsonObject;
  refused: string[];
}

/** Values by their dotted paths. `undefined` removes one. */
type Changes = Record<string, Json | undefined>;
type Row = [refused: string, edit: Changes, start?: Changes];

export const NAMESPACE = 'immutable';
const OK = '';
let count = 0;

function changed(object: JsonObject, changes: Changes) {
  const copy = structuredClone(object);
  for (const [path, value] of Object.entries(changes)) {
    const keys = path.split('.');
    const last = keys.pop() as string;
    let parent = copy;
    for (const key of keys) {
      parent[key] ??= {};
      parent = parent[key] as JsonObject;
    }
    if (value === undefined) delete parent[last];
    else parent[last] = structuredClone(value);
  }
  return copy;
}

/** `body` may depend on the object's name, which is another for each row. */
function kind(type: string, body: JsonObject | ((name: string) => JsonObject), rows: Row[]): [string, Edit][] {
  const [apiVersion, kind] = type.split(' ');
  return rows.map(([refused, edit, start = {}]) => {
    const name = `edit${++count}`;
    const object = { apiVersion, kind, metadata: { name }, ...(typeof body === 'function' ? body(name) : body) };
    const before = changed(object, start);
    const show = (changes: Changes) => JSON.stringify(changes, (_, value) => (value === undefined ? 'removed' : value));
    const title = `${kind} ${show(start)} with ${show(edit)}`;
    return [title, { before, after: changed(before, edit), refused: refused.split(' ').filter(Boolean) }];
  });
}

const labels = { app: 'web', tier: 'front' };
const podSpec = { containers: [{ name: 'main', image: 'shop/web:v1' }] };
const workload = { selector: { matchLabels: { app: 'web' } }, template: { metadata: { labels }, spec: podSpec } };
const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const toleration = { key: 'spot', operator: 'Exists' };
const nodes = (zone: string) => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: [zone] }] }],
});
const POD = 'spec.template.spec';
const MAIN = `${POD}.containers.0`;
const SIZE = 'spec.resources.requests.storage';
const INDEXED = { 'spec.completionMode': 'Indexed', 'spec.completions': 2, 'spec.parallelism': 2 };
const BALANCED = { 'spec.type': 'LoadBalancer' };
const LOCAL = { ...BALANCED, 'spec.externalTrafficPolicy': 'Local' };
const HEADLESS = { 'spec.clusterIP': 'None' };
const SEALED = { immutable: true };
const GATED = { 'spec.schedulingGates': [{ name: 'quota' }] };
const BETA_CLASS = 'volume.beta.kubernetes.io/storage-class';
const classAnnotation = (name: string) => ({ 'metadata.annotations': { [BETA_CLASS]: name } });

const selectorRows: Row[] = [
  ['spec.selector', { 'spec.selector.matchLabels.tier': 'front' }],
  [OK, { 'spec.selector.matchExpressions': [], [`${MAIN}.image`]: 'shop/web:v2' }],
];
const bindingRows: Row[] = [
  ['roleRef', { 'roleRef.name': 'edit' }],
  [OK, { 'roleRef.apiGroup': 'rbac.authorization.k8s.io', subjects: [{ kind: 'User', name: 'ann' }] }],
];
const devices = { devices: { requests: [{ name: 'gpu', exactly: { deviceClassName: 'gpu' } }] } };

const version = (name: string, storage: boolean, openAPIV3Schema: JsonObject = { type: 'object' }) => ({
  ...{ name, served: true, storage },
  schema: { openAPIV3Schema },
});
const definition = (plural: string, kind: string, schema?: JsonObject) => ({
  metadata: { name: `${plural}.immutable.example.com` },
  spec: {
    ...{ group: 'immutable.example.com', scope: 'Namespaced', names: { plural, kind } },
    versions: [version('v1', true, schema)],
  },
});
const rules = (...all: string[]) => ({ 'x-kubernetes-validations': all.map((rule) => ({ rule })) });
const text = { type: 'string', maxLength: 20 };
const frozen = { ...text, ...rules('self == oldSelf') };
const databaseSpec = {
  type: 'object',
  ...rules(
    "self.region == oldSelf.region && self.region != 'moon'",
    '!has(oldSelf.owner) || has(self.owner)',
    'has(self.__namespace__) == has(oldSelf.__namespace__)',
    '!has(oldSelf.key) || self.key == oldSelf.key',
    "self.plan == oldSelf.plan || oldSelf.plan == 'trial'",
  ),
  properties: {
    ...{ region: text, owner: text, namespace: text, key: text, size: text, engine: frozen },
    plan: { ...text, default: 'trial' },
    tier: { ...frozen, default: 'basic' },
    storage: { type: 'object', ...rules('oldSelf==self'), properties: { class: { ...text, default: 'ssd' } } },
    zones: { type: 'array', maxItems: 5, items: text, 'x-kubernetes-list-type': 'set', ...rules('self == oldSelf') },
    tags: { type: 'object', maxProperties: 5, additionalProperties: frozen },
    users: {
      ...{ type: 'array', maxItems: 5, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] },
      items: { type: 'object', required: ['name'], properties: { name: text, role: frozen } },
    },
  },
};
const storageClass = (name: string, allowVolumeExpansion: boolean) => ({
  ...{ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name } },
  ...{ provisioner: 'example.com/disk', allowVolumeExpansion },
});

/** The rest of the rollout that the edits are part of. */
export const AMONG: JsonObject[] = [
  {
    ...{ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
    ...definition('databases', 'Database', { type: 'object', properties: { spec: databaseSpec } }),
  },
  storageClass('elastic', true),
  storageClass('rigid', false),
];

export const EDITS: [title: string, edit: Edit][] = [
  ...kind('apps/v1 Deployment', { spec: workload }, [
    ...selectorRows,
    [OK, { 'spec.replicas': undefined, 'metadata.annotations': { 'rollwave.dev/a': '3' } }, { 'spec.replicas': 3 }],
  ]),
  ...kind('apps/v1 DaemonSet', { spec: workload }, selectorRows),
  ...kind('apps/v1 ReplicaSet', { spec: workload }, selectorRows),
  ...kind('v1 ReplicationController', { spec: { ...workload, selector: { app: 'web' } } }, [
    [OK, { 'spec.selector.tier': 'front' }],
  ]),
  ...kind(
    'apps/v1 StatefulSet',
    { spec: { ...workload, serviceName: 'web', volumeClaimTemplates: [{ metadata: { name: 'a' }, spec: claimSpec }] } },
    [
      ...selectorRows,
      ['spec.serviceName', { 'spec.serviceName': 'other' }],
      ['spec.podManagementPolicy', { 'spec.podManagementPolicy': 'Parallel' }],
      ['spec.volumeClaimTemplates', { [`spec.volumeClaimTemplates.0.${SIZE}`]: '2Gi' }],
      ['spec.volumeClaimTemplates', { 'spec.volumeClaimTemplates.0.metadata.labels': labels }],
      ['spec.volumeClaimTemplates', { 'spec.volumeClaimTemplates.0.spec.storageClassName': '' }],
      ['spec.volumeClaimTemplates', { 'spec.volumeClaimTemplates': undefined }],
      [
        OK,
        {
          'spec.podManagementPolicy': 'OrderedReady',
          'spec.volumeClaimTemplates.0': {
            ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', status: { phase: 'Pending' } },
            metadata: { name: 'a', creationTimestamp: null, labels: {} },
            spec: { ...claimSpec, volumeMode: 'Filesystem', resources: { requests: { storage: '1024Mi' } } },
          },
        },
      ],
      [OK, { 'spec.replicas': 3, 'spec.revisionHistoryLimit': 2, 'spec.minReadySeconds': 5, 'spec.ordinals.start': 1 }],
    ],
  ),
  ...kind('apps/v1 ControllerRevision', { revision: 1, data: { a: 1 } }, [
    ['data', { 'data.a': 2 }],
    [OK, { revision: 2 }],
  ]),
  ...kind('batch/v1 Job', { spec: { template: { spec: { ...podSpec, restartPolicy: 'Never' } } } }, [
    ['spec.template', { [`${MAIN}.image`]: 'shop/web:v2' }],
    ['spec.template', { [`${MAIN}.imagePullPolicy`]: 'Always' }],
    ['spec.template', { [`${MAIN}.securityContext.privileged`]: false }],
    ['spec.template', { [`${POD}.enableServiceLinks`]: true }],
    ['spec.template', { 'spec.template.metadata.labels': { empty: '' } }],
    ['spec.template', { [`${POD}.nodeSelector`]: labels }],
    [OK, { [`${POD}.nodeSelector`]: labels, 'spec.template.metadata.labels': labels }, { 'spec.suspend': true }],
    ['spec.template', { [`${MAIN}.image`]: 'shop/web:v2' }, { 'spec.suspend': true }],
    [OK, { [`${MAIN}.imagePullPolicy`]: 'Always' }, { [`${MAIN}.image`]: 'registry:5000/web' }],
    [OK, { [`${POD}.serviceAccount`]: 'jobs' }, { [`${POD}.serviceAccountName`]: 'jobs' }],
    [
      OK,
      {
        ...{ 'spec.completions': 1, 'spec.completionMode': 'NonIndexed', 'spec.template.metadata': {} },
        ...{ [`${POD}.dnsPolicy`]: 'ClusterFirst', [`${POD}.schedulerName`]: 'default-scheduler' },
        ...{ [`${POD}.securityContext`]: {}, [`${POD}.terminationGracePeriodSeconds`]: 30 },
        ...{ [`${POD}.hostNetwork`]: false, [`${MAIN}.resources`]: {}, [`${MAIN}.args`]: [] },
        ...{ [`${MAIN}.imagePullPolicy`]: 'IfNotPresent', [`${MAIN}.terminationMessagePolicy`]: 'File' },
      },
    ],
    [
      OK,
      {
        ...{ [`${MAIN}.resources.limits`]: { cpu: 0.5, memory: '1e9' }, [`${MAIN}.ports.0.protocol`]: 'TCP' },
        ...{ [`${MAIN}.livenessProbe.periodSeconds`]: 10, [`${MAIN}.livenessProbe.httpGet.scheme`]: 'HTTP' },
        ...{ [`${MAIN}.env.0.valueFrom.fieldRef.apiVersion`]: 'v1', [`${MAIN}.env.1.value`]: '' },
        ...{ [`${POD}.volumes.0.configMap.defaultMode`]: 420, [`${POD}.volumes.1.emptyDir`]: {} },
      },
      {
        [`${MAIN}.resources.limits`]: { cpu: '500m', memory: '1G' },
        [`${MAIN}.ports`]: [{ containerPort: 80 }],
        [`${MAIN}.livenessProbe.httpGet.port`]: 80,
        [`${MAIN}.env`]: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }, { name: 'B' }],
        [`${POD}.volumes`]: [{ name: 'a', configMap: { name: 'a' } }, { name: 'b' }],
      },
    ],
    [OK, { 'spec.parallelism': 2, 'spec.backoffLimit': 1, 'spec.activeDeadlineSeconds': 9, 'spec.suspend': true }],
    [
      OK,
      { 'spec.ttlSecondsAfterFinished': undefined, 'metadata.annotations': { 'rollwave.dev/a': '60' } },
      { 'spec.ttlSecondsAfterFinished': 60 },
    ],
    ['spec.completions', { 'spec.completions': 2 }],
    ['spec.completions', { 'spec.completions': 1 }, { 'spec.parallelism': 2 }],
    ['spec.completions', { 'spec.completions': undefined }, { 'spec.completions': 1 }],
    [
      OK,
      { 'spec.completions': undefined, 'spec.parallelism': undefined },
      { 'spec.completions': 1, 'spec.parallelism': 1 },
    ],
    ['spec.completions', { 'spec.completions': 3 }, INDEXED],
    [OK, { 'spec.completions': 3, 'spec.parallelism': 3 }, INDEXED],
    ['spec.completionMode', { 'spec.completionMode': 'NonIndexed' }, INDEXED],
    ['spec.backoffLimitPerIndex', { 'spec.backoffLimitPerIndex': 1 }, INDEXED],
    ['spec.successPolicy', { 'spec.successPolicy.rules': [{ succeededCount: 1 }] }, INDEXED],
    ['spec.managedBy', { 'spec.managedBy': 'example.com/queue' }],
    [
      'spec.podFailurePolicy',
      { 'spec.podFailurePolicy.rules': [{ action: 'Ignore', onExitCodes: { operator: 'In', values: [3] } }] },
    ],
    [
      'spec.selector',
      { 'spec.selector.matchLabels': labels },
      { 'spec.manualSelector': true, 'spec.selector': workload.selector, 'spec.template.metadata.labels': labels },
    ],
  ]),
  ...kind(
    'batch/v1 CronJob',
    {
      spec: {
        schedule: '@daily',
        jobTemplate: { spec: { template: { spec: { ...podSpec, restartPolicy: 'Never' } } } },
      },
    },
    [[OK, { [`spec.jobTemplate.${MAIN}.image`]: 'shop/web:v2' }]],
  ),
  ...kind('v1 Pod', { spec: podSpec }, [
    [OK, { 'spec.containers.0.image': 'shop/web:latest' }],
    [OK, { 'spec.containers.0.image': 'shop/web:latest', 'spec.containers.0.imagePullPolicy': 'IfNotPresent' }],
    [OK, { 'spec.restartPolicy': 'Always', 'spec.enableServiceLinks': true, 'spec.serviceAccountName': 'default' }],
    [OK, { 'spec.containers.0.resources.requests.cpu': '1' }, { 'spec.containers.0.resources.limits.cpu': '1' }],
    ['spec.containers', { 'spec.containers.0.resources.limits.cpu': '1' }],
    ['spec.containers', { 'spec.containers.0.args': ['-v'] }],
    ['spec.containers', { 'spec.containers.0.imagePullPolicy': 'Always' }],
    ['spec.initContainers', { 'spec.initContainers': [{ name: 'first', image: 'shop/web:v1' }] }],
    ['spec.restartPolicy', { 'spec.restartPolicy': 'Never' }],
    ['spec.nodeSelector', { 'spec.nodeSelector': labels }],
    [OK, { 'spec.nodeSelector': labels, 'spec.schedulingGates': undefined }, GATED],
    ['spec.schedulingGates', GATED],
    [OK, { 'spec.tolerations': [toleration], 'spec.activeDeadlineSeconds': 60 }],
    ['spec.tolerations', { 'spec.tolerations': undefined }, { 'spec.tolerations': [toleration] }],
    ['spec.activeDeadlineSeconds', { 'spec.activeDeadlineSeconds': 90 }, { 'spec.activeDeadlineSeconds': 60 }],
  ]),
  ...kind('v1 Service', { spec: { selector: labels, ports: [{ port: 80 }] } }, [
    ['spec.clusterIP', HEADLESS],
    ['spec.clusterIP', { 'spec.clusterIP': '10.96.0.11' }],
    ['spec.clusterIP', { 'spec.clusterIP': '10.96.0.13' }, { 'spec.clusterIP': '10.96.0.12' }],
    ['spec.clusterIP', { 'spec.clusterIP': undefined, ...BALANCED }, HEADLESS],
    [OK, { 'spec.clusterIP': undefined }, HEADLESS],
    [OK, { 'spec.clusterIP': undefined }, { 'spec.clusterIP': '10.96.0.14' }],
    [OK, { 'spec.clusterIP': '', 'spec.type': 'NodePort', 'spec.ipFamilies': ['IPv4'], 'spec.ports.0.port': 81 }],
    [OK, { 'spec.clusterIP': undefined, 'spec.type': 'ExternalName', 'spec.externalName': 'a.test' }, HEADLESS],
    ['spec.ipFamilies', { 'spec.ipFamilies': ['IPv6'] }, { 'spec.ipFamilies': ['IPv4'] }],
    [
      OK,
      { 'spec.ipFamilies': ['IPv6'] },
      { ...HEADLESS, 'spec.selector': undefined, 'spec.ipFamilies': ['IPv4'], 'spec.ipFamilyPolicy': 'SingleStack' },
    ],
    ['spec.loadBalancerClass', { 'spec.loadBalancerClass': 'example.com/a' }, BALANCED],
    [OK, { ...BALANCED, 'spec.loadBalancerClass': 'example.com/a' }],
    ['spec.healthCheckNodePort', { 'spec.healthCheckNodePort': 30011 }, LOCAL],
    [OK, { ...LOCAL, 'spec.healthCheckNodePort': 30012 }, BALANCED],
  ]),
  ...kind('v1 PersistentVolumeClaim', { spec: { ...claimSpec, storageClassName: 'elastic' } }, [
    [OK, { [SIZE]: '2Gi' }],
    [OK, { [SIZE]: '1024Mi', 'spec.volumeMode': 'Filesystem', 'spec.volumeAttributesClassName': 'fast' }],
    [SIZE, { [SIZE]: '1G' }],
    [SIZE, { [SIZE]: '2Gi' }, { 'spec.storageClassName': 'rigid' }],
    [SIZE, { [SIZE]: '2Gi' }, { 'spec.storageClassName': '' }],
    ['spec.accessModes', { 'spec.accessModes': ['ReadWriteMany'] }],
    ['spec.volumeMode', { 'spec.volumeMode': 'Block' }],
    ['spec.selector', { 'spec.selector.matchLabels': labels }],
    ['spec.dataSource', { 'spec.dataSource': { kind: 'PersistentVolumeClaim', name: 'other' } }],
    ['spec.storageClassName', { 'spec.storageClassName': 'rigid' }],
    ['spec.storageClassName', { 'spec.storageClassName': undefined }],
    [OK, { 'spec.storageClassName': 'rigid' }, { 'spec.storageClassName': undefined }],
    ['spec.volumeName', { 'spec.volumeName': 'b' }, { 'spec.volumeName': 'a' }],
    [
      'spec.volumeAttributesClassName',
      { 'spec.volumeAttributesClassName': undefined },
      { 'spec.volumeAttributesClassName': 'fast' },
    ],
    ['metadata.annotations', classAnnotation('b'), { ...classAnnotation('a'), 'spec.storageClassName': undefined }],
    [
      OK,
      { 'metadata.annotations': undefined, 'spec.storageClassName': 'a' },
      { ...classAnnotation('a'), 'spec.storageClassName': undefined },
    ],
  ]),
  ...kind(
    'v1 PersistentVolume',
    { spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, csi: { driver: 'a', volumeHandle: 'a' } } },
    [
      ['spec.csi.volumeHandle', { 'spec.csi.volumeHandle': 'b' }],
      ['spec.nfs', { 'spec.nfs.path': '/b' }, { 'spec.csi': undefined, 'spec.nfs': { server: 'a.test', path: '/a' } }],
      ['spec.volumeMode', { 'spec.volumeMode': 'Block' }],
      ['spec.nodeAffinity', { 'spec.nodeAffinity.required': nodes('b') }, { 'spec.nodeAffinity.required': nodes('a') }],
      [OK, { 'spec.nodeAffinity.required': nodes('a'), 'spec.volumeMode': 'Filesystem', 'spec.csi.readOnly': false }],
      [OK, { 'spec.csi.controllerExpandSecretRef': { namespace: 'a', name: 'a' } }],
      [OK, { 'spec.capacity.storage': '1Mi', 'spec.storageClassName': 'a', 'spec.accessModes': ['ReadWriteMany'] }],
      [
        'spec.volumeAttributesClassName',
        { 'spec.volumeAttributesClassName': undefined },
        { 'spec.volumeAttributesClassName': 'fast' },
      ],
    ],
  ),
  ...kind('v1 ConfigMap', { data: { a: '1' } }, [
    [OK, { 'data.a': '2', ...SEALED }],
    [OK, { 'metadata.labels': labels, binaryData: undefined }, { ...SEALED, binaryData: {} }],
    ['binaryData', { binaryData: {} }, SEALED],
    ['data', { 'data.b': '' }, SEALED],
    ['binaryData', { 'binaryData.b': 'YQ==' }, SEALED],
    ['immutable', { immutable: undefined }, SEALED],
  ]),
  ...kind('v1 Secret', { data: { password: btoa('hunter2') } }, [
    [OK, { type: 'Opaque', 'data.password': btoa('hunter3') }],
    ['type', { type: 'example.com/token' }],
    ['data', { 'data.password': btoa('hunter3') }, SEALED],
    ['data', { 'stringData.password': 'hunter3' }, SEALED],
    ['immutable', { immutable: false }, SEALED],
    [OK, { data: undefined, 'stringData.password': 'hunter2' }, SEALED],
    [
      OK,
      { stringData: undefined, data: { password: btoa('hunter2'), empty: '' } },
      { ...SEALED, data: undefined, stringData: { password: 'hunter2', empty: '' } },
    ],
  ]),
  ...kind('v1 ResourceQuota', { spec: { scopes: ['NotBestEffort', 'Terminating'] } }, [
    ['spec.scopes', { 'spec.scopes': ['Terminating'] }],
    [OK, { 'spec.scopes': ['Terminating', 'NotBestEffort'] }],
  ]),
  ...kind('v1 Node', { spec: {} }, [
    [OK, { 'spec.providerID': 'a' }],
    ['spec.providerID', { 'spec.providerID': 'b' }, { 'spec.providerID': 'a' }],
    ['spec.podCIDR', { 'spec.podCIDR': '10.2.0.0/24' }, { 'spec.podCIDR': '10.1.0.0/24' }],
  ]),
  ...kind('policy/v1 PodDisruptionBudget', { spec: { selector: workload.selector } }, [
    [OK, { 'spec.selector.matchLabels': labels }],
  ]),
  ...['RoleBinding', 'ClusterRoleBinding'].flatMap((name) =>
    kind(`rbac.authorization.k8s.io/v1 ${name}`, { roleRef: { kind: 'ClusterRole', name: 'view' } }, bindingRows),
  ),
  ...kind('storage.k8s.io/v1 StorageClass', { provisioner: 'example.com/disk' }, [
    ['provisioner', { provisioner: 'example.com/other' }],
    ['parameters', { 'parameters.type': 'ssd' }],
    ['parameters', { parameters: {} }],
    [OK, { parameters: undefined }, { parameters: {} }],
    ['reclaimPolicy', { reclaimPolicy: 'Retain' }],
    ['volumeBindingMode', { volumeBindingMode: 'WaitForFirstConsumer' }],
    [OK, { reclaimPolicy: 'Delete', volumeBindingMode: 'Immediate', allowVolumeExpansion: true, mountOptions: ['ro'] }],
  ]),
  ...kind('storage.k8s.io/v1 CSIDriver', { spec: {} }, [
    ['spec.attachRequired', { 'spec.attachRequired': false }],
    ['spec.volumeLifecycleModes', { 'spec.volumeLifecycleModes': ['Ephemeral'] }],
    [OK, { 'spec.attachRequired': true, 'spec.volumeLifecycleModes': ['Persistent'] }],
    [OK, { 'spec.podInfoOnMount': true, 'spec.fsGroupPolicy': 'File', 'spec.storageCapacity': true }],
  ]),
  ...kind('storage.k8s.io/v1 CSIStorageCapacity', { storageClassName: 'a' }, [
    ['storageClassName nodeTopology', { storageClassName: 'b', 'nodeTopology.matchLabels': labels }],
    [OK, { capacity: '1Gi' }],
  ]),
  ...kind('storage.k8s.io/v1 VolumeAttributesClass', { driverName: 'a', parameters: { iops: '1' } }, [
    ['driverName', { driverName: 'b' }],
    ['parameters', { 'parameters.iops': '2' }],
  ]),
  ...kind(
    'storage.k8s.io/v1 VolumeAttachment',
    { spec: { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } } },
    [['spec', { 'spec.nodeName': 'b' }]],
  ),
  ...kind('scheduling.k8s.io/v1 PriorityClass', { value: 10 }, [
    ['value', { value: 20 }],
    ['preemptionPolicy', { preemptionPolicy: 'Never' }],
    [OK, { preemptionPolicy: 'PreemptLowerPriority', description: 'Urgent' }],
  ]),
  ...kind('networking.k8s.io/v1 IngressClass', { spec: { controller: 'example.com/a' } }, [
    ['spec.controller', { 'spec.controller': 'example.com/b' }],
    [OK, { 'spec.parameters': { kind: 'Settings', name: 'a' } }],
  ]),
  ...kind('networking.k8s.io/v1 ServiceCIDR', { spec: { cidrs: ['10.97.0.0/24'] } }, [
    ['spec.cidrs', { 'spec.cidrs': ['10.98.0.0/24'] }],
    [OK, { 'spec.cidrs': ['10.97.0.0/24', 'fd00::/112'] }],
  ]),
  ...kind(
    'networking.k8s.io/v1 IPAddress',
    { metadata: { name: '192.0.2.1' }, spec: { parentRef: { resource: 'gateways', name: 'a' } } },
    [['spec.parentRef', { 'spec.parentRef.name': 'b' }]],
  ),
  ...kind('node.k8s.io/v1 RuntimeClass', { handler: 'runc' }, [
    ['handler', { handler: 'kata' }],
    [OK, { 'scheduling.nodeSelector': labels }],
  ]),
  ...kind('discovery.k8s.io/v1 EndpointSlice', { addressType: 'IPv4' }, [
    ['addressType', { addressType: 'IPv6' }],
    [OK, { ports: [{ port: 80 }] }],
  ]),
  ...kind('resource.k8s.io/v1 ResourceClaim', { spec: devices }, [
    ['spec', { 'spec.devices.requests.0.exactly.count': 2 }],
    [OK, { 'spec.devices.requests.0.exactly.count': 1 }],
  ]),
  ...kind('resource.k8s.io/v1 ResourceClaimTemplate', { spec: { spec: devices } }, [
    ['spec', { 'spec.spec.devices.requests.0.exactly.deviceClassName': 'other' }],
  ]),
  ...kind(
    'resource.k8s.io/v1 ResourceSlice',
    { spec: { driver: 'a.test', nodeName: 'a', pool: { name: 'a', generation: 1, resourceSliceCount: 1 } } },
    [
      ['spec.driver', { 'spec.driver': 'b.test' }],
      ['spec.nodeName', { 'spec.nodeName': 'b' }],
      ['spec.pool.name', { 'spec.pool.name': 'b' }],
      [OK, { 'spec.pool.generation': 2 }],
    ],
  ),
  ...kind('apiextensions.k8s.io/v1 CustomResourceDefinition', (name) => definition(`${name}s`, name.toUpperCase()), [
    ['spec.scope', { 'spec.scope': 'Cluster' }],
    ['spec.names.kind', { 'spec.names.kind': 'Other' }],
    ['spec.versions', { 'spec.versions': [version('v2', true)] }],
    [OK, { 'spec.versions': [version('v1', false), version('v2', true)], 'spec.names.shortNames': ['ed'] }],
    [OK, { 'spec.versions': [version('v1', true)] }, { 'spec.versions.1': version('v2', false) }],
  ]),
  ...kind('immutable.example.com/v1 Database', { spec: { region: 'eu' } }, [
    ['spec.engine', { 'spec.engine': 'mysql' }, { 'spec.engine': 'postgres' }],
    [OK, { 'spec.engine': 'mysql', 'spec.tier': 'basic', 'spec.size': 'large', 'spec.owner': 'a', 'spec.key': 'a' }],
    [OK, { 'spec.engine': undefined }, { 'spec.engine': 'postgres' }],
    ['spec.tier', { 'spec.tier': 'gold' }],
    ['spec.region', { 'spec.region': 'us' }],
    ['spec.owner', { 'spec.owner': undefined }, { 'spec.owner': 'a' }],
    ['spec.key', { 'spec.key': 'b' }, { 'spec.key': 'a' }],
    ['spec.namespace', { 'spec.namespace': 'a' }],
    [OK, { 'spec.plan': 'paid' }],
    ['spec.storage', { 'spec.storage.class': 'hdd' }, { 'spec.storage': {} }],
    [OK, { 'spec.storage.class': 'ssd' }, { 'spec.storage': {} }],
    [OK, { 'spec.zones': ['b', 'a'] }, { 'spec.zones': ['a', 'b'] }],
    ['spec.tags.a', { 'spec.tags': { a: '2', b: '1' } }, { 'spec.tags.a': '1' }],
    ['spec.users[*].role', { 'spec.users.0.role': 'b' }, { 'spec.users': [{ name: 'ann', role: 'a' }] }],
    [OK, { 'spec.users.0': { name: 'bob', role: 'b' } }, { 'spec.users': [{ name: 'ann', role: 'a' }] }],
  ]),
];
