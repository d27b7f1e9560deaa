import type { ClusterGroup } from '../model/observation.ts';
import type { RolloutStrategy } from '../model/spec.ts';

export interface ClusterStatus {
  cluster: string;
  /** A cluster without a status is `ToApply`. */
  status: 'ToApply' | 'Progressing' | 'Succeeded' | 'Failed' | 'TimeOut' | 'Skip';
  /** When its soak (`Succeeded`) or deadline (`Progressing`, `Failed`) began, in epoch ms. The default is now. */
  since?: number;
  /** The release does not change the cluster. It takes none of `maxConcurrency`, and counts against the whole group. */
  unchanged?: boolean;
}

export interface PlannedGroup extends ClusterGroup {
  /** Percentages are of this number, if it is more than the clusters listed. */
  size?: number;
  /** This many of its clusters do not change, and percentages leave them out. */
  unchanged?: number;
  /** The group's wave tolerates no failure, as a mandatory one does. */
  toleratesNone?: boolean;
  /** The group cannot pass yet, whatever its clusters say. */
  keepOpen?: boolean;
}

export interface WaveInput {
  strategy: RolloutStrategy;
  groups: readonly PlannedGroup[];
  statuses: readonly ClusterStatus[];
  /** The time in epoch milliseconds. */
  now: number;
  /** `ManualPerGroup` only: the indexes of the approved groups, in the order in which they are to run. */
  approved?: readonly number[];
  /** Clusters that may not start yet. They keep their wave open, but use none of `maxConcurrency`. */
  held?: ReadonlySet<string>;
}

const STATUSES: ReadonlySet<unknown> = new Set(['ToApply', 'Progressing', 'Succeeded', 'Failed', 'TimeOut', 'Skip']);
const TIME = 'a time in epoch milliseconds';

const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null;
const isText = (value: unknown): boolean => typeof value === 'string';
const isTime = (value: unknown): boolean => typeof value === 'number' && !Number.isNaN(value);
const isListOf = (value: unknown, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(test);

function refuse(place: string, wanted: string): never {
  throw new RangeError(`${place} is not valid. Write ${wanted}.`);
}

function checkStrategy(strategy: WaveInput['strategy']): void {
  if (!isObject(strategy) || !isText(strategy.type ?? '')) refuse('strategy', "OCM's rolloutStrategy");
  for (const block of ['all', 'progressive', 'progressivePerGroup', 'manualPerGroup'] as const) {
    const config = strategy[block] ?? {};
    if (!isObject(config)) refuse(`strategy.${block}`, 'an object');
    if (!isListOf(config.mandatoryDecisionGroups ?? [], isObject))
      refuse(`strategy.${block}.mandatoryDecisionGroups`, 'a list like [{ groupName: "canary" }]');
    for (const field of ['minSuccessTime', 'progressDeadline'] as const)
      if (!isText(config[field] ?? '')) refuse(`strategy.${block}.${field}`, 'a duration like "90s"');
  }
}

/**
 * Callers may have no types, and a time that is not a number would compare as past and end every soak.
 * The checks are written out because a schema would copy a fleet's statuses on every call.
 */
export function checkWaveInput({ strategy, groups, statuses, now, approved }: WaveInput): void {
  checkStrategy(strategy);
  if (!isTime(now)) refuse('now', TIME);
  if (!isListOf(approved ?? [], Number.isInteger)) refuse('approved', 'a list of group indexes');
  if (!isListOf(groups, isObject)) refuse('groups', 'a list of { index, name, clusters }');
  if (!isListOf(statuses, isObject)) refuse('statuses', 'a list of { cluster, status, since }');
  groups.forEach(({ index, clusters }, at) => {
    if (!Number.isInteger(index)) refuse(`groups[${at}].index`, 'a whole number');
    if (!isListOf(clusters, isText)) refuse(`groups[${at}].clusters`, 'a list of names');
  });
  statuses.forEach(({ cluster, status, since }, at) => {
    if (!isText(cluster)) refuse(`statuses[${at}].cluster`, 'a name');
    if (!STATUSES.has(status)) refuse(`statuses[${at}].status`, `one of ${[...STATUSES].join(', ')}`);
    if (!isTime(since ?? 0)) refuse(`statuses[${at}].since`, TIME);
  });
}
