import { z } from 'zod';
import { parseDuration } from '../../core/base/duration.ts';
import type { PlacementRef, RolloutSpec, Upgrade } from '../../core/model/spec.ts';
import { UPGRADE_PLACEMENT } from '../../core/upgrades/targets.ts';
import { quote, suggest } from '../suggest.ts';
import type { Located } from '../yaml/documents.ts';
import { check } from './check.ts';
import { commonControls, groupsInWindows, toControls } from './controls.ts';
import type { Declared } from './declaration.ts';
import { type Fault, repeatFaults } from './fault.ts';
import { duration, envelope, labelSelector, objectName } from './fields.ts';
import { placesInSpec } from './places.ts';

export const UPGRADE_GROUP = 'ClusterUpgradeGroup';
export const TURTLES_API_VERSION = 'rollout.turtles-capi.cattle.io/v1alpha1';
const DEFAULT_ATTEMPTS = 3;

const fleetGroup = z
  .never('Cluster groups belong to Rancher Fleet. Label the clusters, and use a selector: clusterSelector.')
  .optional();

const target = z
  .strictObject({
    name: z.string().min(1).max(63).optional(),
    clusterName: objectName.optional(),
    clusterSelector: labelSelector.optional(),
    clusterGroup: fleetGroup,
    clusterGroupSelector: fleetGroup,
    doNotDeploy: z.boolean().default(false),
  })
  .refine(
    ({ clusterName, clusterSelector }) => clusterName ?? clusterSelector,
    'Give clusterName or clusterSelector. An empty selector, {}, matches every cluster.',
  );

// Turtles takes a number or text in each of these fields.
function count(least: number): z.ZodType<number | string> {
  const fix = `Write a whole number, ${least} or more.`;
  const digits = z.string().refine((text) => /^\d{1,9}$/.test(text) && Number(text) >= least, fix);
  return z.union([z.int(fix).min(least, fix), digits], fix);
}

const rollingUpdate = z.strictObject({
  maxRollouts: count(1).default(1),
  rolloutDelay: z
    .union([z.number().min(0), duration()], 'Write a duration such as 90s, or a number of seconds.')
    .default(0),
  maxFailures: count(0).optional(),
});

export const upgradeSchema = z.strictObject({
  ...envelope,
  spec: z.strictObject({
    className: objectName,
    targets: z.array(target).min(1),
    rolloutStrategy: z
      .strictObject({
        type: z.enum(['RollingUpdate']).optional(),
        rollingUpdate: rollingUpdate.prefault({}),
        minSuccessTime: duration().default('0'),
        progressDeadline: duration('None').default('3h'),
        requireApproval: z.array(z.string(), 'List the names of the targets that wait, such as [prod].').default([]),
      })
      .prefault({}),
    ...commonControls.shape,
  }),
});
type Authored = z.output<typeof upgradeSchema>;

function toTargets({ spec }: Authored): Upgrade['targets'] {
  return spec.targets.map(({ name, clusterName, clusterSelector, doNotDeploy }, index) => ({
    name: name ?? `target-${index + 1}`,
    ...(clusterName && { clusterName }),
    ...(clusterSelector && { clusterSelector }),
    doNotDeploy,
  }));
}

function toPlacement({ spec: { rolloutStrategy } }: Authored): PlacementRef {
  const { minSuccessTime, progressDeadline, requireApproval } = rolloutStrategy;
  const { maxRollouts, rolloutDelay, maxFailures: attempts } = rolloutStrategy.rollingUpdate;
  // Turtles' maxFailures counts the attempts on one cluster, which is then skipped while the rest go on.
  const maxFailures = attempts === undefined ? 0 : '100%';
  return {
    name: UPGRADE_PLACEMENT,
    strategy: { type: 'ProgressivePerGroup', progressivePerGroup: { minSuccessTime, progressDeadline, maxFailures } },
    failureStrategy: 'Halt',
    requireApproval,
    offline: 'Wait',
    minOnline: '50%',
    pace: {
      maxConcurrency: Number(maxRollouts),
      delayMs: typeof rolloutDelay === 'number' ? Math.round(rolloutDelay * 1000) : (parseDuration(rolloutDelay) ?? 0),
      attempts: Math.max(1, Number(attempts ?? DEFAULT_ATTEMPTS)),
    },
  };
}

function targetFaults(authored: Authored): Fault[] {
  const { rolloutStrategy, windows } = authored.spec;
  const names = toTargets(authored).map(({ name }) => name);
  const twice = (name: string): string => `Two targets are named ${quote(name)}.`;
  const repeats = repeatFaults(names, ['spec', 'targets'], twice, 'Rename one.');
  if (repeats.length > 0) return repeats;
  const approved = rolloutStrategy.requireApproval.map((name, n) => ({
    name,
    path: ['spec', 'rolloutStrategy', 'requireApproval', n],
  }));
  return [...approved, ...groupsInWindows(windows, [])]
    .filter(({ name }) => !names.includes(name))
    .map(({ name, path }) => ({ path, cause: `There is no target ${quote(name)}.`, fix: suggest(name, names) }));
}

export function declareUpgrade(document: Located): Declared {
  const { data, problems } = check(document, upgradeSchema, targetFaults);
  if (!data) return { type: 'rollout', manifests: [], problems };
  const spec: RolloutSpec = {
    kind: UPGRADE_GROUP,
    namespace: data.metadata.namespace,
    name: data.metadata.name,
    placements: [toPlacement(data)],
    ...toControls(
      { ...data.spec, selfHeal: false, revertPullRequest: false, dependsOn: [], pins: [] },
      data.metadata.namespace,
    ),
    upgrade: { className: data.spec.className, targets: toTargets(data) },
  };
  const valid = { spec, steps: [], groups: [], services: [], ...placesInSpec(document, data.spec) };
  return { type: 'rollout', manifests: [], problems, valid };
}
