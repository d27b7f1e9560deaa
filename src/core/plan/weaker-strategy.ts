import { formatDuration } from '../base/duration.ts';
import { contentHash } from '../base/json.ts';
import type { FleetView } from '../model/observation.ts';
import type { Amount, PlacementRef, RolloutSpec, StrategyType, Upgrade } from '../model/spec.ts';
import { concurrencyOf, describeMandatory, resolveAmount, rulesOf } from '../waves/strategy.ts';
import { selectedClusters } from './rollout-change.ts';

type Target = Upgrade['targets'][number];

const CAUTION: Record<StrategyType, number> = { All: 0, Progressive: 1, ProgressivePerGroup: 1, ManualPerGroup: 2 };
/** When the fleet is not known, a count and a percentage are compared at this size. */
const ASSUMED_CLUSTERS = 100;

function lost<T>(before: readonly T[] = [], after: readonly T[] = []): T[] {
  return before.filter((item) => !after.some((other) => contentHash(other) === contentHash(item)));
}

function weakerRules(
  before: PlacementRef,
  after: PlacementRef,
  clusters: number,
  fleet?: FleetView,
): (string | false)[] {
  const [old, next] = [rulesOf(before.strategy), rulesOf(after.strategy)];
  const count = (amount: Amount): number => resolveAmount(amount, clusters);
  const deadline = (ms: number): string => (Number.isFinite(ms) ? formatDuration(ms) : 'none');
  const limit = ({ name, strategy }: PlacementRef): Amount => {
    const view = fleet?.placements.get(name);
    return concurrencyOf(rulesOf(strategy), view?.ready ? view.groupSize : undefined, clusters);
  };
  const [oldLimit, nextLimit] = [limit(before), limit(after)];
  return [
    CAUTION[next.type] < CAUTION[old.type] && `${old.type} becomes ${next.type}`,
    next.soakMs < old.soakMs && `the soak falls from ${formatDuration(old.soakMs)} to ${formatDuration(next.soakMs)}`,
    next.deadlineMs > old.deadlineMs &&
      `the deadline goes from ${deadline(old.deadlineMs)} to ${deadline(next.deadlineMs)}`,
    count(next.maxFailures) > count(old.maxFailures) &&
      `maxFailures rises from ${old.maxFailures} to ${next.maxFailures}`,
    next.type === 'Progressive' &&
      old.type === 'Progressive' &&
      count(nextLimit) > count(oldLimit) &&
      `maxConcurrency rises from ${oldLimit} to ${nextLimit}`,
    before.offline === 'Defer' &&
      after.offline === 'Defer' &&
      count(after.minOnline) < count(before.minOnline) &&
      `minOnline falls from ${before.minOnline} to ${after.minOnline}`,
    ...lost(old.mandatory, next.mandatory).map((group) => `group ${describeMandatory(group)} no longer goes first`),
  ];
}

function fasterPace({ pace: old }: PlacementRef, { pace: next }: PlacementRef): (string | false)[] {
  if (!old || !next) return [];
  return [
    next.maxConcurrency > old.maxConcurrency &&
      `maxRollouts rises from ${old.maxConcurrency} to ${next.maxConcurrency}`,
    next.delayMs < old.delayMs &&
      `rolloutDelay falls from ${formatDuration(old.delayMs)} to ${formatDuration(next.delayMs)}`,
  ];
}

/** A placement or target tries each revision for those behind it, which lose that if it is moved back or dropped. */
function lostPrecedence(noun: string, before: readonly string[], after: readonly string[]): string[] {
  return before.flatMap((first, index) => {
    const place = after.includes(first) ? after.indexOf(first) : after.length;
    const overtaking = before.slice(index + 1).find((name) => after.slice(0, place).includes(name));
    return overtaking === undefined ? [] : [`${noun} ${first} no longer goes before ${overtaking}`];
  });
}

function weakerOrder(before: RolloutSpec, after: RolloutSpec): string[] {
  const names = (list: readonly { name: string }[]): string[] => list.map(({ name }) => name);
  const deployed = ({ upgrade }: RolloutSpec): Target[] => upgrade?.targets.filter((each) => !each.doNotDeploy) ?? [];
  const choice = ({ clusterName, clusterSelector }: Target): string => contentHash({ clusterName, clusterSelector });
  // A target without a name is called after its position, so it is known by what it selects.
  const old = deployed(before);
  const next = deployed(after).map((target) => old.find((each) => choice(each) === choice(target)) ?? target);
  return [
    ...lostPrecedence('placement', names(before.placements), names(after.placements)),
    ...lostPrecedence('target', names(old), names(next)),
  ];
}

function weakerGuards(before: PlacementRef, after: PlacementRef): (string | false)[] {
  const ignored = after.ignoreClusterRolloutStatus;
  return [
    before.failureStrategy !== 'Halt' && after.failureStrategy === 'Halt' && 'a breach no longer rolls back',
    before.failureStrategy === 'AbortAll' &&
      after.failureStrategy === 'AbortWave' &&
      'a breach rolls only its wave back',
    before.offline === 'Wait' && after.offline === 'Defer' && 'offline clusters are no longer waited for',
    ignored !== undefined &&
      contentHash(ignored) !== contentHash(before.ignoreClusterRolloutStatus) &&
      'ignoreClusterRolloutStatus exempts other clusters',
    before.plugin !== undefined && before.plugin !== after.plugin && `plugin ${before.plugin} is no longer asked`,
    ...lost(before.analysis, after.analysis).map(({ name }) => `metric ${name} is changed or removed`),
  ];
}

/** Lists the ways in which `after` is less careful. Approvals are left to `weakening`, which the engine enforces. */
export function weakerStrategy(before: RolloutSpec, after: RolloutSpec, fleet: FleetView | undefined): string[] {
  const clusters = selectedClusters(fleet).length || ASSUMED_CLUSTERS;
  const ofPlacements = after.placements.flatMap((next, index) => {
    const old = before.placements.find(({ name }) => name === next.name) ?? before.placements[index];
    return old
      ? [...weakerRules(old, next, clusters, fleet), ...fasterPace(old, next), ...weakerGuards(old, next)]
      : [];
  });
  const found = [
    ...ofPlacements,
    ...weakerOrder(before, after),
    lost(before.windows, after.windows).length > 0 && 'a window is changed or removed',
    ...lost(before.dependsOn, after.dependsOn).map((rollout) => `it no longer waits for ${rollout}`),
  ];
  return [...new Set(found.filter((each) => each !== false))];
}
