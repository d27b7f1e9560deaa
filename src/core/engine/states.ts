import { matchesSelector } from '../base/selector.ts';
import type { ClusterEntry, Group, Run, RunPlacement } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import { groupsOf, isFailure, membersOf, runRules, wavesOf } from '../model/run.ts';
import type { Pace } from '../model/spec.ts';
import type { ClusterState, Hold } from '../view/types.ts';
import { type Rules, resolveAmount } from '../waves/strategy.ts';
import { isRefused, isStalled } from './clusters.ts';
import type { Draft } from './step.ts';
import { takeVerdict, validatorsOf } from './validation.ts';

/** What the clusters of one group are judged by. */
interface Terms {
  run: Run;
  group: Group;
  placement: RunPlacement;
  rules: Rules;
  /** Its offline clusters are not waited for. */
  defers: boolean;
}

export function isIgnored(placement: RunPlacement, fleet: FleetView, name: string): boolean {
  const selector = placement.ignoreClusterRolloutStatus;
  return selector !== undefined && matchesSelector(selector, fleet.clusters.get(name)?.labels ?? {});
}

/** By position, the groups of unfinished `Defer` waves that have too few clusters online to go on without the others. */
function shortOfOnline(step: Draft, run: Run, fleet: FleetView): Map<number, Hold> {
  const short = new Map<number, Hold>();
  if (run.kind !== 'rollout' || !run.placements.some(({ offline }) => offline === 'Defer')) return short;
  const members = membersOf(run, step.cursor.ledger);
  for (const wave of wavesOf(run)) {
    const [first] = groupsOf(run, wave);
    const placement = run.placements.find(({ name }) => name === first?.placement);
    if (placement?.offline !== 'Defer' || first?.catchUp || first?.outcome === 'passed') continue;
    const counted = wave.groups
      .flatMap((position) => members[position] ?? [])
      .filter(([name, entry]) => !entry.skippedBy && !isIgnored(placement, fleet, name));
    const online = counted.filter(([name]) => !fleet.clusters.get(name)?.offline).length;
    const needed = Math.min(counted.length, Math.max(1, resolveAmount(placement.minOnline, counted.length)));
    if (online >= needed) continue;
    const reason = `Only ${online} of the wave's ${counted.length} clusters are online, and minOnline asks for ${needed}.`;
    for (const position of wave.groups) short.set(position, { kind: 'offline', reason });
  }
  return short;
}

function isDeferred({ run, defers }: Terms, entry: ClusterEntry, offline: boolean): boolean {
  const started = entry.startedAt !== undefined;
  // A rollback or a withdrawal is written to an offline cluster too, but cannot wait for it.
  if (run.kind !== 'rollout') return started && offline && !entry.passed;
  if (!started && entry.absent === 'offline') return true;
  // One that passed and then failed is not excused: the release may be what took it offline.
  return offline && defers && !(started && entry.passed);
}

function startedState(
  step: Draft,
  { run, group, rules, placement }: Terms,
  entry: ClusterEntry,
  startedAt: number,
): ClusterState {
  const failing = entry.failingSince !== undefined;
  const graceOver = (): boolean => failing && step.reached((entry.failingSince ?? 0) + step.input.graceMs);
  const recovered = entry.passed && entry.health?.state === 'healthy';
  // A failure that its wave tolerated stays one until the cluster has truly caught up.
  if (isFailure(entry) && !recovered && (group.outcome === 'passed' || run.phase === 'completed')) return entry.state;
  if (entry.passed) {
    if (!failing || run.phase === 'completed') return 'succeeded';
    return graceOver() ? 'failed' : 'progressing';
  }
  if (entry.givenUp || entry.validation?.result === 'failed') return 'failed';
  const healthy = entry.healthySince !== undefined;
  if (healthy && (entry.validation?.result === 'passed' || !validatorsOf(step.cursor, run, entry))) return 'soaking';
  const overdue = !isStalled(entry) && step.reached(startedAt + rules.deadlineMs);
  if (failing && (overdue || (!placement.pace && graceOver()))) return 'failed';
  if (overdue) return 'timedOut';
  return healthy ? 'validating' : 'progressing';
}

function isOutOfAttempts(step: Draft, { attempts }: Pace, name: string, entry: ClusterEntry): boolean {
  if (entry.failingSince === undefined || entry.startedAt === undefined) return false;
  if (!entry.confirmed) return (step.attemptAt(name, entry)?.refusals ?? 0) >= attempts;
  return step.reached(entry.failingSince + attempts * step.input.graceMs);
}

/** Passes a cluster that has soaked and been validated, and gives up on one that is out of attempts. */
function settle(step: Draft, { run, rules, placement }: Terms, name: string, known: ClusterEntry): ClusterEntry {
  if (known.passed || known.revision !== run.revision) return known;
  if (placement.pace && isOutOfAttempts(step, placement.pace, name, known))
    return step.patch(name, known, { givenUp: true });
  const validators = validatorsOf(step.cursor, run, known);
  const entry = validators ? takeVerdict(step, name, known, { run, soakMs: rules.soakMs, validators }) : known;
  const soaked = entry.healthySince !== undefined && step.reached(entry.healthySince + rules.soakMs);
  if (!soaked || (validators && !entry.validation?.final)) return entry;
  return step.patch(name, entry, { passed: true, validation: undefined, givenUp: undefined });
}

function judge(step: Draft, fleet: FleetView, terms: Terms, name: string, known: ClusterEntry): void {
  const entry = settle(step, terms, name, known);
  const offline = fleet.clusters.get(name)?.offline === true;
  const set = (state: ClusterState, startedAt = entry.startedAt): void => {
    if (state !== entry.state || startedAt !== entry.startedAt) step.patch(name, entry, { state, startedAt });
  };
  // A rollback's one placement stands for all of the rollout's.
  const placement =
    terms.run.kind === 'rollback'
      ? step.cursor.spec.placements.find((each) => each.name === entry.placement)
      : terms.placement;
  if (entry.skippedBy) set('skipped');
  else if (entry.startedAt !== undefined && placement && isIgnored(placement, fleet, name)) set('ignored');
  else if (isDeferred(terms, entry, offline)) set('deferred');
  else if (entry.startedAt === undefined) set('waiting');
  // A refusal that an earlier worker met may be over by now, so it fails the cluster only once it has been met again.
  else if (!(entry.state === 'progressing' && isRefused(entry) && !entry.confirmed && !step.attemptAt(name, entry))) {
    // The time that it was excused does not count towards its deadline.
    const startedAt = entry.state === 'deferred' && !offline ? step.now : entry.startedAt;
    set(startedState(step, terms, entry, startedAt), startedAt);
  }
}

/** Gives each cluster of the run its state. Returns the holds of the groups that are short of online clusters. */
export function judgeClusters(step: Draft, run: Run, fleet: FleetView): Map<number, Hold> {
  const short = shortOfOnline(step, run, fleet);
  const placements = new Map(
    run.placements.map((each) => [each.name, { placement: each, rules: runRules(run, each) }]),
  );
  const terms = run.groups.map((group, position): Terms | undefined => {
    const own = placements.get(group.placement);
    const defers = group.catchUp === true || (own?.placement.offline === 'Defer' && !short.has(position));
    return own && { run, group, defers, ...own };
  });
  for (const [name, entry] of step.cursor.ledger) {
    const own = entry.group === undefined ? undefined : terms[entry.group];
    if (own) judge(step, fleet, own, name, entry);
  }
  return short;
}
