import { z } from 'zod';
import { contentHash, type JsonObject, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { orphaningRules } from '../../core/works/defaults/orphaning.ts';
import { describeRule } from '../workload/orphaning-rules.ts';
import type { Located } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';
import { check } from './check.ts';
import { controls, groupsInWindows, toControls } from './controls.ts';
import type { Declared, RolloutWithoutWorkload } from './declaration.ts';
import { deliveryOptions } from './delivery-options.ts';
import { type Fault, repeatFaults } from './fault.ts';
import { envelope, namespaceName } from './fields.ts';
import { overrideSchema, overrideSourceFaults } from './overrides.ts';
import { placesInSpec } from './places.ts';
import { groupsNamed, ignoredBlocks, placementRef, servicesNamed, toPlacementRef } from './rollout-strategy.ts';
import { helmFaults, inputPaths } from './sources.ts';
import { STEPS_PER_ROLLOUT, sourcePaths, stepFaults, stepSchema, stepsOf, workload } from './workload.ts';

export const REPLICA_SET = 'ManifestWorkReplicaSet';

const spec = z.strictObject({
  ...workload,
  steps: z.array(stepSchema).min(1).max(STEPS_PER_ROLLOUT).optional(),
  ordered: z.boolean().default(false),
  targetNamespace: namespaceName.optional(),
  createNamespace: z.boolean().default(false),
  ...deliveryOptions.shape,
  overrides: z.array(overrideSchema).default([]),
  placementRefs: z.array(placementRef).min(1),
  ...controls.shape,
});

export const rolloutSchema = z.strictObject({ ...envelope, spec });
export const replicaSetSchema = z.strictObject({
  ...envelope,
  spec: spec.extend({ cascadeDeletionPolicy: z.enum(['Background', 'Foreground']).optional() }),
});
export type AuthoredRollout = z.output<typeof rolloutSchema>;

export function checkRollout(document: Located): { data?: AuthoredRollout; problems: Problem[] } {
  const schema = valueAt(document.value, 'kind') === REPLICA_SET ? replicaSetSchema : rolloutSchema;
  return check(document, schema, (data) => [
    ...placementRefFaults(data),
    ...stepFaults(data.spec),
    ...sourceFaults(data),
  ]);
}

function sourceFaults({ spec: authored }: AuthoredRollout): Fault[] {
  const steps = stepsOf(authored);
  const nameless = { cause: 'There is no targetNamespace to create.', fix: 'Add spec.targetNamespace.' };
  return [
    ...steps.flatMap(({ helm, at }) => (helm ? helmFaults(helm, at) : [])),
    ...overrideSourceFaults(authored.overrides, steps),
    ...(authored.createNamespace && !authored.targetNamespace
      ? [{ path: ['spec', 'createNamespace'], ...nameless }]
      : []),
  ];
}

const strategyAt = (index: number): Path => ['spec', 'placementRefs', index, 'rolloutStrategy'];

function placementRefFaults({ kind, spec: { placementRefs } }: AuthoredRollout): Fault[] {
  const ignored = placementRefs.flatMap(({ rolloutStrategy }, index) =>
    // A ManifestWorkReplicaSet that was exported from a hub has blocks that the hub filled in.
    kind === REPLICA_SET && rolloutStrategy.type ? [] : ignoredBlocks(rolloutStrategy, strategyAt(index)),
  );
  const names = placementRefs.map(({ name }) => name);
  const twice = (name: string): string => `The Placement "${name}" is listed twice.`;
  return [...ignored, ...repeatFaults(names, ['spec', 'placementRefs'], twice, 'Keep one entry.')];
}

function withoutWorkload({ kind, metadata, spec: authored }: AuthoredRollout): RolloutWithoutWorkload {
  const { namespace, name } = metadata;
  const refs = authored.placementRefs;
  const names = refs.map((ref) => ref.name);
  return {
    spec: {
      kind,
      namespace,
      name,
      placements: refs.map((ref) => toPlacementRef(ref.name, ref.rolloutStrategy)),
      ...toControls(authored, namespace),
    },
    steps: authored.steps?.map((step) => step.name) ?? [''],
    orphaningRules: (authored.steps ?? [authored]).flatMap(({ manifestWorkTemplate }) =>
      orphaningRules(manifestWorkTemplate as JsonObject).map(describeRule),
    ),
    groups: [
      ...refs.flatMap((ref, index) => groupsNamed(ref.rolloutStrategy, strategyAt(index), [ref.name])),
      ...groupsInWindows(authored.windows, names),
    ],
    services: refs.flatMap((ref, index) => servicesNamed(ref.rolloutStrategy, strategyAt(index))),
  };
}

function workloadHash({ metadata, spec: authored }: AuthoredRollout): string {
  const fields = Object.entries(authored).filter(([field]) => field !== 'placementRefs' && !(field in controls.shape));
  return contentHash([metadata, Object.fromEntries(fields)]);
}

export function declareRollout(document: Located): Declared {
  const { data, problems } = checkRollout(document);
  const [manifests, inputs] = [sourcePaths(document.value), inputPaths(document.value)];
  const valid = data && {
    ...withoutWorkload(data),
    ...placesInSpec(document, data.spec),
    ...(inputs && { workloadHash: workloadHash(data) }),
  };
  return { type: 'rollout', manifests, inputs, problems, valid };
}
