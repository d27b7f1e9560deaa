import { isJsonObject, type Json, type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { CRD, definitionOf, groupKind, identifyManifest } from '../../works/manifest.ts';
import { refusedByDefinition } from './custom.ts';
import { pullPolicyOf, same, storedForm } from './stored-form.ts';

/** Both manifests are in their stored form. `among` is the rollout's manifests after the edit. */
type Check = (before: JsonObject, after: JsonObject, among: readonly JsonObject[]) => string[];

const at = (object: Json | undefined, path: string): Json | undefined => valueAt(object, ...path.split('.'));

function listAt(object: Json | undefined, path: string): Json[] {
  const found = at(object, path);
  return Array.isArray(found) ? found : [];
}

const where = (conditions: Record<string, boolean>): string[] =>
  Object.keys(conditions).filter((field) => conditions[field]);

/** These fields never change. The server fills in `fallback` for a field that is left out. */
const fixed =
  (paths: string, fallback?: Json): Check =>
  (before, after) =>
    paths.split(' ').filter((path) => !same(at(before, path) ?? fallback, at(after, path) ?? fallback));

/** These fields can be added, but then never changed or removed. */
const onceSet =
  (paths: string): Check =>
  (before, after, among) =>
    fixed(paths)(before, after, among).filter((path) => at(before, path) !== undefined);

/** The server stores an empty map as none, and then takes an empty one that it is sent for a change. */
const fixedMap =
  (paths: string): Check =>
  (before, after, among) =>
    fixed(paths)(before, after, among).filter((path) => at(after, path) !== undefined || !same(at(before, path), {}));

/** No field of the object at `path` can change, except the `mutable` ones. */
const allBut =
  (path: string, mutable: string): Check =>
  (before, after) => {
    const fields = [before, after].flatMap((manifest) => Object.keys(at(manifest, path) ?? {}));
    return [...new Set(fields)]
      .filter((field) => !mutable.split(' ').includes(field))
      .map((field) => `${path}.${field}`)
      .filter((field) => !same(at(before, field), at(after, field)));
  };

function without(value: Json | undefined, [key = '', ...rest]: readonly string[]): Json | undefined {
  if (!isJsonObject(value)) return value;
  const left = { ...value, [key]: rest.length > 0 ? without(value[key], rest) : undefined };
  return Object.values(left).some((inner) => inner !== undefined) ? left : undefined;
}

const omit = (value: Json | undefined, paths: string): Json | undefined =>
  paths.split(' ').reduce((rest, path) => without(rest, path.split('.')), value);

const claimTemplates: Check = (before, after) => {
  const templates = (set: JsonObject): (Json | undefined)[] =>
    listAt(set, 'spec.volumeClaimTemplates').map((claim) => omit(claim, 'apiVersion kind status'));
  return where({ 'spec.volumeClaimTemplates': !same(templates(before), templates(after)) });
};

const job: Check = (before, after) => {
  // Until a suspended Job first starts, where its pods go can still be changed.
  const scheduling = 'metadata spec.nodeSelector spec.tolerations spec.schedulingGates spec.affinity.nodeAffinity';
  const template = (manifest: JsonObject): Json | undefined =>
    at(before, 'spec.suspend') === true
      ? omit(at(manifest, 'spec.template'), scheduling)
      : at(manifest, 'spec.template');
  // Completions default to 1 only while parallelism is unset too, and a default that the server filled in stays.
  const [had, has] = [before, after].map((manifest) => at(manifest, 'spec.completions'));
  const [ran, runs] = [before, after].map((manifest) => at(manifest, 'spec.parallelism'));
  const stored = had ?? (ran === undefined ? 1 : undefined);
  const applied = has ?? (had === undefined ? stored : ran !== undefined && runs === undefined ? 1 : undefined);
  const elastic = at(after, 'spec.completionMode') === 'Indexed' && applied === (runs ?? 1);
  return where({
    'spec.template': !same(template(before), template(after)),
    'spec.completions': stored !== applied && !elastic,
  });
};

const pod: Check = (before, after, among) => {
  const containers = (manifest: JsonObject, field: string): (Json | undefined)[] =>
    objectsAt(manifest, 'spec', field).map(({ image, imagePullPolicy, ...container }, index) => {
      // A new image keeps the pull policy that the first one implied.
      const first = objectsAt(before, 'spec', field)[index];
      const policies = [imagePullPolicy, first?.imagePullPolicy];
      const implied = same(policies, [pullPolicyOf(String(image)), pullPolicyOf(textAt(first, 'image'))]);
      const limits = at(container, 'resources.limits');
      const requests = Object.assign({}, limits, at(container, 'resources.requests'));
      const policy = implied ? first?.imagePullPolicy : imagePullPolicy;
      return { ...container, policy, resources: [limits ?? {}, requests, listAt(container, 'resources.claims')] };
    });
  const covers = (one: JsonObject, other: JsonObject, path: string): boolean => {
    const items = (manifest: JsonObject): (Json | undefined)[] =>
      listAt(manifest, path).map((item) => omit(item, 'tolerationSeconds'));
    return items(other).every((item) => items(one).some((each) => same(each, item)));
  };
  const deadline = (manifest: JsonObject): number => Number(at(manifest, 'spec.activeDeadlineSeconds') ?? Infinity);
  const special = {
    'spec.containers': !same(containers(before, 'containers'), containers(after, 'containers')),
    'spec.initContainers': !same(containers(before, 'initContainers'), containers(after, 'initContainers')),
    'spec.activeDeadlineSeconds': deadline(after) > deadline(before),
    'spec.tolerations': !covers(after, before, 'spec.tolerations'),
    'spec.schedulingGates': !covers(before, after, 'spec.schedulingGates'),
  };
  // Admission fills these in for a Pod, and not for a template.
  const admitted = { enableServiceLinks: true, serviceAccountName: 'default', priority: 0 };
  const filled = (manifest: JsonObject): JsonObject => ({ spec: Object.assign({}, admitted, manifest.spec) });
  // A Pod that waits at a scheduling gate can still be given a narrower choice of nodes.
  const gated = listAt(before, 'spec.schedulingGates').length > 0 ? ' nodeSelector affinity' : '';
  const rest = allBut('spec', `serviceAccount${gated}`)(filled(before), filled(after), among);
  return [...where(special), ...rest.filter((field) => !(field in special))];
};

const service: Check = (before, after) => {
  const both = (path: string, value: string): boolean => at(before, path) === value && at(after, path) === value;
  if ([before, after].some((manifest) => at(manifest, 'spec.type') === 'ExternalName')) return [];
  const address = (manifest: JsonObject): Json | undefined =>
    at(manifest, 'spec.clusterIP') ?? listAt(manifest, 'spec.clusterIPs')[0];
  const differs = (path: string, index: number): boolean => {
    const [had, has] = [before, after].map((manifest) => listAt(manifest, path)[index]);
    return had !== undefined && has !== undefined && had !== has;
  };
  // An address or a port that is left out keeps what was allocated, so a headless Service stays headless.
  const [had, has = had] = [address(before), address(after)];
  const port = at(after, 'spec.healthCheckNodePort');
  const balanced = both('spec.type', 'LoadBalancer');
  return where({
    'spec.clusterIP': had !== has || (had === 'None' && (at(after, 'spec.type') ?? 'ClusterIP') !== 'ClusterIP'),
    'spec.clusterIPs': differs('spec.clusterIPs', 1),
    'spec.ipFamilies': has !== 'None' && differs('spec.ipFamilies', 0),
    'spec.loadBalancerClass': balanced && at(before, 'spec.loadBalancerClass') !== at(after, 'spec.loadBalancerClass'),
    'spec.healthCheckNodePort':
      balanced &&
      both('spec.externalTrafficPolicy', 'Local') &&
      !!port &&
      port !== at(before, 'spec.healthCheckNodePort'),
  });
};

const CLASS_ANNOTATION = 'volume.beta.kubernetes.io/storage-class';

/** The claim is taken to be bound, at the size that it asked for. */
const claim: Check = (before, after, among) => {
  const size = (manifest: JsonObject): number => Number(at(manifest, 'spec.resources.requests.storage'));
  const className = at(after, 'spec.storageClassName');
  const ownClass = among.find(({ kind, metadata }) => kind === 'StorageClass' && at(metadata, 'name') === className);
  const cannotGrow = className === '' || (ownClass !== undefined && ownClass.allowVolumeExpansion !== true);
  const [had, has] = [before, after].map((manifest) => valueAt(manifest, 'metadata', 'annotations', CLASS_ANNOTATION));
  return where({
    'spec.resources.requests.storage': size(after) < size(before) || (size(after) > size(before) && cannotGrow),
    'metadata.annotations': had !== has && (has !== undefined || had !== className),
  });
};

const attributesClass: Check = (before, after) => {
  const path = 'spec.volumeAttributesClassName';
  return where({ [path]: at(before, path) !== undefined && at(after, path) === undefined });
};

/** Gives the bytes of each key, whether `data` or `stringData` holds them. */
function secretValues({ data, stringData }: JsonObject): Record<string, string> {
  const read = (values: Json | undefined, encoding: 'base64' | 'utf8'): [string, string][] =>
    Object.entries(values ?? {}).map(([key, text]) => [key, Buffer.from(String(text ?? ''), encoding).toString('hex')]);
  return Object.fromEntries([...read(data, 'base64'), ...read(stringData, 'utf8')]);
}

const secretData: Check = (before, after) => where({ data: !same(secretValues(before), secretValues(after)) });

const whenImmutable =
  (check: Check): Check =>
  (before, after, among) =>
    before.immutable === true ? [...check(before, after, among), ...fixed('immutable')(before, after, among)] : [];

/** Objects were stored in the old storage version, so it must stay listed until they have been migrated. */
const storedVersion: Check = (before, after) => {
  const stored = objectsAt(before, 'spec', 'versions').find(({ storage }) => storage === true);
  const kept = objectsAt(after, 'spec', 'versions').some(({ name }) => name === stored?.name);
  return where({ 'spec.versions': stored !== undefined && !kept });
};

const quotaScopes: Check = (before, after) => {
  const scopes = (quota: JsonObject): Json[] => [...new Set(listAt(quota, 'spec.scopes'))].sort();
  return where({ 'spec.scopes': !same(scopes(before), scopes(after)) });
};

const serviceRanges: Check = (before, after) =>
  where({ 'spec.cidrs': listAt(before, 'spec.cidrs').some((range, i) => range !== listAt(after, 'spec.cidrs')[i]) });

const VOLUME_SETTINGS =
  'capacity accessModes claimRef persistentVolumeReclaimPolicy storageClassName mountOptions volumeAttributesClassName';

/** Kubernetes 1.34 refuses these changes. The keys are a group and a kind. */
const BUILT_IN: Readonly<Record<string, Check[]>> = {
  '/ConfigMap': [whenImmutable(fixedMap('data binaryData'))],
  '/Node': [onceSet('spec.podCIDR spec.podCIDRs spec.providerID')],
  '/PersistentVolume': [
    allBut('spec', `${VOLUME_SETTINGS} nodeAffinity csi`),
    allBut('spec.csi', 'controllerExpandSecretRef'),
    onceSet('spec.nodeAffinity spec.csi.controllerExpandSecretRef'),
    attributesClass,
  ],
  '/PersistentVolumeClaim': [
    fixed('spec.accessModes spec.selector spec.volumeMode spec.dataSource spec.resources.limits'),
    onceSet('spec.storageClassName spec.volumeName'),
    claim,
    attributesClass,
  ],
  '/Pod': [pod],
  '/ResourceQuota': [quotaScopes],
  '/Secret': [fixed('type', 'Opaque'), whenImmutable(secretData)],
  '/Service': [service],
  [CRD]: [fixed('spec.scope spec.names.kind'), storedVersion],
  'apps/ControllerRevision': [fixed('data')],
  'apps/DaemonSet': [fixed('spec.selector')],
  'apps/Deployment': [fixed('spec.selector')],
  'apps/ReplicaSet': [fixed('spec.selector')],
  'apps/StatefulSet': [
    fixed('spec.selector spec.serviceName'),
    fixed('spec.podManagementPolicy', 'OrderedReady'),
    claimTemplates,
  ],
  'batch/Job': [
    job,
    fixed('spec.selector spec.podFailurePolicy spec.successPolicy spec.backoffLimitPerIndex spec.managedBy'),
    fixed('spec.completionMode', 'NonIndexed'),
  ],
  'discovery.k8s.io/EndpointSlice': [fixed('addressType')],
  'networking.k8s.io/IPAddress': [fixed('spec.parentRef')],
  'networking.k8s.io/IngressClass': [fixed('spec.controller')],
  'networking.k8s.io/ServiceCIDR': [serviceRanges],
  'node.k8s.io/RuntimeClass': [fixed('handler')],
  'rbac.authorization.k8s.io/ClusterRoleBinding': [fixed('roleRef')],
  'rbac.authorization.k8s.io/RoleBinding': [fixed('roleRef')],
  'resource.k8s.io/ResourceClaim': [fixed('spec')],
  'resource.k8s.io/ResourceClaimTemplate': [fixed('spec')],
  'resource.k8s.io/ResourceSlice': [fixed('spec.driver spec.nodeName spec.pool.name')],
  'scheduling.k8s.io/PriorityClass': [fixed('value', 0), fixed('preemptionPolicy', 'PreemptLowerPriority')],
  'storage.k8s.io/CSIDriver': [fixed('spec.attachRequired', true), fixed('spec.volumeLifecycleModes', ['Persistent'])],
  'storage.k8s.io/CSIStorageCapacity': [fixed('storageClassName nodeTopology')],
  'storage.k8s.io/StorageClass': [
    fixed('provisioner'),
    fixedMap('parameters'),
    fixed('reclaimPolicy', 'Delete'),
    fixed('volumeBindingMode', 'Immediate'),
  ],
  'storage.k8s.io/VolumeAttachment': [fixed('spec')],
  'storage.k8s.io/VolumeAttributesClass': [fixed('driverName parameters')],
};

/**
 * Lists the fields for which an API server refuses a server-side apply of `after` over `before`. `among` is the
 * rollout's manifests, for their CRDs and StorageClasses. The answer never holds a field's value.
 */
export function refusedFields(before: JsonObject, after: JsonObject, among: readonly JsonObject[] = []): string[] {
  const id = identifyManifest(after);
  const checks = BUILT_IN[groupKind(id)];
  if (checks) {
    const [stored, applied] = [storedForm(before), storedForm(after)];
    return checks.flatMap((check) => check(stored, applied, among));
  }
  const definition = definitionOf(id, among);
  return definition ? refusedByDefinition(before, after, definition) : [];
}
