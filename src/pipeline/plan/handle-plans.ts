import type { PlanRequest } from '../../ports/request.ts';
import { messageOf } from '../../ports/system.ts';
import { handlePlan, type PlanPorts } from './handle-plan.ts';

/** Longer than a plan should take, and also how soon one that failed is tried again. */
const CLAIM_MS = 120_000;
const ABANDON_AFTER_MS = 24 * 3_600_000;

/** The requests about each subject, oldest subject first. One plan answers them all. */
function bySubject(requests: readonly PlanRequest[]): PlanRequest[][] {
  const batches = new Map<string, PlanRequest[]>();
  for (const request of requests) {
    const key = JSON.stringify(request.subject);
    batches.set(key, [...(batches.get(key) ?? []), request]);
  }
  return [...batches.values()];
}

async function attempt(ports: PlanPorts, batch: PlanRequest[]): Promise<void> {
  const { store, clock, log } = ports;
  const newest = batch.at(-1);
  if (!newest || !(await store.claimRequest(newest.id, CLAIM_MS))) return;
  for (const { id } of batch.slice(0, -1)) await store.finishRequest(id);
  try {
    await handlePlan(ports, newest);
  } catch (error) {
    const fields = { request: newest.id, error: messageOf(error) };
    if (clock.now() - newest.at <= ABANDON_AFTER_MS) return log.warn('A plan will be tried again', fields);
    log.error('Dropped a plan that could not be posted', fields);
  }
  await store.finishRequest(newest.id);
}

/**
 * Makes the waiting plans, one at a time. In a single process no other `revise` can start until this one ends, so
 * `meanwhile` is called throughout, to act on what must not wait.
 */
export async function handlePlans(ports: PlanPorts, meanwhile: () => Promise<void>): Promise<void> {
  const { store, clock, log, tuning } = ports;
  const batches = bySubject((await store.listRequests()).filter((request) => request.kind === 'plan'));
  if (batches.length === 0) return;
  const done = new AbortController();
  const watch = async (): Promise<void> => {
    await clock.sleep(tuning.inboxPollMs, done.signal);
    while (!done.signal.aborted) {
      await meanwhile().catch((error: unknown) =>
        log.warn('A request will be tried again', { error: messageOf(error) }),
      );
      await clock.sleep(tuning.inboxPollMs, done.signal);
    }
  };
  const watching = watch();
  try {
    for (const batch of batches) await attempt(ports, batch);
  } finally {
    done.abort();
    await watching;
  }
}
