import { mentionsCluster } from '../../core/base/cluster-variables.ts';
import { isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../../core/base/json.ts';
import { nameOf } from '../kinds/check.ts';
import type { Fault } from '../kinds/fault.ts';
import { quote, suggest } from '../suggest.ts';
import type { Path } from '../yaml/to-json.ts';

/*
 * These tables hold only what every version of Kubernetes refuses. A field that is not listed may hold anything, since
 * new ones keep coming below the top level. No message shows a value: any manifest may be a Secret.
 */

type Scalar = 'text' | 'base64' | 'integer' | 'boolean';
/** A list is written as its one item. In a mapping, `*` stands for every key. */
type Shape = Scalar | [Shape] | Fields;
interface Fields {
  [field: string]: Shape;
}

const each = (shape: Shape, fields: string): Fields => Object.fromEntries(fields.split(' ').map((it) => [it, shape]));

const TEXTS: Fields = { '*': 'text' };
const METADATA = each(TEXTS, 'labels annotations');
const SELECTOR: Fields = { matchLabels: TEXTS, matchExpressions: [{ values: ['text'] }] };
const ACTION: Fields = { exec: { command: ['text'] }, httpGet: { httpHeaders: [each('text', 'name value')] } };
const PROBE: Fields = {
  ...ACTION,
  ...each('integer', 'initialDelaySeconds periodSeconds timeoutSeconds successThreshold failureThreshold'),
};
const CONTAINER: Fields = {
  ...each('text', 'name image'),
  ...each(['text'], 'command args'),
  ...each(PROBE, 'livenessProbe readinessProbe startupProbe'),
  env: [each('text', 'name value')],
  envFrom: [{}],
  ports: [{ name: 'text', ...each('integer', 'containerPort hostPort') }],
  volumeMounts: [{ readOnly: 'boolean' }],
  lifecycle: each(ACTION, 'postStart preStop'),
  securityContext: {
    ...each('integer', 'runAsUser runAsGroup'),
    ...each('boolean', 'runAsNonRoot privileged allowPrivilegeEscalation readOnlyRootFilesystem'),
  },
};
const POD: Fields = {
  ...each([CONTAINER], 'containers initContainers'),
  ...each('boolean', 'hostNetwork automountServiceAccountToken'),
  ...each([{ name: 'text' }], 'volumes imagePullSecrets'),
  nodeSelector: TEXTS,
  tolerations: [{ value: 'text' }],
  terminationGracePeriodSeconds: 'integer',
  securityContext: { ...each('integer', 'runAsUser runAsGroup fsGroup'), runAsNonRoot: 'boolean' },
};
const PODS: Fields = { selector: SELECTOR, template: { metadata: METADATA, spec: POD } };
const REPLICAS: Fields = { ...PODS, replicas: 'integer' };
const JOB: Fields = { ...PODS, ...each('integer', 'backoffLimit completions parallelism ttlSecondsAfterFinished') };
const BACKEND: Fields = { service: { port: { name: 'text', number: 'integer' } } };
const RULES: Shape = [each(['text'], 'apiGroups resources resourceNames verbs')];
const BINDING: Fields = { subjects: [{ name: 'text' }], roleRef: { name: 'text' } };
const ENVELOPE: Fields = { apiVersion: 'text', kind: 'text', metadata: METADATA };

/** Each kind lists all of its top-level fields. */
const BUILT_IN: Readonly<Record<string, Fields>> = {
  'v1 ConfigMap': { data: TEXTS, binaryData: { '*': 'base64' }, immutable: 'boolean' },
  'v1 Secret': { data: { '*': 'base64' }, stringData: TEXTS, type: 'text', immutable: 'boolean' },
  'v1 Namespace': { spec: {} },
  'v1 PersistentVolumeClaim': { spec: { accessModes: ['text'] } },
  'v1 Pod': { spec: POD },
  'v1 Service': { spec: { selector: TEXTS, ports: [{ name: 'text', ...each('integer', 'port nodePort') }] } },
  'v1 ServiceAccount': { ...each([{}], 'secrets imagePullSecrets'), automountServiceAccountToken: 'boolean' },
  'apps/v1 DaemonSet': { spec: PODS },
  'apps/v1 Deployment': { spec: REPLICAS },
  'apps/v1 StatefulSet': { spec: REPLICAS },
  'batch/v1 CronJob': { spec: { schedule: 'text', suspend: 'boolean', jobTemplate: { spec: JOB } } },
  'batch/v1 Job': { spec: JOB },
  'networking.k8s.io/v1 Ingress': {
    spec: { defaultBackend: BACKEND, rules: [{ http: { paths: [{ backend: BACKEND }] } }] },
  },
  'networking.k8s.io/v1 NetworkPolicy': { spec: { podSelector: SELECTOR } },
  'rbac.authorization.k8s.io/v1 ClusterRole': { rules: RULES, aggregationRule: {} },
  'rbac.authorization.k8s.io/v1 ClusterRoleBinding': BINDING,
  'rbac.authorization.k8s.io/v1 Role': { rules: RULES },
  'rbac.authorization.k8s.io/v1 RoleBinding': BINDING,
};

/** The API server skips line breaks, and needs the padding. */
function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}

const UNQUOTE = 'Write it without quotes. A variable always gives text, so use an override for a value that differs.';
const SCALARS: Readonly<Record<Scalar, { fits(value: Json): boolean; is: string; fix: string }>> = {
  text: { fits: (value) => typeof value === 'string', is: 'text', fix: 'Put it in quotes.' },
  base64: {
    // A plain update takes a list of bytes too.
    fits: (value) => (typeof value === 'string' ? isBase64(value) || mentionsCluster(value) : Array.isArray(value)),
    is: 'base64 text',
    fix: "Encode it with `base64`, or put plain text under a Secret's stringData or a ConfigMap's data.",
  },
  integer: {
    fits: (value) => Number.isInteger(value) || typeof value === 'bigint',
    is: 'a whole number',
    fix: UNQUOTE,
  },
  boolean: { fits: (value) => typeof value === 'boolean', is: 'true or false', fix: UNQUOTE },
};

function* shapeFaults(value: Json | undefined, shape: Shape | undefined, path: Path): Generator<Fault> {
  if (value === null || value === undefined || shape === undefined) return;
  const fault = (is: string, fix: string): Fault => ({
    path,
    cause: `${nameOf(path)} is not ${is}, so no cluster would accept it.`,
    fix,
  });
  if (typeof shape === 'string') {
    const { fits, is, fix } = SCALARS[shape];
    if (!fits(value)) yield fault(is, fix);
  } else if (Array.isArray(shape)) {
    if (!Array.isArray(value)) yield fault('a list', 'Start each item with "- ".');
    else for (const [index, item] of value.entries()) yield* shapeFaults(item, shape[0], [...path, index]);
  } else if (!isJsonObject(value)) yield fault('a mapping', 'Write one "key: value" a line.');
  else {
    for (const [key, inner] of Object.entries(value))
      yield* shapeFaults(inner, Object.hasOwn(shape, key) ? shape[key] : shape['*'], [...path, key]);
  }
}

/** A patch may give only one of the two, which says nothing. */
function selectorFaults(manifest: JsonObject): Fault[] {
  const wanted = valueAt(manifest, 'spec', 'selector', 'matchLabels');
  const labels = valueAt(manifest, 'spec', 'template', 'metadata', 'labels');
  if (manifest.apiVersion !== 'apps/v1' || !isJsonObject(wanted) || !isJsonObject(labels)) return [];
  const varies = (value: Json | undefined): boolean => typeof value !== 'string' || mentionsCluster(value);
  return Object.entries(wanted).flatMap(([key, value]) => {
    if (varies(value) || labels[key] === value || (key in labels && varies(labels[key]))) return [];
    const cause = `The pod template does not have the selector's label ${quote(key)} with that value, so no cluster would accept it.`;
    return {
      path: ['spec', 'selector', 'matchLabels', key],
      cause,
      fix: 'Give spec.template.metadata.labels the same label.',
    };
  });
}

/** Only a server-side apply refuses an unknown field. A plain update drops it. */
export function builtInFaults(manifest: JsonObject, serverSideApply: boolean): Fault[] {
  const kind = textAt(manifest, 'kind');
  const own = BUILT_IN[`${textAt(manifest, 'apiVersion')} ${kind}`];
  if (!own) return [];
  const shape = { ...ENVELOPE, ...own };
  const isUnknown = (key: string): boolean => !Object.hasOwn(shape, key) && key !== 'status' && manifest[key] !== null;
  const unknown = (serverSideApply ? Object.keys(manifest).filter(isUnknown) : []).map((key) => ({
    path: [key],
    cause: `${kind} has no field ${quote(key)}, so no cluster would accept it.`,
    fix: suggest(key, Object.keys(shape)),
  }));
  return [...unknown, ...shapeFaults(manifest, shape, []), ...selectorFaults(manifest)];
}
