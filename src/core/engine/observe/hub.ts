import { plural, someNames } from '../../base/prose.ts';
import { healthySince } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { Delivery, FleetView } from '../../model/observation.ts';
import { compareSequences, formatSequence } from '../../model/sequence.ts';
import { targetOf } from '../../model/target.ts';
import { type Draft, withChanges } from '../draft.ts';
import type { GitTaken, HubObserved } from '../stages.ts';
import { trackClusters } from './clusters.ts';
import { policyStandings } from './compliance.ts';
import { forgetWithdrawn, staleHold } from './stale-table.ts';

/** An open run is looked at about once a minute, so an outage that has just been found began at most this long ago. */
const UNNOTICED_OUTAGE_MS = 120_000;
/** Only a new worker checks a stale table afresh, so the wait is long enough for this one to leave. */
const STALE_RECHECK_MS = 90_000;

/** A rollout whose feature is switched off can still be removed, since that changes no cluster. */
function featureGateHold({ cursor, input }: Draft): Hold | undefined {
  const { featureGate } = targetOf(cursor.spec);
  const off = featureGate && input.featureGates?.[featureGate.name] === false;
  return off && cursor.requested?.revision !== null ? { cause: 'featureGate', reason: featureGate.reason } : undefined;
}

function isKnown(cursor: Cursor, name: string, delivery: Delivery): boolean {
  const assignment = cursor.ledger.get(name)?.assignment;
  // An assignment is saved before it is written, so the hub is never ahead of the table that its writes came from.
  const lead = compareSequences(delivery.sequence, assignment?.sequence ?? cursor.sequence);
  if (lead > 0) return false;
  if (assignment) return lead < 0 || !!delivery.removing || delivery.revision === assignment.revision;
  return cursor.history.some(({ hash }) => hash === delivery.revision);
}

/** Works that this table did not write mean that it was lost or restored, or that another deployment has the rollout. */
export function unknownWorksHold(cursor: Cursor, view: FleetView): Hold | undefined {
  const unknown: string[] = [];
  for (const [name, delivery] of view.deliveries) if (!isKnown(cursor, name, delivery)) unknown.push(name);
  const example = view.deliveries.get(unknown.sort()[0] ?? '');
  if (!example) return undefined;
  const reason =
    `The hub has ${plural(unknown.length, 'work')} that the table knows nothing of (${someNames(unknown, 3)}; ` +
    `revision ${example.revision}, sequence ${formatSequence(example.sequence)}), so nothing is written. ` +
    'If the table was lost or restored, run "rollwave recover"; otherwise another deployment manages this rollout.';
  return { cause: 'unknownState', reason };
}

function blockingHold(draft: Draft): Hold | undefined {
  const { observation, indexFreshness } = draft.input;
  if (!observation.reachable) return featureGateHold(draft) ?? { cause: 'hub', reason: observation.reason };
  const stale = staleHold(draft.cursor, observation, indexFreshness);
  if (stale) draft.wakeAt(draft.now + STALE_RECHECK_MS);
  return featureGateHold(draft) ?? unknownWorksHold(draft.cursor, observation) ?? stale;
}

/** Time in which the clusters could not be seen counts towards no deadline, grace period or soak. */
function extendClocks(draft: Draft, byMs: number): void {
  const later = (at: number | undefined): number | undefined =>
    at === undefined ? undefined : Math.min(draft.now, at + byMs);
  for (const [name, entry] of draft.cursor.ledger) {
    const { inRun, evidence, assignment } = entry;
    const soaked = evidence?.passed && healthySince(entry) !== undefined;
    draft.update(name, entry, {
      inRun: inRun && withChanges(inRun, { startedAt: later(inRun.startedAt), stuckSince: later(inRun.stuckSince) }),
      assignment: assignment && withChanges(assignment, { catchingUpSince: later(assignment.catchingUpSince) }),
      evidence:
        evidence && !soaked
          ? withChanges(evidence, { since: later(evidence.since), unwellSince: later(evidence.unwellSince) })
          : evidence,
    });
  }
}

export function observeHub(draft: Draft, asked: GitTaken): HubObserved {
  const { cursor, now } = draft;
  const { observation: view } = draft.input;
  if (asked.retargeted) {
    // The observation is of the old class and targets, and a run must not fix its waves from that.
    draft.decideAgain();
    return { ...asked, trusted: false, blocked: cursor.blocked };
  }
  const blocked = blockingHold(draft);
  if (blocked || !view.reachable) {
    if (!cursor.blocked) cursor.observedAt = Math.max(cursor.observedAt ?? 0, now - UNNOTICED_OUTAGE_MS);
    return { ...asked, trusted: false, blocked };
  }
  if (cursor.blocked) extendClocks(draft, Math.max(0, now - (cursor.observedAt ?? now)));
  cursor.observedAt = now;
  forgetWithdrawn(draft, view);
  trackClusters(draft, view);
  cursor.policies = policyStandings(view);
  return { ...asked, trusted: true, view };
}
