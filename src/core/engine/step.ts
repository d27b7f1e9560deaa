import { LIMITS } from '../base/limits.ts';
import type { Command } from '../model/command.ts';
import type { ClusterEntry, Cursor, Run } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { AuditEvent } from '../model/event.ts';
import type { LiveReplicaSet, Observation, WriteOutcome } from '../model/observation.ts';
import type { Change } from '../model/revision.ts';
import { isOnRevision } from '../model/run.ts';
import { compareSequences, type Sequence } from '../model/sequence.ts';
import type { RolloutKey, Window } from '../model/spec.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Gate } from '../view/types.ts';
import type { Dependency } from './dependencies.ts';
import type { IndexFreshness } from './stale-table.ts';

/** How this worker's latest write to a cluster went. */
export interface Attempt {
  sequence: Sequence;
  outcome: WriteOutcome;
  /** How many times this sequence has been refused. */
  refusals: number;
}

/** Everything that a decision depends on besides the cursor. */
export interface Input {
  now: number;
  /** Of the lease under which the decision will be saved. */
  epoch: number;
  graceMs: number;
  /** The deployment's feature gate for upgrades is off. */
  upgradesOff?: boolean;
  /** Missing when the repo index no longer lists the rollout. */
  desired: Desired | undefined;
  freeze: readonly Window[];
  /** By `<namespace>/<name>`: why a Placement from Git could not be applied. */
  placementErrors: Readonly<Record<string, string>>;
  commands: readonly Command[];
  observation: Observation;
  /** This and the next are by cluster. */
  attempts: ReadonlyMap<string, Attempt>;
  verdicts?: ReadonlyMap<string, Verdict>;
  /** Missing when there was no need to look. */
  rival?: LiveReplicaSet;
  /** Missing when there is no reason to doubt the table. */
  standing?: IndexFreshness;
  dependencies?: ReadonlyMap<RolloutKey, Dependency>;
}

/** One decision in the making: a private copy of the cursor, which the rules change in turn. */
export class Draft {
  readonly cursor: Cursor;
  readonly input: Input;
  readonly now: number;
  /** Of the sequences given out in this step. */
  readonly epoch: number;
  /** The earliest time at which a rule would decide differently with nothing else changed. */
  wakeAt = Number.POSITIVE_INFINITY;
  ledgerChanged = false;

  constructor(cursor: Cursor, input: Input) {
    const copy = (run: Run | undefined): Run | undefined =>
      run && { ...run, groups: run.groups.map((group) => ({ ...group })) };
    // Lists and records are replaced, never changed in place, so they need no copy.
    this.cursor = { ...cursor, run: copy(cursor.run), queued: copy(cursor.queued), ledger: new Map(cursor.ledger) };
    this.input = input;
    this.now = input.now;
    this.epoch = input.epoch + (cursor.epochOffset ?? 0);
  }

  wake(at: number | undefined): void {
    if (at !== undefined && at < this.wakeAt) this.wakeAt = at;
  }

  /** Whether `at` has come. If not, the engine is woken when it does. */
  reached(at: number): boolean {
    if (at > this.now) this.wake(at);
    return at <= this.now;
  }

  /** Asks for another decision at once, because this one changed what an earlier rule depends on. */
  again(): void {
    this.wake(this.now);
  }

  put(name: string, entry: ClusterEntry | undefined): void {
    const before = this.cursor.ledger.get(name);
    if (before?.state !== entry?.state || before?.confirmed !== entry?.confirmed) this.cursor.changedAt = this.now;
    if (entry) this.cursor.ledger.set(name, entry);
    else this.cursor.ledger.delete(name);
    this.ledgerChanged = true;
  }

  patch(name: string, entry: ClusterEntry, changes: Partial<ClusterEntry>): ClusterEntry {
    for (const field in changes) {
      if (changes[field as keyof ClusterEntry] === entry[field as keyof ClusterEntry]) continue;
      const next = { ...entry, ...changes };
      this.put(name, next);
      return next;
    }
    return entry;
  }

  /** The latest try at the entry's current intent. */
  attemptAt(name: string, { sequence }: ClusterEntry): Attempt | undefined {
    const attempt = this.input.attempts.get(name);
    return attempt && sequence && compareSequences(attempt.sequence, sequence) === 0 ? attempt : undefined;
  }

  nextSequence(): Sequence {
    const [epoch, counter] = this.cursor.sequence;
    this.cursor.sequence = [this.epoch, epoch === this.epoch ? counter + 1 : 1];
    return this.cursor.sequence;
  }

  /** The only way in which a cluster comes to be written: new intent, unless there is nothing new to write. */
  assign(
    name: string,
    entry: ClusterEntry,
    revision: string | null,
    changes: Partial<ClusterEntry> = {},
  ): ClusterEntry {
    if (isOnRevision(entry, revision)) return this.patch(name, entry, { behind: undefined, ...changes });
    this.cursor.changedAt = this.now;
    return this.patch(name, entry, {
      revision,
      sequence: this.nextSequence(),
      confirmed: undefined,
      drift: undefined,
      behind: undefined,
      healthySince: undefined,
      failingSince: undefined,
      passed: undefined,
      health: undefined,
      leftovers: undefined,
      validation: undefined,
      givenUp: undefined,
      waitsFor: undefined,
      ...changes,
    });
  }

  /** Gives a cluster the run's revision, and starts its deadline. */
  start(name: string, entry: ClusterEntry, run: Run): void {
    const group = entry.group === undefined ? undefined : run.groups[entry.group];
    if (group) group.startedAt ??= this.now;
    // An earlier pass of this revision stands only while nothing has cast doubt on it.
    const doubtful = entry.health?.state !== 'healthy' && run.revision !== this.cursor.stable;
    this.assign(name, entry, run.revision, {
      startedAt: this.now,
      state: 'progressing',
      validation: undefined,
      failingSince: undefined,
      ...((doubtful || entry.health?.state === 'failed') && { passed: undefined }),
    });
    this.again();
  }

  /** Asks the rollout's approvers. Its check goes on the run's commit, unless another `change` is given. */
  raiseGate(run: Run, gate: Pick<Gate, 'id' | 'kind' | 'reason' | 'wave'>, change: Change = run.change): void {
    const { cursor } = this;
    cursor.gates = [...cursor.gates, { ...gate, approvers: cursor.spec.approvers, run: run.number, change }];
  }

  record(event: Omit<AuditEvent, 'id' | 'at'>): void {
    const { cursor } = this;
    cursor.counters = { ...cursor.counters, event: cursor.counters.event + 1 };
    cursor.events = [...cursor.events, { id: cursor.counters.event, at: this.now, ...event }].slice(-LIMITS.eventsKept);
    cursor.changedAt = this.now;
  }

  /** Records an event about a run. */
  announce(run: Run, type: AuditEvent['type'], message: string, durationMs?: number): void {
    this.record({
      type,
      message,
      run: run.number,
      change: run.change,
      ...(durationMs !== undefined && { durationMs }),
    });
  }
}
