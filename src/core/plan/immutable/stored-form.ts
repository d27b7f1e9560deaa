import { contentHash, isJsonObject, type Json, type JsonObject, textAt } from '../../base/json.ts';

export const same = (one: unknown, other: unknown): boolean => one === other || contentHash(one) === contentHash(other);

const words = (text: string): ReadonlySet<string> => new Set(text.split(' '));

/** The author chooses the keys of these maps, so nothing in them has a default, and an empty string is a value. */
const MAPS = words('labels annotations matchLabels nodeSelector volumeAttributes options');
/** These are like `MAPS`, but the server tells an empty map from none. */
const STRICT_MAPS = words('parameters data binaryData stringData');
const QUANTITY_MAPS = words('limits requests overhead');
const QUANTITIES = words('sizeLimit divisor');
/** The server cannot tell these from absent when they are empty, false or zero. It can for most other fields. */
const ZERO_IS_ABSENT = words(
  'metadata resources hostNetwork hostPID hostIPC stdin stdinOnce tty readOnly hostPort initialDelaySeconds',
);

const PROBE = { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 };
const CONTAINER = { terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' };
const POD = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  securityContext: {},
  terminationGracePeriodSeconds: 30,
};
const FILES = { defaultMode: 0o644 };
const DEVICES = { allocationMode: 'ExactCount', count: 1 };

/** The key is the name of the field that holds the object, or a list of such objects. */
const DEFAULTS = new Map<string, JsonObject>(
  Object.entries({
    livenessProbe: PROBE,
    readinessProbe: PROBE,
    startupProbe: PROBE,
    httpGet: { path: '/', scheme: 'HTTP' },
    ports: { protocol: 'TCP' },
    fieldRef: { apiVersion: 'v1' },
    resourceFieldRef: { divisor: '0' },
    serviceAccountToken: { expirationSeconds: 3600 },
    iscsi: { iscsiInterface: 'default' },
    onPodConditions: { status: 'True' },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io' },
    exactly: DEVICES,
    firstAvailable: DEVICES,
  }),
);
const FILE_VOLUMES = words('configMap secret downwardAPI projected');

const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

function quantityOf(value: Json | undefined): number | undefined {
  const [, digits, binary, unit = '', exponent] =
    /^([+-]?[\d.]+)(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/.exec(String(value)) ?? [];
  const amount = binary
    ? Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1)
    : Number(`${digits}e${exponent ?? DECIMAL[unit] ?? 0}`);
  return Number.isNaN(amount) ? undefined : amount;
}

export function pullPolicyOf(image: string): string {
  const [name = '', digest] = image.split('@');
  const tag = /:([^:/]+)$/.exec(name)?.[1];
  return tag === 'latest' || (!tag && !digest) ? 'Always' : 'IfNotPresent';
}

function defaultsOf(object: JsonObject, field: string, parent: string): JsonObject | undefined {
  if (field === 'containers' || field === 'initContainers') {
    return { ...CONTAINER, imagePullPolicy: pullPolicyOf(textAt(object, 'image')) };
  }
  if (field === 'volumes') return Object.keys(object).length === 1 ? { emptyDir: {} } : undefined;
  if (parent === 'volumes' && FILE_VOLUMES.has(field)) return FILES;
  if (field !== 'spec') return DEFAULTS.get(field);
  // The server keeps each of these pairs equal, whichever of the two is written.
  if (object.containers) {
    const account = object.serviceAccountName ?? object.serviceAccount;
    return { ...POD, serviceAccountName: account, serviceAccount: account };
  }
  const source = object.dataSourceRef ?? object.dataSource;
  return object.accessModes ? { volumeMode: 'Filesystem', dataSource: source, dataSourceRef: source } : undefined;
}

function isAbsent(value: Json | undefined, field: string): boolean {
  if (value === undefined || value === null) return true;
  // An empty class name means no class, where a missing one means the cluster's default.
  if (value === '') return field !== 'storageClassName';
  if (Array.isArray(value)) return value.length === 0;
  const zero = isJsonObject(value) ? Object.keys(value).length === 0 : !value;
  return zero && (ZERO_IS_ABSENT.has(field) || MAPS.has(field) || QUANTITY_MAPS.has(field));
}

function storedValue(value: Json, field: string, parent: string): Json {
  if (Array.isArray(value)) return value.map((item) => storedValue(item, field, parent));
  if (!isJsonObject(value)) return QUANTITIES.has(field) ? (quantityOf(value) ?? value) : value;
  if (MAPS.has(field) || STRICT_MAPS.has(field)) return value;
  // A claim for devices has a list of the same name.
  if (QUANTITY_MAPS.has(field) && parent !== 'devices') {
    return Object.fromEntries(Object.entries(value).map(([name, amount]) => [name, quantityOf(amount) ?? amount]));
  }
  return storedForm(value, field, parent);
}

/** Normalises a manifest of a built-in kind, so that two spellings which the API server stores alike are equal. */
export function storedForm(object: JsonObject, field = '', parent = ''): JsonObject {
  const present = (fields: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(fields)
        .map(([key, value]): [string, Json] => [key, storedValue(value ?? null, key, field)])
        .filter(([key, value]) => !isAbsent(value, key)),
    );
  const written = present(object);
  return { ...present(defaultsOf(written, field, parent) ?? {}), ...written };
}
