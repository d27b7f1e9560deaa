import { isJsonObject, type JsonObject, textAt, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { describeManifest, groupOf, identifyManifest, manifestKey, scopeOf } from '../../core/works/manifest.ts';
import { withoutServerFields } from '../../core/works/server-fields.ts';
import { problemAt } from '../kinds/check.ts';
import { namespaceName, objectName } from '../kinds/fields.ts';
import { quote } from '../suggest.ts';
import { type Located, RENDER_FIRST } from '../yaml/documents.ts';

// No message here shows a value: any manifest may be a Secret.

function missingIdentity(document: Located): Problem | undefined {
  for (const path of [['apiVersion'], ['kind'], ['metadata', 'name']]) {
    if (textAt(document.value, ...path) !== '') continue;
    const name = path.join('.');
    if ((valueAt(document.value, ...path) ?? '') !== '') {
      return problemAt(document, path, `The manifest's ${name} is not text.`, 'Put it in quotes.');
    }
    const generated = path.length > 1 && textAt(document.value, 'metadata', 'generateName') !== '';
    const fix = generated
      ? 'Give it a name: a ManifestWork cannot use generateName.'
      : 'Add it, or keep this file out of "manifests".';
    return problemAt(document, path, `The manifest has no ${name}.`, fix);
  }
  return undefined;
}

function malformedMetadata(document: Located): Problem | undefined {
  if (typeof (valueAt(document.value, 'metadata', 'namespace') ?? '') !== 'string') {
    return problemAt(document, ['metadata', 'namespace'], "The manifest's namespace is not text.", 'Put it in quotes.');
  }
  for (const field of ['labels', 'annotations']) {
    const entries = valueAt(document.value, 'metadata', field) ?? {};
    if (!isJsonObject(entries)) {
      return problemAt(
        document,
        ['metadata', field],
        `metadata.${field} is not a mapping.`,
        'Write one "key: value" a line.',
      );
    }
    const key = Object.keys(entries).find((name) => typeof (entries[name] ?? '') !== 'string');
    if (key !== undefined) {
      return problemAt(
        document,
        ['metadata', field, key],
        `The value of ${quote(key)} in metadata.${field} is not text.`,
        'Put it in quotes.',
      );
    }
  }
  return undefined;
}

/** Roles may be named almost anything, and so may a kind that is not known here. */
function misnamed(document: Located, manifest: JsonObject): Problem | undefined {
  const id = identifyManifest(manifest);
  const strict = scopeOf(id) === 'Namespaced' && id.group !== 'rbac.authorization.k8s.io';
  const errors = {
    name: strict ? objectName.safeParse(id.name).error : undefined,
    namespace: id.namespace === '' ? undefined : namespaceName.safeParse(id.namespace).error,
  };
  const [field, error] = Object.entries(errors).find(([, found]) => found) ?? [];
  const fix = error?.issues[0]?.message;
  return field && fix
    ? problemAt(document, ['metadata', field], `No cluster would accept the manifest's ${field}.`, fix)
    : undefined;
}

function refusal(document: Located): Problem | undefined {
  const { value } = document;
  if (!isJsonObject(value)) {
    return problemAt(
      document,
      [],
      'The document is not a Kubernetes object.',
      'Give each object its own document, or keep this file out of "manifests".',
    );
  }
  if (groupOf(textAt(value, 'apiVersion')) === 'kustomize.config.k8s.io') {
    return problemAt(document, [], 'This is Kustomize source, not a manifest.', RENDER_FIRST);
  }
  const hook = ['metadata', 'annotations', 'helm.sh/hook'];
  if (textAt(value, ...hook) !== '') {
    return problemAt(
      document,
      hook,
      'This is a Helm hook, and nothing here would run it at its time.',
      'Render with `helm template --no-hooks`, or remove the annotation to deliver it like any manifest.',
    );
  }
  if (valueAt(value, 'sops', 'mac') !== undefined) {
    return problemAt(
      document,
      ['sops'],
      'The manifest is encrypted with SOPS, and nothing here decrypts it.',
      'Deliver a SealedSecret or an ExternalSecret instead.',
    );
  }
  return missingIdentity(document) ?? malformedMetadata(document) ?? misnamed(document, value);
}

function inNamespace(manifest: JsonObject, namespace: string): JsonObject {
  return { ...manifest, metadata: { ...(isJsonObject(manifest.metadata) && manifest.metadata), namespace } };
}

/** The manifests of one rollout, in the order of `documents`. With any problem, some are missing. */
export function checkManifests(
  documents: Located[],
  targetNamespace?: string,
): { manifests: JsonObject[]; problems: Problem[] } {
  const definitions = documents
    .map(({ value }) => value)
    .filter(isJsonObject)
    .filter(({ kind }) => kind === 'CustomResourceDefinition');
  const seen = new Map<string, Located>();
  const manifests: JsonObject[] = [];
  const problems: Problem[] = [];
  for (const document of documents) {
    const refused = refusal(document);
    if (refused) problems.push(refused);
    if (refused || !isJsonObject(document.value)) continue;
    let manifest = withoutServerFields(document.value);
    const written = identifyManifest(manifest, definitions);
    const scope = scopeOf(written, definitions);
    if (written.namespace === '' && scope !== 'Cluster' && targetNamespace)
      manifest = inNamespace(manifest, targetNamespace);
    const id = identifyManifest(manifest, definitions);
    const first = seen.get(manifestKey(id));
    if (id.namespace === '' && scope === 'Namespaced') {
      problems.push(
        problemAt(
          document,
          ['metadata'],
          `${describeManifest(id)} has no namespace, so no cluster would apply it.`,
          'Add metadata.namespace, or set spec.targetNamespace in the rollout.',
        ),
      );
    } else if (first) {
      problems.push(
        problemAt(
          document,
          [],
          first === document
            ? `${describeManifest(id)} is in two steps, which both name this file.`
            : `${describeManifest(id)} is also in ${first.file}:${first.line}.`,
          'Keep one of the two.',
        ),
      );
    }
    seen.set(manifestKey(id), first ?? document);
    manifests.push(manifest);
  }
  return { manifests, problems };
}
