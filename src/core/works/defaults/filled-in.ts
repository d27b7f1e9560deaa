import {
  isJsonObject,
  type Json,
  type JsonObject,
  objectsAt,
  stringifyJson,
  textAt,
  valueAt,
} from '../../base/json.ts';
import type { GroupKind } from '../manifest.ts';
import { CRD, groupKind, groupOf, identifyAll, identifyManifest, manifestKey } from '../manifest.ts';
import { APPLY, keysAt, withoutValue, withValue } from '../spec.ts';

/*
 * A forced apply takes back every field that the manifest has. So what a controller is meant to fill in is left out of
 * the manifest, even where Git has a placeholder for it.
 */

const AUTOSCALERS = new Set(['autoscaling/HorizontalPodAutoscaler', 'keda.sh/ScaledObject']);
const INJECTOR = /^(cert-manager\.io\/inject-|service\.(alpha|beta)\.openshift\.io\/inject-cabundle$)/;
const CERTIFICATE_KEY = /(\.(crt|key|pem)|^(cert|key|ca))$/;
const TLS = 'kubernetes.io/tls';
const TLS_KEYS = ['tls.crt', 'tls.key'];
const CONVERSION = ['spec', 'conversion', 'webhook', 'clientConfig'];

export const isAutoscaler = (id: GroupKind): boolean => AUTOSCALERS.has(groupKind(id));

export const isWebhookConfiguration = ({ group, kind }: GroupKind): boolean =>
  group === 'admissionregistration.k8s.io' && kind.endsWith('WebhookConfiguration');

export function autoscaledIn(manifests: readonly JsonObject[]): Set<string> {
  const autoscalers = identifyAll(manifests).filter(({ id }) => isAutoscaler(id));
  return new Set(
    autoscalers.map(({ manifest, id }) => {
      const target = (field: string): string => textAt(manifest, 'spec', 'scaleTargetRef', field);
      const group = groupOf(target('apiVersion') || 'apps/v1');
      return manifestKey({
        group,
        kind: target('kind') || 'Deployment',
        namespace: id.namespace,
        name: target('name'),
      });
    }),
  );
}

const isBlank = (base64: Json | undefined): boolean =>
  Buffer.from(String(base64 ?? ''), 'base64')
    .toString()
    .trim() === '';

const isSecret = (manifest: JsonObject): boolean => groupKind(identifyManifest(manifest)) === '/Secret';

const placeholderKeys = (secret: JsonObject): string[] =>
  keysAt(secret, 'data').filter((key) => CERTIFICATE_KEY.test(key) && isBlank(valueAt(secret, 'data', key)));

/** All of such a Secret's values are empty places for a certificate, and it may be invalid without them. */
export function isCertificateHolder(manifest: JsonObject): boolean {
  const placeholders = isSecret(manifest) ? placeholderKeys(manifest).length : 0;
  return placeholders > 0 && placeholders === keysAt(manifest, 'data').length + keysAt(manifest, 'stringData').length;
}

/** A TLS Secret is refused without its empty keys, and the agent cannot be told to leave just those alone. */
export function mixesPlaceholders(manifest: JsonObject): boolean {
  const secret = withPlainData(manifest);
  const isTls = isSecret(secret) && secret.type === TLS;
  return isTls && !isCertificateHolder(secret) && placeholderKeys(secret).some((key) => TLS_KEYS.includes(key));
}

/** `variants` holds the object's manifest in each form that a cluster may get. */
export function applyStrategyFor(variants: readonly JsonObject[]): JsonObject {
  if (!variants.every((variant) => isCertificateHolder(withPlainData(variant)))) return APPLY;
  // The empty keys are then sent only to create the Secret.
  const ignoreFields = [{ condition: 'OnSpokePresent', jsonPaths: ['.data'] }];
  return { type: 'ServerSideApply', serverSideApply: { force: true, ignoreFields } };
}

/** The server turns `stringData` into `data` without giving it an owner, so an apply could never remove such a key. */
export function withPlainData(manifest: JsonObject): JsonObject {
  const { stringData, ...rest } = manifest;
  if (!isJsonObject(stringData) || !isSecret(manifest)) return manifest;
  const entries = Object.entries(stringData).map(([key, value]) => [key, value ?? ''] as const);
  // A value that is not a string is left for the cluster to refuse.
  if (entries.some(([, value]) => typeof value !== 'string')) return manifest;
  const encoded = entries.map(([key, value]) => [key, Buffer.from(String(value)).toString('base64')]);
  return { ...rest, data: { ...(isJsonObject(rest.data) && rest.data), ...Object.fromEntries(encoded) } };
}

/** A server that mounts a Secret which Git leaves empty makes its own certificate, so no CA in Git can be its CA. */
function makesOwnCertificate(service: Json | undefined, among: readonly JsonObject[]): boolean {
  const neighbours = among.filter((one) => textAt(one, 'metadata', 'namespace') === textAt(service, 'namespace'));
  const front = neighbours.find(
    (one) => one.kind === 'Service' && textAt(one, 'metadata', 'name') === textAt(service, 'name'),
  );
  const selected = keysAt(front, 'spec', 'selector');
  const isServer = ({ spec }: JsonObject): boolean =>
    selected.length > 0 &&
    selected.every(
      (key) => textAt(spec, 'template', 'metadata', 'labels', key) === textAt(front, 'spec', 'selector', key),
    );
  const servers = neighbours.filter(isServer).map(({ spec }) => stringifyJson(spec ?? null));
  return neighbours
    .filter((manifest) => isSecret(manifest) && (manifest.type ?? 'Opaque') === 'Opaque')
    .filter((secret) => keysAt(secret, 'data').length + keysAt(secret, 'stringData').length === 0)
    .map((secret) => `"secretName":${JSON.stringify(textAt(secret, 'metadata', 'name'))}`)
    .some((mount) => servers.some((server) => server.includes(mount)));
}

const namesInjector = (manifest: JsonObject): boolean =>
  keysAt(manifest, 'metadata', 'annotations').some((key) => INJECTOR.test(key));

/** `client` is where a manifest says how the API server reaches a workload. */
function isInjected(manifest: JsonObject, client: Json | undefined, among: readonly JsonObject[]): boolean {
  const namespace = textAt(client, 'service', 'namespace');
  if (namesInjector(manifest)) return true;
  return (
    namespace !== '' && (isBlank(valueAt(client, 'caBundle')) || makesOwnCertificate(valueAt(client, 'service'), among))
  );
}

/** Every plain update of a CRD would wipe the CA that a controller has put into it. */
export function hasInjectedCa(definition: JsonObject, among: readonly JsonObject[]): boolean {
  const client = valueAt(definition, ...CONVERSION);
  return isJsonObject(client) && isInjected(definition, client, among);
}

/** `among` holds all the manifests of the rollout. */
export function withoutFilledIn(manifest: JsonObject, among: readonly JsonObject[]): JsonObject {
  const id = identifyManifest(manifest);
  const withoutCa = (holder: JsonObject, path: string[]): JsonObject =>
    isInjected(manifest, valueAt(holder, ...path), among) ? withoutValue(holder, [...path, 'caBundle']) : holder;
  if (isWebhookConfiguration(id) && Array.isArray(manifest.webhooks)) {
    const webhooks = objectsAt(manifest, 'webhooks').map((webhook) => withoutCa(webhook, ['clientConfig']));
    return withValue(manifest, ['webhooks'], webhooks);
  }
  switch (groupKind(id)) {
    case CRD:
      return withoutCa(manifest, CONVERSION);
    case 'apiregistration.k8s.io/APIService':
      return withoutCa(manifest, ['spec']);
    case 'rbac.authorization.k8s.io/ClusterRole':
      return manifest.aggregationRule ? withoutValue(manifest, ['rules']) : manifest;
    case '/Secret':
      if (isCertificateHolder(manifest) || mixesPlaceholders(manifest)) return manifest;
      return placeholderKeys(manifest).reduce((secret, key) => withoutValue(secret, ['data', key]), manifest);
    default:
      return manifest;
  }
}
