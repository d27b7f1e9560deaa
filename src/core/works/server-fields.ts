import { isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../base/json.ts';
import { groupKind, identifyManifest } from './manifest.ts';
import { ANNOTATION } from './spec.ts';

export const SERVER_METADATA = [
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'generation',
  'managedFields',
  'resourceVersion',
  'selfLink',
  'uid',
];

const under = (path: string[], ...keys: string[]): string[][] => keys.map((key) => [...path, key]);
const ANNOTATIONS = ['metadata', 'annotations'];
const JOB_LABELS = ['controller-uid', 'batch.kubernetes.io/controller-uid'];

const ALWAYS = [
  ['status'],
  ...under(['metadata'], ...SERVER_METADATA),
  ...under(ANNOTATIONS, 'kubectl.kubernetes.io/last-applied-configuration', 'deployment.kubernetes.io/revision'),
  ...under(ANNOTATIONS, ...Object.values(ANNOTATION)),
];

/** One cluster chose these fields for the object, and they would be wrong on any other. */
function assignedFields(object: JsonObject): string[][] {
  switch (groupKind(identifyManifest(object))) {
    case '/Service':
      return textAt(object, 'spec', 'clusterIP') === 'None' ? [] : under(['spec'], 'clusterIP', 'clusterIPs');
    case '/PersistentVolumeClaim':
      return [
        ...(textAt(object, ...ANNOTATIONS, 'pv.kubernetes.io/bound-by-controller') ? [['spec', 'volumeName']] : []),
        ...under(
          ANNOTATIONS,
          'pv.kubernetes.io/bind-completed',
          'pv.kubernetes.io/bound-by-controller',
          'volume.kubernetes.io/selected-node',
        ),
      ];
    case 'batch/Job':
      if (valueAt(object, 'spec', 'manualSelector') === true) return [];
      return [
        ['spec', 'selector'],
        ...under(['metadata', 'labels'], ...JOB_LABELS),
        ...under(['spec', 'template', 'metadata', 'labels'], ...JOB_LABELS),
      ];
    default:
      return [];
  }
}

/** An emptied map of labels or annotations is removed too, so that an export hashes like the file it came from. */
function without(object: JsonObject, [key = '', ...rest]: string[]): JsonObject {
  if (!Object.hasOwn(object, key)) return object;
  const { [key]: inner, ...others } = object;
  if (rest.length === 0) return others;
  const kept: Json | undefined = isJsonObject(inner) ? without(inner, rest) : inner;
  const emptied = kept !== inner && isJsonObject(kept) && Object.keys(kept).length === 0;
  return emptied && (key === 'annotations' || key === 'labels') ? others : { ...object, [key]: kept };
}

/** Removes what `kubectl get -o yaml` adds to an object. */
export function withoutServerFields(object: JsonObject): JsonObject {
  const exported = textAt(object, 'metadata', 'uid') !== '' || textAt(object, 'metadata', 'resourceVersion') !== '';
  // An owner's uid exists on no other cluster, so the garbage collector would delete the object there.
  const assigned = exported ? [['metadata', 'ownerReferences'], ...assignedFields(object)] : [];
  return [...ALWAYS, ...assigned].reduce(without, object);
}
