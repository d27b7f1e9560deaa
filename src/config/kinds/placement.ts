import { z } from 'zod';
import { contentHash } from '../../core/base/json.ts';
import { withoutServerFields } from '../../core/works/server-fields.ts';
import type { Located } from '../yaml/documents.ts';
import { check } from './check.ts';
import type { Declared } from './declaration.ts';
import { amount, envelope, labelSelector, matchExpressions, metadata, objectName, texts } from './fields.ts';

const selectors = { labelSelector, claimSelector: z.strictObject({ matchExpressions }).partial() };
const key = z
  .string()
  .max(316)
  .regex(/^([a-z0-9][-a-z0-9.]*\/)?([A-Za-z0-9][-\w.]*)?[A-Za-z0-9]$/, 'Write a label key, such as example.com/zone.');

const groupStrategy = z
  .strictObject({
    clustersPerDecisionGroup: amount.refine(
      (size) => !String(size).startsWith('0'),
      'A group holds at least one cluster.',
    ),
    decisionGroups: z.array(
      z.strictObject({
        groupName: z
          .string()
          .regex(/^[a-zA-Z0-9][-\w.]{0,61}[a-zA-Z0-9]$/, 'Use 2 to 63 letters, digits, hyphens, dots and underscores.'),
        groupClusterSelector: z.strictObject(selectors).partial(),
      }),
    ),
  })
  .partial();

const clusterSelector = z
  .strictObject({ ...selectors, celSelector: z.strictObject({ celExpressions: texts }).partial() })
  .partial();

const prioritizer = z.strictObject({
  scoreCoordinate: z
    .strictObject({
      type: z.enum(['BuiltIn', 'AddOn']),
      builtIn: z.string(),
      addOn: z.strictObject({ resourceName: z.string(), scoreName: z.string() }),
    })
    .partial(),
  weight: z.int().min(-10).max(10).optional(),
});

const spreadConstraint = z.strictObject({
  topologyKey: key,
  topologyKeyType: z.enum(['Label', 'Claim']),
  maxSkew: z.int().min(1).optional(),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']).optional(),
});

const toleration = z
  .strictObject({
    key,
    operator: z.enum(['Equal', 'Exists', '']),
    value: z.string().max(1024),
    effect: z.enum(['NoSelect', 'PreferNoSelect', 'NoSelectIfNew']),
    tolerationSeconds: z.int(),
  })
  .partial();

export const placementSchema = z.strictObject({
  ...envelope,
  // The hub puts the name in a label of each decision.
  metadata: metadata.extend({ name: objectName.max(63, 'A Placement’s name can have 63 characters at most.') }),
  spec: z
    .strictObject({
      clusterSets: texts,
      numberOfClusters: z.int32().min(0),
      predicates: z.array(z.strictObject({ requiredClusterSelector: clusterSelector }).partial()),
      decisionStrategy: z.strictObject({ groupStrategy }).partial(),
      prioritizerPolicy: z
        .strictObject({ mode: z.enum(['Additive', 'Exact', '']), configurations: z.array(prioritizer) })
        .partial(),
      scoreRateLimit: z.string().regex(/^\d+[hms]$/, 'Write a number and one unit, such as 90s or 5m.'),
      sortBy: z.enum(['ClusterName', 'Score']),
      spreadPolicy: z.strictObject({ spreadConstraints: z.array(spreadConstraint).max(8) }).partial(),
      tolerations: z.array(toleration),
    })
    .partial(),
});

export function declarePlacement(document: Located): Declared {
  const { data, problems } = check(document, placementSchema);
  if (!data) return { type: 'placement', problems };
  const { apiVersion, kind, spec } = data;
  const { name, namespace, labels, annotations } = data.metadata;
  const object = withoutServerFields({
    apiVersion,
    kind,
    metadata: { name, namespace, ...(labels && { labels }), ...(annotations && { annotations }) },
    spec,
  });
  const valid = { namespace, name, file: document.file, line: document.line, hash: contentHash(object), object };
  return { type: 'placement', problems, valid };
}
