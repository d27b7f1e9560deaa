import { isJsonObject, type Json, type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { CRD, groupKind, type ManifestId } from '../manifest.ts';
import { keysAt } from '../spec.ts';
import type { Facts } from './memory.ts';

/** Tells whether `after` lacks something of `before`. Lists' merge keys are unknown, so any changed item counts. */
function loses(before: Json | undefined, after: Json | undefined, inLists: boolean, inItem = false): boolean {
  if (before === undefined || before === null) return false;
  if (after === undefined || after === null) return true;
  if (Array.isArray(before)) {
    const items = Array.isArray(after) ? after : [];
    return inLists && before.some((item) => items.every((other) => loses(item, other, true, true)));
  }
  if (!isJsonObject(before)) return inItem && before !== after;
  return Object.entries(before).some(([key, inner]) => loses(inner, valueAt(after, key), inLists, inItem));
}

/** An apply of `after` can leave content of `before` behind, if a plain update wrote that content. */
export function losesContent(id: ManifestId, before: JsonObject, after: JsonObject): boolean {
  // An apply replaces each of these kinds' lists whole.
  const atomicLists = groupKind(id) === CRD || id.group === 'rbac.authorization.k8s.io';
  return loses({ ...before, metadata: undefined }, after, !atomicLists);
}

const CONTENT_MAPS = new Set(['/ConfigMap', '/Secret']);
const ACCOUNT_FIELDS = ['automountServiceAccountToken', 'imagePullSecrets', 'secrets'];

/** Finds the dropped keys that the agent's plain update either keeps, or cannot be used to remove. */
export function droppedKeys(id: ManifestId, before: JsonObject, after: JsonObject): NonNullable<Facts['stale']> {
  const inMap = (...map: string[]): string[][] => keysAt(before, ...map).map((key) => [...map, key]);
  const marks = [...inMap('metadata', 'labels'), ...inMap('metadata', 'annotations')];
  // An empty value in a Secret is a place that a controller may have filled since.
  const values = (CONTENT_MAPS.has(groupKind(id)) ? [...inMap('data'), ...inMap('binaryData')] : []).filter(
    (path) => id.kind !== 'Secret' || textAt(before, ...path) !== '',
  );
  const fields = groupKind(id) === '/ServiceAccount' ? ACCOUNT_FIELDS.filter((field) => field in before) : [];
  return [
    ...[...marks, ...values].map((path) => ({ path, blank: textAt(before, ...path) === '' ? 'gone' : '' })),
    ...fields.map((field) => ({ path: [field], blank: null })),
  ].filter(({ path }) => valueAt(after, ...path) === undefined);
}

/** Only these kinds have `derivingSettings`, so only they can need a plain update after an apply. */
export const derivesFields = (id: ManifestId): boolean => id.group === 'apps' || groupKind(id) === 'batch/CronJob';

/**
 * The server derives other fields from these settings. Nobody owns the derived fields, so an apply leaves them behind:
 * `rollingUpdate` makes a change to `Recreate` invalid, and `serviceAccount` brings `serviceAccountName` back.
 */
export function derivingSettings(id: ManifestId, manifest: JsonObject): string[] {
  if (!derivesFields(id)) return [];
  const pod = valueAt(valueAt(manifest, 'spec', 'jobTemplate') ?? manifest, 'spec', 'template', 'spec');
  const type = textAt(manifest, 'spec', 'strategy', 'type') || textAt(manifest, 'spec', 'updateStrategy', 'type');
  const containers = [...objectsAt(pod, 'initContainers'), ...objectsAt(pod, 'containers')];
  const alwaysPulled = containers.filter((container) => {
    const tag = /:([^:/]+)$/.exec(textAt(container, 'image'))?.[1] ?? 'latest';
    return !container.imagePullPolicy && tag === 'latest';
  });
  return [
    ...(type === '' || type === 'RollingUpdate' ? ['rolling'] : []),
    ...(textAt(pod, 'serviceAccountName') || textAt(pod, 'serviceAccount') ? ['account'] : []),
    `always pulled: ${alwaysPulled.map((container) => textAt(container, 'name'))}`,
  ];
}
