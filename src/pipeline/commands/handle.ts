import type { Actor } from '../../core/model/command.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { ignoreRefusal } from '../../ports/github.ts';
import type { Ports } from '../../ports/index.ts';
import type { CommandRequest, RerunRequest } from '../../ports/request.ts';
import { ServiceError } from '../../ports/system.ts';
import { markdownText } from '../../report/text.ts';
import { deliverCommand, mayCommand, mayNotCommand } from './deliver.ts';
import { type CommandTarget, listNames, type ResolvedCommand, resolveCommand } from './resolve.ts';

export type RequestPorts = Pick<Ports, 'store' | 'github' | 'dispatcher' | 'clock' | 'log'>;

/** After this the sender has moved on, and acting would surprise them. */
const EXPIRES_AFTER_MS = 3_600_000;
/** GitHub gives a comment's time in whole seconds. */
const COMMENT_PRECISION_MS = 1_000;

function latestSendTime(request: CommandRequest): number {
  if (request.kind !== 'comment') return request.at;
  return Math.min(request.at, request.writtenAt + COMMENT_PRECISION_MS);
}

/**
 * A comment names a pull request, not a run, so one that arrives late would move the run that a retry has started
 * since. Likewise a late resume would undo a pause that its sender never saw, and a late approval that names no gate
 * would open the one after the gate that its sender meant.
 */
function supersededBy(
  cursor: Cursor,
  request: CommandRequest,
  { action, argument }: ResolvedCommand,
): string | undefined {
  const supersedes = (later: string): boolean =>
    (later === 'retry' && request.kind !== 'button') ||
    (later === 'pause' && action === 'resume') ||
    (later === 'approve' && action === 'approve' && argument === undefined);
  const since = cursor.events.filter(({ at }) => at > latestSendTime(request));
  return since.find(({ command }) => command?.accepted && supersedes(command.action))?.command?.action;
}

async function pullRequestOf({ github }: RequestPorts, request: CommandRequest): Promise<number | undefined> {
  if (request.kind === 'comment') return request.pullRequest;
  return (await github.repo.describe(request.commit).catch(ignoreRefusal))?.pullRequest;
}

/** Someone who cannot write gets one comment on a pull request, edited, however often they ask. */
async function answer(ports: RequestPorts, request: CommandRequest, body: string, trusted: boolean): Promise<void> {
  const pullRequest = await pullRequestOf(ports, request);
  ports.log.info('Turned a command away', { request: request.id, actor: request.login, reason: body.split('\n')[0] });
  if (pullRequest === undefined) return;
  const marker = trusted ? `request-${request.id}` : `request-from-${request.login.replace(/\W/g, '-')}`;
  try {
    await ports.github.pullRequests.comment(pullRequest, marker, body);
  } catch (error) {
    if (!(error instanceof ServiceError) || error.kind !== 'permanent') throw error;
    ports.log.warn('Could not answer a command', { request: request.id, pullRequest, error: error.message });
  }
}

/** Tells the sender that the command expired, unless it was delivered and GitHub has only repeated the webhook. */
async function expire(ports: RequestPorts, request: CommandRequest, command: ResolvedCommand): Promise<void> {
  const { store } = ports;
  const missed: RolloutKey[] = [];
  for (const { summary } of command.targets) {
    const waiting = (await store.readInbox(summary.rollout)).commands.some(({ id }) => id === request.id);
    const handled = waiting || (await store.readRollout(summary.rollout))?.cursor.handledCommands.includes(request.id);
    if (!handled) missed.push(summary.rollout);
  }
  if (missed.length === 0 && !command.incomplete) return;
  const what = `\`${command.action}\` by ${markdownText(request.login)}`;
  const where = missed.length > 0 ? ` to ${listNames(missed)}` : '';
  const body = `${what} could not be delivered${where} within an hour, so it was dropped. Send it again if it stands.`;
  await answer(ports, request, body, true);
}

/** Returns why it was not delivered, if the sender has to be told. */
async function deliverTo(
  ports: RequestPorts,
  request: CommandRequest,
  command: ResolvedCommand,
  { summary, run }: CommandTarget,
  sender: Actor,
): Promise<string | undefined> {
  const cursor = (await ports.store.readRollout(summary.rollout))?.cursor;
  if (cursor?.handledCommands.includes(request.id)) return undefined;
  const actor = { ...sender, teams: sender.teams.filter((team) => summary.approverTeams.includes(team)) };
  if (!mayCommand(actor, cursor)) return markdownText(mayNotCommand(actor.login));
  const later = cursor && supersededBy(cursor, request, command);
  if (later) return `Someone's \`${later}\` has taken effect since it was sent. Send it again if it stands.`;
  const replyTo =
    request.kind === 'comment'
      ? request.pullRequest
      : (summary.commandable.find(({ commit }) => commit === request.commit)?.pullRequest ??
        (await pullRequestOf(ports, request)));
  const { action, argument } = command;
  await deliverCommand(ports, summary.rollout, { id: request.id, action, run, argument, actor, replyTo });
  return undefined;
}

/** "Re-run all checks" on the head of an open pull request asks for its plan. Other commits return false. */
async function replan({ store, github }: RequestPorts, { id, at, commit }: RerunRequest): Promise<boolean> {
  const pulls = await github.pullRequests.openAt(commit);
  for (const { number: pullRequest } of pulls) {
    await store.recordRequest({ kind: 'plan', id: `plan-${pullRequest}-${id}`, at, subject: { pullRequest } });
  }
  return pulls.length > 0;
}

/** Delivers a command to its runs, or tells the sender why not. It returns false if it has to be tried again. */
export async function handleCommand(ports: RequestPorts, request: CommandRequest): Promise<boolean> {
  const { store, github, clock } = ports;
  const command = await resolveCommand(store, github.repo, request);
  if ('refusal' in command) {
    if (request.kind === 'rerun' && (await replan(ports, request))) return true;
    await answer(ports, request, command.refusal, (await github.people.access(request.login, [])).canWrite);
    return true;
  }
  if (clock.now() - latestSendTime(request) > EXPIRES_AFTER_MS) {
    await expire(ports, request, command);
    return true;
  }
  const approverTeams = new Set(command.targets.flatMap(({ summary }) => summary.approverTeams));
  const { canWrite, teams } = await github.people.access(request.login, [...approverTeams]);
  const via = request.kind === 'comment' ? 'comment' : 'button';
  const sender: Actor = { login: request.login, via, canWrite, teams };

  const refused = new Map<string, RolloutKey[]>();
  for (const target of command.targets) {
    const reason = await deliverTo(ports, request, command, target, sender);
    if (reason) refused.set(reason, [...(refused.get(reason) ?? []), target.summary.rollout]);
  }
  const lines = [...refused].map(([why, names]) => `\`${command.action}\` was refused for ${listNames(names)}. ${why}`);
  if (lines.length > 0) await answer(ports, request, lines.join('\n\n'), canWrite);
  return !command.incomplete;
}
