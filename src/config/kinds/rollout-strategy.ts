import { z } from 'zod';
import { variableProblems } from '../../core/base/cluster-variables.ts';
import { formatDuration, parseDuration } from '../../core/base/duration.ts';
import type { Analysis, PlacementRef, StrategyType } from '../../core/model/spec.ts';
import { BLOCKS } from '../../core/waves/strategy.ts';
import type { Path } from '../yaml/to-json.ts';
import type { Fault, GroupUse, ServiceUse } from './fault.ts';
import { amount, duration, hasTerms, labelSelector, objectName, registeredName } from './fields.ts';
import { longestRangeMs } from './query-range.ts';

const DEFAULT_DEADLINE_MS = 1_800_000;

const query = z
  .string()
  .trim()
  .min(1)
  .max(4000)
  .superRefine((text, context) => {
    for (const message of variableProblems(text)) context.addIssue({ code: 'custom', input: text, message });
  });

const analysis = z
  .strictObject({
    name: z.string().min(1).max(63).optional(),
    prometheus: registeredName,
    query,
    min: z.number().optional(),
    max: z.number().optional(),
    initialDelay: duration().optional(),
  })
  .refine(
    ({ min, max }) => min !== undefined || max !== undefined,
    'Give min, max or both: without one, any value would pass.',
  )
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'Its min is above its max, so no value would pass.');

const analyses = z.union(
  [analysis, z.array(analysis).min(1).max(10)],
  'Give prometheus, query, and min or max; or a list of those.',
);

/** Until a query's whole range has gone by, its answer describes the previous release too. */
function toAnalyses(authored: z.output<typeof analyses> = []): Analysis[] {
  const list = [authored].flat();
  return list.map(({ initialDelay, ...one }, index) => ({
    ...one,
    initialDelayMs: initialDelay ? parseDuration(initialDelay) : longestRangeMs(one.query),
    name: one.name ?? (list.length > 1 ? `analysis-${index + 1}` : 'analysis'),
  }));
}

const longestDelayMs = (gates: readonly Analysis[]): number =>
  Math.max(0, ...gates.map(({ initialDelayMs = 0 }) => initialDelayMs));

const all = z.strictObject({
  minSuccessTime: duration().default('0'),
  progressDeadline: duration('None').optional(),
  maxFailures: amount.default(0),
});
const mandatoryGroup = z.strictObject({ groupName: z.string(), groupIndex: z.int32().min(0) }).partial();
const perGroup = all.extend({ mandatoryDecisionGroups: z.array(mandatoryGroup).optional() });

const strategyFields = z.strictObject({
  type: z.enum(['All', 'Progressive', 'ProgressivePerGroup', 'ManualPerGroup']).optional(),
  all: all.optional(),
  progressive: perGroup.extend({ maxConcurrency: amount.optional() }).optional(),
  progressivePerGroup: perGroup.optional(),
  manualPerGroup: perGroup.optional(),
  failureStrategy: z.enum(['Halt', 'AbortWave', 'AbortAll']).default('Halt'),
  requireApproval: z
    .array(z.string().min(1), 'List the names of the decision groups that wait, such as [prod].')
    .default([]),
  ignoreClusterRolloutStatus: labelSelector
    .refine(
      hasTerms,
      'An empty selector matches every cluster, so none would be waited for. Add a label, or remove it.',
    )
    .optional(),
  offline: z.enum(['Wait', 'Defer']).default('Wait'),
  minOnline: amount.default('50%'),
  plugin: registeredName.optional(),
  analysis: analyses.optional(),
});
export type AuthoredStrategy = z.output<typeof strategyFields>;

/** An `all` block asks for `All` as plainly as the type does. */
const typeAskedFor = ({ type, all }: AuthoredStrategy): StrategyType | undefined => type ?? (all && 'All');

export const strategySchema = strategyFields.check(({ value, issues }) => {
  const type = issues.length === 0 ? typeAskedFor(value) : undefined;
  const deadline = type && value[BLOCKS[type]]?.progressDeadline;
  const delayMs = deadline ? longestDelayMs(toAnalyses(value.analysis)) : 0;
  if (!type || (parseDuration(deadline ?? '') ?? Infinity) >= delayMs) return;
  const message = `Every cluster would time out before the metric gate is first asked, after ${formatDuration(delayMs)}. That is its initialDelay, by default the longest range in its query. Raise the deadline, or leave it out.`;
  issues.push({ code: 'custom', path: [BLOCKS[type], 'progressDeadline'], input: deadline, message });
});

export const placementRef = z.strictObject({ name: objectName, rolloutStrategy: strategySchema.prefault({}) });

export function toPlacementRef(name: string, authored: AuthoredStrategy): PlacementRef {
  const { failureStrategy, requireApproval, ignoreClusterRolloutStatus, offline, minOnline } = authored;
  const asked = typeAskedFor(authored);
  const type = asked ?? 'ProgressivePerGroup';
  const gates = toAnalyses(authored.analysis);
  const block = authored[BLOCKS[type]] ?? all.parse({});
  const { progressDeadline = `${(DEFAULT_DEADLINE_MS + longestDelayMs(gates)) / 1000}s` } = block;
  return {
    name,
    strategy: { type, [BLOCKS[type]]: { ...block, progressDeadline } },
    ...(!asked && { typeLeftOut: true }),
    failureStrategy,
    requireApproval,
    ...(ignoreClusterRolloutStatus && { ignoreClusterRolloutStatus }),
    offline,
    minOnline,
    ...(authored.plugin && { plugin: authored.plugin }),
    ...(gates.length > 0 && { analysis: gates }),
  };
}

/** As in OCM, only the block that `type` names applies, and an author who wrote another would not notice. */
export function ignoredBlocks(strategy: AuthoredStrategy | undefined, at: Path): Fault[] {
  if (!strategy) return [];
  const actual = strategy.type ?? 'left out';
  return Object.entries(BLOCKS)
    .filter(([owner, block]) => owner !== typeAskedFor(strategy) && strategy[block])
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
