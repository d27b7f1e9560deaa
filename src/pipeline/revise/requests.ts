import type { CommandRequest } from '../../ports/request.ts';
import { messageOf, ServiceError } from '../../ports/system.ts';
import { handleCommand, type RequestPorts } from '../commands/handle.ts';
import { handlePlans, type PlanPorts } from '../plan/handle.ts';

/** An unfinished request is retried after this. An overlap is harmless, since a command acts once by its id. */
const CLAIM_MS = 20_000;
/** Rollwave tries for this long to tell the sender that a command was dropped. */
const ABANDON_AFTER_MS = 24 * 3_600_000;

/** Returns whether the request is finished. An error leaves it for later, and does not block the others. */
async function attempt(ports: RequestPorts, request: CommandRequest): Promise<boolean> {
  try {
    return await handleCommand(ports, request);
  } catch (error) {
    const abandon = ports.clock.now() - request.at > ABANDON_AFTER_MS;
    const fields = { request: request.id, error: messageOf(error) };
    if (abandon) ports.log.error('Dropped a command that could be neither delivered nor answered', fields);
    else ports.log[error instanceof ServiceError ? 'warn' : 'error']('A command will be tried again', fields);
    return abandon;
  }
}

async function handleUrgent(ports: RequestPorts, headReadAfter: number): Promise<void> {
  const { store, log } = ports;
  for (const request of await store.listRequests()) {
    if (request.kind === 'plan') continue;
    try {
      const done =
        request.kind === 'push'
          ? request.at <= headReadAfter
          : (await store.claimRequest(request.id, CLAIM_MS)) && (await attempt(ports, request));
      if (done) await store.finishRequest(request.id);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      log.warn('A request will be tried again', { request: request.id, error: error.message });
    }
  }
}

/**
 * Acts on the waiting webhooks, oldest first, and plans last. A push received after `headReadAfter` may be missing from
 * the index, so it stays for the next `revise`. Pass 0 if the head has not been read: plans then wait too.
 */
export async function handleRequests(
  ports: RequestPorts & PlanPorts,
  headReadAfter: number,
  rereadHead?: () => Promise<void>,
): Promise<void> {
  await handleUrgent(ports, headReadAfter);
  if (headReadAfter === 0) return;
  await handlePlans(ports, async () => {
    const startedAt = ports.clock.now();
    await handleUrgent(ports, 0);
    if (!rereadHead || !(await ports.store.listRequests()).some(({ kind }) => kind === 'push')) return;
    await rereadHead();
    await handleUrgent(ports, startedAt);
  });
}
