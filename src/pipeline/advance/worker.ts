import type { IndexFreshness } from '../../core/engine/index.ts';
import { attentionNeeded, changesAwaited, decide, type PendingWrite, pendingWrites } from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { LiveReplicaSet } from '../../core/model/observation.ts';
import { rolloutSummary, rolloutView } from '../../core/view/rollout.ts';
import type { RolloutView } from '../../core/view/types.ts';
import type { WriteOutcome } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import type { Inbox, RolloutState } from '../../ports/store.ts';
import { InterruptibleSleep } from '../interruptible-sleep.ts';
import type { SavedView } from '../publish/job.ts';
import { createReporter, type Reporter } from '../publish/reporter.ts';
import { BranchWatch } from './branch-watch.ts';
import { DependencyWatch } from './dependency-watch.ts';
import { logEvent } from './event-log.ts';
import { ExtensionSession } from './extensions/session.ts';
import type { InboxAndIndex } from './inbox-poller.ts';
import { Reconciler } from './reconciler.ts';
import type { RenewingLease } from './renewing-lease.ts';
import { ReplicaSetProbe } from './replica-set-probe.ts';
import { TargetSession } from './target-session.ts';

export type AdvancePorts = Omit<Ports, 'dispatcher'>;

/** Room before `leaveBy` for the writes under way, the last posts, the last save and the release. */
const LEAVING_MS = 25_000;
const LAST_POSTS_MS = 5_000;
/** A decision reads the whole ledger, so the pause between two grows with it. */
const PAUSE_MS_PER_CLUSTER = 0.01;
/** The longest that a decision waits for the rest of a wave's answers. */
const GATHER_MS = 250;
const NEVER = Number.POSITIVE_INFINITY;

function shownOf(cursor: Cursor, view: RolloutView = rolloutView(cursor)): SavedView {
  return { view, ended: cursor.ended, revertPullRequest: cursor.spec.revertPullRequest };
}

/** The loop of one lease holder: observe, decide, save, act, report. */
export class Worker {
  readonly #ports: AdvancePorts;
  readonly #lease: RenewingLease;
  readonly #epoch: number;
  readonly #changed = new InterruptibleSleep();
  #gathered = new InterruptibleSleep();
  readonly #lookout: TargetSession;
  readonly #rivals: ReplicaSetProbe;
  readonly #branch: BranchWatch;
  readonly #dependencies: DependencyWatch;
  readonly #reconciler: Reconciler;
  readonly #reporter: Reporter;
  readonly #extensions: ExtensionSession;
  #cursor: Cursor;
  #orders: InboxAndIndex;
  #acknowledged = 0;
  #unsaved = false;
  #saving = false;
  #savedAt = Number.NEGATIVE_INFINITY;
  #unshown: { cursor: Cursor; view?: RolloutView } | undefined;
  #loggedEvent: number;
  /** The engine's next timer. */
  #wakeAt = NEVER;
  #decidedAt = 0;
  /** No wave can end with fewer changes on the hub than this. */
  #awaitedChanges = 0;

  constructor(
    ports: AdvancePorts,
    held: { lease: RenewingLease; epoch: number },
    state: Pick<RolloutState, 'cursor'> & Partial<RolloutState>,
    orders: InboxAndIndex,
  ) {
    this.#ports = ports;
    this.#lease = held.lease;
    this.#epoch = held.epoch;
    this.#cursor = state.cursor;
    this.#orders = orders;
    this.#loggedEvent = state.cursor.counters.event;
    this.#unshown = { cursor: state.cursor };
    this.#lookout = new TargetSession(ports, () => this.#hear());
    this.#extensions = new ExtensionSession(ports, state.cursor, () => this.#changed.interrupt());
    this.#rivals = new ReplicaSetProbe(ports);
    this.#branch = new BranchWatch(ports);
    this.#dependencies = new DependencyWatch(ports);
    this.#reconciler = new Reconciler({
      clock: ports.clock,
      concurrency: ports.tuning.writeConcurrency,
      perform: (write) => this.#perform(write),
      onChange: () => this.#changed.interrupt(),
    });
    this.#reporter = createReporter(ports, state.cursor.rollout, state.reported, {
      // A post begun during a save would be known neither from the record nor from the state that is saved.
      allowed: () => !this.#saving && held.lease.hasTime(),
      onChange: () => {
        this.#unsaved = true;
        this.#changed.interrupt();
      },
    });
    this.#reporter.inherit(shownOf(state.cursor));
  }

  get cursor(): Cursor {
    return this.#cursor;
  }

  take(orders: InboxAndIndex): void {
    this.#orders = orders;
    this.#awaitedChanges = 0;
    this.#gathered.interrupt();
    this.#changed.interrupt();
  }

  /** Works until there is nothing to stay for, or no time to. Returns when the rollout is next due. */
  async run(leaveBy: number, signal: AbortSignal | undefined): Promise<number | undefined> {
    const { clock } = this.#ports;
    const interrupt = (): void => this.#changed.interrupt();
    signal?.addEventListener('abort', interrupt);
    try {
      let cutShort = false;
      while (!cutShort) {
        const next = await this.#round();
        const stayUntil = this.#stayUntil();
        if (stayUntil <= clock.now()) break;
        cutShort = signal?.aborted === true || clock.now() >= leaveBy - LEAVING_MS;
        if (!cutShort) await this.#wait(Math.min(next, stayUntil, leaveBy - LEAVING_MS));
      }
      this.#extensions.cancel();
      await this.#reconciler.drain();
      if (this.#unsaved) await this.#save();
      this.#show();
      await Promise.all([
        this.#reporter.finish(clock.now() + LAST_POSTS_MS),
        this.#extensions.progress.finish(LAST_POSTS_MS),
      ]);
      if (this.#unsaved) await this.#save();
      return cutShort ? clock.now() : this.#dueAt();
    } finally {
      signal?.removeEventListener('abort', interrupt);
      this.#extensions.cancel();
      await Promise.all([this.#reconciler.drain(), this.#reporter.finish(0), this.#extensions.progress.finish(0)]);
      this.#lookout.close();
    }
  }

  /** Returns when the next round is needed if nothing changes before. */
  async #round(): Promise<number> {
    const { clock, tuning } = this.#ports;
    const { inbox, index, rival, standing } = await this.#look();
    this.#decidedAt = clock.now();
    const decision = decide(this.#cursor, {
      now: this.#decidedAt,
      epoch: this.#epoch,
      graceMs: tuning.graceMs,
      upgradesOff: !tuning.featureGates.ClusterUpgradeGroup,
      desired: index?.rollouts[this.#cursor.rollout],
      freeze: index?.freeze ?? [],
      placementErrors: index?.placementErrors ?? {},
      commands: inbox.commands,
      rival,
      standing,
      observation: this.#lookout.observe(this.#cursor.ledger),
      attempts: this.#reconciler.attempts,
      verdicts: this.#extensions.validations.read(),
      dependencies: this.#lookout.dependencies(index, this.#dependencies.cursors),
    });
    this.#cursor = decision.cursor;
    this.#wakeAt = decision.wakeAt ?? NEVER;
    this.#awaitedChanges = changesAwaited(this.#cursor);
    this.#gathered = new InterruptibleSleep();
    this.#unsaved ||= decision.save !== 'no';
    const unread = inbox.unread && inbox.signal > this.#acknowledged;
    const saveAt = decision.save === 'now' || unread ? Number.NEGATIVE_INFINITY : this.#savedAt + tuning.saveIntervalMs;
    if (this.#unsaved && clock.now() >= saveAt) await this.#save();

    const observation = this.#lookout.observe(this.#cursor.ledger);
    const pollAt = this.#extensions.sync(this.#cursor, observation);
    const retryAt = this.#reconciler.sync(pendingWrites(this.#cursor, observation));
    // Rendering the checks takes milliseconds, which a new wave's first writes should not wait for.
    if (this.#unshown && this.#reconciler.busy) await clock.sleep(0);
    this.#show();
    if (unread) await this.#acknowledge(inbox);
    if (!this.#lookout.covers(this.#cursor.spec, index)) this.#wakeAt = clock.now();
    const nextSave = this.#unsaved ? this.#savedAt + tuning.saveIntervalMs : NEVER;
    return Math.min(
      this.#wakeAt,
      retryAt,
      pollAt,
      nextSave,
      this.#lookout.refreshAt,
      this.#dependencies.dueAt(this.#cursor),
    );
  }

  /** Makes sure of the lease and the hub, and returns the orders that the target was opened for. */
  async #look(): Promise<InboxAndIndex & { rival?: LiveReplicaSet; standing?: IndexFreshness }> {
    const orders = this.#orders;
    if (!this.#lookout.covers(this.#cursor.spec, orders.index)) {
      this.#extensions.writes.cancel();
      await this.#reconciler.drain();
      this.#lookout.open(this.#cursor.spec, orders.index);
    }
    const timerEnded = this.#decidedAt < this.#wakeAt && this.#wakeAt <= this.#ports.clock.now();
    const [rival] = await Promise.all([
      this.#rivals.look(this.#cursor, orders.index?.rollouts[this.#cursor.rollout]),
      this.#lookout.refresh(timerEnded),
      this.#dependencies.look(this.#cursor),
    ]);
    await this.#lookout.checkDepartures(this.#cursor.ledger);
    const standing = await this.#branch.look(this.#cursor, orders.index, () =>
      this.#lookout.observe(this.#cursor.ledger),
    );
    await this.#lease.confirm();
    return { ...orders, rival, standing };
  }

  /** Waits for a timer or for news. While clusters are in flight, their answers are gathered for one decision. */
  async #wait(until: number): Promise<void> {
    const { clock } = this.#ports;
    await this.#changed.sleep(clock, until - clock.now());
    const timerOnly = clock.now() >= until && !this.#reconciler.busy;
    if (!timerOnly && this.#awaitedChanges > 0) await this.#gathered.sleep(clock, GATHER_MS);
    const pause = this.#decidedAt + Math.floor(this.#cursor.ledger.size * PAUSE_MS_PER_CLUSTER) - clock.now();
    if (pause > 0) await clock.sleep(pause);
  }

  #hear(): void {
    this.#changed.interrupt();
    if (--this.#awaitedChanges === 0) this.#gathered.interrupt();
  }

  #stayUntil(): number {
    const { clock, tuning } = this.#ports;
    const now = clock.now();
    const lingerUntil = this.#cursor.changedAt + tuning.lingerMs;
    if (lingerUntil > now) return lingerUntil;
    const working = this.#reconciler.busy || this.#extensions.busy || (this.#reporter.dueAt() ?? NEVER) <= now;
    const unread = this.#orders.inbox.unread && this.#orders.inbox.signal > this.#acknowledged;
    if (working || unread || this.#wakeAt - now < tuning.lingerMs) return now + tuning.lingerMs;
    return lingerUntil;
  }

  #dueAt(): number | undefined {
    const { clock, tuning } = this.#ports;
    const recheckMs = { open: tuning.openRecheckMs, stragglers: tuning.idleRecheckMs, idle: NEVER };
    const recheckAt = clock.now() + recheckMs[attentionNeeded(this.#cursor)];
    // Early enough for a worker to be there when the timer ends.
    const dueAt = Math.min(this.#wakeAt - tuning.lingerMs, recheckAt, this.#reporter.dueAt() ?? NEVER);
    return dueAt === NEVER ? undefined : dueAt;
  }

  #perform(write: PendingWrite): Promise<WriteOutcome> {
    const commit = this.#cursor.history.find(({ hash }) => hash === write.revision)?.change.commit ?? '';
    return this.#extensions.writes.around(this.#cursor, write, this.#lease.hasTime, (terms) =>
      this.#lookout.perform(write, commit, terms),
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
    await this.#lease.save({ cursor, reported: this.#reporter.reported }, rolloutSummary(cursor, view));
    this.#saving = false;
    this.#savedAt = this.#ports.clock.now();
    this.#unshown = { cursor, view };
    for (const event of cursor.events) if (event.id > this.#loggedEvent) logEvent(this.#ports.log, event);
    this.#loggedEvent = cursor.counters.event;
  }

  /** Only saved state is shown, so that no check ever tells of something that a crash takes back. */
  #show(): void {
    if (!this.#unshown) return;
    const { cursor, view } = this.#unshown;
    this.#unshown = undefined;
    this.#reporter.show(shownOf(cursor, view));
    this.#extensions.progress.show(cursor);
  }

  async #acknowledge(inbox: Inbox): Promise<void> {
    await this.#ports.store.acknowledge(this.#cursor.rollout, inbox);
    this.#acknowledged = inbox.signal;
  }
}
