import { parseDuration } from '../base/duration.ts';
import type { Amount, MandatoryGroup, RolloutStrategy, StrategyType } from '../model/spec.ts';

export interface Rules {
  type: StrategyType;
  soakMs: number;
  /** Infinite without a deadline. */
  deadlineMs: number;
  maxFailures: Amount;
  maxConcurrency: Amount | undefined;
  /** Bounds the starts within each group of a `ProgressivePerGroup`. No strategy sets it; a placement's `pace` does. */
  groupConcurrency?: number;
  mandatory: readonly MandatoryGroup[];
}

export const DEFAULT_CONCURRENCY = '25%';

export const BLOCKS = {
  All: 'all',
  Progressive: 'progressive',
  ProgressivePerGroup: 'progressivePerGroup',
  ManualPerGroup: 'manualPerGroup',
} as const satisfies Record<StrategyType, string>;

function duration(field: string, text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined)
    throw new RangeError(`${field} is "${text}", which is no duration. Write it like 90s or 1h30m.`);
  return ms;
}

export function rulesOf(strategy: RolloutStrategy): Rules {
  const type = strategy.type ?? 'All';
  if (!Object.hasOwn(BLOCKS, type)) {
    throw new RangeError(`The strategy type is "${type}". Use one of ${Object.keys(BLOCKS).join(', ')}.`);
  }
  const config = strategy[BLOCKS[type]] ?? {};
  const deadline = config.progressDeadline || 'None';
  return {
    type,
    soakMs: type === 'All' ? 0 : duration('minSuccessTime', config.minSuccessTime || '0'),
    deadlineMs: deadline === 'None' ? Number.POSITIVE_INFINITY : duration('progressDeadline', deadline),
    maxFailures: config.maxFailures ?? 0,
    maxConcurrency: config.maxConcurrency,
    mandatory: type === 'All' ? [] : (config.mandatoryDecisionGroups ?? []),
  };
}

/** The count that an amount stands for among `total` clusters. Percentages round up. */
export function resolveAmount(amount: Amount, total: number): number {
  const match = /^(\d+)(%?)$/.exec(String(amount));
  if (!match) throw new RangeError(`"${amount}" is no amount. Write a whole number, or a percentage like 10%.`);
  return match[2] ? Math.ceil((Number(match[1]) * total) / 100) : Number(match[1]);
}

/**
 * Gives how many clusters of a `Progressive` placement may be in flight. As in OCM, zero means "not set", and the
 * Placement's group size then applies. A group size that covers all `clusters` would limit nothing.
 */
export function concurrencyOf({ maxConcurrency = 0 }: Rules, groupSize: Amount = 0, clusters: number): Amount {
  if (resolveAmount(maxConcurrency, 100) > 0) return maxConcurrency;
  const size = resolveAmount(groupSize, clusters);
  return size > 0 && size < clusters ? groupSize : DEFAULT_CONCURRENCY;
}

/** As in OCM, a name wins over an index, and an entry with neither means the first group. */
export function namesGroup(entry: MandatoryGroup, group: { index: number; name: string }): boolean {
  return entry.groupName ? entry.groupName === group.name : (entry.groupIndex ?? 0) === group.index;
}

export function isMandatory(rules: Rules, group: { index: number; name: string }): boolean {
  return rules.mandatory.some((entry) => namesGroup(entry, group));
}

export function describeMandatory(entry: MandatoryGroup): string {
  return entry.groupName ? `"${entry.groupName}"` : `with index ${entry.groupIndex ?? 0}`;
}
