import { z } from 'zod';
import type { Json, JsonObject } from '../../base/json.ts';
import { identifyAll, scopeOf } from '../manifest.ts';
import { manifestsOf } from '../spec.ts';

const FINISHES = 'would make the work complete, after which it takes no further revision';

const text = z.string('is missing, or is not text').min(1, 'is empty');
const texts = z.record(z.string(), z.string('is not text').nullable(), 'is not a map').nullish();
const object = <T extends z.ZodRawShape>(shape: T): z.ZodObject<T> =>
  z.object(shape, 'is missing, or is not an object');
const list = <T extends z.ZodType>(item: T): z.ZodArray<T> => z.array(item, 'is missing, or is not a list');

const manifest = object({
  apiVersion: text,
  kind: text,
  metadata: object({ name: text, namespace: z.string('is not text').nullish(), labels: texts, annotations: texts }),
});

const config = object({
  resourceIdentifier: object({ resource: text, name: text }),
  conditionRules: list(object({ condition: text.refine((name) => name !== 'Complete', FINISHES) })).nullish(),
});

/** Only what Rollwave itself reads is checked. The hub checks the rest, and may know fields that Rollwave does not. */
const specSchema = object({
  workload: object({ manifests: list(manifest).min(1, 'is empty') }),
  manifestConfigs: list(config).nullish(),
  deleteOption: object({ ttlSecondsAfterFinished: z.null(FINISHES).optional() }).nullish(),
});

/** Says what is wrong with the spec that a plugin returned. It names a place and never a value, which may be secret. */
export function faultInSpec(spec: Json | undefined, others: readonly JsonObject[]): string | undefined {
  const issue = specSchema.safeParse(spec).error?.issues[0];
  if (issue) return `${z.core.toDotPath(['spec', ...issue.path])} ${issue.message}`;
  const manifests = manifestsOf(spec);
  const among = [...manifests, ...others];
  const positions = new Map<string, number>();
  for (const [position, { id, key }] of identifyAll(manifests, among).entries()) {
    const place = `spec.workload.manifests[${position}], of kind ${id.kind},`;
    if (id.namespace === '' && scopeOf(id, among) === 'Namespaced') return `${place} has no namespace`;
    if (positions.has(key)) return `${place} is the same object as manifests[${positions.get(key)}]`;
    positions.set(key, position);
  }
  return undefined;
}
