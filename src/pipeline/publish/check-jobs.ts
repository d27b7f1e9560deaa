import { PRIORITIES, type Priority } from '../../core/budget/budget.ts';
import { type Check, type CheckHandle, isWaiting } from '../../ports/github.ts';
import type { PostedCheck, Reported } from '../../ports/reported.ts';
import { ServiceError } from '../../ports/system.ts';
import { publicCheck } from '../../report/public-check.ts';
import { closingCheck } from '../../report/side-checks.ts';
import type { JobContext } from './job.ts';
import { type GitHubJob, RANK } from './job.ts';
import { changesAfter, type Due, whenDue } from './pacing.ts';
import type { WantedCheck } from './wanted-checks.ts';

/** An ended run is kept until its checks conclude, which never happens if GitHub has lost its commit. */
const GIVE_UP_AFTER_MS = 24 * 3_600_000;
/** GitHub ends a request after ten seconds, so by then one that got no reply has landed or never will. */
const REPEAT_AFTER_MS = 45_000;
/** A renewal closes the old check run and creates another. */
const RENEWAL_WRITES = 2;
const CONCLUDED_KEPT = 50;
/** Closed gates are remembered, so that a gate which keeps coming back is seen to flap. */
const CLOSED_GATES_KEPT = 10;

/** Returns the posts that make GitHub show `wanted`, and that conclude the checks no longer wanted. */
export function checkJobs(wanted: readonly WantedCheck[], context: JobContext): GitHubJob[] {
  const { reported, clock } = context;
  const all = [...checksToClose(wanted, reported), ...wanted];
  const postedAt = ({ key }: WantedCheck): number => reported.checks[key]?.postedAt ?? 0;
  const pending = all.flatMap((item) => {
    const due = whenDue(item, reported, clock.now());
    return due ? [{ item, due, priority: priorityOf(item, due, reported.checks[item.key]) }] : [];
  });
  // A check that has to go before another is as pressing as that one.
  const inherited = (item: WantedCheck): Priority => {
    const waiting = pending.filter((other) => other.item === item || isOlderCheckOfSameName(item, other.item, all));
    return PRIORITIES.find((priority) => waiting.some((other) => other.priority === priority)) ?? 'progress';
  };
  // Progress updates go to the check that has waited longest, so that the run's check does not take them all.
  const lastProgressAt = ({ item, due }: (typeof pending)[number]): number =>
    due.why === 'progress' ? postedAt(item) : 0;
  return pending
    .toSorted((a, b) => lastProgressAt(a) - lastProgressAt(b))
    .map(({ item, due }) => ({
      key: item.key,
      rank: rankOf(item, due),
      cost: { priority: inherited(item), writes: due.why === 'renewal' ? RENEWAL_WRITES : 1 },
      notBefore: due.at,
      after: pending.findLast((other) => other.due.why !== 'repeat' && isOlderCheckOfSameName(other.item, item, all))
        ?.item.key,
      perform: () => post(item, all, context),
      giveUp: item.final ? { afterMs: GIVE_UP_AFTER_MS, record: () => record(item, undefined, context) } : undefined,
    }));
}

/** A retry's checks have the same names and commit as the earlier run's, and GitHub shows the last one posted. */
function isOlderCheckOfSameName(older: WantedCheck, newer: WantedCheck, all: readonly WantedCheck[]): boolean {
  const sameName = older.check.name === newer.check.name && older.check.commit === newer.check.commit;
  return sameName && older.final && all.indexOf(older) < all.indexOf(newer);
}

function rankOf({ isRunCheck, check }: WantedCheck, { why }: Due): number {
  if (why === 'progress' || why === 'repeat') return RANK.progress;
  if (isRunCheck) return RANK.run;
  return check.state === 'failure' || check.state === 'action_required' ? RANK.attention : RANK.wave;
}

function priorityOf(
  { alert, isRunCheck, check }: WantedCheck,
  { why }: Due,
  posted: PostedCheck | undefined,
): Priority {
  if (why === 'progress') return 'progress';
  // A gate is urgent when it opens too, or its button would still be asking.
  const isGate = check.state === 'action_required' || posted?.state === 'action_required';
  if (isGate || (alert !== undefined && alert !== posted?.alert)) return 'alert';
  if (isWaiting(check.state)) return 'progress';
  return isRunCheck ? 'outcome' : 'conclusion';
}

function checksToClose(wanted: readonly WantedCheck[], reported: Reported): WantedCheck[] {
  return unwanted(wanted, reported)
    .filter(([, posted]) => isWaiting(posted.state))
    .map(([key, posted]) => {
      const check = closingCheck(key, posted);
      const closed = { isRunCheck: false, final: true, phase: 'closed', content: 'closed', milestone: 0 };
      return { key, run: posted.run, check, brief: check.title, ...closed };
    });
}

function unwanted(wanted: readonly WantedCheck[], reported: Reported): [string, PostedCheck][] {
  const keys = new Set(wanted.map(({ key }) => key));
  return Object.entries(reported.checks).filter(([key]) => !keys.has(key));
}

/**
 * Until the reply comes, GitHub may hold either version. If none comes, the check is posted again or concluded, even if
 * its state has gone back to what was last confirmed. The earlier record is returned.
 */
function markUnconfirmed(item: WantedCheck, reported: Reported): PostedCheck {
  const posted = reported.checks[item.key] ?? unconfirmed(item);
  const state = isWaiting(posted.state) ? posted.state : item.check.state;
  // A gate that outlives a run gets a new id. A check under the new id hides the old check, but not the reverse.
  reported.checks[item.key] = { ...posted, externalId: item.check.externalId, state, phase: '' };
  return posted;
}

/** The last worker may have posted whatever was due, and died before it could save that. */
export function markDuePostsUnconfirmed(wanted: readonly WantedCheck[], { reported, clock }: JobContext): void {
  for (const item of [...checksToClose(wanted, reported), ...wanted]) {
    const due = whenDue(item, reported, clock.now());
    if (due?.why === 'phase' && due.at <= clock.now()) markUnconfirmed(item, reported);
  }
}

/** A refusal and a rate limit are replies, so such a post has not landed. */
function mayYetLand(error: unknown): boolean {
  return error instanceof ServiceError && error.kind === 'retryable' && error.retryAt === undefined;
}

async function post(item: WantedCheck, all: readonly WantedCheck[], context: JobContext): Promise<() => void> {
  const { reported, ownChecks, github, clock } = context;
  if (item.run !== undefined && !reported.checks[item.key]) ownChecks.add(item.key);
  // A button must be on the newest check run of its name, which may be another rollout run's.
  const certain = ownChecks.has(item.key) && item.check.state !== 'action_required';
  const { repeatAt, ...posted } = markUnconfirmed(item, reported);
  const repeats = repeatAt !== undefined && repeatAt <= clock.now();
  // A strategy edit can renumber a wave, but a check that changed its name would be left unfinished under the old one.
  const check: Check = {
    ...(context.inPublicRepo ? publicCheck(item.check, item.brief) : item.check),
    name: posted.name,
  };
  // A late post may have created a newer check run, which only a lookup finds.
  const handle = await github.checks
    .post(check, repeats ? undefined : posted.handle, certain)
    .catch((error: unknown) => {
      ownChecks.delete(item.key);
      const stored = reported.checks[item.key];
      if (stored && mayYetLand(error)) stored.repeatAt = clock.now() + REPEAT_AFTER_MS;
      throw error;
    });
  return () => {
    reported.checks[item.key] = repeats || repeatAt === undefined ? posted : { ...posted, repeatAt };
    record(item, handle, context);
    for (const newer of all.filter((other) => isOlderCheckOfSameName(item, other, all))) {
      const overwritten = reported.checks[newer.key];
      if (overwritten) overwritten.phase = '';
    }
  };
}

function unconfirmed({ run, check: { commit, name, externalId, state } }: WantedCheck): PostedCheck {
  return { run, commit, name, externalId, state, phase: '', content: '', milestone: 0, postedAt: 0, changes: 0 };
}

function record(item: WantedCheck, handle: CheckHandle | undefined, { reported, clock }: JobContext): void {
  const now = clock.now();
  const posted = reported.checks[item.key] ?? unconfirmed(item);
  if (item.run !== undefined && posted.handle && posted.state === item.check.state) {
    reported.progress[item.run] = { count: (reported.progress[item.run]?.count ?? 0) + 1, at: now };
  }
  reported.checks[item.key] = {
    ...posted,
    // A post without a handle was given up, and must not be repeated.
    ...(handle ? { handle } : { repeatAt: undefined }),
    externalId: item.check.externalId,
    state: item.check.state,
    phase: item.phase,
    content: item.content,
    alert: item.alert,
    milestone: Math.max(item.milestone, posted.milestone),
    postedAt: now,
    changes: changesAfter(item, posted, now),
  };
}

function isConfirmed({ phase }: WantedCheck, posted: PostedCheck | undefined): boolean {
  return posted?.phase === phase && posted.repeatAt === undefined;
}

/** Marks the fully posted ended runs as concluded, returns whether there were any, and drops unneeded records. */
export function markConcluded(wanted: readonly WantedCheck[], ended: readonly number[], reported: Reported): boolean {
  const isPosted = (run: number): boolean =>
    wanted.every((item) => item.run !== run || isConfirmed(item, reported.checks[item.key])) &&
    Object.values(reported.checks).every((posted) => posted.run !== run || !isWaiting(posted.state));
  const newly = ended.filter((run) => !reported.concluded.includes(run) && isPosted(run));
  reported.concluded = [...reported.concluded, ...newly].filter(
    (run, index, runs) => index >= runs.length - CONCLUDED_KEPT || ended.includes(run),
  );

  const still = wanted.filter(({ run }) => run === undefined || !newly.includes(run));
  const closed = unwanted(still, reported).filter(([, posted]) => !isWaiting(posted.state));
  const gates = closed.filter(([, { run }]) => run === undefined).sort(([, a], [, b]) => b.postedAt - a.postedAt);
  const ofRuns = closed.filter(([, { run }]) => run !== undefined);
  for (const [key] of [...ofRuns, ...gates.slice(CLOSED_GATES_KEPT)]) delete reported.checks[key];
  for (const run of Object.keys(reported.progress)) {
    if (!still.some((item) => item.run === Number(run))) delete reported.progress[run];
  }
  return newly.length > 0;
}
