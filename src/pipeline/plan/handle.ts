import { groupBy } from '../../core/base/group-by.ts';
import { type Plan, touchesNothing } from '../../core/plan/plan.ts';
import { rolloutView } from '../../core/view/rollout.ts';
import type { Ports } from '../../ports/index.ts';
import type { PlanRequest } from '../../ports/request.ts';
import { CONFIG_MEMO_NOTE } from '../../ports/store.ts';
import { messageOf, ServiceError } from '../../ports/system.ts';
import { overviewLink } from '../../report/config-check.ts';
import { planCheck, unplannedCheck } from '../../report/plan-check.ts';
import { PLAN_MARKER, withPlan } from '../../report/plan-comment.ts';
import { formatPlanId } from '../../report/plan-id.ts';
import { publicPlan } from '../../report/public-plan.ts';
import { OverBudgetError, shareRefusal, spend } from '../publish/budget.ts';
import { renderOptions } from '../render-options.ts';
import type { Deployed } from './gather-change.ts';
import { makePlan, type PlanInput } from './make-plan.ts';

export type PlanPorts = Pick<Ports, 'store' | 'github' | 'hub' | 'clock' | 'log' | 'tuning' | 'tools'>;

/** A plan that runs out of memory or time takes its worker with it, and would be tried for ever. */
const GIVE_UP_AFTER_MS = 3_600_000;
/** A plan should take less time than this, and a failed one is retried after it. */
const CLAIM_MS = 120_000;
/** While a chart's host is down, the plan is made again for this long. */
const AWAIT_HOST_MS = 3_000_000;
const ABANDON_AFTER_MS = 24 * 3_600_000;

type Access = NonNullable<PlanInput['access']> & { deployed: Deployed };

async function accessOf({ store, hub }: PlanPorts): Promise<Access> {
  const { index } = await store.readIndex();
  const view = async (rollout: string): ReturnType<Deployed['view']> => {
    const state = await store.readRollout(rollout);
    return state && rolloutView(state.cursor);
  };
  return { hub, deployed: { index, view, revision: (rollout, hash) => store.getRevision(rollout, hash) } };
}

/** With this access, a plan knows the stored revisions and which one is stable, and nothing of any cluster. */
function withoutClusters({ deployed }: Access): Access {
  const view = async (key: string): ReturnType<Deployed['view']> => {
    const full = await deployed.view(key);
    return (
      full && {
        rollout: key,
        kind: full.kind,
        stable: full.stable,
        history: [],
        gates: [],
        notices: [],
        pins: [],
        notes: [],
        events: [],
      }
    );
  };
  return { hub: 'The repo is public.', deployed: { ...deployed, view } };
}

async function planCommit(ports: PlanPorts, commit: string, trusted: boolean): Promise<Plan> {
  const { store, clock, tuning } = ports;
  const { repo } = ports.github;
  const base = await repo.head();
  const ancestor = base && (await repo.mergeBase(commit, base));
  if (!base || !ancestor) throw new ServiceError('github', 'permanent', 'It shares no history with the branch.');
  const input = {
    sides: { base: repo.source(base), head: repo.source(commit), ancestor: repo.source(ancestor) },
    // This function holds the App's key and the hub's credentials, so it runs no renderer on a stranger's input.
    options: { ...tuning, memo: await store.readNote(CONFIG_MEMO_NOTE), ...(trusted && renderOptions(ports)) },
    now: clock.now(),
  };
  if (!trusted) return makePlan(input);
  const access = await accessOf(ports);
  const plan = await makePlan({ ...input, access });
  if (!(await repo.isPublic())) return plan;
  return publicPlan(plan, await makePlan({ ...input, access: withoutClusters(access) }));
}

/** A required check has to conclude even when there is no plan, so this returns the reason instead. */
async function planOrReason(
  ports: PlanPorts,
  request: PlanRequest,
  commit: string,
  trusted: boolean,
): Promise<Plan | string> {
  if (ports.clock.now() - request.at > GIVE_UP_AFTER_MS) return 'Every try for an hour has failed.';
  try {
    return await planCommit(ports, commit, trusted);
  } catch (error) {
    if (error instanceof ServiceError && error.kind === 'retryable') throw error;
    ports.log.error('Could not make a plan', { request: request.id, commit, error: messageOf(error) });
    // Any other message may name a table or a host, or quote a file.
    return error instanceof ServiceError && error.service === 'github' ? error.message : "Rollwave's log says why.";
  }
}

interface Made {
  plan: Plan | string;
  commit: string;
  pull: number | undefined;
  trusted: boolean;
}

async function publish(ports: PlanPorts, request: PlanRequest, { plan, commit, pull, trusted }: Made): Promise<void> {
  const { pullRequests, checks } = ports.github;
  const on = { commit, externalId: formatPlanId(request.subject, request.id), ...overviewLink(ports.tuning.publicUrl) };
  await spend(ports, 'outcome', pull === undefined ? 1 : 2);
  await checks.post(typeof plan === 'string' ? unplannedCheck(plan, on) : planCheck(plan, on));
  ports.log.info('Posted a plan', { request: request.id, commit, pullRequest: pull, trusted });
  if (pull === undefined) return;
  await pullRequests.editComment(pull, PLAN_MARKER, async (body) => {
    if (body === undefined && (typeof plan === 'string' || touchesNothing(plan))) return undefined;
    // A slow plan of an older commit must not replace that of a newer one.
    const latest = await pullRequests.open(pull);
    return latest && latest.head !== commit ? undefined : withPlan(body, plan, commit);
  });
}

/** Throws if the plan is to be made again. */
async function postPlan(ports: PlanPorts, request: PlanRequest): Promise<void> {
  const { pullRequests, people } = ports.github;
  const { subject } = request;
  // A plan reads many files, so it does not start unless it could be posted.
  await spend(ports, 'outcome', 0);
  const pull = 'pullRequest' in subject ? await pullRequests.open(subject.pullRequest) : undefined;
  const commit = 'commit' in subject ? subject.commit : pull?.head;
  if (commit === undefined) return;
  // Only someone with write access can put a pull request in the merge queue.
  const trusted = !pull || (await people.access(pull.author, [])).canWrite;
  const plan = await planOrReason(ports, request, commit, trusted);
  const age = ports.clock.now() - request.at;
  const awaited = typeof plan !== 'string' && age < AWAIT_HOST_MS && plan.errors.find(({ temporary }) => temporary);
  // The first try shows what the plan waits for, and the later ones would only repeat that.
  if (!awaited || age < CLAIM_MS) await publish(ports, request, { plan, commit, pull: pull?.number, trusted });
  if (awaited) throw new Error(awaited.cause);
}

/** The plan is asked for anew at `at`, so that its wait does not count as an hour of failed tries. */
async function postpone({ store, clock }: PlanPorts, request: PlanRequest, at: number): Promise<void> {
  const id = `${request.id.split('@')[0]}@${at}`;
  await store.recordRequest({ ...request, id, at });
  await store.claimRequest(id, at - clock.now());
  if (id !== request.id) await store.finishRequest(request.id);
}

async function attempt(ports: PlanPorts, batch: PlanRequest[]): Promise<void> {
  const { store, clock, log } = ports;
  const newest = batch.at(-1);
  if (!newest || !(await store.claimRequest(newest.id, CLAIM_MS))) return;
  for (const { id } of batch.slice(0, -1)) await store.finishRequest(id);
  try {
    await postPlan(ports, newest);
  } catch (error) {
    const fields = { request: newest.id, error: messageOf(error) };
    if (error instanceof OverBudgetError) {
      log.info('A plan waits for its turn', fields);
      return postpone(ports, newest, error.retryAt);
    }
    await shareRefusal(ports, error);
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
  const requests = (await store.listRequests()).filter((request) => request.kind === 'plan');
  if (requests.length === 0) return;
  // One plan answers all the requests about the same pull request or commit.
  const batches = groupBy(requests, ({ subject }) => JSON.stringify(subject));
  const done = new AbortController();
  const watch = async (): Promise<void> => {
    while (true) {
      await clock.sleep(tuning.inboxPollMs, done.signal);
      if (done.signal.aborted) return;
      await meanwhile().catch((error: unknown) =>
        log.warn('A request will be tried again', { error: messageOf(error) }),
      );
    }
  };
  const watching = watch();
  try {
    for (const batch of batches.values()) await attempt(ports, batch);
  } finally {
    done.abort();
    await watching;
  }
}
