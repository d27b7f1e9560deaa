import { someNames } from '../../base/prose.ts';
import { failingSince, hasPassed, isStalled, isStarted, troubleOf } from '../../model/cluster-entry.ts';
import { clustersWhere } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import type { RunKind } from '../../model/run.ts';
import { relationsOf } from '../../ownership/neighbours.ts';
import type { Draft } from '../draft.ts';
import { unknownGroupHold } from '../runs/preflight.ts';
import { withdrawalHold } from '../runs/withdrawal.ts';
import type { FleetObserved } from '../stages.ts';
import type { ClusterRule } from './cluster-rule.ts';
import { coOwnerRule } from './co-owners.ts';
import { conflictRule } from './conflicts.ts';
import { takeBackContestedMoves } from './contested-clusters.ts';
import { dependencyRule } from './dependencies.ts';
import { handoverRule } from './handovers.ts';
import { ownWindows, timeZoneRule, WindowHolds } from './window-holds.ts';

/** A hold can bind a running run of some kind, a run that has yet to begin, or catching up to stable outside a run. */
export type Scope = RunKind | 'pending' | 'stable';
type RolloutRule = (draft: Draft, fleet: FleetObserved, scope: Scope) => Hold | undefined;

/**
 * These rules hold every cluster of a rollout in the given scopes, and are shown in this order. A rollback has
 * started all its clusters at once, so its hold only explains a delay.
 */
const ROLLOUT_RULES: [RolloutRule, Scope[]][] = [
  [pauseHold, ['pending', 'rollout', 'withdrawal', 'stable']],
  [(_draft, fleet) => fleet.fleetHold, ['pending', 'rollout', 'withdrawal', 'stable']],
  [(_draft, fleet) => fleet.pinHold, ['pending', 'rollout', 'stable']],
  [({ cursor }, { selected }) => selected && unknownGroupHold(cursor, selected), ['rollout', 'stable']],
  [unusableRevisionHold, ['pending', 'rollout', 'stable']],
  [stalledWritesHold, ['rollout', 'withdrawal', 'rollback']],
  [withdrawalHold, ['withdrawal']],
  [regressionHold, ['rollout', 'withdrawal']],
  [notBeforeHold, ['rollout', 'withdrawal']],
  [(draft, _fleet, scope) => windowsIn(draft, scope).onAll(), ['rollout', 'withdrawal', 'stable']],
];

/** These rules hold single clusters. The first hold that applies is stored in the cluster's entry, and shown as its reason. */
const CLUSTER_RULES: ClusterRule[] = [conflictRule, timeZoneRule, handoverRule, dependencyRule, coOwnerRule];

function pauseHold({ cursor: { paused } }: Draft): Hold | undefined {
  return paused && { cause: 'pause', reason: `Paused by ${paused.by}${paused.reason ? ` (${paused.reason})` : ''}.` };
}

/** This goes by the run, whose class is not the one in the spec while the next run is queued. */
function unusableRevisionHold({ cursor }: Draft, { view }: FleetObserved, scope: Scope): Hold | undefined {
  const reason = view.unusableRevisions?.get((scope === 'stable' ? cursor.stable : cursor.run?.revision) ?? '');
  return reason ? { cause: 'placement', reason } : undefined;
}

/** More clusters would only queue up behind writes that are not getting through. */
function stalledWritesHold({ cursor }: Draft): Hold | undefined {
  for (const entry of cursor.ledger.values()) {
    if (entry.state === 'progressing' && isStarted(entry) && isStalled(entry))
      return { cause: 'stalledWrites', reason: `Writes are being retried. ${troubleOf(entry)}` };
  }
  return undefined;
}

function regressionHold({ cursor }: Draft): Hold | undefined {
  const names = clustersWhere(
    cursor,
    (entry) => entry.state === 'progressing' && hasPassed(entry) && failingSince(entry) !== undefined,
  );
  if (names.length === 0) return undefined;
  return {
    cause: 'regression',
    reason: `Nothing starts while a cluster that had passed is failing: ${someNames(names)}.`,
  };
}

function notBeforeHold(draft: Draft): Hold | undefined {
  const { run, spec } = draft.cursor;
  const until = spec.notBefore;
  if (run?.expedited || until === undefined || draft.isDueElseWakeAt(until)) return undefined;
  return { cause: 'window', reason: `It does not start before ${new Date(until).toISOString()}.`, until };
}

export const isExpedited = ({ cursor }: Draft, scope: Scope): boolean => scope !== 'stable' && !!cursor.run?.expedited;

export function windowsIn(draft: Draft, scope: Scope): WindowHolds {
  return isExpedited(draft, scope) ? new WindowHolds(draft, draft.cursor.spec, []) : ownWindows(draft);
}

export function holdsOnAll(draft: Draft, fleet: FleetObserved, scope: Scope): Hold[] {
  const holds: Hold[] = [];
  for (const [rule, scopes] of ROLLOUT_RULES) {
    const hold = scopes.includes(scope) ? rule(draft, fleet, scope) : undefined;
    if (hold) holds.push(hold);
    // No check lists the holds outside a run, so the first is enough, and a later one need not set a timer.
    if (hold && scope === 'stable') break;
  }
  return holds;
}

export function noteClusterHolds(draft: Draft, view: FleetView): void {
  const { neighbourhood } = draft.input;
  const others = neighbourhood && { ...neighbourhood, ...relationsOf(draft.cursor, neighbourhood) };
  const rules = CLUSTER_RULES.flatMap((rule) => rule(draft, view, others) ?? []);
  for (const member of draft.cursor.ledger) {
    const [name, entry] = member;
    let hold: Hold | undefined;
    for (const rule of rules) if (!hold || hold.onlyCatchUp) hold = rule(member) ?? hold;
    if (hold?.reason !== entry.hold?.reason || hold?.onlyCatchUp !== entry.hold?.onlyCatchUp)
      draft.update(name, entry, { hold });
  }
  takeBackContestedMoves(draft);
}
