import { type JsonObject, textAt, valueAt } from '../../base/json.ts';
import { groupOf } from '../manifest.ts';
import { anyCondition, condition, conditionMessage, equals, field, type KindHealth, present } from './cel.ts';

const NAMES_REFUSED = condition('NamesAccepted', 'status', 'False');

export const definition: KindHealth = {
  waiting: [
    { when: `!${anyCondition(condition('Established', 'status', 'True'))}`, message: "'It is not established yet'" },
  ],
  failed: [
    {
      when: anyCondition(NAMES_REFUSED),
      message: conditionMessage(NAMES_REFUSED, 'Its names conflict with another CRD'),
    },
  ],
};

export const apiService: KindHealth = {
  waiting: [
    {
      when: `!${anyCondition(condition('Available', 'status', 'True'))}`,
      message: conditionMessage(equals('c.type', "'Available'"), 'It is not available yet'),
    },
  ],
};

// An override may change the type on some clusters only, so the rule tests the live one.
export const loadBalancer: KindHealth = {
  waiting: [
    {
      when: `${equals('object.spec.type', "'LoadBalancer'")} &&
        !${field('s.loadBalancer.ingress', '[]')}.exists(i, has(i.ip) || has(i.hostname))`,
      message: "'Its load balancer has no address yet'",
    },
  ],
};

const PHASE = field('s.phase', "'Pending'");
const PROVISIONING = `${field('object.metadata.annotations', '{}')}.exists(k,
  k.matches('^volume.(beta.)?kubernetes.io/(storage-provisioner|selected-node)$'))`;

const isStorageClass = (manifest: JsonObject): boolean =>
  manifest.kind === 'StorageClass' && groupOf(textAt(manifest, 'apiVersion')) === 'storage.k8s.io';
const waitsForConsumer = (storageClass: JsonObject): boolean =>
  storageClass.volumeBindingMode === 'WaitForFirstConsumer';
const nameOf = (manifest: JsonObject): string => textAt(manifest, 'metadata', 'name');

/** A claim does not say whether it waits for its first consumer. Only its StorageClass does, if the rollout has it. */
export function claim(variants: readonly JsonObject[], among: readonly JsonObject[]): KindHealth {
  const classes = among.filter(isStorageClass);
  const asked = variants.map((variant) => valueAt(variant, 'spec', 'storageClassName') ?? undefined);
  // The server gives a claim that names no class the default one, which may be any of these.
  const immediate = classes
    .filter((it) => !waitsForConsumer(it) && (asked.includes(nameOf(it)) || asked.includes(undefined)))
    .map(nameOf)
    // The name goes into a CEL literal, and no cluster accepts one with other characters.
    .filter((name) => /^[a-z0-9.-]+$/.test(name));
  const names = [...new Set(['', ...immediate])].sort().map((name) => `'${name}'`);
  const mustBind = `(${PROVISIONING} || ${field('object.spec.volumeName', "''")} != '' ||
    ${present('object.spec.storageClassName')} && object.spec.storageClassName in [${names.join(', ')}])`;
  const knownToWait = asked.every((name) => classes.some((it) => nameOf(it) === name && waitsForConsumer(it)));
  return {
    waiting: [{ when: `${PHASE} == 'Pending' && ${mustBind}`, message: "'It is not bound to a volume yet'" }],
    failed: [{ when: `${PHASE} == 'Lost'`, message: "'It has lost its volume'" }],
    ...(!knownToWait && {
      silent: {
        when: `${PHASE} == 'Pending' && !${mustBind}`,
        message: "'It is not bound, and may be waiting for its first consumer'",
      },
    }),
  };
}
