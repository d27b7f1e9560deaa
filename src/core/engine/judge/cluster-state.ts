import { matchesSelector } from '../../base/selector.ts';
import {
  type ClusterEntry,
  type ClusterState,
  failingSince,
  hasPassed,
  healthySince,
  isFailure,
  isRefused,
  isStalled,
  isStarted,
  revisionOf,
} from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { type Group, membersOf, placementOfGroup, type Run } from '../../model/run.ts';
import type { Pace, PlacementRef } from '../../model/spec.ts';
import { type Clocks, clocksOf, groupsOf, wavesOf } from '../../waves/run-waves.ts';
import { resolveAmount } from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';
import type { KindRules } from '../runs/kind-rules.ts';
import { KINDS } from '../runs/kinds.ts';
import { takeVerdict, validatorsOf } from './verdicts.ts';

interface Terms extends Clocks {
  run: Run;
  kind: KindRules;
  group: Group;
  pace: Pace | undefined;
  mayDefer: boolean;
}

export function isIgnored(placement: PlacementRef | undefined, view: FleetView, name: string): boolean {
  const selector = placement?.ignoreClusterRolloutStatus;
  return selector !== undefined && matchesSelector(selector, view.clusters.get(name)?.labels ?? {});
}

/** Holds each `Defer` wave that has too few clusters online to go on without the others. */
function minOnlineHolds({ cursor }: Draft, run: Run, view: FleetView): Map<number, Hold> {
  const holds = new Map<number, Hold>();
  if (!KINDS[run.kind].provesRevision || !run.placements.some(({ offline }) => offline === 'Defer')) return holds;
  const members = membersOf(run, cursor.ledger);
  for (const wave of wavesOf(run)) {
    const [first] = groupsOf(run, wave);
    const placement = placementOfGroup(run, first);
    if (placement?.offline !== 'Defer' || first?.catchUp || first?.outcome === 'passed') continue;
    const counted = wave.groups
      .flatMap((position) => members[position] ?? [])
      .filter(([name, entry]) => !entry.skippedBy && !isIgnored(placement, view, name));
    const online = counted.filter(([name]) => !view.clusters.get(name)?.offline).length;
    const needed = Math.min(counted.length, Math.max(1, resolveAmount(placement.minOnline, counted.length)));
    if (online >= needed) continue;
    const reason = `Only ${online} of the wave's ${counted.length} clusters are online, and minOnline asks for ${needed}.`;
    for (const position of wave.groups) holds.set(position, { cause: 'offline', reason });
  }
  return holds;
}

function startedState(
  draft: Draft,
  { run, group, pace, deadlineMs }: Terms,
  entry: ClusterEntry,
  startedAt: number,
): ClusterState {
  const failing = failingSince(entry);
  const graceIsOver = (): boolean => failing !== undefined && draft.isDueElseWakeAt(failing + draft.input.graceMs);
  const healthy = healthySince(entry) !== undefined;
  const passed = hasPassed(entry);
  // A failure that its wave tolerated stays a failure until the cluster has passed and is healthy.
  if (isFailure(entry) && !(passed && healthy) && (group.outcome === 'passed' || run.phase === 'completed'))
    return entry.state;
  if (passed) {
    if (failing === undefined || run.phase === 'completed') return 'succeeded';
    return graceIsOver() ? 'failed' : 'progressing';
  }
  const verdict = entry.evidence?.verdict?.result;
  if (entry.assignment?.givenUp || verdict === 'failed') return 'failed';
  if (healthy && (verdict === 'passed' || !validatorsOf(draft.cursor, run, entry))) return 'soaking';
  const overdue = !isStalled(entry) && draft.isDueElseWakeAt(startedAt + deadlineMs);
  if (failing !== undefined && (overdue || (!pace && graceIsOver()))) return 'failed';
  if (overdue) return 'timedOut';
  return healthy ? 'validating' : 'progressing';
}

/** Passes a cluster that has soaked and been validated, and gives up on one that is out of attempts. */
function passOrGiveUp(draft: Draft, { run, soakMs, pace }: Terms, name: string, known: ClusterEntry): ClusterEntry {
  if (hasPassed(known) || revisionOf(known) !== run.revision) return known;
  const failing = failingSince(known);
  if (pace && failing !== undefined && isStarted(known)) {
    const outOfAttempts = known.assignment?.confirmed
      ? draft.isDueElseWakeAt(failing + pace.attempts * draft.input.graceMs)
      : (draft.attemptFor(name, known)?.refusals ?? 0) >= pace.attempts;
    if (outOfAttempts) return draft.updateAssignment(name, known, { givenUp: true });
  }
  const validators = validatorsOf(draft.cursor, run, known);
  const entry = validators ? takeVerdict(draft, name, known, { run, soakMs, validators }) : known;
  const healthy = healthySince(entry);
  const soaked = healthy !== undefined && draft.isDueElseWakeAt(healthy + soakMs);
  if (!soaked || (validators && !entry.evidence?.verdict?.final)) return entry;
  const passed = draft.updateEvidence(name, entry, { passed: true, verdict: undefined });
  return draft.updateAssignment(name, passed, { givenUp: undefined });
}

/** Returns nothing for a cluster that the run has started and waits for. */
function idleState(
  draft: Draft,
  view: FleetView,
  terms: Terms,
  name: string,
  entry: ClusterEntry,
): ClusterState | undefined {
  const { run, kind, mayDefer } = terms;
  if (entry.skippedBy) return 'skipped';
  if (isStarted(entry) && isIgnored(kind.placementOf(draft.cursor, run, entry), view, name)) return 'ignored';
  if (kind.isDeferred(entry, view.clusters.get(name)?.offline === true, mayDefer)) return 'deferred';
  return isStarted(entry) ? undefined : 'waiting';
}

function judge(draft: Draft, view: FleetView, terms: Terms, name: string, known: ClusterEntry): void {
  const entry = passOrGiveUp(draft, terms, name, known);
  let { inRun } = entry;
  let state = idleState(draft, view, terms, name, entry);
  if (!state) {
    // A refusal that an earlier worker met may be over by now, so it fails the cluster only once it has been met again.
    const refusedBefore = entry.state === 'progressing' && isRefused(entry) && !entry.assignment?.confirmed;
    if (refusedBefore && !draft.attemptFor(name, entry)) return;
    // The time that a cluster was offline does not count towards its deadline.
    if (inRun && entry.state === 'deferred' && !view.clusters.get(name)?.offline)
      inRun = { ...inRun, startedAt: draft.now };
    state = startedState(draft, terms, entry, inRun?.startedAt ?? draft.now);
  }
  if (state !== entry.state || inRun !== entry.inRun) draft.update(name, entry, { state, inRun });
}

/** Gives each cluster of the run its state. Returns the `minOnline` holds, by the position of the group. */
export function judgeClusters(draft: Draft, run: Run, view: FleetView): Map<number, Hold> {
  const holds = minOnlineHolds(draft, run, view);
  const clocks = clocksOf(run);
  const terms = run.groups.map((group, position): Terms | undefined => {
    const placement = placementOfGroup(run, group);
    const mayDefer = group.catchUp === true || (placement?.offline === 'Defer' && !holds.has(position));
    return (
      clocks[position] && { ...clocks[position], run, kind: KINDS[run.kind], group, pace: placement?.pace, mayDefer }
    );
  });
  for (const [name, entry] of draft.cursor.ledger) {
    const own = entry.inRun && terms[entry.inRun.group];
    if (own) judge(draft, view, own, name, entry);
  }
  return holds;
}
