import { LIMITS } from '../../base/limits.ts';
import { clip, someNames } from '../../base/prose.ts';
import {
  type Assignment,
  type ClusterEntry,
  hasLeft,
  hasPassed,
  isRefused,
  isStalled,
  isStarted,
  isThrough,
  NO_PLACE,
  newEntry,
  revisionBetweenRuns,
} from '../../model/cluster-entry.ts';
import { healsDrift, isBusy, isInRollback, isWithdrawing } from '../../model/cursor.ts';
import type { Delivery, FleetView, Health } from '../../model/observation.ts';
import { HEALTHY } from '../../model/observation.ts';
import { isOpen } from '../../model/run.ts';
import { compareSequences } from '../../model/sequence.ts';
import { appliedOn, targetOf } from '../../model/target.ts';
import { type Draft, withChanges } from '../draft.ts';

/** The ledger stores each cluster's leftovers, so only this many are named. */
const LEFTOVERS_NAMED = 5;

const progressing = (code: string, reason: string): Health => ({ state: 'progressing', code, reason });
const UNWRITTEN = progressing('NotWritten', 'It is being written to the hub.');
const REMOVING = progressing('Removing', 'Its agent has yet to remove the workload.');
const DELETING = progressing('BeingDeleted', 'Its work is being deleted, and cannot be written until that is done.');
const EDITED = progressing('Edited', 'Its work was edited on the hub.');
const OFFLINE = progressing(
  'Offline',
  'The hub has lost contact with it, so its status says nothing. Check its agent.',
);

function isOnHub({ revision, sequence, carriedFrom }: Assignment, delivery: Delivery | undefined): boolean {
  if (carriedFrom) return !!delivery && compareSequences(delivery.sequence, carriedFrom) >= 0;
  if (revision === null && !delivery?.removing) return !delivery || delivery.deleting;
  return !!delivery && compareSequences(delivery.sequence, sequence) === 0;
}

function driftOf(draft: Draft, entry: ClusterEntry, delivery: Delivery | undefined): Assignment['drift'] {
  if (!entry.assignment?.revision || hasLeft(entry)) return undefined;
  // A cluster that has passed had all its steps, so a step that is due again must have been deleted. Only a rollback
  // passes a cluster from which a dependency withholds a step.
  const withheld = isInRollback(draft.cursor, entry) && entry.assignment.steps && !entry.assignment.drift;
  const lacksStep =
    hasPassed(entry) &&
    !withheld &&
    !entry.assignment.carriedFrom &&
    delivery?.unfinished === 'ready' &&
    !delivery.midway;
  if (!delivery || delivery.deleting || lacksStep) return 'deleted';
  return delivery.edited ? 'edited' : undefined;
}

function writeProblem(draft: Draft, name: string, entry: ClusterEntry): Health | undefined {
  const outcome = draft.attemptFor(name, entry)?.outcome;
  if (outcome?.kind === 'done') return undefined;
  if (outcome?.kind === 'refused') return { state: 'failed', code: 'WriteRefused', reason: outcome.reason };
  if (outcome?.kind === 'unavailable') return progressing('HubUnavailable', outcome.reason);
  // Until this worker has tried the write itself, what the last worker found stands.
  return isStalled(entry) || isRefused(entry) ? entry.evidence?.health : undefined;
}

/** A cluster's assignment, and what the hub has of it. */
interface Tracked {
  assignment: Assignment;
  delivery: Delivery | undefined;
  landed: boolean;
}

function healthOf(draft: Draft, view: FleetView, name: string, entry: ClusterEntry, tracked: Tracked): Health {
  const { assignment, delivery, landed } = tracked;
  if (assignment.revision === null && landed && !delivery?.unfinished) return delivery ? REMOVING : HEALTHY;
  if (delivery?.deleting) return DELETING;
  if (!delivery || !landed) {
    const { code, reason } = targetOf(draft.cursor.spec).wording.lost;
    return (
      writeProblem(draft, name, entry) ?? (assignment.confirmed && !delivery ? progressing(code, reason) : UNWRITTEN)
    );
  }
  if (delivery.edited) return writeProblem(draft, name, entry) ?? EDITED;
  const unwritten = delivery.unfinished === 'ready' || (delivery.unfinished && !assignment.confirmed);
  const problem = unwritten ? writeProblem(draft, name, entry) : undefined;
  const health = (isInRollback(draft.cursor, entry) && delivery.rollbackHealth) || delivery.health;
  // Between runs nothing wakes a rollout when a cluster that has succeeded drops or returns, so the ledger leaves that out.
  const done = isThrough(entry) && assignment.catchingUpSince === undefined && !isBusy(draft.cursor);
  return problem ?? (health.state !== 'failed' && !done && view.clusters.get(name)?.offline ? OFFLINE : health);
}

/** Returns `old` itself if it says the same, so that the entry does not count as changed. */
function forLedger(health: Health, old: Health | undefined): Health {
  if (health.state === 'healthy') return old?.state === 'healthy' && old.note === health.note ? old : health;
  const reason = clip(health.reason, LIMITS.reasonChars);
  return old?.state === health.state && old.code === health.code && old.reason === reason ? old : { ...health, reason };
}

/** The text is cut only between two leftovers, since half a command is worse than none. */
function leftoverText(leftovers: readonly string[] | undefined): string | undefined {
  if (!leftovers?.length) return undefined;
  const more = leftovers.length - LEFTOVERS_NAMED;
  return [
    ...leftovers.slice(0, LEFTOVERS_NAMED),
    ...(more > 0 ? [`${more} more are named once these are gone.`] : []),
  ].join(' ; ');
}

/** The write that gives a carried-over cluster's works their new marks is over. A step that it left out counts as drift. */
function isMarked(draft: Draft, name: string, entry: ClusterEntry, delivery: Delivery | undefined): boolean {
  const { assignment } = entry;
  if (!assignment?.carriedFrom || !delivery || compareSequences(delivery.sequence, assignment.sequence) !== 0)
    return false;
  return !delivery.unfinished || draft.attemptFor(name, entry)?.outcome.kind === 'done';
}

function trackCluster(
  draft: Draft,
  view: FleetView,
  name: string,
  entry: ClusterEntry,
  tracked: Tracked,
): ClusterEntry {
  const { now } = draft;
  const { run, queued } = draft.cursor;
  const { assignment, delivery, landed } = tracked;
  // A rollout can carry on from one step on the hub, but a rollback counts as written only when all its steps are.
  const partial =
    delivery?.unfinished && run?.kind === 'rollback' && draft.attemptFor(name, entry)?.outcome.kind !== 'done';
  const confirmed = assignment.confirmed || (landed && !partial);
  // An earlier worker's write may still be on its way. A higher sequence makes ours the one that stands.
  const inherited = !confirmed && !assignment.givenUp && assignment.sequence[0] < draft.epoch;
  const drift = confirmed ? driftOf(draft, entry, delivery) : undefined;

  const old = entry.evidence;
  const health = forLedger(healthOf(draft, view, name, entry, tracked), old?.health);
  const since =
    health.state === 'progressing' ? undefined : old?.health.state === health.state ? (old.since ?? now) : now;
  const leftovers = landed ? leftoverText(delivery?.leftovers) : undefined;
  // A run that Rollwave began by itself leaves a cluster alone if someone has changed it.
  const automatic = queued?.automatic || (run?.automatic && isOpen(run) && !isStarted(entry));
  const carriedFrom = isMarked(draft, name, entry, delivery) ? undefined : assignment.carriedFrom;
  const current = landed && confirmed && !carriedFrom;
  const outdated = (current && !hasLeft(entry) && draft.input.outdated?.has(name)) || undefined;
  // A cluster on stable is late for as long as it is outdated, which also ends if its labels change back.
  const followsLabels =
    outdated !== assignment.outdated && assignment.revision === revisionBetweenRuns(entry, draft.cursor.stable);
  const next = draft.update(name, entry, {
    needsStable: followsLabels ? !!outdated : entry.needsStable,
    assignment: withChanges(assignment, {
      confirmed,
      sequence: inherited ? draft.nextSequence() : assignment.sequence,
      drift,
      outdated,
      carriedFrom,
      steps: delivery?.unfinished && (delivery.mixed ? 'mixed' : 'unfinished'),
    }),
    ...appliedOn(draft.cursor.spec, delivery, entry),
    evidence: withChanges(old ?? { health, passed: false }, { health, since, leftovers }),
    skippedBy: entry.skippedBy ?? (drift && automatic ? 'Rollwave' : undefined),
  });
  // The deadline starts afresh once the hub takes the write.
  if (!next.inRun || !isStarted(next) || !isStalled(entry) || isStalled(next)) return next;
  return draft.update(name, next, { inRun: { ...next.inRun, startedAt: now } });
}

/** A create can land after the cluster's entry was dropped. Such a work goes back in the ledger, to meet the usual rules. */
function recordLateCreates(draft: Draft, view: FleetView): string[] {
  const { cursor } = draft;
  const names: string[] = [];
  for (const [name, { revision, sequence, deleting }] of view.deliveries) {
    const known = cursor.ledger.get(name);
    if (known?.assignment || deleting) continue;
    const assignment = { revision, sequence, confirmed: true };
    const entry = draft.update(name, known ?? newEntry(NO_PLACE, { needsStable: true }), { assignment });
    if (isWithdrawing(cursor) && cursor.run?.phase === 'completed') draft.assign(name, entry, null);
    names.push(name);
  }
  return names;
}

/** Brings what the ledger knows of each cluster up to date: whether its write has landed, its drift and its health. */
export function trackClusters(draft: Draft, view: FleetView): void {
  const { cursor } = draft;
  const drifted: string[] = [];
  let unclaimed = view.deliveries.size;
  const track = (name: string, entry: ClusterEntry | undefined): void => {
    const assignment = entry?.assignment;
    if (!assignment) return;
    const delivery = view.deliveries.get(name);
    if (delivery) unclaimed -= 1;
    const next = trackCluster(draft, view, name, entry, {
      assignment,
      delivery,
      landed: isOnHub(assignment, delivery),
    });
    if (next.assignment?.drift && !assignment.drift) drifted.push(name);
  };
  for (const [name, entry] of cursor.ledger) track(name, entry);
  if (unclaimed > 0) for (const name of recordLateCreates(draft, view)) track(name, cursor.ledger.get(name));
  if (drifted.length === 0) return;
  const remedy = healsDrift(cursor) ? 'Rollwave restores it' : 'Rollwave leaves it so';
  draft.record({
    type: 'drift',
    message: `${targetOf(cursor.spec).wording.drifted} ${someNames(drifted)}. ${remedy}.`,
  });
}
