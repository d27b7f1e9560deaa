import { LIMITS } from '../base/limits.ts';
import { type Assignment, type ClusterEntry, type Evidence, isOnRevision } from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import type { AuditEvent } from '../model/event.ts';
import type { Gate, HeldClusters } from '../model/hold.ts';
import { groupOfCluster, isOpen, type Run, revisionInRun } from '../model/run.ts';
import { compareSequences, type Sequence } from '../model/sequence.ts';
import type { Attempt, Input } from './input.ts';

const NO_WRITE_DUE = { needsStable: false, formerPlace: undefined };

/** Returns `value` itself if nothing changes, so that an unchanged ledger is not saved again. */
export function withChanges<T extends object>(value: T, changes: Partial<T>): T {
  for (const field in changes) if (changes[field] !== value[field]) return { ...value, ...changes };
  return value;
}

/** A draft holds a private copy of the cursor, which the stages of one decision change in turn. */
export class Draft {
  readonly before: Cursor;
  readonly cursor: Cursor;
  readonly input: Input;
  readonly now: number;
  readonly epoch: number;
  /** An approval removes its gate from this list, so that it stays gone even when the hub cannot be seen. */
  gates: Gate[];
  readonly heldClusters: HeldClusters[] = [];
  /** At this time a rule would decide differently, even if nothing else has changed. */
  nextWake = Number.POSITIVE_INFINITY;
  /** The same, for a rule that can be a tick late, so that no worker waits for it. */
  nextLook = Number.POSITIVE_INFINITY;
  #ledgerChanged = false;

  constructor(before: Cursor, input: Input) {
    const copy = (run: Run | undefined): Run | undefined =>
      run && { ...run, groups: run.groups.map((group) => ({ ...group })) };
    this.before = before;
    // The rules replace lists and records and never change them in place, so those need no copy.
    this.cursor = { ...before, run: copy(before.run), queued: copy(before.queued), ledger: new Map(before.ledger) };
    this.input = input;
    this.now = input.now;
    this.epoch = input.epoch + (before.epochOffset ?? 0);
    this.gates = before.gates;
  }

  /** `observedAt` moves with every decision, and is not worth a save by itself. */
  get changed(): boolean {
    const { ledger, observedAt, ...rest } = this.cursor;
    const differs = ([field, value]: [string, unknown]): boolean => {
      const old = this.before[field as keyof Cursor];
      return value !== old && JSON.stringify(value) !== JSON.stringify(old);
    };
    return this.#ledgerChanged || Object.entries(rest).some(differs);
  }

  wakeAt(at: number | undefined): void {
    if (at !== undefined && at < this.nextWake) this.nextWake = at;
  }

  isDueElseWakeAt(at: number): boolean {
    if (at > this.now) this.wakeAt(at);
    return at <= this.now;
  }

  /** Asks for another decision at once, because this one has changed something that an earlier stage depends on. */
  decideAgain(): void {
    this.wakeAt(this.now);
  }

  put(name: string, entry: ClusterEntry | undefined): void {
    const old = this.cursor.ledger.get(name);
    if (old?.state !== entry?.state || !old?.assignment?.confirmed !== !entry?.assignment?.confirmed)
      this.cursor.changedAt = this.now;
    if (entry) this.cursor.ledger.set(name, entry);
    else this.cursor.ledger.delete(name);
    this.#ledgerChanged = true;
  }

  update(name: string, entry: ClusterEntry, changes: Partial<ClusterEntry>): ClusterEntry {
    const next = withChanges(entry, changes);
    if (next !== entry) this.put(name, next);
    return next;
  }

  updateAssignment(name: string, entry: ClusterEntry, changes: Partial<Assignment>): ClusterEntry {
    return this.update(name, entry, { assignment: entry.assignment && withChanges(entry.assignment, changes) });
  }

  updateEvidence(name: string, entry: ClusterEntry, changes: Partial<Evidence>): ClusterEntry {
    return this.update(name, entry, { evidence: entry.evidence && withChanges(entry.evidence, changes) });
  }

  attemptFor(name: string, { assignment }: ClusterEntry): Attempt | undefined {
    const attempt = this.input.attempts.get(name);
    return attempt && assignment && compareSequences(attempt.sequence, assignment.sequence) === 0 ? attempt : undefined;
  }

  nextSequence(): Sequence {
    const [epoch, counter] = this.cursor.sequence;
    this.cursor.sequence = [this.epoch, epoch === this.epoch ? counter + 1 : 1];
    return this.cursor.sequence;
  }

  /** Gives a cluster a revision, which is the only way in which it comes to be written. */
  assign(name: string, entry: ClusterEntry, revision: string | null): ClusterEntry {
    if (isOnRevision(entry, revision)) return this.update(name, entry, NO_WRITE_DUE);
    this.cursor.changedAt = this.now;
    // The hub keeps whatever steps it has until this assignment is written.
    const assignment = { revision, sequence: this.nextSequence(), confirmed: false, steps: entry.assignment?.steps };
    return this.update(name, entry, {
      ...NO_WRITE_DUE,
      assignment,
      evidence: undefined,
      hold: undefined,
      sameSpec: undefined,
      carriedOver: undefined,
    });
  }

  /** Gives a cluster a revision whose spec it has already. Only its works' marks are written, and its pass stands. */
  carry(name: string, entry: ClusterEntry, revision: string): void {
    const carriedFrom = entry.assignment?.carriedFrom ?? entry.assignment?.sequence;
    const assignment = { revision, sequence: this.nextSequence(), confirmed: true, carriedFrom };
    this.cursor.changedAt = this.now;
    this.update(name, entry, { ...NO_WRITE_DUE, assignment, hold: undefined });
  }

  /** Gives a cluster the run's revision, unless it has that spec already, and starts its deadline. */
  start(name: string, entry: ClusterEntry, run: Run): void {
    const group = groupOfCluster(run, entry);
    if (group) group.startedAt ??= this.now;
    const inRun = entry.inRun && { group: entry.inRun.group, startedAt: this.now };
    const assigned = entry.sameSpec && isOpen(run) ? entry : this.assign(name, entry, revisionInRun(run, entry));
    const started = this.update(name, assigned, { inRun, state: 'progressing', carriedOver: undefined });
    this.decideAgain();
    if (!started.evidence) return;
    // The cluster had the revision already. Its earlier pass stands only while nothing casts doubt on it.
    const { health, passed, since } = started.evidence;
    const failing = health.state === 'failed';
    const trusted = health.state === 'healthy' || (!failing && run.revision === this.cursor.stable);
    this.updateEvidence(name, started, {
      passed: passed && trusted,
      since: failing ? undefined : since,
      verdict: undefined,
    });
  }

  record(event: Omit<AuditEvent, 'id' | 'at'>): void {
    const { cursor } = this;
    cursor.counters = { ...cursor.counters, event: cursor.counters.event + 1 };
    cursor.events = [...cursor.events, { id: cursor.counters.event, at: this.now, ...event }].slice(-LIMITS.eventsKept);
    cursor.changedAt = this.now;
  }

  announce({ number, change }: Run, type: AuditEvent['type'], message: string, durationMs?: number): void {
    this.record({ type, message, run: number, change, ...(durationMs !== undefined && { durationMs }) });
  }
}
