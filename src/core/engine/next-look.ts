import { type ClusterEntry, isSelected } from '../model/cluster-entry.ts';
import { type Cursor, holdsOf, isBusy, isLate } from '../model/cursor.ts';
import type { Hold } from '../model/hold.ts';
import type { Observation } from '../model/observation.ts';
import { isOpen } from '../model/run.ts';
import { targetOf } from '../model/target.ts';
import { pinnedRevision } from '../pins/pins.ts';
import { newestProven } from '../promotion/proof.ts';
import type { Input } from './input.ts';

/**
 * How often a worker looks at a rollout between its timers. A `resting` rollout waits only for things that the tick
 * watches for everyone, and an `idle` one waits for nothing. Both are woken by a merge, a command or the tick.
 */
export type Attention = 'open' | 'lateClusters' | 'resting' | 'idle';

/** A timer, a command, a merge or a change on the hub ends each of these holds. */
const ENDS_WITH_NEWS: readonly Hold['cause'][] = [
  'approval',
  'window',
  'timeZone',
  'pin',
  'promotion',
  'pause',
  'placement',
  'offline',
  'queue',
  'concurrencyUsedUp',
  'lateFailures',
];

function runCanRest(cursor: Cursor, isOffline: (cluster: string) => boolean): boolean {
  const { run, blocked, adoption, stable, spec } = cursor;
  // Before its first run begins, a rollout also looks for a ManifestWorkReplicaSet to adopt.
  if (blocked || adoption || !targetOf(spec).fenced || (stable === undefined && run?.phase !== 'running')) return false;
  if (!holdsOf(cursor).every(({ cause }) => ENDS_WITH_NEWS.includes(cause))) return false;
  for (const [name, { state, hold, assignment }] of cursor.ledger) {
    // A hold on one cluster comes from another rollout, whose progress the tick does not follow.
    if ((hold && hold.cause !== 'timeZone' && state !== 'deferred') || assignment?.confirmed === false) return false;
    if (state === 'progressing' && !isOffline(name)) return false;
  }
  return true;
}

/** The next late cluster starts when one that is in flight turns healthy. */
function isCatchingUp({ ledger }: Cursor): boolean {
  const entries = [...ledger.values()];
  const inFlight = ({ assignment, evidence, state }: ClusterEntry): boolean =>
    assignment?.catchingUpSince !== undefined &&
    state !== 'timedOut' &&
    evidence?.health.state === 'progressing' &&
    evidence.health.code !== 'Offline';
  return entries.some(inFlight) && entries.some((entry) => entry.needsStable && isSelected(entry));
}

/** With `polling`, the worker has questions of its own to repeat, such as a metric gate's or a write that failed. */
export function attentionNeeded(cursor: Cursor, view: Observation, polling: boolean): Attention {
  const isOffline = (cluster: string): boolean => view.reachable && view.clusters.get(cluster)?.offline === true;
  if (cursor.blocked?.cause === 'hub' || isCatchingUp(cursor)) return 'open';
  const restless = polling || (view.reachable && view.changesWithTime);
  if (isBusy(cursor)) return !restless && runCanRest(cursor, isOffline) ? 'resting' : 'open';
  const late = [...cursor.ledger].filter(([, entry]) => isLate(cursor, entry));
  // The tick follows only Placements and works, so it would not notice a new Cluster API cluster.
  const unwatched = !targetOf(cursor.spec).fenced && cursor.requested?.revision !== null;
  if (cursor.blocked || unwatched || late.some(([name]) => polling || !isOffline(name))) return 'lateClusters';
  // The rollout in `promoteFrom` wakes this one when it has news.
  if (cursor.upstreamMark !== undefined) return polling ? 'lateClusters' : 'resting';
  return late.length > 0 ? 'resting' : 'idle';
}

/** Lists the revisions that the next decision may compare with what the clusters have, so that they can be loaded. */
export function revisionsToCompare(
  cursor: Cursor,
  { desired, upstream, commands }: Pick<Input, 'desired' | 'upstream' | 'commands'>,
): string[] {
  const { run, queued, requested, stable, history, spec } = cursor;
  const entries = [...cursor.ledger.values()];
  if (!targetOf(spec).canRollBack || !entries.some(({ assignment }) => assignment)) return [];
  const asked = desired && newestProven(cursor, desired, upstream)?.desired.revision;
  const pins = [...(spec.pins ?? []), ...(desired?.spec.pins ?? [])];
  const rests = pins.length > 0 || entries.some(({ needsStable, pin }) => needsStable || pin);
  const revisions = [
    run && isOpen(run) && run.kind === 'rollout' && run.revision,
    queued?.revision,
    asked !== requested?.revision && asked,
    commands.length > 0 && requested?.revision,
    rests && stable,
    ...pins.map((pin) => pinnedRevision(pin, history)),
  ];
  return [...new Set(revisions.filter((revision) => typeof revision === 'string'))];
}

/** Counts the writes and the answers that the hub must show before every cluster in flight is healthy. */
export function changesAwaited({ ledger }: Cursor): number {
  let changes = 0;
  for (const { state, assignment } of ledger.values())
    if (state === 'progressing') changes += assignment?.confirmed ? 1 : 2;
  return changes;
}
