import { claimAlerts } from '../../core/fleet/alerts.ts';
import type { AuditEvent, EventType } from '../../core/model/event.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { RolloutView } from '../../core/view/types.ts';
import type { Notifier } from '../../ports/notifier.ts';
import { messageOf } from '../../ports/system.ts';
import { answerText, code } from '../../report/markdown.ts';
import { DETAILS_ELSEWHERE } from '../../report/public-check.ts';
import { revertRequest } from '../../report/revert-request.ts';
import { digest, rolloutUrl } from '../../report/wording.ts';
import type { JobContext } from './job.ts';
import { type GitHubJob, type Job, RANK, type SavedView } from './job.ts';

const NOTIFIED: ReadonlySet<EventType> = new Set([
  'started',
  'approvalNeeded',
  'failed',
  'rolledBack',
  'finished',
  'degraded',
]);
/** Older news would only mislead whoever is on call. */
const NOTICE_STALE_MS = 3_600_000;
const REVERTS_KEPT = 20;
/** A revert takes a tree, a commit, a branch and the pull request. */
const REVERT_WRITES = 4;

/** Events go out in order, so an event that is refused for good is skipped, or it would block the rest. */
function eventJob(key: string, call: () => Promise<void>, record: () => void): Job {
  return { key, rank: RANK.answer, perform: () => call().then(() => record), giveUp: { afterMs: 0, record } };
}

export function answerJobs(
  { rollout, events }: RolloutView,
  { github, reported, inPublicRepo }: JobContext,
): GitHubJob[] {
  const event = events.find(({ id, command }) => id > reported.answered && command?.replyTo !== undefined);
  if (event?.command?.replyTo === undefined) return [];
  const { id, replyTo } = event.command;
  // One comment can command several rollouts, and each answers for itself.
  const marker = `answer-${digest([rollout, id])}`;
  const text = inPublicRepo ? `${answerText({ ...event, message: '' })}${DETAILS_ELSEWHERE}` : answerText(event);
  const comment = (): Promise<void> => github.pullRequests.comment(replyTo, marker, `${code(rollout)}: ${text}`);
  const job = eventJob(`answer:${event.id}`, comment, () => {
    reported.answered = event.id;
  });
  return [{ ...job, cost: { priority: 'answer', writes: 1 } }];
}

/** A broken cluster fails all its rollouts, and only the first says so. Without the table, each of them does. */
async function isNews(rollout: RolloutKey, { clusters, at }: AuditEvent, { store, log }: JobContext): Promise<boolean> {
  try {
    return !clusters || (await store.updateAlerts((alerts) => claimAlerts(alerts, { rollout, clusters, at })));
  } catch (error) {
    log.warn('Could not check whether another rollout has told of these clusters', { error: messageOf(error) });
    return true;
  }
}

export function noticeJobs({ rollout, events }: RolloutView, notifier: Notifier, context: JobContext): Job[] {
  const { reported, clock, tuning } = context;
  const told = reported.told[notifier.name] ?? 0;
  const oldest = clock.now() - NOTICE_STALE_MS;
  const event = events.find(({ id, type, at }) => id > told && NOTIFIED.has(type) && at > oldest);
  if (!event) return [];
  const url = rolloutUrl(tuning.publicUrl, rollout);
  const send = async (): Promise<void> => {
    if (await isNews(rollout, event, context)) await notifier.send({ rollout, event, ...(url && { url }) });
  };
  return [
    eventJob(`notice:${event.id}`, send, () => {
      reported.told[notifier.name] = event.id;
    }),
  ];
}

export function revertJobs(
  { view, revertPullRequest }: SavedView,
  context: JobContext,
  onOpened: () => void,
): GitHubJob[] {
  const { github, reported, tuning } = context;
  if (!revertPullRequest || view.run?.kind !== 'rollback') return [];
  const { commit } = view.run.change;
  if (reported.reverts.some((revert) => revert.commit === commit)) return [];
  const request = revertRequest(view, view.run, tuning.publicUrl, context.inPublicRepo);
  if (!request) return [];
  const perform = async (): Promise<() => void> => {
    const pullRequest = await github.pullRequests.openRestore(request);
    return () => {
      reported.reverts = [...reported.reverts, { commit, pullRequest }].slice(-REVERTS_KEPT);
      onOpened();
    };
  };
  return [
    { key: `revert:${commit}`, rank: RANK.revert, cost: { priority: 'outcome', writes: REVERT_WRITES }, perform },
  ];
}
