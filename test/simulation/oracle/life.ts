import type { Cursor } from '../../../src/core/model/cursor.ts';
import type { Gate } from '../../../src/core/model/hold.ts';
import type { Run } from '../../../src/core/model/run.ts';
import type { Sequence } from '../../../src/core/model/sequence.ts';
import type { Head } from '../../../src/store/lease.ts';
import type { Edition } from '../repo.ts';

export interface Intent {
  cluster: string;
  sequence: Sequence;
  /** Missing for a deletion. */
  tag: string | undefined;
  restores: boolean;
  /** The true time at which it was saved. */
  at: number;
  /** The cluster had this revision's spec already. If a write changes that spec after all, this is the finding. */
  ifSpecChanges?: string;
  /** It had that spec under any labels that the worker can have seen. */
  keepsSpec?: boolean;
}

/** What the oracle remembers of the cursors of one rollout. */
export class Life {
  readonly name: string;
  head: Head = { epoch: 0 };
  /** The last one that the table accepted. */
  cursor: Cursor | undefined;
  /** By hash, the workload that Git had at the commit which asked for each revision. */
  readonly tags = new Map<string | null | undefined, string>();
  /** By `<cluster> <sequence>`. */
  readonly intents = new Map<string, Intent>();
  /** By cluster: the true time since which it has been assigned its revision. */
  readonly assignedAt = new Map<string, number>();
  /** By run: the number of the edition that was in force before it. */
  readonly firstEdition = new Map<number, number>();
  /** By commit, the first run that it had. */
  readonly firstRun = new Map<string, number>();
  /** The editions that have been in force, in order. */
  readonly editions = new Set<Edition>();
  /** The edition under which the stable revision became that. */
  stableUnder: Edition | undefined;
  /** Every gate that a cursor has shown, by `<run> <id> <reason>`. */
  readonly gates = new Map<string, Gate>();
  /** By run or commit: the revisions that an approval given there can have been for. */
  readonly approvable = new Map<number | string | undefined, Set<string | null | undefined>>();
  /** As `<revision> <placement>/<group>`, the groups whose own wave was given a revision, past any gate that it had then. */
  readonly letThrough = new Set<string>();
  /** By edition: the position of the merge that the index had when it came into force. */
  readonly takenAt = new Map<Edition, number>();
  /** By late cluster: the run during or after which it began to catch up. */
  readonly late = new Map<string, number>();
  /** The clusters that have lost their work since the last approval, and those whose loss that approval was for. */
  losses = { unapproved: new Set<string>(), approved: new Set<string>() };
  /** The run that was queued when the one ahead of it was stopped, until someone retries. */
  stranded: number | undefined;
  pausedAt: number | undefined;
  /** The revisions that have been stable. */
  readonly stables = new Set<string>();
  /** The last run that Git or a `retry` asked for, as opposed to a pin. */
  release: Run | undefined;
  /** The revisions that were asked for while the rollout had no `promoteFrom`. */
  readonly unguarded = new Set<string | null | undefined>();
  /** The position of the oldest merge that the last promoted run can have been for. */
  promotedTo = 0;
  /** By run: the group that stands in for the mandatory ones, or nothing if the first change was tried elsewhere. */
  readonly standIns = new Map<number, number | undefined>();
  /** Like `letThrough`, the gated groups that passed with nothing to change. */
  readonly passedOver = new Set<string>();
  /** The clusters that the current rollback is confined to, if it is. It is `due` until it has been seen to begin. */
  rollback: { only?: Set<string>; widened?: boolean; due?: boolean } = {};

  constructor(name: string) {
    this.name = name;
  }

  /** Notes what later cursors are judged by. */
  note(cursor: Cursor, edition: Edition, now: number, indexed: number) {
    const { run, stable, gates } = cursor;
    if (stable !== this.cursor?.stable) this.stableUnder = edition;
    this.cursor = cursor;
    if (stable) this.stables.add(stable);
    if (!edition.promoteFrom) this.unguarded.add(cursor.requested?.revision);
    if (!this.editions.has(edition)) this.takenAt.set(edition, indexed);
    this.editions.add(edition);
    if (run && !this.firstRun.has(run.change.commit)) this.firstRun.set(run.change.commit, run.number);
    this.pausedAt = cursor.paused ? (this.pausedAt ?? now) : undefined;
    for (const gate of gates) this.gates.set(`${gate.run} ${gate.id} ${gate.reason}`, gate);
    const revisions = [run?.revision, stable, ...(edition.pins ?? []).map(({ revision }) => revision)];
    for (const where of [run?.number, run?.change.commit, ...gates.flatMap((gate) => [gate.run, gate.change.commit])])
      this.approvable.set(where, new Set([...(this.approvable.get(where) ?? []), ...revisions]));
  }
}
