import { describeMandatory, isMandatory, namesGroup, type Rules, resolveAmount, rulesOf } from './strategy.ts';
import { type ClusterStatus, checkWaveInput, type PlannedGroup, type WaveInput } from './wave-input.ts';

export interface WavePlan {
  /** The clusters to start now. This list and the next two are sorted by name. */
  start: string[];
  timedOut: string[];
  /** The clusters that have a status but no group. */
  removed: string[];
  breached: boolean;
  /** The failure budget that is exceeded, with the indexes of the groups that share it. */
  breach?: { groups: number[]; failures: number; tolerated: number };
  /** The indexes of the groups that are through, in running order. */
  passed: number[];
  /** The indexes of the groups whose turn it is. */
  current: number[];
  /** Why nothing can start until the groups change. */
  blocked?: string;
  /** When a soak or a deadline next ends, epoch ms. */
  recheckAt?: number;
}

/** Groups that start together and share a failure budget. */
interface Stage {
  groups: PlannedGroup[];
  tolerated: number;
  concurrency: number;
  approved: boolean;
}

interface Tally {
  waiting: string[];
  /** How many clusters are progressing or soaking. */
  busy: number;
  failed: number;
  timedOut: string[];
  recheckAt: number;
}

const UNLIMITED = Number.POSITIVE_INFINITY;

const wholeSize = ({ size = 0, clusters }: PlannedGroup): number => Math.max(size, clusters.length);

/** Counts the clusters that change. */
function sizeOf(groups: readonly PlannedGroup[]): number {
  return groups.reduce((total, group) => total + wholeSize(group) - (group.unchanged ?? 0), 0);
}

function stagesOf(rules: Rules, groups: PlannedGroup[], approved: readonly number[]): Stage[] {
  const stage = (members: PlannedGroup[], tolerated: number, rest: Partial<Stage> = {}): Stage => ({
    groups: members,
    tolerated: rules.type !== 'All' && members.some(({ toleratesNone }) => toleratesNone) ? 0 : tolerated,
    concurrency: UNLIMITED,
    approved: true,
    ...rest,
  });
  const mandatory = groups.filter((group) => isMandatory(rules, group)).map((group) => stage([group], 0));
  const others = groups.filter((group) => !isMandatory(rules, group));
  const perGroup = (group: PlannedGroup, rest?: Partial<Stage>): Stage =>
    stage([group], resolveAmount(rules.maxFailures, sizeOf([group])), rest);

  switch (rules.type) {
    case 'All':
      return [stage(groups, UNLIMITED)];
    case 'Progressive': {
      // OCM reads a concurrency of zero as "not set".
      const concurrency = resolveAmount(rules.maxConcurrency ?? '100%', sizeOf(others)) || UNLIMITED;
      return [...mandatory, stage(others, resolveAmount(rules.maxFailures, sizeOf(groups)), { concurrency })];
    }
    case 'ProgressivePerGroup':
      return [
        ...mandatory,
        ...others.map((group) => perGroup(group, { concurrency: rules.groupConcurrency ?? UNLIMITED })),
      ];
    case 'ManualPerGroup': {
      const turns = new Map(approved.map((index, turn) => [index, turn]));
      const turn = (group: PlannedGroup): number => turns.get(group.index) ?? approved.length;
      const ordered = others.toSorted((a, b) => turn(a) - turn(b));
      return [...mandatory, ...ordered.map((group) => perGroup(group, { approved: turns.has(group.index) }))];
    }
  }
}

/** Sets the status of each cluster that it counts to null, so that only the removed clusters keep theirs. */
function tally(stage: Stage, rules: Rules, statuses: Map<string, ClusterStatus | null>, now: number): Tally {
  const result: Tally = { waiting: [], busy: 0, failed: 0, timedOut: [], recheckAt: UNLIMITED };
  for (const group of stage.groups) {
    for (const cluster of group.clusters) {
      const known = statuses.get(cluster);
      // Decisions are updated one by one, so a cluster can be in two groups. Its first place counts.
      if (known === null) continue;
      statuses.set(cluster, null);
      if (known === undefined || known.status === 'ToApply') result.waiting.push(cluster);
      else if (known.status === 'TimeOut') result.timedOut.push(cluster);
      else if (known.status !== 'Skip') {
        const succeeded = known.status === 'Succeeded';
        const end = (known.since ?? now) + (succeeded ? rules.soakMs : rules.deadlineMs);
        if (end > now) {
          result.recheckAt = Math.min(result.recheckAt, end);
          if (known.status === 'Failed') result.failed += 1;
          else result.busy += 1;
        } else if (!succeeded) result.timedOut.push(cluster);
      }
    }
  }
  return result;
}

/**
 * Which clusters to start next. Pure, and linear in the number of clusters but for sorting its results.
 *
 * @example
 * planWave({
 *   strategy: { type: 'ProgressivePerGroup' },
 *   groups: [{ index: 0, name: 'canary', clusters: ['a'] }, { index: 1, name: '', clusters: ['b', 'c'] }],
 *   statuses: [{ cluster: 'a', status: 'Succeeded', since: 0 }],
 *   now: 1000,
 * }).start; // ['b', 'c']
 */
export function planWave(input: WaveInput): WavePlan {
  checkWaveInput(input);
  return planByRules(rulesOf(input.strategy), input);
}

/** `planWave` for a strategy that is already parsed. */
export function planByRules(rules: Rules, input: Omit<WaveInput, 'strategy'>): WavePlan {
  const groups = input.groups.toSorted((a, b) => a.index - b.index);
  const statuses = new Map<string, ClusterStatus | null>();
  for (const status of input.statuses) statuses.set(status.cluster, status);

  const plan: WavePlan = { start: [], timedOut: [], removed: [], breached: false, passed: [], current: [] };
  const missing = rules.mandatory.find((entry) => !groups.some((g) => wholeSize(g) > 0 && namesGroup(entry, g)));
  if (missing) plan.blocked = `The mandatory group ${describeMandatory(missing)} is empty or unknown.`;

  let reached = true;
  let recheckAt = UNLIMITED;
  for (const stage of stagesOf(rules, groups, input.approved ?? [])) {
    const counted = tally(stage, rules, statuses, input.now);
    const indexes = stage.groups.map((group) => group.index);
    const failures = counted.failed + counted.timedOut.length;
    for (const cluster of counted.timedOut) plan.timedOut.push(cluster);
    recheckAt = Math.min(recheckAt, counted.recheckAt);
    if (!reached) continue;
    if (failures > stage.tolerated) {
      plan.breach = { groups: indexes, failures, tolerated: stage.tolerated };
      reached = false;
      continue;
    }
    if (counted.waiting.length === 0 && counted.busy === 0 && !stage.groups.some((group) => group.keepOpen)) {
      for (const index of indexes) plan.passed.push(index);
      continue;
    }
    reached = false;
    plan.current = indexes;
    const free = stage.concurrency - counted.busy - counted.failed;
    if (stage.approved && free > 0) {
      const startable = input.held ? counted.waiting.filter((name) => !input.held?.has(name)) : counted.waiting;
      plan.start = startable.sort().slice(0, free);
    }
  }

  for (const [cluster, status] of statuses) if (status !== null) plan.removed.push(cluster);
  plan.removed.sort();
  plan.timedOut.sort();
  plan.breached = plan.breach !== undefined;
  if (recheckAt !== UNLIMITED) plan.recheckAt = recheckAt;
  return missing ? { ...plan, start: [], passed: [], current: [] } : plan;
}
