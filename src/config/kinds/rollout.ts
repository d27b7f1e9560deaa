import { z } from 'zod';
import type { Json, JsonObject } from '../../core/base/json.ts';
import { valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { orphaningRules } from '../../core/works/defaults/orphaning.ts';
import { firstRepeat } from '../rollouts/order.ts';
import { describeRule } from '../workload/orphaning-rules.ts';
import type { Located } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';
import { check, problemsOf } from './check.ts';
import { controls, groupsInWindows, toControls } from './controls.ts';
import type { Declared, RolloutWithoutWorkload } from './declaration.ts';
import type { Fault, ManifestsEntry } from './fault.ts';
import { envelope, labelSelector, namespaceName } from './fields.ts';
import { groupsNamed, ignoredBlocks, placementRef, servicesNamed, toPlacementRef } from './placement-ref.ts';
import { PARTS_PER_ROLLOUT, stepFaults, stepSchema, workload } from './steps.ts';

export const REPLICA_SET = 'ManifestWorkReplicaSet';

const patch = z.strictObject({
  target: z.strictObject({
    group: z.string().optional(),
    kind: z.string().min(1),
    name: z.string().min(1),
    namespace: z.string().optional(),
  }),
  patch: z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>,
});

const spec = z.strictObject({
  ...workload,
  steps: z.array(stepSchema).min(1).max(PARTS_PER_ROLLOUT).optional(),
  ordered: z.boolean().default(false),
  targetNamespace: namespaceName.optional(),
  grantAgent: z.boolean().default(false),
  substitute: z.boolean().default(false),
  overrides: z.array(z.strictObject({ clusterSelector: labelSelector, patches: z.array(patch).min(1) })).default([]),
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
  return check(document, valueAt(document.value, 'kind') === REPLICA_SET ? replicaSetSchema : rolloutSchema);
}

const strategyAt = (index: number): Path => ['spec', 'placementRefs', index, 'rolloutStrategy'];

function placementRefFaults({ kind, spec: { placementRefs } }: AuthoredRollout): Fault[] {
  const ignored = placementRefs.flatMap(({ rolloutStrategy }, index) =>
    // Exports carry blocks that the hub defaulted.
    kind === REPLICA_SET && rolloutStrategy.type ? [] : ignoredBlocks(rolloutStrategy, strategyAt(index)),
  );
  const names = placementRefs.map(({ name }) => name);
  const repeat = firstRepeat(names);
  if (repeat < 0) return ignored;
  const cause = `The Placement "${names[repeat]}" is listed twice.`;
  return [...ignored, { path: ['spec', 'placementRefs', repeat], cause, fix: 'Keep one entry.' }];
}

function outline({ kind, metadata: { namespace, name }, spec: authored }: AuthoredRollout): RolloutWithoutWorkload {
  const refs = authored.placementRefs;
  return {
    spec: {
      kind,
      namespace,
      name,
      placements: refs.map((ref) => toPlacementRef(ref.name, ref.rolloutStrategy)),
      ...toControls(authored, namespace),
    },
    parts: authored.steps?.map((step) => step.name) ?? [''],
    orphaningRules: (authored.steps ?? [authored]).flatMap(({ manifestWorkTemplate }) =>
      orphaningRules(manifestWorkTemplate as JsonObject).map(describeRule),
    ),
    groups: [
      ...refs.flatMap((ref, index) => groupsNamed(ref.rolloutStrategy, strategyAt(index), [ref.name])),
      ...groupsInWindows(
        authored.windows,
        refs.map((ref) => ref.name),
      ),
    ],
    services: refs.flatMap((ref, index) => servicesNamed(ref.rolloutStrategy, strategyAt(index))),
  };
}

/** Taken from the raw document: a broken rollout's workload must still not be mistaken for config. */
function manifestsEntries(raw: Json | undefined): ManifestsEntry[] {
  const entries = (owner: Json | undefined, at: Path, step: number): ManifestsEntry[] =>
    [valueAt(owner, 'manifests')]
      .flat()
      .flatMap((written, n) => (typeof written === 'string' ? { written, path: [...at, 'manifests', n], step } : []));
  const inSteps = [valueAt(raw, 'steps')].flat().flatMap((step, n) => entries(step, ['spec', 'steps', n], n));
  return [...entries(raw, ['spec'], 0), ...inSteps];
}

export function declareRollout(document: Located): Declared {
  const { data, problems } = checkRollout(document);
  if (data) problems.push(...problemsOf(document, [...placementRefFaults(data), ...stepFaults(data.spec)]));
  const valid = data && problems.length === 0 ? outline(data) : undefined;
  return { type: 'rollout', manifests: manifestsEntries(valueAt(document.value, 'spec')), problems, valid };
}
