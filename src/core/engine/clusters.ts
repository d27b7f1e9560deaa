import { LIMITS } from '../base/limits.ts';
import { clip, plural, someNames } from '../base/prose.ts';
import type { ClusterEntry, Cursor } from '../model/cursor.ts';
import { healsDrift } from '../model/cursor.ts';
import type { Delivery, FleetView, Health } from '../model/observation.ts';
import { isOpen } from '../model/run.ts';
import { compareSequences, formatSequence } from '../model/sequence.ts';
import { isOneWay } from '../model/spec.ts';
import type { Hold } from '../view/types.ts';
import type { Draft } from './step.ts';

/** Each cluster's are stored in the ledger. */
const LEFTOVERS_NAMED = 5;

const HEALTHY: Health = { state: 'healthy' };
const progressing = (code: string, reason: string): Health => ({ state: 'progressing', code, reason });
const UNWRITTEN = progressing('NotWritten', 'It is being written to the hub.');
const REMOVING = progressing('Removing', 'Its agent has yet to remove the workload.');
const DELETING = progressing('BeingDeleted', 'Its work is being deleted, and cannot be written until that is done.');
const DELETED = progressing('Deleted', 'Its work was deleted on the hub.');
const RECLASSED = progressing('Edited', 'Its class was changed on the hub.');
const EDITED = progressing('Edited', 'Its work was edited on the hub.');
const OFFLINE = progressing(
  'Offline',
  'The hub has lost contact with it, so its status says nothing. Check its agent.',
);

const codeOf = (health: Health | undefined): string | undefined =>
  health && health.state !== 'healthy' ? health.code : undefined;

/** Its write waits for the hub, which is no fault of the cluster's, so its deadline does not run. */
export function isStalled(entry: ClusterEntry): boolean {
  return codeOf(entry.health) === 'HubUnavailable';
}

export function isRefused(entry: ClusterEntry): boolean {
  return codeOf(entry.health) === 'WriteRefused';
}

/** Its write has landed, or cannot for a reason that waiting for the hub will not mend. */
export function writeIsSettled(entry: ClusterEntry): boolean {
  return entry.confirmed === true || isRefused(entry) || codeOf(entry.health) === 'BeingDeleted';
}

function isKnown(cursor: Cursor, name: string, delivery: Delivery): boolean {
  const entry = cursor.ledger.get(name);
  // Intent is saved before it is written, so the hub can never be ahead of the table that the writes came from.
  const lead = compareSequences(delivery.sequence, entry?.sequence ?? cursor.sequence);
  if (lead > 0) return false;
  if (entry?.sequence) return lead < 0 || !!delivery.removing || delivery.revision === entry.revision;
  return cursor.history.some(({ hash }) => hash === delivery.revision);
}

/** The hold for a hub with works that this table did not write: the table is lost, restored, or another deployment's. */
export function unknownState(cursor: Cursor, fleet: FleetView): Hold | undefined {
  const unknown: string[] = [];
  for (const [name, delivery] of fleet.deliveries) if (!isKnown(cursor, name, delivery)) unknown.push(name);
  const example = fleet.deliveries.get(unknown.sort()[0] ?? '');
  if (!example) return undefined;
  const reason =
    `The hub has ${plural(unknown.length, 'work')} that the table knows nothing of (${someNames(unknown, 3)}; ` +
    `revision ${example.revision}, sequence ${formatSequence(example.sequence)}), so nothing is written. ` +
    'If the table was lost or restored, run "rollwave recover"; otherwise another deployment manages this rollout.';
  return { kind: 'unknownState', reason };
}

/** Moves every clock on by the time for which the clusters could not be seen. */
export function extendClocks(step: Draft, byMs: number): void {
  const later = (at: number | undefined): number | undefined =>
    at === undefined ? undefined : Math.min(step.now, at + byMs);
  for (const [name, entry] of step.cursor.ledger) {
    step.patch(name, entry, {
      startedAt: later(entry.startedAt),
      failingSince: later(entry.failingSince),
      healthySince: entry.passed ? entry.healthySince : later(entry.healthySince),
    });
  }
}

function holdsIntent(entry: ClusterEntry, delivery: Delivery | undefined): boolean {
  if (entry.revision === null && !delivery?.removing) return !delivery || delivery.deleting;
  return !!delivery && !!entry.sequence && compareSequences(delivery.sequence, entry.sequence) === 0;
}

function driftOf(entry: ClusterEntry, delivery: Delivery | undefined): ClusterEntry['drift'] {
  if (entry.revision === null || typeof entry.absent === 'number') return undefined;
  // A revision that was whole and healthy has no part left to write, unless someone took one away.
  const lacksPart = entry.passed && delivery?.unfinished === 'ready' && !delivery.midway;
  if (!delivery || delivery.deleting || lacksPart) return 'deleted';
  return delivery.edited ? 'edited' : undefined;
}

function writeHealth(step: Draft, name: string, entry: ClusterEntry): Health | undefined {
  const outcome = step.attemptAt(name, entry)?.outcome;
  if (outcome?.kind === 'done') return undefined;
  if (outcome && 'reason' in outcome) {
    const { kind, reason } = outcome;
    return kind === 'refused'
      ? { state: 'failed', code: 'WriteRefused', reason }
      : progressing('HubUnavailable', reason);
  }
  // A new worker has not tried yet, and until it has, the last worker's finding stands.
  return isStalled(entry) || isRefused(entry) ? entry.health : undefined;
}

function healthOf(step: Draft, fleet: FleetView, name: string, entry: ClusterEntry): Health {
  const delivery = fleet.deliveries.get(name);
  const landed = holdsIntent(entry, delivery);
  if (entry.revision === null && landed && !delivery?.unfinished) return delivery ? REMOVING : HEALTHY;
  if (delivery?.deleting) return DELETING;
  if (!delivery || !landed) {
    const lost = isOneWay(step.cursor.spec) ? RECLASSED : DELETED;
    return writeHealth(step, name, entry) ?? (entry.confirmed && !delivery ? lost : UNWRITTEN);
  }
  if (delivery.edited) return writeHealth(step, name, entry) ?? EDITED;
  const unwritten = delivery.unfinished === 'ready' || (delivery.unfinished && !entry.confirmed);
  const blocked = unwritten ? writeHealth(step, name, entry) : undefined;
  if (blocked) return blocked;
  return delivery.health.state !== 'failed' && fleet.clusters.get(name)?.offline ? OFFLINE : delivery.health;
}

/** The entry's own object when nothing has changed, so that the ledger does not change either. */
function stored(entry: ClusterEntry, health: Health): Health {
  if (health.state === 'healthy')
    return entry.health?.state === 'healthy' && entry.health.note === health.note ? entry.health : health;
  const reason = clip(health.reason, LIMITS.reasonChars);
  const old = entry.health;
  return old?.state === health.state && old.code === health.code && old.reason === reason ? old : { ...health, reason };
}

/** It is cut between leftovers, since half a command is worse than none. */
function leftoverText(leftovers: readonly string[] = []): string | undefined {
  const shown = leftovers.slice(0, LEFTOVERS_NAMED);
  const more = leftovers.length - shown.length;
  return [...shown, ...(more > 0 ? [`${more} more are named once these are gone.`] : [])].join(' ; ') || undefined;
}

function trackCluster(step: Draft, fleet: FleetView, name: string, entry: ClusterEntry): ClusterEntry {
  const { now } = step;
  const delivery = fleet.deliveries.get(name);
  // One part on the hub is enough for a rollout to carry on from, but a rollback is not written until all are.
  const partial =
    delivery?.unfinished &&
    step.cursor.run?.kind === 'rollback' &&
    step.attemptAt(name, entry)?.outcome.kind !== 'done';
  const confirmed = entry.confirmed || (holdsIntent(entry, delivery) && !partial) || undefined;
  const health = stored(entry, healthOf(step, fleet, name, entry));
  // An earlier worker's write may still be on its way. A higher sequence makes ours the one that stands.
  const inherited = !confirmed && !entry.givenUp && entry.sequence && entry.sequence[0] < step.epoch;
  const released = isStalled(entry) && codeOf(health) !== 'HubUnavailable' && entry.startedAt !== undefined;
  const drift = confirmed && driftOf(entry, delivery);
  const { run, queued } = step.cursor;
  const automatic = queued?.automatic || (run?.automatic && isOpen(run) && entry.startedAt === undefined);
  return step.patch(name, entry, {
    confirmed,
    sequence: inherited ? step.nextSequence() : entry.sequence,
    drift,
    skippedBy: entry.skippedBy ?? (drift && automatic ? 'Rollwave' : undefined),
    steps: delivery?.unfinished && (delivery.mixed ? 'mixed' : 'unfinished'),
    health,
    leftovers: holdsIntent(entry, delivery) ? leftoverText(delivery?.leftovers) : undefined,
    healthySince: health.state === 'healthy' ? (entry.healthySince ?? now) : undefined,
    failingSince: health.state === 'failed' ? (entry.failingSince ?? now) : undefined,
    startedAt: released ? now : entry.startedAt,
  });
}

/** A create can land after the cluster's entry was dropped. Such a work goes back in the ledger, to meet the usual rules. */
function adoptLateCreates(step: Draft, fleet: FleetView): void {
  const { cursor } = step;
  for (const [name, { revision, sequence, deleting }] of fleet.deliveries) {
    const entry = cursor.ledger.get(name);
    if (entry?.sequence || deleting) continue;
    const place = { placement: '', groupIndex: 0, groupName: '', state: 'waiting', behind: true } as const;
    const adopted: ClusterEntry = { ...(entry ?? place), revision, sequence, confirmed: true };
    step.put(name, adopted);
    if (cursor.run?.kind === 'withdrawal' && cursor.run.phase === 'completed') step.assign(name, adopted, null);
  }
}

/** Brings what the ledger knows of each cluster up to date: confirmation, drift, health and clocks. */
export function trackClusters(step: Draft, fleet: FleetView): void {
  adoptLateCreates(step, fleet);
  const drifted: string[] = [];
  for (const [name, entry] of step.cursor.ledger) {
    if (entry.sequence && trackCluster(step, fleet, name, entry).drift && !entry.drift) drifted.push(name);
  }
  if (drifted.length === 0) return;
  const what = isOneWay(step.cursor.spec) ? 'The class was changed' : 'The work was edited or deleted';
  const remedy = healsDrift(step.cursor) ? 'Rollwave restores it' : 'Rollwave leaves it so';
  step.record({
    type: 'drift',
    message: `${what} on the hub for ${someNames(drifted)}. ${remedy}.`,
  });
}
