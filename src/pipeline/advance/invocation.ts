import type { RolloutKey } from '../../core/model/spec.ts';
import { type Batch, messageOf } from '../../ports/system.ts';
import { clusterCount } from '../fleet/notes.ts';
import { InterruptibleSleep } from '../interruptible-sleep.ts';
import { MIN_TIME_LEFT_MS } from './advance.ts';
import type { AdvancePorts } from './worker.ts';
import { WorkerPool } from './worker-pool.ts';

/** One invocation's memory and CPU are enough for rollouts with this many clusters in all, and for this many rollouts. */
const CLUSTERS_AT_ONCE = 10_000;
const ROLLOUTS_AT_ONCE = 20;
const POLL_MS = 5_000;

async function poolSize({ store }: AdvancePorts): Promise<number> {
  const clusters = (await clusterCount(store)) ?? CLUSTERS_AT_ONCE / 4;
  return Math.max(1, Math.min(ROLLOUTS_AT_ONCE, Math.floor(CLUSTERS_AT_ONCE / clusters)));
}

/**
 * One invocation of `advance`, which ends when its last worker does. While all `limit` invocations are running, nobody
 * starts another, so each of them also takes up whatever is due.
 */
export async function advanceBatch(ports: AdvancePorts, { rollouts, limit }: Batch, leaveBy: number): Promise<void> {
  const { store, clock, log } = ports;
  const failures: unknown[] = [];
  const pause = new InterruptibleSleep();
  const pool = new WorkerPool(ports, {
    size: await poolSize(ports),
    leaveBy,
    oversee: (rollout: RolloutKey, work: Promise<void>) =>
      work.catch((error: unknown) => {
        if (failures.push(error) > 1) log.error(messageOf(error), { rollout });
      }),
    onIdle: () => pause.interrupt(),
  });
  pool.advance(rollouts);
  while (true) {
    await pause.sleep(clock, POLL_MS);
    if (pool.busy === 0) break;
    if (leaveBy - clock.now() < MIN_TIME_LEFT_MS) {
      pool.forgetWaiting();
      continue;
    }
    const due = await store.due().catch(() => undefined);
    if (!due) continue;
    // Two dispatchers can each start the last invocation, because neither sees the other's until it holds a lease.
    if (due.holders.indexOf(store.holder) >= limit) await pool.stop();
    else if (due.holders.length >= limit) pool.advanceDue(due.rollouts.map(({ rollout }) => rollout));
    else pool.makeRoom();
  }
  if (failures.length > 0) throw failures[0];
}
