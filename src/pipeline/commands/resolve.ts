import type { Action } from '../../core/model/command.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { RolloutSummary } from '../../core/view/types.ts';
import type { Repo } from '../../ports/github.ts';
import type { ButtonRequest, CommandRequest, CommentRequest, RerunRequest } from '../../ports/request.ts';
import type { Store } from '../../ports/store.ts';
import { parseCheckId } from '../../report/check-id.ts';
import { markdownCode } from '../../report/text.ts';
import { actionNamed, missingArgument, parseCommand, USAGE } from './parse.ts';

export interface CommandTarget {
  summary: RolloutSummary;
  run: number;
}

export interface ResolvedCommand {
  action: Action;
  argument?: string;
  targets: CommandTarget[];
  /** Some rollout that it is meant for has yet to start its run. */
  incomplete?: boolean;
}

/** `refusal` is Markdown. */
type Resolution = ResolvedCommand | { refusal: string };

type StoreReads = Pick<Store, 'listSummaries' | 'readSummary' | 'readIndex' | 'readInbox'>;
type Merge = RolloutSummary['commandable'][number];

const NAMES_LISTED = 20;

export function listNames(rollouts: RolloutKey[]): string {
  const more = rollouts.length > NAMES_LISTED ? ` and ${rollouts.length - NAMES_LISTED} more` : '';
  return rollouts.slice(0, NAMES_LISTED).map(markdownCode).join(', ') + more;
}

const nameOf = ({ summary }: CommandTarget): RolloutKey => summary.rollout;

/** A merge has two runs while its retry is queued behind its rollback, and only `expedite` is for the later one. */
async function targetsOf(
  store: StoreReads,
  action: Action,
  matches: (merge: Merge) => boolean,
): Promise<CommandTarget[]> {
  return (await store.listSummaries()).flatMap((summary) => {
    const runs = summary.commandable.filter(matches).map(({ run }) => run);
    return runs.length > 0 ? [{ summary, run: action === 'expedite' ? Math.max(...runs) : Math.min(...runs) }] : [];
  });
}

/** People comment right after merging, so this finds the rollouts for which `advance` has yet to see the merge. */
async function startingAfter(
  store: StoreReads,
  index: RepoIndex | undefined,
  pullRequest: number,
): Promise<RolloutKey[]> {
  const starting: RolloutKey[] = [];
  for (const [rollout, { change, specChange, selectionChange }] of Object.entries(index?.rollouts ?? {})) {
    if (![change, specChange, selectionChange].some((merge) => merge?.pullRequest === pullRequest)) continue;
    if (index?.todo.wake.includes(rollout) || (await store.readInbox(rollout)).unread) starting.push(rollout);
  }
  return starting;
}

function isOpen({ summary, run }: CommandTarget): boolean {
  return summary.run?.number !== run || summary.run.status === 'Progressing';
}

/** These actions lower a guard, so a comment applies them to several rollouts only if it names each. */
const ONE_ROLLOUT_ONLY: Partial<Record<Action, (target: CommandTarget) => boolean>> = {
  approve: ({ summary }) => summary.awaitingApproval,
  expedite: isOpen,
  skip: isOpen,
};

function narrow(command: ResolvedCommand): Resolution {
  const { action, targets, incomplete } = command;
  const fits = ONE_ROLLOUT_ONLY[action];
  if (fits && incomplete) return { ...command, targets: [] };
  if (!fits || targets.length === 1) return command;
  const fitting = targets.filter(fits);
  if (fitting.length === 1) return { ...command, targets: fitting };
  const names = (fitting.length > 0 ? fitting : targets).map(nameOf);
  const example = markdownCode(`/rollwave ${action} ${names[0]} ${command.argument ?? ''}`.trim());
  return { refusal: `This pull request changed several rollouts: ${listNames(names)}. Name one, as in ${example}.` };
}

async function resolveComment(
  store: StoreReads,
  repo: Repo,
  { text, pullRequest }: CommentRequest,
): Promise<Resolution> {
  const parsed = parseCommand(text);
  if (!parsed) {
    const [word = ''] = text.split(/\s/);
    return { refusal: word === '' || word === 'help' ? USAGE : `${markdownCode(word)} is not a command. ${USAGE}` };
  }
  const { action, names, argument } = parsed;
  const missing = missingArgument(action, argument);
  if (missing) return { refusal: `\`${action}\` needs ${missing}. ${USAGE}` };

  const { index } = await store.readIndex();
  // The inboxes are read first, so that a run which starts between the two reads shows in at least one.
  const unseen = await startingAfter(store, index, pullRequest);
  const targets = await targetsOf(store, action, (merge) => merge.pullRequest === pullRequest);
  const running = targets.map(nameOf);
  const starting = unseen.filter((rollout) => !running.includes(rollout));
  const known = [...running, ...starting];
  if (known.length === 0) {
    // The comment can arrive before `revise` has read the merge that it follows.
    const head = await repo.head();
    if (head !== undefined && head !== index?.commit) return { action, argument, targets, incomplete: true };
    return {
      refusal:
        'No run belongs to this pull request: it is not merged, it changed no workload, or a later merge has ' +
        'replaced its run. Comment on the pull request that `rollwave status` shows for the rollout.',
    };
  }
  if (names.length === 0) return narrow({ action, argument, targets, incomplete: starting.length > 0 });
  const unknown = names.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    return { refusal: `This pull request has no run of ${listNames(unknown)}, only of ${listNames(known)}.` };
  }
  const named = targets.filter((target) => names.includes(nameOf(target)));
  return { action, argument, targets: named, incomplete: starting.some((name) => names.includes(name)) };
}

/** The check's id names the run. If that run is over, the engine refuses the command and says why. */
async function resolveButton(store: StoreReads, { externalId, button }: ButtonRequest): Promise<Resolution> {
  const id = parseCheckId(externalId);
  const action = actionNamed(button);
  const summary = id && (await store.readSummary(id.rollout));
  if (!id || !action || !summary) {
    return { refusal: 'That check belongs to no run, so there is nothing to do again. A new merge checks afresh.' };
  }
  const argument = action === 'approve' ? id.gate : undefined;
  return { action, argument, targets: [{ summary, run: id.run }] };
}

async function resolveRerun(store: StoreReads, { commit }: RerunRequest): Promise<Resolution> {
  // A commit that waits at its own gate is listed under another commit's run, and must not retry that run.
  const targets = (await targetsOf(store, 'retry', (merge) => merge.commit === commit)).filter(
    ({ summary, run }) => summary.commandable.find((merge) => merge.run === run)?.commit === commit,
  );
  if (targets.length === 0) {
    return { refusal: 'No current run belongs to that commit, so there is nothing to retry.' };
  }
  return { action: 'retry', targets };
}

/** Finds the runs that a request is for. The engine decides whether the command is allowed. */
export function resolveCommand(store: StoreReads, repo: Repo, request: CommandRequest): Promise<Resolution> {
  switch (request.kind) {
    case 'comment':
      return resolveComment(store, repo, request);
    case 'button':
      return resolveButton(store, request);
    case 'rerun':
      return resolveRerun(store, request);
  }
}
