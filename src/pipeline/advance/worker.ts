import { isDeepStrictEqual } from 'node:util';
import {
  type Attention,
  attentionNeeded,
  decide,
  type PendingWrite,
  pendingValidations,
  pendingWrites,
} from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { AuditEvent } from '../../core/model/event.ts';
import { targetOf } from '../../core/model/target.ts';
import { progressMark } from '../../core/promotion/proof.ts';
import { rolloutSummary, rolloutView } from '../../core/view/rollout.ts';
import type { RolloutView } from '../../core/view/types.ts';
import type { WriteOutcome } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import type { Inbox } from '../../ports/store.ts';
import type { Log } from '../../ports/system.ts';
import type { SavedView } from '../publish/job.ts';
import { Reporter } from '../publish/reporter.ts';
import { AuditWriter } from './audit-writer.ts';
import { ExtensionLookup } from './extensions/lookup.ts';
import { MutationAccess } from './extensions/mutation-access.ts';
import { Progress } from './extensions/progress.ts';
import { Validations } from './extensions/validations.ts';
import { WriteHooks } from './extensions/write-hooks.ts';
import type { InboxAndIndex } from './inbox-poller.ts';
import { Inputs } from './inputs.ts';
import { NEVER, Pacing } from './pacing.ts';
import { wakePromoted } from './promotion.ts';
import { Reconciler } from './reconciler.ts';
import type { RenewingLease } from './renewing-lease.ts';
import { Revisions } from './revisions.ts';
import { TargetSession } from './target-session.ts';

export type AdvancePorts = Omit<Ports, 'dispatcher'>;

/** A worker needs this long to finish its writes, post, save and release its lease. */
const LEAVING_MS = 25_000;
const LAST_POSTS_MS = 5_000;

export class Worker {
  readonly #ports: AdvancePorts;
  readonly #lease: RenewingLease;
  readonly #pacing: Pacing;
  readonly #target: TargetSession;
  readonly #inputs: Inputs;
  readonly #reconciler: Reconciler;
  readonly #reporter: Reporter;
  readonly #audit: AuditWriter;
  // No verdict of a plugin or metric gate is stored, so the next worker asks again.
  readonly #writeHooks: WriteHooks;
  readonly #validations: Validations;
  readonly #progress: Progress;
  #cursor: Cursor;
  #polled: InboxAndIndex;
  #decidedWith: InboxAndIndex;
  #acknowledged = 0;
  #unsaved = false;
  #saving = false;
  #savedAt = Number.NEGATIVE_INFINITY;
  #unpublished: { cursor: Cursor; view?: RolloutView } | undefined;
  #loggedEvent: number;
  #announced: string | undefined;

  constructor(
    ports: AdvancePorts,
    lease: RenewingLease,
    cursor: Cursor,
    polled: InboxAndIndex,
    writing: Set<Reconciler>,
  ) {
    this.#ports = ports;
    this.#lease = lease;
    this.#cursor = cursor;
    this.#polled = polled;
    this.#decidedWith = polled;
    this.#loggedEvent = cursor.counters.event;
    this.#unpublished = { cursor };
    this.#pacing = new Pacing(ports, writing);
    const { interrupt, onHubChange } = this.#pacing;
    const revisions = new Revisions(ports.store);
    this.#target = new TargetSession(ports, revisions, onHubChange);
    this.#inputs = new Inputs(ports, this.#target, revisions, interrupt);
    const lookup = new ExtensionLookup(ports);
    this.#writeHooks = new WriteHooks(ports, lookup, new MutationAccess(ports.store, revisions));
    this.#validations = new Validations(ports.clock, lookup, interrupt);
    this.#progress = new Progress(ports, lookup, cursor, interrupt);
    this.#reconciler = new Reconciler({
      clock: ports.clock,
      concurrency: ports.tuning.writeConcurrency,
      writing,
      perform: (write) => this.#perform(write),
      onChange: interrupt,
    });
    this.#reporter = new Reporter(ports, lease.state?.reported, {
      // After a crash, neither the saved state nor its record of posts would show a post that began during the save.
      allowed: () => !this.#saving && lease.hasTime(),
      onChange: () => {
        // A post calls for no decision, but the loop must learn that there is something to save, or that it can leave.
        if (!this.#unsaved || !this.#pacing.lingers(this.#cursor)) interrupt();
        this.#unsaved = true;
      },
    });
    const saved = savedView(cursor);
    this.#reporter.inherit(saved);
    this.#audit = new AuditWriter(ports, cursor, lease.state?.audit);
    // The tick and the overview go by the summary, so one that another version of Rollwave has written is replaced.
    const summary = lease.summary && JSON.parse(JSON.stringify(rolloutSummary(cursor, saved.view)));
    this.#unsaved = this.#audit.needsSave || !isDeepStrictEqual(lease.summary, summary);
  }

  get cursor(): Cursor {
    return this.#cursor;
  }

  /** Leaving now would cancel a plugin's call, or a write that waits for one. */
  get isCalling(): boolean {
    return this.#reconciler.busy || this.#validations.busy;
  }

  receive(polled: InboxAndIndex): void {
    this.#polled = polled;
    this.#pacing.onInboxChange();
  }

  /** Works until it runs out of work or time, and returns when the rollout is next due. */
  async run(leaveBy: number, signal: AbortSignal | undefined): Promise<number> {
    const { clock } = this.#ports;
    const pacing = this.#pacing;
    const stopAt = leaveBy - LEAVING_MS;
    signal?.addEventListener('abort', pacing.interrupt);
    try {
      let cutShort = false;
      while (!cutShort) {
        const next = await this.#round();
        const stayUntil = pacing.stayUntil(this.#cursor, (now) => this.#hasWork(now));
        if (stayUntil <= clock.now()) break;
        cutShort = signal?.aborted === true || clock.now() >= stopAt;
        if (!cutShort) await pacing.wait(Math.min(next, stayUntil, stopAt), this.#cursor, () => this.#reconciler.busy);
      }
      this.#cancelCalls();
      await this.#reconciler.drain();
      if (this.#unsaved) await this.#save();
      this.#publish();
      await this.#announce(this.#polled.index);
      await Promise.all([
        this.#reporter.finish(clock.now() + LAST_POSTS_MS),
        this.#progress.finish(LAST_POSTS_MS),
        this.#audit.flush(),
      ]);
      if (this.#unsaved || this.#audit.needsSave) await this.#save();
      const auditDueAt = this.#audit.isBehind ? clock.now() + this.#ports.tuning.openRecheckMs : NEVER;
      return cutShort ? clock.now() : Math.min(auditDueAt, pacing.dueAt(this.#attention(), this.#reporter.dueAt()));
    } finally {
      signal?.removeEventListener('abort', pacing.interrupt);
      this.#cancelCalls();
      await Promise.all([this.#reconciler.drain(), this.#reporter.finish(0), this.#progress.finish(0)]);
      this.#target.close();
      this.#inputs.close();
    }
  }

  /** Returns when the next round is needed if nothing changes before then. */
  async #round(): Promise<number> {
    const { store, clock, tuning } = this.#ports;
    // A poll may bring a newer index meanwhile, but the decision must use the one that the target was opened for.
    const polled = this.#polled;
    const { inbox, index } = polled;
    if (!this.#target.covers(this.#cursor.spec, index)) {
      this.#writeHooks.cancel();
      await this.#reconciler.drain();
      this.#target.open(this.#cursor.spec, index);
    }
    await this.#inputs.refresh(this.#cursor, polled, this.#pacing.timerEnded);
    await this.#lease.confirm();

    const now = clock.now();
    const decision = decide(this.#cursor, {
      ...this.#inputs.current(this.#cursor, polled),
      now,
      epoch: this.#lease.epoch,
      attempts: this.#reconciler.attempts,
      verdicts: this.#validations.takeVerdicts(),
    });
    this.#cursor = decision.cursor;
    this.#pacing.onDecision(now, decision);
    this.#unsaved ||= decision.save !== 'no';
    const unread = this.#isUnread(inbox);
    const saveNow = decision.save === 'now' || unread || clock.now() >= this.#savedAt + tuning.saveIntervalMs;
    if (this.#unsaved && saveNow) await this.#save();

    const observation = this.#target.observe(this.#cursor.ledger);
    this.#writeHooks.cancelOutdated(this.#cursor);
    const pollAt = this.#validations.sync(this.#cursor, observation);
    this.#decidedWith = polled;
    const retryAt = this.#reconciler.sync(pendingWrites(this.#cursor, observation));
    // Rendering the checks takes milliseconds, which a new wave's first writes should not wait for.
    if (this.#unpublished && this.#reconciler.busy) await clock.sleep(0);
    this.#publish();
    await this.#announce(index);
    if (unread) {
      await store.acknowledge(this.#cursor.rollout, inbox);
      this.#acknowledged = inbox.signal;
    }
    if (!this.#target.covers(this.#cursor.spec, index)) this.#pacing.wakeAt = clock.now();
    const saveAt = this.#unsaved ? this.#savedAt + tuning.saveIntervalMs : NEVER;
    return Math.min(
      this.#pacing.wakeAt,
      this.#pacing.lookAt,
      retryAt,
      pollAt,
      saveAt,
      this.#inputs.refreshAt(this.#cursor, index),
    );
  }

  async #announce(index: RepoIndex | undefined): Promise<void> {
    const mark = progressMark(this.#cursor.run);
    if (this.#unsaved || mark === this.#announced) return;
    await wakePromoted(this.#ports, this.#cursor, index);
    this.#announced = mark;
  }

  #attention(): Attention {
    const cursor = this.#cursor;
    const view = this.#target.observe(cursor.ledger);
    const polling =
      pendingWrites(cursor, view).length + pendingValidations(cursor).length > 0 ||
      this.#inputs.mustPoll(cursor, this.#polled.index);
    return attentionNeeded(cursor, view, polling);
  }

  /** A call to a plugin may take longer than a worker has for leaving. */
  #cancelCalls(): void {
    this.#writeHooks.cancel();
    this.#validations.cancel();
  }

  #isUnread({ unread, signal }: Inbox): boolean {
    return unread && signal > this.#acknowledged;
  }

  #hasWork(now: number): boolean {
    // A later poll is no reason to stay.
    const busy = this.isCalling || this.#progress.busy;
    return busy || this.#reporter.isBusy(now) || this.#isUnread(this.#polled.inbox);
  }

  /** Where writes carry no sequence, only this keeps one from undoing what a later merge had another rollout write. */
  async #isBehindGit({ spec }: Cursor): Promise<boolean> {
    const { index } = this.#decidedWith;
    return !this.#target.covers(spec, index) || (await this.#ports.store.readIndex()).index?.commit !== index?.commit;
  }

  async #perform(write: PendingWrite): Promise<WriteOutcome> {
    const cursor = this.#cursor;
    if (!targetOf(cursor.spec).fenced && (await this.#isBehindGit(cursor))) return { kind: 'stale' };
    return this.#writeHooks.around(cursor, write, this.#lease.hasTime, (options) =>
      this.#target.perform(cursor, write, this.#inputs.wantedByOthers(cursor, this.#polled.index, write), options),
    );
  }

  async #save(): Promise<void> {
    const { run, ended } = this.#cursor;
    const needed = (number: number): boolean =>
      number === run?.number || number === run?.undoes || !this.#reporter.concluded(number);
    const cursor = { ...this.#cursor, ended: ended.filter(({ number }) => needed(number)) };
    const view = rolloutView(cursor);
    this.#cursor = cursor;
    this.#unsaved = false;
    this.#saving = true;
    const state = { cursor, reported: this.#reporter.reported, audit: this.#audit.outboxFor(cursor) };
    await this.#lease.save(state, rolloutSummary(cursor, view));
    this.#audit.onSaved();
    this.#saving = false;
    this.#savedAt = this.#ports.clock.now();
    this.#unpublished = { cursor, view };
    for (const event of cursor.events) if (event.id > this.#loggedEvent) logEvent(this.#ports.log, event);
    this.#loggedEvent = cursor.counters.event;
  }

  /** Only saved state is published, so that no check reports something that a crash takes back. */
  #publish(): void {
    if (!this.#unpublished) return;
    const { cursor, view } = this.#unpublished;
    this.#unpublished = undefined;
    this.#reporter.show(savedView(cursor, view));
    this.#progress.show(cursor);
  }
}

function savedView(cursor: Cursor, view: RolloutView = rolloutView(cursor)): SavedView {
  // A revert would also undo the later commits that wait for their promotion.
  const gitHasMovedOn = view.notices.some(({ kind }) => kind === 'promotion');
  return { view, ended: cursor.ended, revertPullRequest: cursor.spec.revertPullRequest && !gitHasMovedOn };
}

/** Metrics are taken from these lines. */
function logEvent(log: Log, { type, message, run, change, durationMs, command }: AuditEvent): void {
  log[type === 'failed' || type === 'degraded' ? 'warn' : 'info'](message, {
    event: type,
    run,
    commit: change?.commit,
    durationMs,
    ...(command && {
      action: command.action,
      actor: command.actor.login,
      via: command.actor.via,
      accepted: command.accepted,
    }),
  });
}
