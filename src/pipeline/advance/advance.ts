import { revisionOf } from '../../core/model/cluster-entry.ts';
import { type Cursor, emptyCursor } from '../../core/model/cursor.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { openCandidates } from '../../core/promotion/proof.ts';
import { LeaseLostError } from '../../ports/store.ts';
import { createLog } from '../../ports/system.ts';
import { InterruptibleSleep } from '../interruptible-sleep.ts';
import { pollInbox, readInboxAndIndex } from './inbox-poller.ts';
import { NEVER } from './pacing.ts';
import type { Reconciler } from './reconciler.ts';
import { RenewingLease } from './renewing-lease.ts';
import { type AdvancePorts, Worker } from './worker.ts';

export interface AdvanceOptions {
  /** `advance` must return by this time, in epoch ms. */
  leaveBy: number;
  /** Aborting it makes the worker hand over now. */
  signal?: AbortSignal;
  /** Interrupting it makes the worker read its inbox now. */
  pollPause?: InterruptibleSleep;
  /** The workers of one process pass the same set, so that together they send no more writes at once than one would. */
  writing?: Set<Reconciler>;
  onWorker?(worker: Pick<Worker, 'isCalling'>): void;
}

/** No `revise` lives this long, so none is about to add an older revision to the index. */
const REVISION_GRACE_MS = 900_000;
/** With less time left than this, an invocation starts no further worker. */
export const MIN_TIME_LEFT_MS = 60_000;

/**
 * Deletes the revisions that the history has dropped, and the mutations that no cluster has or could be rolled back to.
 * If some were too young, it returns when to try again.
 */
async function pruneRevisions({ store, clock }: AdvancePorts, cursor: Cursor): Promise<number> {
  if (cursor.blocked || cursor.run?.endedAt === undefined) return NEVER;
  const storedBefore = clock.now() - REVISION_GRACE_MS;
  const desired = (await store.readIndex()).index?.rollouts[cursor.rollout];
  const toCome = desired ? [desired, ...openCandidates(cursor, desired)].flatMap(({ revision }) => revision ?? []) : [];
  const keep = new Set([...cursor.history.map(({ hash }) => hash), ...toCome]);
  const keepsMutations = (revision: string, cluster: string): boolean => {
    const entry = cursor.ledger.get(cluster);
    return !!entry && (revision === cursor.stable || revision === revisionOf(entry));
  };
  const spared = await store.pruneRevisions(cursor.rollout, keep, storedBefore, keepsMutations);
  return spared > 0 ? clock.now() + REVISION_GRACE_MS : NEVER;
}

async function workUnderLease(
  ports: AdvancePorts,
  rollout: RolloutKey,
  lease: RenewingLease,
  options: AdvanceOptions,
): Promise<number | undefined> {
  const polled = await readInboxAndIndex(ports, rollout);
  const spec = polled.index?.rollouts[rollout]?.spec;
  const cursor = lease.state?.cursor ?? (spec && emptyCursor(spec, ports.clock.now()));
  if (!cursor) {
    ports.log.warn('There is no such rollout');
    await ports.store.acknowledge(rollout, polled.inbox);
    return undefined;
  }
  const worker = new Worker(ports, lease, cursor, polled, options.writing ?? new Set());
  options.onWorker?.(worker);
  const stop = new AbortController();
  const polling = pollInbox(ports, rollout, {
    from: polled,
    pause: options.pollPause ?? new InterruptibleSleep(),
    stop: stop.signal,
    onChange: (next) => worker.receive(next),
  });
  try {
    const workDueAt = await worker.run(options.leaveBy, options.signal);
    const dueAt = Math.min(workDueAt, await pruneRevisions(ports, worker.cursor));
    return dueAt === NEVER ? undefined : dueAt;
  } finally {
    stop.abort();
    await polling;
  }
}

/** Moves one rollout on for as long as things happen, unless another worker has its lease. */
export async function advance(outer: AdvancePorts, rollout: RolloutKey, options: AdvanceOptions): Promise<void> {
  const log = createLog((level, message, fields) => outer.log[level](message, { rollout, ...fields }));
  const ports = { ...outer, log };
  const { store, clock, tuning } = ports;
  do {
    const acquired = await store.acquire(rollout, tuning.leaseMs);
    if (!acquired) return;
    const lease = new RenewingLease(ports, acquired);
    try {
      await lease.release(await workUnderLease(ports, rollout, lease, options));
    } catch (error) {
      // If this fails too, the lease runs out, which also makes the rollout due.
      await lease.release(clock.now()).catch(() => undefined);
      if (!(error instanceof LeaseLostError)) throw error;
      log.warn('Another worker has taken the rollout over');
      return;
    }
    // A dispatch that came while this worker was leaving found the lease taken, and would wait for the tick.
  } while (
    !options.signal?.aborted &&
    options.leaveBy - clock.now() > MIN_TIME_LEFT_MS &&
    (await store.readInbox(rollout)).unread
  );
}
