import { z } from 'zod';
import type { Identity } from '../manifest.ts';
import { groupOf, matchesIdentifier } from '../manifest.ts';
import { ANNOTATION } from '../spec.ts';

/** This condition is False while an object reports nothing by which it could be judged. */
export const REPORTED = 'RollwaveReported';

const text = z.string().default('');

const conditionsSchema = z
  .array(
    z.object({
      type: z.string(),
      status: z.string(),
      reason: text,
      message: text,
      observedGeneration: z.number().optional(),
      lastTransitionTime: text,
    }),
  )
  .nullish();

const identifierSchema = z.object({ group: text, resource: text, namespace: text, name: text });

/** The schema keeps unknown fields, so that a reason can tell whether the manifest carries a Secret. */
const manifestSchema = z.looseObject({
  apiVersion: text,
  kind: text,
  metadata: z.object({
    name: text,
    namespace: text,
    annotations: z.looseObject({ [ANNOTATION.unjudged]: z.string().optional() }).nullish(),
  }),
});

const reportSchema = z.object({
  resourceMeta: identifierSchema.extend({ kind: text, ordinal: z.number().default(0) }),
  conditions: conditionsSchema,
});

const configSchema = z.object({
  resourceIdentifier: identifierSchema,
  conditionRules: z.array(z.object({ condition: z.string() })).nullish(),
});

export const workSchema = z.object({
  metadata: z.object({ generation: z.number(), deletionTimestamp: z.string().nullish() }),
  spec: z.object({
    workload: z.object({ manifests: z.array(manifestSchema).min(1) }),
    manifestConfigs: z.array(configSchema).nullish(),
  }),
  status: z
    .object({
      conditions: conditionsSchema,
      resourceStatus: z.object({ manifests: z.array(reportSchema).nullish() }).nullish(),
    })
    .nullish(),
});

export type Work = z.infer<typeof workSchema>;
export type Condition = NonNullable<z.infer<typeof conditionsSchema>>[number];
export type WorkManifest = z.infer<typeof manifestSchema>;
export type ManifestReport = z.infer<typeof reportSchema>;

export function findCondition(
  conditions: readonly Condition[] | null | undefined,
  type: string,
): Condition | undefined {
  return conditions?.find((it) => it.type === type);
}

/** The agent leaves out the namespace of a cluster-scoped resource even if the manifest gives one. */
export function reportFor(
  reports: readonly ManifestReport[],
  manifest: WorkManifest,
  ordinal: number,
): ManifestReport | undefined {
  const { apiVersion, kind, metadata } = manifest;
  const group = groupOf(apiVersion);
  const describes = ({ resourceMeta: meta }: ManifestReport): boolean =>
    meta.name === metadata.name &&
    meta.kind === kind &&
    meta.group === group &&
    (meta.namespace === metadata.namespace || (meta.namespace === '' && meta.ordinal === ordinal));
  const inPlace = reports[ordinal];
  return inPlace && describes(inPlace) ? inPlace : reports.find(describes);
}

/** The agent runs the rules of the first matching entry that has any, and no others. */
export function expectedConditions({ spec }: Work, resource: Identity): string[] {
  const config = spec.manifestConfigs?.find(
    (it) => it.conditionRules?.length && matchesIdentifier(it.resourceIdentifier, resource),
  );
  return config?.conditionRules?.map(({ condition }) => condition) ?? [];
}

export const healthyStatus = (type: string): 'True' | 'False' =>
  type === 'Progressing' || type === 'Degraded' ? 'False' : 'True';
