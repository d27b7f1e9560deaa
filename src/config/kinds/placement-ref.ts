import { z } from 'zod';
import type { PlacementRef } from '../../core/model/spec.ts';
import { BLOCKS } from '../../core/waves/strategy.ts';
import type { Path } from '../yaml/to-json.ts';
import { analyses, toAnalyses } from './analysis.ts';
import type { Fault, GroupUse, ServiceUse } from './fault.ts';
import { amount, duration, labelSelector, objectName, registeredName } from './fields.ts';

const all = z.strictObject({
  minSuccessTime: duration().default('0'),
  progressDeadline: duration('None').default('None'),
  maxFailures: amount.default(0),
});
const mandatoryGroup = z.strictObject({ groupName: z.string(), groupIndex: z.int32().min(0) }).partial();
const perGroup = all.extend({ mandatoryDecisionGroups: z.array(mandatoryGroup).optional() });

export const strategySchema = z.strictObject({
  type: z.enum(['All', 'Progressive', 'ProgressivePerGroup', 'ManualPerGroup']).optional(),
  all: all.optional(),
  progressive: perGroup.extend({ maxConcurrency: amount.optional() }).optional(),
  progressivePerGroup: perGroup.optional(),
  manualPerGroup: perGroup.optional(),
  failureStrategy: z.enum(['Halt', 'AbortAll']).default('Halt'),
  requireApproval: z
    .array(z.string().min(1), 'List the names of the decision groups that wait, such as [prod].')
    .default([]),
  ignoreClusterRolloutStatus: labelSelector
    .refine(
      ({ matchLabels = {}, matchExpressions = [] }) => Object.keys(matchLabels).length + matchExpressions.length > 0,
      'An empty selector matches every cluster, so none would be waited for. Add a label, or remove it.',
    )
    .optional(),
  offline: z.enum(['Wait', 'Defer']).default('Wait'),
  minOnline: amount.default('50%'),
  plugin: registeredName.optional(),
  analysis: analyses.optional(),
});
export type AuthoredStrategy = z.output<typeof strategySchema>;

export const placementRef = z.strictObject({ name: objectName, rolloutStrategy: strategySchema.prefault({}) });

export function toPlacementRef(name: string, authored: AuthoredStrategy): PlacementRef {
  const { type = 'All', failureStrategy, requireApproval, ignoreClusterRolloutStatus, offline, minOnline } = authored;
  return {
    name,
    strategy: { type, [BLOCKS[type]]: authored[BLOCKS[type]] ?? all.parse({}) },
    failureStrategy,
    requireApproval,
    ...(ignoreClusterRolloutStatus && { ignoreClusterRolloutStatus }),
    offline,
    minOnline,
    ...(authored.plugin && { plugin: authored.plugin }),
    ...(authored.analysis && { analysis: toAnalyses(authored.analysis) }),
  };
}

/** OCM ignores a block that `type` does not name, so a forgotten `type` sends a change to every cluster at once. */
export function ignoredBlocks(strategy: AuthoredStrategy, at: Path): Fault[] {
  const actual = strategy.type ?? 'left out, which means All: every cluster at once';
  return Object.entries(BLOCKS)
    .filter(([owner, block]) => owner !== (strategy.type ?? 'All') && strategy[block])
    .map(([owner, block]) => ({
      path: [...at, block],
      cause: `"${block}" would be ignored, because the strategy's type is ${actual}.`,
      fix: `Set "type: ${owner}", or remove the block.`,
    }));
}

export function groupsNamed(strategy: AuthoredStrategy, at: Path, placements: string[]): GroupUse[] {
  const block = BLOCKS[strategy.type ?? 'All'];
  const mandatory = block === 'all' ? [] : (strategy[block]?.mandatoryDecisionGroups ?? []);
  return [
    ...mandatory.map(({ groupName = '' }, n) => ({
      name: groupName,
      path: [...at, block, 'mandatoryDecisionGroups', n],
    })),
    ...strategy.requireApproval.map((name, n) => ({ name, path: [...at, 'requireApproval', n] })),
  ]
    .filter(({ name }) => name !== '')
    .map((use) => ({ ...use, placements }));
}

export function servicesNamed({ plugin, analysis = [] }: AuthoredStrategy, at: Path): ServiceUse[] {
  const servers = [analysis].flat().map(({ prometheus: name }, n): ServiceUse => {
    const path = [...at, 'analysis', ...(Array.isArray(analysis) ? [n] : []), 'prometheus'];
    return { type: 'prometheus', name, path };
  });
  return plugin ? [{ type: 'plugins', name: plugin, path: [...at, 'plugin'] }, ...servers] : servers;
}
