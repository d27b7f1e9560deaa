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
  lacksTimeZone,
  revisionOf,
} from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { type Group, isKeptOutByPin, placementOfGroup, type Run, revisionInRun } from '../../model/run.ts';
import type { Pace } from '../../model/spec.ts';
import { type Clocks, clocksOf } from '../../waves/run-waves.ts';
import { type Draft, withChanges } from '../draft.ts';
import type { Deferrable, KindRules } from '../runs/kind-rules.ts';
import { KINDS } from '../runs/kinds.ts';
import { isIgnored } from './ignored.ts';
import { minOnlineHolds } from './min-online.ts';
import { takeVerdict, validatorsOf } from './verdicts.ts';

interface Terms extends Clocks {
  run: Run;
  kind: KindRules;
  group: Group;
  pace: Pace | undefined;
  mayDefer: Deferrable;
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
  if (hasPassed(known) || (revisionOf(known) !== revisionInRun(run, known) && !known.sameSpec)) return known;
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
  const settleMs = entry.evidence?.health.state === 'healthy' ? (entry.evidence.health.settleMs ?? 0) : 0;
  const soaked = healthy !== undefined && draft.isDueElseWakeAt(healthy + Math.max(soakMs, settleMs));
  if (!soaked || (validators && !entry.evidence?.verdict?.final)) return entry;
  const passed = draft.updateEvidence(name, entry, { passed: true, verdict: undefined });
  return draft.updateAssignment(name, passed, { givenUp: undefined });
}

/** A cluster that can never start fails as it would have if it had. A conflict gets only the grace period. */
function unstartedState(draft: Draft, { group, deadlineMs }: Terms, entry: ClusterEntry): ClusterState {
  if (isFailure(entry) && group.outcome === 'passed') return entry.state;
  const since = entry.inRun?.stuckSince;
  if (since === undefined) return 'waiting';
  if (entry.hold?.cause === 'conflict')
    return draft.isDueElseWakeAt(since + draft.input.graceMs) ? 'failed' : 'waiting';
  return draft.isDueElseWakeAt(since + deadlineMs) ? 'timedOut' : 'waiting';
}

/** A conflict's clock does not wait for the cluster's turn, since no wave ahead of it can end the conflict. */
function trackStuck(draft: Draft, { run }: Terms, name: string, entry: ClusterEntry): ClusterEntry {
  const { inRun, hold } = entry;
  if (!inRun || (!hold?.stuck && inRun.stuckSince === undefined)) return entry;
  const conflicts = hold?.cause === 'conflict' && (run.phase === 'running' || run.phase === 'completed');
  const stuckSince =
    hold?.stuck && !isStarted(entry) ? (inRun.stuckSince ?? (conflicts ? draft.now : undefined)) : undefined;
  return draft.update(name, entry, { inRun: withChanges(inRun, { stuckSince }) });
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
  if (isKeptOutByPin(run, entry)) return 'pinned';
  // Once the run has ended, only a failure that it has counted still shows.
  const regressed =
    entry.carriedOver && (run.phase === 'running' || isFailure(entry)) ? failingSince(entry) : undefined;
  if (entry.carriedOver && regressed === undefined) return 'unchanged';
  const begun = isStarted(entry) || entry.inRun?.stuckSince !== undefined || regressed !== undefined;
  if (begun && isIgnored(kind.placementOf(draft.cursor, run, entry), view, name)) return 'ignored';
  if (regressed !== undefined) return draft.isDueElseWakeAt(regressed + draft.input.graceMs) ? 'failed' : 'progressing';
  if (lacksTimeZone(entry) && !isStarted(entry) && mayDefer !== 'none') return 'deferred';
  if (kind.isDeferred(entry, view.clusters.get(name)?.offline === true, mayDefer)) return 'deferred';
  return isStarted(entry) ? undefined : unstartedState(draft, terms, entry);
}

function judge(draft: Draft, view: FleetView, terms: Terms, name: string, known: ClusterEntry): void {
  const entry = passOrGiveUp(draft, terms, name, trackStuck(draft, terms, name, known));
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
  const holds = KINDS[run.kind].provesRevision ? minOnlineHolds(draft.cursor, run, view) : new Map<number, Hold>();
  const clocks = clocksOf(run);
  const terms = run.groups.map((group, position): Terms | undefined => {
    const placement = placementOfGroup(run, group);
    const asChosen = group.catchUp || placement?.offline === 'Defer' ? 'offline' : 'dropped';
    const mayDefer = holds.has(position) ? 'none' : asChosen;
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
