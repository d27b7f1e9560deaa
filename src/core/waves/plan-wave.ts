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
  /** How many failures the stage tolerates among the clusters that change, and among all. */
  tolerated: { changed: number; all: number };
  concurrency: number;
  approved: boolean;
}

interface Tally {
  waiting: string[];
  timedOut: string[];
  /** How many clusters are progressing or soaking. */
  busy: number;
  failures: number;
  /** These two count only the clusters that change. A failed one is in flight until its deadline. */
  changedFailures: number;
  inFlight: number;
  recheckAt: number;
}

interface Standing {
  is?: 'waiting' | 'busy' | 'failed' | 'timedOut';
  /** When the cluster's soak or deadline ends. */
  until?: number;
}

const WAITING: Standing = { is: 'waiting' };
const TIMED_OUT: Standing = { is: 'timedOut' };
const THROUGH: Standing = {};
const UNLIMITED = Number.POSITIVE_INFINITY;

const wholeSize = ({ size = 0, clusters }: PlannedGroup): number => Math.max(size, clusters.length);

/** Counts the clusters that change. */
function sizeOf(groups: readonly PlannedGroup[]): number {
  return groups.reduce((total, group) => total + wholeSize(group) - (group.unchanged ?? 0), 0);
}

function stagesOf(rules: Rules, groups: PlannedGroup[], approved: readonly number[]): Stage[] {
  const stage = (members: PlannedGroup[], tolerated: Stage['tolerated'], rest: Partial<Stage> = {}): Stage => ({
    groups: members,
    tolerated,
    concurrency: UNLIMITED,
    approved: true,
    ...rest,
  });
  const shareOf = (counted: readonly PlannedGroup[]): Stage['tolerated'] => ({
    changed: counted.some(({ toleratesNone }) => toleratesNone) ? 0 : resolveAmount(rules.maxFailures, sizeOf(counted)),
    all: resolveAmount(
      rules.maxFailures,
      counted.reduce((total, group) => total + wholeSize(group), 0),
    ),
  });
  const mandatory = groups
    .filter((group) => isMandatory(rules, group))
    .map((group) => stage([group], { changed: 0, all: 0 }));
  const others = groups.filter((group) => !isMandatory(rules, group));
  const perGroup = (group: PlannedGroup, rest?: Partial<Stage>): Stage => stage([group], shareOf([group]), rest);

  switch (rules.type) {
    case 'All':
      return [stage(groups, { changed: UNLIMITED, all: UNLIMITED })];
    case 'Progressive': {
      // OCM reads a concurrency of zero as "not set".
      const concurrency = resolveAmount(rules.maxConcurrency ?? '100%', sizeOf(others)) || UNLIMITED;
      return [...mandatory, stage(others, shareOf(groups), { concurrency })];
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

function standingOf(known: ClusterStatus | undefined, rules: Rules, now: number): Standing {
  if (known === undefined || known.status === 'ToApply') return WAITING;
  if (known.status === 'TimeOut') return TIMED_OUT;
  if (known.status === 'Skip') return THROUGH;
  const succeeded = known.status === 'Succeeded';
  const until = (known.since ?? now) + (succeeded ? rules.soakMs : rules.deadlineMs);
  if (until <= now) return succeeded ? THROUGH : TIMED_OUT;
  return { is: known.status === 'Failed' ? 'failed' : 'busy', until };
}

/** Sets the status of each cluster that it counts to null, so that only the removed clusters keep theirs. */
function tally(stage: Stage, rules: Rules, statuses: Map<string, ClusterStatus | null>, now: number): Tally {
  const result: Tally = {
    waiting: [],
    timedOut: [],
    busy: 0,
    failures: 0,
    changedFailures: 0,
    inFlight: 0,
    recheckAt: UNLIMITED,
  };
  for (const group of stage.groups) {
    for (const cluster of group.clusters) {
      const known = statuses.get(cluster);
      // Decisions are updated one by one, so a cluster can be in two groups. Its first place counts.
      if (known === null) continue;
      statuses.set(cluster, null);
      const { is, until = UNLIMITED } = standingOf(known, rules, now);
      const changes = Number(!known?.unchanged);
      result.recheckAt = Math.min(result.recheckAt, until);
      if (is === 'waiting' || is === 'timedOut') result[is].push(cluster);
      if (is === 'busy') result.busy += 1;
      if (is === 'busy' || is === 'failed') result.inFlight += changes;
      if (is !== 'failed' && is !== 'timedOut') continue;
      result.failures += 1;
      result.changedFailures += changes;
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
    const { failures, changedFailures } = counted;
    for (const cluster of counted.timedOut) plan.timedOut.push(cluster);
    recheckAt = Math.min(recheckAt, counted.recheckAt);
    if (!reached) continue;
    const { changed, all } = stage.tolerated;
    if (failures > all || changedFailures > changed) {
      plan.breach = { groups: indexes, failures, tolerated: changedFailures > changed ? changed : all };
      reached = false;
      continue;
    }
    if (counted.waiting.length === 0 && counted.busy === 0 && !stage.groups.some((group) => group.keepOpen)) {
      for (const index of indexes) plan.passed.push(index);
      continue;
    }
    reached = false;
    plan.current = indexes;
    const free = stage.concurrency - counted.inFlight;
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
