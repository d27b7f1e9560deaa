import { z } from 'zod';
import { mentionsCluster } from '../../core/base/cluster-variables.ts';
import { type JsonObject, textAt, valueAt } from '../../core/base/json.ts';
import { groupOf } from '../../core/works/manifest.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';
import { schemaFaults } from './check.ts';
import type { Fault } from './fault.ts';
import { anyObject, metadata, texts } from './fields.ts';

/** The CRDs take most words in lower case and with a capital. */
const eitherCase = (...words: string[]): string[] => [...words.map((word) => word.toLowerCase()), ...words];

const HAVE = [...eitherCase('MustHave', 'MustOnlyHave'), 'Musthave', 'Mustonlyhave'];
const NOT_HAVE = [...eitherCase('MustNotHave'), 'Mustnothave'];

const common = {
  remediationAction: z.enum(eitherCase('Inform', 'Enforce')),
  severity: z.enum(eitherCase('Low', 'Medium', 'High', 'Critical')),
};

const selector = {
  matchLabels: z.record(z.string(), z.string()),
  matchExpressions: z.array(z.strictObject({ key: z.string(), operator: z.string(), values: texts.optional() })),
};

const interval = z
  .string()
  .regex(/^(\d+(\.\d)?(h|m|s|ms|us|ns)|never|watch)+$/, 'Write a duration such as 30s or 1h30m, or never, or watch.');

const objectTemplate = z
  .strictObject({
    metadataComplianceType: z.enum(HAVE),
    objectSelector: z.strictObject(selector).partial(),
    recordDiff: z.enum(['Log', 'InStatus', 'None']),
    recreateOption: z.enum(['None', 'IfRequired', 'Always']),
  })
  .partial()
  .extend({ complianceType: z.enum([...HAVE, ...NOT_HAVE]), objectDefinition: anyObject });

const namespaces = z.array(z.string().min(1));

const configurationPolicy = z
  .strictObject({
    ...common,
    customMessage: z.strictObject({ compliant: z.string(), noncompliant: z.string() }).partial(),
    evaluationInterval: z.strictObject({ compliant: interval, noncompliant: interval }).partial(),
    namespaceSelector: z
      .strictObject({
        include: namespaces,
        exclude: namespaces,
        ...selector,
        terminatingInclusion: z.enum(['IfMatch', 'Never', 'Default']),
      })
      .partial(),
    'object-templates': z.array(objectTemplate),
    'object-templates-raw': z.string(),
    pruneObjectBehavior: z.enum(['DeleteAll', 'DeleteIfCreated', 'None']),
  })
  .partial();

const compliance = z.enum(['Compliant', 'NonCompliant']);
const keepOrDelete = z.enum(['Keep', 'Delete']);

const operatorPolicy = z
  .strictObject({
    ...common,
    complianceConfig: z
      .strictObject({
        catalogSourceUnhealthy: compliance,
        deploymentsUnavailable: compliance,
        deprecationsPresent: compliance,
        minorChannelUpgradeAvailable: compliance,
        upgradesAvailable: compliance,
      })
      .partial(),
    operatorGroup: anyObject,
    removalBehavior: z
      .strictObject({
        clusterServiceVersions: keepOrDelete,
        customResourceDefinitions: keepOrDelete,
        operatorGroups: z.enum(['Keep', 'DeleteIfUnused']),
        subscriptions: keepOrDelete,
      })
      .partial(),
    versions: texts,
  })
  .partial()
  .extend({
    complianceType: z.enum(['musthave', 'mustnothave']),
    subscription: anyObject,
    upgradeApproval: z.enum(['None', 'Automatic']),
  });

function template(version: string, spec: z.ZodType): z.ZodObject {
  const apiVersion = `${POLICY_GROUP}/${version}`;
  return z.strictObject({
    apiVersion: z.literal(apiVersion, `Write "apiVersion: ${apiVersion}".`),
    kind: z.string(),
    // The values in the metadata are checked as in any manifest.
    metadata: z.strictObject(
      Object.fromEntries(Object.keys(metadata.shape).map((key) => [key, z.unknown().optional()])),
    ),
    spec,
    status: z.unknown().optional(),
  });
}

/**
 * Only these kinds report which generation their compliance is about. The fields are those of config-policy-controller's
 * CRDs, and what those leave open is open here too.
 */
export const TEMPLATE_SCHEMAS: ReadonlyMap<string, z.ZodObject> = new Map([
  ['ConfigurationPolicy', template('v1', configurationPolicy)],
  ['OperatorPolicy', template('v1beta1', operatorPolicy)],
]);

export function templateSchemaOf(manifest: JsonObject): z.ZodObject | undefined {
  const isPolicy = groupOf(textAt(manifest, 'apiVersion')) === POLICY_GROUP;
  return isPolicy ? TEMPLATE_SCHEMAS.get(textAt(manifest, 'kind')) : undefined;
}

function objectSourceFaults(manifest: JsonObject): Fault[] {
  const given = ['object-templates', 'object-templates-raw'].filter(
    (field) => (valueAt(manifest, 'spec', field) ?? null) !== null,
  );
  if (manifest.kind !== 'ConfigurationPolicy' || given.length === 1) return [];
  const cause = `The template has ${given.length > 0 ? 'both object-templates and' : 'neither object-templates nor'} object-templates-raw.`;
  return [{ path: ['spec', ...given.slice(1)], cause, fix: 'Give it exactly one of them.' }];
}

/**
 * Finds what a cluster would refuse in a policy template, or would drop without a word. With `substitute`, a text that
 * holds a variable may become any other text.
 */
export function templateFieldFaults(manifest: JsonObject, substitute: boolean): Fault[] {
  const schema = templateSchemaOf(manifest);
  if (!schema) return [];
  const isFilledInLater = ({ code, input }: z.core.$ZodIssue): boolean =>
    substitute && code !== 'invalid_type' && typeof input === 'string' && mentionsCluster(input);
  const faults = schemaFaults(manifest, schema, isFilledInLater);
  return faults.length > 0 ? faults : objectSourceFaults(manifest);
}
