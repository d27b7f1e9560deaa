import { chunked } from '../base/chunked.ts';
import { groupBy } from '../base/group-by.ts';
import { revisionOf } from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import type { AuditEvent, EventType } from '../model/event.ts';
import type { RolloutKey } from '../model/spec.ts';

export const DAY_MS = 86_400_000;
/** With names of 253 random characters, a batch of this many still fits one item of the table. */
const CLUSTERS_PER_BATCH = 1_000;
const EVENTS_PER_BATCH = 100;

type Move = 'assigned' | 'partlyApplied' | 'applied';

/** One line of the audit trail: an event, or some clusters that were assigned a revision or have applied it. */
export interface AuditRecord extends Pick<AuditEvent, 'at' | 'message' | 'run' | 'change' | 'command'> {
  rollout: RolloutKey;
  type: EventType | Move;
  /** For `assigned` and `applied`, null means that the workload is removed. */
  revision?: string | null;
  clusters?: string[];
}

/** Records of one rollout and one day, the oldest first. Ids sort by the time of the last record. */
export interface AuditBatch {
  id: string;
  records: AuditRecord[];
}

/** A batch is saved with the cursor that it tells of, and stays here until it has been written to the trail. */
export interface AuditOutbox {
  /** The events up to this id have been put in batches, of which there have been `count`. */
  lastEvent: number;
  count: number;
  unwritten: AuditBatch[];
}

export const EMPTY_OUTBOX: AuditOutbox = { lastEvent: 0, count: 0, unwritten: [] };

/** Every id of a batch from this millisecond sorts between the two. */
export function idsAt(at: number): { first: string; last: string } {
  const first = String(Math.max(0, Math.floor(at))).padStart(15, '0');
  return { first, last: `${first}~` };
}

export const rolloutOfBatch = (id: string): RolloutKey => id.split('#')[2] ?? '';

function eventRecord(
  { rollout, history }: Cursor,
  { at, type, message, run, change, command }: AuditEvent,
): AuditRecord {
  const ofRun = history.find((record) => record.run === run);
  const revision = (change ? history.find((record) => record.change.commit === change.commit) : ofRun)?.hash;
  return { at, rollout, type, message, run, change: change ?? ofRun?.change, revision, command };
}

/** Compares two saved ledgers. An assignment is saved before it is written, so none can come and go unrecorded. */
function deliveryRecords(before: Cursor, after: Cursor, at: number): AuditRecord[] {
  const moves: { type: Move; revision: string | null; run?: number; cluster: string }[] = [];
  const compare = (cluster: string): void => {
    const [old, entry] = [before.ledger.get(cluster), after.ledger.get(cluster)];
    if (old === entry) return;
    const [assigned, running] = [entry ? revisionOf(entry) : null, entry?.running ?? null];
    // A cluster may apply a bad revision and be given stable again before the next save.
    const noteApplied = (type: Move, revision: string | null): void => {
      const run = entry?.inRun && revision === assigned ? after.run : old?.inRun && before.run;
      moves.push({ type, revision, run: run?.number, cluster });
    };
    const runsAnother = running !== (old?.running ?? null);
    if (runsAnother || (old?.partly && !entry?.partly)) noteApplied('applied', running);
    if (entry?.partly && (runsAnother || entry.partly !== old?.partly)) noteApplied('partlyApplied', entry.partly);
    if (assigned !== (old ? revisionOf(old) : null))
      moves.push({ type: 'assigned', revision: assigned, run: entry?.inRun && after.run?.number, cluster });
  };
  for (const cluster of after.ledger.keys()) compare(cluster);
  for (const cluster of before.ledger.keys()) if (!after.ledger.has(cluster)) compare(cluster);
  const alike = [...groupBy(moves, ({ type, revision, run }) => `${type} ${revision} ${run}`).values()];
  return alike.flatMap((same) => {
    const [{ type, revision, run }] = same;
    const record = [...after.history, ...before.history].find(({ hash }) => hash === revision);
    const name = `revision ${record?.number ?? revision}`;
    const message = {
      assigned: revision ? `Assigned ${name}.` : 'Assigned the removal of the workload.',
      partlyApplied: `Began to apply ${name}.`,
      applied: revision ? `Applied ${name}.` : 'No longer has the workload.',
    }[type];
    const change = record?.change ?? (revision === null && run !== undefined ? after.run?.change : undefined);
    const clusters = same.map(({ cluster }) => cluster).sort();
    return chunked(clusters, CLUSTERS_PER_BATCH).map(
      (some): AuditRecord => ({ at, rollout: after.rollout, type, message, run, change, revision, clusters: some }),
    );
  });
}

/** Adds to the outbox all that has happened between two saves of a cursor. */
export function withNewBatches(outbox: AuditOutbox, before: Cursor, after: Cursor, now: number): AuditOutbox {
  const events = after.events.filter(({ id }) => id > outbox.lastEvent).map((event) => eventRecord(after, event));
  const deliveries = deliveryRecords(before, after, Math.max(events.at(-1)?.at ?? 0, after.observedAt ?? now));
  // What a cluster has applied is the cause of the same decision's events, and a new assignment is their effect.
  const records = [
    ...deliveries.filter(({ type }) => type === 'applied'),
    ...deliveries.filter(({ type }) => type === 'partlyApplied'),
    ...events,
    ...deliveries.filter(({ type }) => type === 'assigned'),
  ].sort((a, b) => a.at - b.at);
  const groups: AuditRecord[][] = [];
  const weight = ({ clusters }: AuditRecord): number => clusters?.length ?? CLUSTERS_PER_BATCH / EVENTS_PER_BATCH;
  let room = 0;
  for (const record of records) {
    const last = groups.at(-1);
    const fits =
      last?.[0] && weight(record) <= room && Math.floor(last[0].at / DAY_MS) === Math.floor(record.at / DAY_MS);
    if (fits) last.push(record);
    else groups.push([record]);
    room = (fits ? room : CLUSTERS_PER_BATCH) - weight(record);
  }
  const batches = groups.map((group, index) => {
    const number = String(outbox.count + index).padStart(10, '0');
    return { id: `${idsAt(group.at(-1)?.at ?? now).first}#${number}#${after.rollout}`, records: group };
  });
  return {
    lastEvent: after.counters.event,
    count: outbox.count + batches.length,
    unwritten: [...outbox.unwritten, ...batches],
  };
}
